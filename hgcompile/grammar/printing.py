"""Writes a grammar as a file that both NLTK and hgcompile read."""

import math
import re
import unicodedata
from collections.abc import Iterator

import numpy as np

from hgcompile.errors import HgcompileError, option
from hgcompile.grammar.model import Grammar, Kind, Symbol

# The names that NLTK accepts, except those that mean something else in our other notations.
_SAFE_NAME = re.compile(r"(?!(?i:epsilon|lambda|ε|λ)\Z)\w[\w^-]*(?<!-)")
_NEGLIGIBLE = 1e-9
_NLTK_TOLERANCE = 0.01
MAX_PIECES = 4


def to_text(grammar: Grammar) -> str:
    """Write a grammar in NLTK's notation.

    Labels that NLTK would reject are renamed. NLTK needs a category's probabilities to sum to 1, so
    what they lack goes to a rule that derives nothing.
    """
    names = _SafeNames(grammar.symbols)
    used = {grammar.start: None}
    for category, children in grammar.rules:
        used |= dict.fromkeys((category, *children))
    written = {number: names.of(number) for number in used}
    rules = list(_rule_lines(grammar, written, names))
    notes = [f"# {note}" for note in names.notes]
    return "\n".join([*notes, f"%start {written[grammar.start]}", *rules, ""])


class _SafeNames:
    """Gives each symbol a name that NLTK accepts, and notes those that had to change."""

    def __init__(self, symbols: tuple[Symbol, ...]) -> None:
        self.notes: dict[str, None] = {}
        self._symbols = symbols
        self._taken = {s.name for s in symbols if s.kind is Kind.CATEGORY}
        self._words = {s.name for s in symbols if s.kind is Kind.WORD}
        self._last_suffix: dict[str, int] = {}
        self.lost = self._fresh("Lost", self._taken)

    def of(self, number: int) -> str:
        kind, name, _ = self._symbols[number]
        if kind is Kind.WORD:
            return self._quoted(name)
        if kind is Kind.CATEGORY and _SAFE_NAME.fullmatch(name):
            return name
        new_name = self._fresh(self._stem(number), self._taken)
        if kind is Kind.CATEGORY:
            self.notes[f"renamed: the category {name!r} is {new_name}"] = None
        return new_name

    def _stem(self, number: int) -> str:
        """Make a readable name for a symbol. A prefix is named after its last few parts."""
        pieces: list[str] = []
        while self._symbols[number].parts and len(pieces) < MAX_PIECES:
            number, last = self._symbols[number].parts
            pieces.append(self._stem(last))
        kind, name, _ = self._symbols[number]
        lead = {Kind.WRAPPER: "W_", Kind.START: "Start_", Kind.PREFIX: "Etc"}.get(kind, "")
        return "-".join([lead + _spelled(name) or "X", *reversed(pieces)])

    def _quoted(self, word: str) -> str:
        quote = '"' if "'" in word else "'"
        if word and quote not in word and word.splitlines() == [word]:
            return quote + word + quote
        new_word = self._fresh(_spelled(word) or "word", self._words)
        self.notes[f"renamed: the word {word!r} is '{new_word}'"] = None
        return f"'{new_word}'"

    def _fresh(self, stem: str, taken: set[str]) -> str:
        name = stem
        while name in taken or not _SAFE_NAME.fullmatch(name):
            self._last_suffix[stem] = self._last_suffix.get(stem, 0) + 1
            name = f"{stem}_{self._last_suffix[stem]}"
        taken.add(name)
        return name


def _spelled(text: str) -> str:
    """Keep a text's letters and digits or, if it has none, spell out its characters' names."""
    if not re.search(r"\w", text):
        text = " ".join(unicodedata.name(letter, "") for letter in text)
    return "_".join(re.findall(r"\w+", text))


def _rule_lines(grammar: Grammar, written: dict[int, str], names: _SafeNames) -> Iterator[str]:
    by_category: dict[int, list[tuple[str, float]]] = {grammar.start: []}
    probabilities = grammar.probabilities or (1.0,) * len(grammar.rules)
    for (category, children), probability in zip(grammar.rules, probabilities, strict=True):
        right = "".join(f" {written[child]}" for child in children)
        by_category.setdefault(category, []).append((right, probability))
    weighted = grammar.probabilities is not None
    # In a file with no quoted word, a name with no rule would read back as a word.
    wordless = not any(grammar.is_word[symbol] for symbol in written)
    dead_note = f"{names.lost} derives nothing: a rule with it is part of no tree."
    by_category |= {symbol: [] for symbol in written if wordless and symbol not in by_category}
    for category, rules in by_category.items():
        left, lost = written[category], 1 - math.fsum(p for _, p in rules)
        if not rules or (weighted and lost > _NEGLIGIBLE):
            names.notes[dead_note] = None
            rules.append((f" {names.lost} {names.lost}", lost))
        if weighted and lost <= -_NLTK_TOLERANCE:
            raise HgcompileError(
                f"the probabilities of {left} come to {1 - lost:.4g} in this normal form, which "
                f"NLTK would refuse; use {option('normalize', True)}"
            )
        for right, probability in rules:
            if weighted and probability > 1 + _NEGLIGIBLE:
                names.notes[f"rounded down to 1 from {probability!r}: {left} ->{right}"] = None
            digits = np.format_float_positional(min(probability, 1.0), trim="0") if weighted else ""
            yield f"{left} ->{right}" + (digits and f" [{digits}]")
    if wordless and dead_note in names.notes:
        yield f"{names.lost} -> {names.lost} {names.lost}" + (" [1.0]" if weighted else "")
