"""Which words of a file without quotes were probably meant as categories."""

import re
from collections.abc import Iterator

from hgcompile.grammar.reading.names import is_angled, label
from hgcompile.grammar.reading.symbols import Vocabulary

_SHORTEST_MISSPELT = 4
_LONGEST_MISSPELT = 30


def forgotten_categories(vocabulary: Vocabulary, words: dict[str, str]) -> Iterator[str]:
    """Words that are written as the categories are, or nearly as one of them is."""
    categories, among_others = vocabulary.categories, vocabulary.among_others
    plain = [head for head in vocabulary.heads if not is_angled(head)]
    looks = {_look(head) for head in plain} - {None}
    if "CAPITALS" in looks:
        looks.add("Title")
    near = {key for head in plain for key in _near_spellings(head)}
    used = {label(written) for written in vocabulary.meanings if is_angled(written)}
    beside_categories = _beside_categories(vocabulary)
    for word, written in words.items():
        if written in vocabulary.empty_names or word == "I":
            continue
        is_like = _look(word) in looks and (written in beside_categories or _look(word) != "Title")
        is_misspelt = written in among_others and not near.isdisjoint(_near_spellings(word))
        lacks_brackets = word in categories and word not in used
        if is_like or is_misspelt or lacks_brackets or _holds_category(word, categories):
            yield word


def _beside_categories(vocabulary: Vocabulary) -> set[str]:
    """The symbols of categories that are built from other categories, as no lexicon is."""
    phrases = {
        statement.head
        for statement in vocabulary.statements
        for alternative in statement.alternatives
        if any(item in vocabulary.heads for item in alternative.items)
    }
    return {
        str(item)
        for statement in vocabulary.statements
        if statement.head in phrases
        for alternative in statement.alternatives
        for item in alternative.items
    }


def _look(name: str) -> str | None:
    """The style that a name is written in, unless it is that of ordinary words."""
    if name.isupper() and len(name) > 1:
        return "CAPITALS"
    if re.search(r"[^\W_]_[^\W_]|[a-z][A-Z]", name):
        return "Com_pound" if name[0].isupper() else "com_pound"
    return "Title" if name[0].isupper() else None


def _near_spellings(name: str) -> set[str]:
    """Two names that share one of these differ by about one letter."""
    if not _SHORTEST_MISSPELT <= len(name) <= _LONGEST_MISSPELT:
        return set()
    return {name} | {name[:at] + name[at + 1 :] for at in range(len(name))}


def _holds_category(word: str, categories: set[str]) -> bool:
    """Whether a space or a bracket may be missing, as in `aSb`, `(Expr)` or `Adj*`."""
    pieces = re.findall(r"\w+", word)
    capitals = [letter for letter in word if letter.isupper()]
    is_spelt_out = len(word) > 1 and bool(capitals) and categories.issuperset(capitals)
    has_signs = pieces != [word] and "-" not in word and not categories.isdisjoint(pieces)
    return has_signs or (is_spelt_out and not (word.istitle() and len(word) > 2))
