"""Step 3, for a draft without faults: warns of what can be read, but may not be what was meant.

Each check looks at the draft alone. To add one, write it here and list it in `find_warnings`.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from hgcompile.errors import listing
from hgcompile.grammar.model import Kind
from hgcompile.reading.draft import GR_STARTS, Draft
from hgcompile.reading.request import Finding, excerpt
from hgcompile.reading.spelling import is_angled, label, pattern

_COMMENTS = "comments are written with #, //, /* */ or (* *)"
_OTHER_COMMENT = r"%\w*|%+|--+|;;+"

# Suspicious words in a file without quotes, each with its warning.
_ODD_WORDS = {
    r"\w(?:\.{2,3}|…)\w|\[(?:\w-\w)+\].?|\.\.\.|…": "these are single words, not ranges",
    r"(?i)eps|\\epsilon|empty|nil|[ɛ∅∈є]": "these are words; an empty alternative is ε, or nothing",
    r"""['‘].+['’]|["“].+|.+["”]""": "these words keep their quotes",
    r".*[^\W\d],.*|\w+,|[(\[{]\w+\W{0,2}|\w+[)\]}]": "commas and brackets are part of these words",
    r"-->|->|=>|→|::=": "these arrows on a right side are words",
}
# Suspicious undefined names in a file with quotes. Other kinds of EBNF use them as operators.
_ODD_CATEGORIES = {
    r"\.{2,}.*|.*\.\.|…|-": "ranges and exceptions are not read, so these are categories",
    r".*,": "spaces part symbols, not commas, so these are categories",
    r"\\.*|#x\w+": "escapes are not read, so these are categories",
    _OTHER_COMMENT: f"{_COMMENTS}, so these are categories",
}
# Suspicious forms anywhere in the text: of a file without quotes, of one with EBNF, and of either.
_ODD_BNF = {
    r"(?<=\w>)[*+?](?!\S)|[\[{](?=<[^<>\n]+>[\]}])": "a file without quoted words has no "
    "operators, so this is a word",
}
_ODD_EBNF = {
    r"(?<=[\w>][ \t])[+*](?=[ \t]+[\w<])": "this is EBNF's repetition; quote it if it is a word",
}
_ODD_BARS = {
    r"\\\|": "a backslash escapes nothing, so this bar parts alternatives",
    r"\|\|": "|| is two bars around an empty alternative, not a word",
    r"\|[^\S\n]*\n\s*\|": "bars on both sides of a line break hold an empty alternative",
    r"(?:->|=>|→|::=)[^\S\n]*\n\s*\|": "the first alternative, before the bar, is empty",
}
_MISSPELT_LENGTHS = range(4, 31)
_MAX_UNDEFINED = 12


def find_warnings(draft: Draft) -> Iterator[Finding]:
    """Run every check. Those of words also get a map from each word to its written form."""
    words = {
        meaning[0].name: written
        for written, meaning in draft.meanings.items()
        if len(meaning) == 1 and meaning[0].kind is Kind.WORD
    }
    of_words = [_words_with_spaces, _forgotten_categories, _empty_among_others, _odd_symbols]
    others = [
        _undefined_categories,
        _odd_forms,
        _self_rules,
        _comments,
        _other_comments,
        _printed_count,
        _no_root,
    ]
    return chain(*(check(draft, words) for check in of_words), *(check(draft) for check in others))


def _listed(message: str, places: dict[str, int]) -> Iterator[Finding]:
    """Yield one warning that lists all these symbols, placed at the first of them."""
    if places:
        yield min(places.values()), f"{message}: {listing(map(excerpt, places))}"


def _words_with_spaces(draft: Draft, words: dict[str, str]) -> Iterator[Finding]:
    message = "sentences are split at spaces, so no written sentence can match these words"
    return _listed(message, {w: draft.place(words[w]) for w in words if w.split() != [w]})


def _forgotten_categories(draft: Draft, words: dict[str, str]) -> Iterator[Finding]:
    """Find unquoted words that look like the file's categories, or like a misspelling of one."""
    if draft.notation == "quoted":
        return
    plain = [head for head in draft.heads if not is_angled(head)]
    styles = {_style(head) for head in plain} - {None}
    if "CAPITALS" in styles:
        styles.add("Title")
    near = {key for head in plain for key in _near_spellings(head)}
    used = {label(written) for written in draft.meanings if is_angled(written)}
    beside_categories, among_others = _beside_categories(draft), _among_others(draft)
    places = {}
    for word, written in words.items():
        if written in draft.empty_names or word == "I":
            continue
        is_like = _style(word) in styles and (
            written in beside_categories or _style(word) != "Title"
        )
        is_misspelt = written in among_others and not near.isdisjoint(_near_spellings(word))
        lacks_brackets = word in draft.categories and word not in used
        if is_like or is_misspelt or lacks_brackets or _holds_category(word, draft.categories):
            places[word] = draft.place(written)
    yield from _listed("these look like categories, but have no rule and so are words", places)


def _empty_among_others(draft: Draft, words: dict[str, str]) -> Iterator[Finding]:
    if draft.notation != "quoted":
        names = sorted(words.keys() & draft.empty_names & _among_others(draft))
        message = "these are empty only when alone, and else words"
        yield from _listed(message, {name: draft.place(name) for name in names})


def _odd_symbols(draft: Draft, words: dict[str, str]) -> Iterator[Finding]:
    forms, names = _ODD_WORDS, words
    if draft.notation == "quoted":
        forms, names = _ODD_CATEGORIES, {name: name for name in draft.undefined}
    for form, message in forms.items():
        odd = filter(re.compile(form).fullmatch, names)
        yield from _listed(message, {name: draft.place(names[name]) for name in odd})


