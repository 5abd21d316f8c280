"""Warnings about what reads by the rules, but may not be what its author meant."""

import re
from collections.abc import Iterable, Iterator

from hgcompile.grammar.model import Kind
from hgcompile.grammar.reading.forgotten import forgotten_categories
from hgcompile.grammar.reading.names import label
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.symbols import Vocabulary
from hgcompile.grammar.reading.syntax import pattern

_SPACES = "sentences are split at spaces, so no written sentence can match these words"
_FORGOTTEN = "these look like categories, but have no rule and so are words"
_DOUBTFUL_WORDS = {
    r"\w(?:\.{2,3}|…)\w|\[(?:\w-\w)+\].?|\.\.\.|…": "these are single words, not ranges",
    r"(?i)eps|\\epsilon|empty|nil|[ɛ∅∈є]": "these are words; an empty alternative is ε, or nothing",
    r"""['‘].+['’]|["“].+|.+["”]""": "these words keep their quotes",
    r"\w+,|\[\w+\][,.]?": "commas and brackets are part of these words",
    r"-->|->|=>|→|::=": "these arrows on a right side are words",
}
# What other kinds of EBNF write between symbols.
_DOUBTFUL_CATEGORIES = {
    r"\.{2,}.*|.*\.\.|…|-": "ranges and exceptions are not read, so these are categories",
    r".*,": "spaces part symbols, not commas, so these are categories",
    r"\\.*|#x\w+": "escapes are not read, so these are categories",
}
_DOUBTFUL_BNF = {
    r"(?<=\w>)[*+?](?!\S)|[\[{](?=<[^<>\n]+>[\]}])": "a file without quoted words has no "
    "operators, so this is a word",
}
_DOUBTFUL_EBNF = {
    r"(?<=[\w>][ \t])[+*](?=[ \t]+[\w<])": "this is EBNF's repetition; quote it if it is a word",
    r"\((?=[ \t]*[\w<>-]+[ \t]*\)(?![ \t]*[*+?]))": "round brackets only group; "
    "write [ ] or ? for an optional category, and put them in quotes if they are words",
}
_DOUBTFUL_BARS = {
    r"\\\|": "a backslash escapes nothing, so this bar parts alternatives",
    r"\|\|": "|| is two bars around an empty alternative, not a word",
    r"(?:->|=>|→|::=)[^\S\n]*\n\s*\|": "the first alternative, before the bar, is empty",
}


def warn_of_doubts(vocabulary: Vocabulary, outline: Outline, remarks: Remarks) -> None:
    for message, doubtful in _doubtful_symbols(vocabulary):
        remarks.warn_of({name: vocabulary.place(written) for name, written in doubtful}, message)
    if vocabulary.notation == "bare":
        _warn_of_forms(_DOUBTFUL_BNF, outline, remarks)
    if any(alternative.has_ebnf for alternative in vocabulary.alternatives()):
        _warn_of_forms(_DOUBTFUL_EBNF, outline, remarks)
    if vocabulary.notation in ("quoted", "bare"):
        _warn_of_forms(_DOUBTFUL_BARS, outline, remarks)
    if vocabulary.notation != "quoted":
        _warn_of_self_rules(vocabulary, remarks)
    _warn_of_comments(outline, remarks)


def _doubtful_symbols(vocabulary: Vocabulary) -> Iterator[tuple[str, Iterable[tuple[str, str]]]]:
    """Each doubt, with the names that raise it and the way that they are written."""
    words = {
        meaning[0].name: written
        for written, meaning in vocabulary.meanings.items()
        if len(meaning) == 1 and meaning[0].kind is Kind.WORD
    }
    yield _SPACES, [(word, written) for word, written in words.items() if word.split() != [word]]
    if vocabulary.notation == "quoted":
        forms, names = _DOUBTFUL_CATEGORIES, {name: name for name in vocabulary.undefined}
    else:
        forms, names = _DOUBTFUL_WORDS, words
        yield _FORGOTTEN, [(word, words[word]) for word in forgotten_categories(vocabulary, words)]
        not_alone = words.keys() & vocabulary.empty_names & vocabulary.among_others
        yield "these are empty only when alone, and else words", [(w, w) for w in sorted(not_alone)]
    for form, message in forms.items():
        yield message, [(name, names[name]) for name in filter(re.compile(form).fullmatch, names)]


def _warn_of_forms(forms: dict[str, str], outline: Outline, remarks: Remarks) -> None:
    for form, message in forms.items():
        if match := re.search(form, outline.shape):
            remarks.warn(match.start(), message)


def _warn_of_comments(outline: Outline, remarks: Remarks) -> None:
    """Without quotes, # and // may have been meant as words."""
    for offset, comment in outline.trailing_comments() if outline.notation != "quoted" else ():
        before = outline.shape[max(0, offset - 80) : offset].rstrip()
        follows_nothing = before.endswith("|") or bool(pattern("ARROW").match(before[-2:]))
        if outline.notation == "gr":
            follows_nothing = len(before.rpartition("\n")[2].split()) == 2
        if "|" in comment or follows_nothing:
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
