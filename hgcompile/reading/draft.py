"""A draft is a parsed grammar text, which the checks and the build work on.

It has the rules as they are written, and says what each written symbol means.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from hgcompile.grammar.model import Kind, Symbol
from hgcompile.reading.ebnf import Group, leaves
from hgcompile.reading.recognise import TextOutline
from hgcompile.reading.request import Finding, Request
from hgcompile.reading.spelling import QUOTES, is_angled, label, pattern, shown, unescaped
from hgcompile.support import limits

Item = str | Group[str]

GR_STARTS = ("ROOT", "START")
_EMPTY_NAMES = frozenset({"ε", "λ", "epsilon", "lambda"})
_CLASS_PART = re.compile(r"([^\W_])-([^\W_])|([\d_]|[^\w\\^])")


class Alternative(NamedTuple):
    offset: int
    items: list[Item]
    weight: float | None = None
    has_ebnf: bool = False


class Statement(NamedTuple):
    """A left side with its alternatives. `faults` are the tokens that have no place in them."""

    offset: int
    head: str
    arrow: str
    alternatives: list[Alternative]
    faults: Sequence[Finding] = ()
    # The weight as it is written, if it stands before the left side.
    first_weight: str = ""


class Line(NamedTuple):
    """A line that is not a rule.

    For a known directive, `kind` is its name and `value` its argument. Otherwise `kind` is
    DIRECTIVE or STRAY_LINE, and `value` is the whole line.
    """

    offset: int
    kind: str
    value: str
    weight: float = 1.0


class Draft:
    def __init__(
        self, request: Request, outline: TextOutline, statements: list[Statement], lines: list[Line]
    ) -> None:
        self.request, self.outline, self.notation = request, outline, outline.notation
        self.statements, self.lines = statements, lines
        self.alternatives = [each for statement in statements for each in statement.alternatives]
        self.has_ebnf = any(each.has_ebnf for each in self.alternatives)
        self.weighted = any(each.weight is not None for each in self.alternatives)
        are_counts = all(statement.first_weight.isdigit() for statement in statements)
        self.normalize = request.normalize or self.notation == "gr" or are_counts
        self.starts = {line.offset: label(line.value) for line in lines if line.kind == "start"}
        self.is_annotated = any(line.kind == "annotated" for line in lines)
        # The offsets at which each left side, and each symbol of a right side, is first written.
        self.heads = {statement.head: statement.offset for statement in reversed(statements)}
        self._first_uses: dict[str, int] = {}
        for offset, items, _, has_ebnf in self.alternatives:
            for written in leaves(items) if has_ebnf else items:
                self._first_uses.setdefault(written, offset)  # type: ignore[arg-type]
        self.labels = {head: label(head) for head in self.heads}
        self.categories = set(self.labels.values())
        # The symbols that each written piece of a right side stands for, when it is not alone.
        self.meanings = {written: self._meaning(written) for written in self._first_uses}
        # The symbols that are not in quotes and have no rule.
        self.undefined = list(filter(self._is_undefined, self.meanings))
        # Names such as ε, which mean an empty right side when they stand alone.
        self.empty_names = set(filter(_is_empty_name, self.undefined))

    def place(self, written: str) -> int:
        """Return the offset at which a symbol is first written on a right side."""
        return self.outline.code.find(written, self._first_uses[written])

    @cached_property
    def totals(self) -> dict[str, float]:
        """The sum of each category's weights; empty if the grammar has none."""
        if not self.weighted:
            return {}
        totals: dict[str, float] = {}
        for statement in self.statements:
            name = self.labels[statement.head]
            for alternative in statement.alternatives:
                totals[name] = totals.get(name, 0) + (alternative.weight or 0)
        return totals

    def is_empty(self, items: Sequence[Item]) -> bool:
        """Tell whether a right side is a lone ε, or another name for the empty string."""
        return len(items) == 1 and isinstance(items[0], str) and items[0] in self.empty_names

    def is_own_word(self, head: str, items: Sequence[Item]) -> bool:
        """Tell whether a rule such as `, -> ,` or `-LRB- -> -LRB-` gives a treebank's tag its word.

        That is how it is read in a file without quotes.
        """
        return (
            self.notation != "quoted"
            and items == [head]
            and bool(re.fullmatch(r"[\W_]+|-[A-Z]+-", shown(head)))
        )

    def is_quoted(self, written: str) -> bool:
        if self.notation == "quoted":
            return written[0] in QUOTES and bool(pattern("WORD").fullmatch(written))
        if written == "''" and "``" in self._first_uses:  # The treebank's closing quote.
            return False
        return self.notation == "bare" and bool(re.fullmatch("['‘’]{2}|[\"“”„]{2}", written))

    def is_bracketed(self, written: str) -> bool:
        return self.notation == "quoted" and written[0] == "["

    def choice_in(self, bracketed: str) -> tuple[list[Symbol], int] | None:
        """Read `[Det]` as an optional category, or `[0-9]` as a choice of words.

        Returns the symbols to choose from, and how many must be taken (0 or 1); None if unclear.
        """
        inside = bracketed[1:-1]
        if inside in self.categories or inside in self._first_uses or _is_no_class(inside):
            return [Symbol(Kind.CATEGORY, inside)], 0
        letters = _class_letters(inside)
        return ([Symbol(Kind.WORD, letter) for letter in letters], 1) if letters else None

    def _meaning(self, written: str) -> tuple[Symbol, ...]:
        if written in self.heads:
            return (Symbol(Kind.CATEGORY, self.labels[written]),)
        if self.is_quoted(written):
            word, quote = shown(written[1:-1]), written[-1]
            word = unescaped(word) if self.outline.is_printed else word.replace("\\" + quote, quote)
            return (Symbol(Kind.WORD, word),) if word else ()
        if self.notation == "quoted":
            return (Symbol(Kind.CATEGORY, label(written)),)
        if self.notation != "bare" or not pattern("ANGLED").fullmatch(written):
            return (Symbol(Kind.WORD, shown(written)),)
        is_padded = written[1].isspace() or written[-2].isspace()
        if is_padded and label(written) not in self._angled_categories:
            # `< Name >` is three symbols, unless the file writes its categories so.
            return tuple(chain.from_iterable(map(self._meaning, written.split())))
        return (Symbol(Kind.CATEGORY, label(written)),)

    def _is_undefined(self, written: str) -> bool:
        if written in self.heads or self.is_quoted(written):
            return False
        meaning = self.meanings[written]
        return any(kind is Kind.WORD or name not in self.categories for kind, name, _ in meaning)

    @cached_property
    def _angled_categories(self) -> set[str]:
        return {name for head, name in self.labels.items() if is_angled(head)}


def _is_empty_name(written: str) -> bool:
    # NFKC turns the epsilons of mathematical fonts into the plain one.
    return normalize("NFKC", label(written)).casefold() in _EMPTY_NAMES


def _is_no_class(inside: str) -> bool:
    """Tell whether this is a name: no class is capitalised (Adj) or repeats a letter (params)."""
    is_title = len(inside) > 2 and inside.istitle()
    return inside.isidentifier() and (is_title or len(set(inside)) < len(inside))


def _class_letters(inside: str) -> list[str]:
    """List the characters of a class of ranges, digits and signs, or nothing if this is not one.

    Letters outside a range are not accepted, since they might spell a name.
    """
    parts = list(_CLASS_PART.finditer(inside))
    if sum(len(part.group()) for part in parts) < len(inside) or re.search(r"\W-\W", inside):
        return []
    letters: list[str] = []
    for part in parts:
        first, last = part[1] or part[3], part[2] or part[3]
        codes = range(ord(first), ord(last) + 1)
        is_of_one_sort = (first.isdigit(), first.isupper()) == (last.isdigit(), last.isupper())
        if not is_of_one_sort or not 0 < len(codes) <= limits.RULE_LENGTH - len(letters):
            return []
        letters += map(chr, codes)
    return letters
