"""What a written symbol stands for: a category, a word, nothing, or a choice of characters."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from unicodedata import normalize

from hgcompile import limits
from hgcompile.grammar.model import Kind, Symbol
from hgcompile.grammar.reading.builder import Builder
from hgcompile.grammar.reading.ebnf import Group, leaves
from hgcompile.grammar.reading.names import is_angled, label, shown
from hgcompile.grammar.reading.outline import QUOTES
from hgcompile.grammar.reading.syntax import Alternative, Item, Statement, pattern

_EMPTY_NAMES = frozenset({"ε", "λ", "epsilon", "lambda"})
_CLASS_PART = re.compile(r"([^\W_])-([^\W_])|([\d_]|[^\w\\^])")


class Vocabulary:
    """The symbols of one file, as its notation and its left sides make them out."""

    def __init__(self, statements: Sequence[Statement], notation: str, code: str) -> None:
        self.statements = statements
        self.notation = notation
        self.code = code
        # Where each left side and each symbol of a right side is first written.
        self.heads = {statement.head: statement.offset for statement in reversed(statements)}
        self._first_uses: dict[str, int] = {}
        for alternative in self.alternatives():
            for written in leaves(alternative.items) if alternative.has_ebnf else alternative.items:
                self._first_uses.setdefault(written, alternative.offset)  # type: ignore[arg-type]
        self.categories = {label(head) for head in self.heads}

    def alternatives(self) -> Iterator[Alternative]:
        return chain.from_iterable(statement.alternatives for statement in self.statements)

    def place(self, written: str) -> int:
        """Where a symbol is first written on a right side."""
        return self.code.find(written, self._first_uses[written])

    @cached_property
    def meanings(self) -> dict[str, tuple[Symbol, ...]]:
        """What each symbol of a right side stands for among others."""
        return {written: self._meaning(written) for written in self._first_uses}

    @cached_property
    def undefined(self) -> list[str]:
        """The symbols that are not in quotes and have no rule."""
        return [
            written
            for written, meaning in self.meanings.items()
            if written not in self.heads
            and not self.is_quoted(written)
            and not all(
                kind is Kind.CATEGORY and name in self.categories for kind, name, _ in meaning
            )
        ]

    @cached_property
    def empty_names(self) -> set[str]:
        """The symbols that stand for nothing when they stand alone."""
        return {written for written in self.undefined if _is_empty_name(label(written))}

    @cached_property
    def among_others(self) -> set[Item]:
        """The symbols that somewhere do not stand alone, in a file without EBNF."""
        return {
            item for other in self.alternatives() if len(other.items) > 1 for item in other.items
        }

    def is_empty(self, items: Sequence[Item]) -> bool:
        """Whether a right side is a lone ε, or the like."""
        return len(items) == 1 and isinstance(items[0], str) and items[0] in self.empty_names

    def is_quoted(self, written: str) -> bool:
        if self.notation == "quoted":
            return written[0] in QUOTES and bool(pattern("WORD").fullmatch(written))
        if written == "''" and "``" in self._first_uses:  # The treebank's closing quote.
            return False
        return self.notation == "bare" and len(written) == 2 and _are_like_quotes(*written)

    def is_bracketed(self, written: str) -> bool:
        return self.notation == "quoted" and written[0] == "["

    def choice_in(self, bracketed: str) -> tuple[list[Symbol], int] | None:
        """What `[Det]` or `[0-9]` offers, and how many must be taken, if that is clear."""
        inside = bracketed[1:-1]
        if inside in self.categories or inside in self._first_uses or _is_no_class(inside):
            return [Symbol(Kind.CATEGORY, inside)], 0
        letters = _class_letters(inside)
        return ([Symbol(Kind.WORD, letter) for letter in letters], 1) if letters else None

    def _meaning(self, written: str) -> tuple[Symbol, ...]:
        if written in self.heads:
            return (Symbol(Kind.CATEGORY, label(written)),)
        if self.is_quoted(written):
            word = shown(written[1:-1]).replace("\\" + written[-1], written[-1])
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

    @cached_property
    def _angled_categories(self) -> set[str]:
        return {label(head) for head in self.heads if is_angled(head)}


class Numbering(dict[Item, tuple[int, ...]]):
    """Written symbols as a builder's numbers, which are given in order of first use."""

    def __init__(self, vocabulary: Vocabulary, builder: Builder) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self._builder = builder

    def __missing__(self, written: str) -> tuple[int, ...]:
        self[written] = tuple(map(self._number, self._vocabulary.meanings[written]))
        return self[written]

    def children(self, items: Sequence[Item]) -> tuple[int, ...]:
        """A right side without EBNF."""
        if self._vocabulary.is_empty(items):
            return ()
        return tuple(chain.from_iterable(map(self.__getitem__, items)))

    def sequence(self, items: Sequence[Item]) -> list[int | Group[int]]:
        """A right side with EBNF."""
        numbered: list[int | Group[int]] = []
        for item in () if self._vocabulary.is_empty(items) else items:
            if isinstance(item, Group):
                alternatives = [self.sequence(alternative) for alternative in item.alternatives]
                numbered.append(Group(alternatives, item.least, item.most))
            elif self._vocabulary.is_bracketed(item) and (
                choice := self._vocabulary.choice_in(item)
            ):
                numbered.append(Group([[self._number(symbol)] for symbol in choice[0]], choice[1]))
            else:
                numbered += self[item]
        return numbered

    def _number(self, symbol: Symbol) -> int:
        return self._builder.number(symbol.kind, symbol.name)


def _is_empty_name(name: str) -> bool:
    # Mathematical fonts have epsilons of their own.
    return normalize("NFKC", name).casefold() in _EMPTY_NAMES


def _are_like_quotes(opening: str, closing: str) -> bool:
    return any(opening in family and closing in family for family in ("'‘’", '"“”„'))


def _is_no_class(inside: str) -> bool:
    """No class is capitalised like `[Adj]`, or lists a letter twice like `[params]`."""
    is_title = len(inside) > 2 and inside.istitle()
    return inside.isidentifier() and (is_title or len(set(inside)) < len(inside))


def _class_letters(inside: str) -> list[str]:
    """The characters of a class of ranges, digits and signs. Other letters might spell a name."""
    parts = list(_CLASS_PART.finditer(inside))
    if sum(len(part.group()) for part in parts) < len(inside) or re.search(r"\W-\W", inside):
        return []
    letters: list[str] = []
    for part in parts:
        first, last = part[1] or part[3], part[2] or part[3]
        is_of_one_sort = (first.isdigit(), first.isupper()) == (last.isdigit(), last.isupper())
        if not is_of_one_sort or not 0 <= ord(last) - ord(first) < limits.RULE_LENGTH - len(
            letters
        ):
            return []
        letters += map(chr, range(ord(first), ord(last) + 1))
    return letters
