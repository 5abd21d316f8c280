"""Warnings about what reads by the rules, but may not be what its author meant."""

import re
from collections.abc import Iterator

from hgcompile.grammar.model import Kind
from hgcompile.grammar.reading.names import is_angled, label
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.symbols import Vocabulary
from hgcompile.grammar.reading.syntax import pattern

_SHORTEST_MISSPELT = 4
_LONGEST_MISSPELT = 30
_DOUBTFUL_WORDS = {
    r"\w(?:\.{2,3}|…)\w|\[(?:\w-\w)+\].?|\.\.\.|…": "these are single words, not ranges",
    r"(?i)eps|empty|nil|[ɛ∅∈є]": "these are words; an empty alternative is ε, or nothing",
    r"""['‘].+['’]|["“].+|.+["”]""": "these words keep their quotes",
    r"-->|->|=>|→|::=": "these arrows on a right side are words",
}
_DOUBTFUL_EBNF = {
    r"(?<=[\w>][ \t])[+*](?=[ \t]+[\w<])": "this is EBNF's repetition; quote it if it is a word",
    r"\((?=[ \t]*[\w<>-]+[ \t]*\)(?![ \t]*[*+?]))": "round brackets only group; "
    "write [ ] or ? for an optional category, and put them in quotes if they are words",
}
_DOUBTFUL_BARS = {
    r"\|\|": "|| is two bars around an empty alternative, not a word",
    r"(?:->|=>|→|::=)[^\S\n]*\n\s*\|": "the first alternative, before the bar, is empty",
}


def warn_of_doubts(vocabulary: Vocabulary, outline: Outline, remarks: Remarks) -> None:
    words = {
        meaning[0].name: written
        for written, meaning in vocabulary.meanings.items()
        if len(meaning) == 1 and meaning[0].kind is Kind.WORD
    }

    def warn_of(doubtful: list[str], message: str) -> None:
        remarks.warn_of({word: vocabulary.place(words[word]) for word in doubtful}, message)

    spaced = [word for word in words if word.split() != [word]]
    warn_of(spaced, "sentences are split at spaces, so no written sentence can match these words")
    if vocabulary.notation != "quoted":
        warn_of(
            list(_forgotten(vocabulary, words)),
            "these look like categories, but have no rule and so are words",
        )
        for form, message in _DOUBTFUL_WORDS.items():
            warn_of(list(filter(re.compile(form).fullmatch, words)), message)
        warn_of(
            _empty_names_among_others(vocabulary, words),
            "these are words where they do not stand alone",
        )
        _warn_of_self_rules(vocabulary, remarks)
    elif any(alternative.has_ebnf for alternative in vocabulary.alternatives()):
        _warn_of_forms(_DOUBTFUL_EBNF, outline, remarks)
    if vocabulary.notation in ("quoted", "bare"):
        _warn_of_forms(_DOUBTFUL_BARS, outline, remarks)
    _warn_of_comments(outline, remarks)


def _warn_of_forms(forms: dict[str, str], outline: Outline, remarks: Remarks) -> None:
    for form, message in forms.items():
        if match := re.search(form, outline.shape):
            remarks.warn(match.start(), message)


def _warn_of_comments(outline: Outline, remarks: Remarks) -> None:
    """Without quotes, # and // may have been meant as words."""
    for offset, comment in outline.trailing_comments() if outline.notation != "quoted" else ():
        before = outline.shape[max(0, offset - 80) : offset].rstrip()
        follows_nothing = before.endswith("|") or pattern("ARROW").match(before[-2:])
        if "|" in comment or (follows_nothing and comment.strip("# \t")):
            remarks.warn(offset, "a comment starts here, so the rest of the line is not read")
            break
    for offset, comment in outline.comments:
        if re.match(r"#\s*->\s*['\"]?#", comment):
            remarks.warn(offset, "# starts a comment, so it cannot be a category; rename it")
            break


def _warn_of_self_rules(vocabulary: Vocabulary, remarks: Remarks) -> None:
    places = {
        label(statement.head): statement.offset
        for statement in vocabulary.statements
        if any(alternative.items == [statement.head] for alternative in statement.alternatives)
    }
    remarks.warn_of(
        places, "these stand on the left, so on the right they are categories, not words"
    )


def _empty_names_among_others(vocabulary: Vocabulary, words: dict[str, str]) -> list[str]:
    return sorted(words.keys() & vocabulary.empty_names & _among_others(vocabulary))


def _among_others(vocabulary: Vocabulary) -> set[str]:
    longer = (other.items for other in vocabulary.alternatives() if len(other.items) > 1)
    return {str(item) for items in longer for item in items}


def _forgotten(vocabulary: Vocabulary, words: dict[str, str]) -> Iterator[str]:
    """Words that are written as the categories are, or nearly as one of them is."""
    categories, among_others = vocabulary.categories, _among_others(vocabulary)
    plain = [head for head in vocabulary.heads if not is_angled(head)]
    looks = {_look(head) for head in plain} - {None}
    near = {key for head in plain for key in _near_spellings(head)}
    used = {label(written) for written in vocabulary.meanings if is_angled(written)}
    beside_categories = _beside_categories(vocabulary)
    for word, written in words.items():
        if written in vocabulary.empty_names:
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
    if re.search(r"[^\W_]_[^\W_]|[a-z][A-Z]", name):
        return (
            "Com_pound" if name[0].isupper() and not name.isupper() else _case(name) or "com_pound"
        )
    return _case(name)


def _case(name: str) -> str | None:
    if name.isupper():
        return "CAPITALS" if len(name) > 1 else "Title"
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