def _undefined_categories(draft: Draft) -> Iterator[Finding]:
    if draft.notation != "quoted":
        return
    undefined = [
        written
        for written in draft.undefined
        if written not in draft.empty_names and not draft.is_bracketed(written)
    ][:_MAX_UNDEFINED]
    lengths = {len(label(written)) + more for written in undefined for more in (-1, 0, 1)}
    names = sorted((name for name in draft.categories if len(name) in lengths), reverse=True)
    near = {key: name for name in names for key in _near_spellings(name.lower()) | {name.lower()}}
    for written in undefined:
        name = label(written)
        keys = [name.lower(), *sorted(_near_spellings(name.lower()))]
        meant = next((near[key] for key in keys if key in near), None)
        hint = f"did you mean {excerpt(meant)}?" if meant else "if it is a word, put it in quotes"
        yield draft.place(written), f"the category {excerpt(name)} has no rule; {hint}"


def _odd_forms(draft: Draft) -> Iterator[Finding]:
    if draft.notation == "bare":
        forms = _ODD_BNF
    elif draft.notation == "quoted":
        forms = _ODD_EBNF if draft.has_ebnf else {}
    else:
        return
    for form, message in (forms | _ODD_BARS).items():
        if match := re.search(form, draft.outline.shape):
            yield match.start(), message


def _self_rules(draft: Draft) -> Iterator[Finding]:
    if draft.notation == "quoted":
        return
    places = {
        draft.labels[statement.head]: statement.offset
        for statement in draft.statements
        for _, items, _, _ in statement.alternatives
        if items == [statement.head] and not draft.is_own_word(statement.head, items)
    }
    message = "these stand on the left, so on the right they are categories, not words"
    yield from _listed(message, places)


def _comments(draft: Draft) -> Iterator[Finding]:
    """Find a comment that may have been meant as the word # or //, in a file without quotes."""
    outline = draft.outline
    if outline.notation == "quoted":
        return
    for offset, comment in outline.trailing_comments():
        before = outline.shape[max(0, offset - 80) : offset].rstrip()
        follows_nothing = before.endswith("|") or bool(pattern("ARROW").match(before[-2:]))
        if outline.notation == "gr":
            follows_nothing = len(before.rpartition("\n")[2].split()) == 2
        if "|" in comment or follows_nothing:
            yield offset, "a comment starts here, so the rest of the line is not read"
            break


def _other_comments(draft: Draft) -> Iterator[Finding]:
    """Find a comment in another notation, such as `% note`. In `E -> E % T`, % is a word."""
    signs = set(filter(re.compile(_OTHER_COMMENT).fullmatch, draft.undefined))
    if not signs or draft.notation == "quoted":
        return
    for offset, items, _, _ in draft.alternatives:
        for sign, after in pairwise([*map(str, items[1:]), ""]):
            if sign in signs and (sign[-1].isalpha() or (after and after not in draft.heads)):
                place = draft.outline.code.find(sign, offset)
                yield place, f"{_COMMENTS}, so {excerpt(sign)} and what follows it are words"
                return


def _printed_count(draft: Draft) -> Iterator[Finding]:
    header = draft.outline.is_printed and re.search(r"Grammar with (\d+)", draft.request.text)
    if header and header[1] != str(len(draft.alternatives)):
        found = f"{len(draft.alternatives):,} follow"
        yield header.start(), f"NLTK printed {header[1]:.20} productions here, but {found}"


def _no_root(draft: Draft) -> Iterator[Finding]:
    is_named = draft.request.start is not None or draft.starts
    if draft.notation == "gr" and not is_named and draft.categories.isdisjoint(GR_STARTS):
        first = draft.statements[0]
        yield first.offset, f"there is no ROOT or START, so {first.head} is the start"


def _among_others(draft: Draft) -> set[str]:
    """Return the symbols that occur in some right side of more than one symbol."""
    return {str(item) for each in draft.alternatives if len(each.items) > 1 for item in each.items}


def _beside_categories(draft: Draft) -> set[str]:
    """Return the symbols in the rules of phrasal categories, which have a category as a child."""
    used: dict[str, set[str]] = {head: set() for head in draft.heads}
    for statement in draft.statements:
        for alternative in statement.alternatives:
            used[statement.head].update(map(str, alternative.items))
    return set().union(*(items for items in used.values() if not used.keys().isdisjoint(items)))


def _style(name: str) -> str | None:
    """Name the style that a name is written in, or return None for that of ordinary words."""
    if name.isupper() and len(name) > 1:
        return "CAPITALS"
    if re.search(r"[^\W_]_[^\W_]|[a-z][A-Z]", name):
        return "Com_pound" if name[0].isupper() else "com_pound"
    return "Title" if name[0].isupper() else None


def _near_spellings(name: str) -> set[str]:
    """Return a name and its variants with one letter deleted. Similar names share one of these."""
    if len(name) not in _MISSPELT_LENGTHS:
        return set()
    return {name} | {name[:at] + name[at + 1 :] for at in range(len(name))}


def _holds_category(word: str, categories: set[str]) -> bool:
    """Tell whether a word seems to hide a category, as `aSb`, `(Expr)` and `Adj*` do."""
    pieces = re.findall(r"\w+", word)
    capitals = [letter for letter in word if letter.isupper()]
    is_spelt_out = len(word) > 1 and bool(capitals) and categories.issuperset(capitals)
    has_signs = pieces != [word] and "-" not in word and not categories.isdisjoint(pieces)
    is_a_name = word.isalpha() and word.istitle() and len(word) > 2
    return has_signs or (is_spelt_out and not is_a_name)
