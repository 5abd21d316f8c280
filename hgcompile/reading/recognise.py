"""Step 1: finds a text's notation and comments, joins continued lines, and protects odd names.

Every pass keeps the text's length, so an offset is the same in each version of it.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from io import StringIO
from itertools import pairwise
from typing import NamedTuple

from hgcompile.reading.refused import refuse_other_formats
from hgcompile.reading.request import Finding, Request
from hgcompile.reading.spelling import (
    PRINTED_HEADER,
    QUOTES,
    hidden,
    label,
    pattern,
    split_head,
)

# Enough lines to tell the notation by.
_SAMPLE_LENGTH = 100_000
# So many characters before a comment are searched for a rule on its line.
_MAX_GAP = 200
# The zero-width space, which Python does not count as a space, and DOS's end of file.
_INVISIBLE = "[\u200b\x1a]"
_BACKSLASH = re.compile(r"\\[^\S\n]*(?:\n|\Z)")
_LINE_END = re.compile("\n")
_BEFORE_A_WORD = re.compile(r"[\s|(\[{>=→]")
_SPACED_BAR_OR_ARROW = re.compile(r"\s\||\|\s|\s(?:[-=]+>|→|::=)\s")
# A character class that holds # or /, which must not be taken for the start of a comment.
_CLASS_WITH_SIGN = r"\[(?=[^\s\]]{0,200}[#/])[^\s\[\]'\"]{1,200}\]"
# `start:a->b` is a Lark rule with an alias, or a rule for `start:a`.
_TIGHT_ALIAS = re.compile(
    r"\s*[?!]*[a-z_]\w*(?:\.\d+)?:[^\s\d.:]\S*?[ \t]*->[ \t]*[a-z_]\w*\s*$", re.M
)
# The line break after a final bar or ::=. The rule goes on there, unless the next line is a
# directive or looks like a rule of its own.
_CONTINUED_LINE = re.compile(
    r"(?:\||::=)[^\S\n]*+(\n\s*+)(?![|%]|\Z|.*(?:->|=>|→|::=)|\S+[ \t]*[=:]|\S+\s*(?:-+>|::=))"
)

# A line whose first name has a sign in it. A weight may stand before the name.
_NAME_WITH_SIGN = r"\n[^\S\n]*+(?:[-+.\deE]++[^\S\n]++)?(\w*+[^\s\w]\S*+)"
# Names that are made of a treebank's labels, such as NP|<CD--NONE->, may hold anything.
_COMPOUND = re.compile(r"@|[^\s<>]+[|^]<|[^\s<>]*\+;")
# The treebank's tag #, perhaps annotated. It is no comment if the file has a rule such as # -> '#'.
_POUND = r"#(?:[\^+|_@-]\S*)?"
_POUND_COMMENT = rf"^[^\S\n]*(?!{_POUND}[^\S\n]+(?:-+>|=>|→|::=)\s)#.*"
_POUND_RULE = re.compile(
    rf"\n[^\S\n]*+(?:[\d.]+[ \t]+|(?=\S+[ \t]+[-=:→]))({_POUND})[ \t]+"
    r"""(?:(?:-+>|=>|→|::=)[ \t]*)?['"]?[#£]['"]?[ \t]*(?:[\[;][^\n]*)?(?=\n|\Z)"""
)


_FEATURE_ON_THE_LEFT = (
    r"(?m)^[^\S\n]*+[^\s\[|]++(?<=\w)\[(?![\d.]+\])[^\n\]]*\]\S*[^\S\n]*(?:-+>|→)"
)
_FEATURE = (
    r"(?:\[(?:[^\S\n]*[^\W\d]\w*[^\S\n]*=(?![^\S\n]*0?\.\d)(?=[^\S\n]*[\w?<\['\"(+-])"
    r"|(?<=\w\[)(?:[+-]\w+[\],]|\?\w))|/\?\w)"
)


class TextOutline(NamedTuple):
    """A text that is ready to be parsed.

    `code` is the text with its comments blanked. `shape` is the same, but with underscores in the
    place of each quoted word's letters.
    """

    notation: str
    code: str
    shape: str
    comments: list[Finding]
    # Whether NLTK printed it, so that its words are spelt as Python's strings are.
    is_printed: bool = False

    def trailing_comments(self) -> Iterator[Finding]:
        """Yield the comments that follow something on their line, with their offsets."""
        for offset, comment in self.comments:
            if self.shape[max(0, offset - _MAX_GAP) : offset].rpartition("\n")[2].strip():
                yield offset, comment


def recognise(request: Request) -> TextOutline:
    is_printed = bool(re.search(rf"(?m)^[ \t]*{PRINTED_HEADER}", request.text[:_SAMPLE_LENGTH]))
    hide = _with_printed_symbols_hidden if is_printed else _with_quoting_names_hidden
    text = hide(request.text)
    outline = _scan(text, _word_and_comment_scanner())
    sample = _sample(outline.shape)
    refuse_other_formats(request, sample)
    notation = "quoted" if is_printed else _notation(sample) or outline.notation
    if notation == "bare" and _has_only_classes(outline.shape):
        notation = "quoted"
    elif notation not in ("quoted", "lark"):
        outline = _scan(text, _comment_scanner(notation))
    outline = outline._replace(notation=notation, is_printed=is_printed)
    if notation not in ("gr", "lark"):
        outline = _joined(outline)
    if notation in ("quoted", "bare"):
        if _has_features(request, outline.shape, notation == "quoted"):
            return outline._replace(notation="features")
        outline = outline._replace(code=_with_hidden(outline.code, _operator_names(outline)))
    return outline


# ---- The notation


def _sample(shape: str) -> str:
    """Return the first lines of a text, without a partial line at the end."""
    sample = shape.lstrip()[:_SAMPLE_LENGTH]
    return sample if len(sample) < _SAMPLE_LENGTH else sample.rpartition("\n")[0] or sample


def _notation(sample: str) -> str | None:
    """Return "lark", "gr" or "semicolon" if most lines have that notation, and otherwise None.

    The two other notations, "quoted" and "bare", are told apart by their quotes.
    """
    heads = {match.start() for match in pattern("HEAD").finditer(sample)}
    if all(_TIGHT_ALIAS.match(sample, head) for head in heads):
        heads = set()
    lark, gr = (
        sum(match.start() not in heads for match in pattern(terminal).finditer(sample))
        for terminal in ("LARK_HEAD", "GR_HEAD")
    )
    # A rule's number, or several numbers, before `S -> ...` do not make a .gr line.
    numbers = r"(?:\d+\.|[\d.]++(?:[ \t]++[\d./]++)+)"
    numbered = rf"(?m)^[ \t]*+{numbers}[ \t]++\S+[ \t]*{pattern('ARROW').pattern}"
    if lark > max(len(heads), gr):
        return "lark"
    if gr > len(heads) + 2 * len(re.findall(numbered, sample)):
        return "gr"
    weights = len(re.findall(rf"(?m){pattern('SEMICOLON_WEIGHT').pattern}[^\S\n]*$", sample))
    return "semicolon" if 2 * weights > len(heads) else None


def _has_features(request: Request, shape: str, is_quoted: bool) -> bool:
    """Tell whether a text is a feature grammar. A slash alone is proof only in a .fcfg file."""
    if request.file.lower().endswith(".fcfg") and re.search(r"\w[\[/]", shape):
        return True
    if "[" not in shape and "/?" not in shape:
        return False
    # Without quotes, brackets can be words, so features must directly follow a name.
    forms = _FEATURE_ON_THE_LEFT, _FEATURE if is_quoted else rf"(?<=[^\W_]){_FEATURE}"
    return any(re.search(form, shape) for form in forms)


def _has_only_classes(shape: str) -> bool:
    """Tell whether a file without quotes is EBNF after all, with character classes for words."""
    rest, classes = re.subn(r"\[(?=[^\s\[\]]{0,200}\w-\w|0\d+\])[^\s\[\]]+\][*+?]?", " ", shape)
    if not classes:
        return False
    heads = {label(split_head(head)[0]) for head in pattern("HEAD").findall(shape)}
    signs = rf"{pattern('ARROW').pattern}|\)[*+?]|(?<=[\w>])[*+?]|[|(]|(?m:;[ \t]*$|^[ \t]*%.*)"
    return heads.issuperset(map(label, pattern("BARE_SYMBOL").findall(re.sub(signs, " ", rest))))


# ---- Words, comments and lines


def _word_and_comment_scanner() -> str:
    word, tight, comment = (pattern(name).pattern for name in ("WORD", "TIGHT_WORD", "COMMENT"))
    kept = rf"(?<=\w)(?!{tight})['’\"”]+|{_CLASS_WITH_SIGN}"
    return (
        rf"(?=[{QUOTES}#/(\[\u200b\x1a])"
        rf"(?:(?P<kept>{kept})|(?P<word>{word})|(?P<comment>{comment})|{_INVISIBLE})"
    )


def _comment_scanner(notation: str) -> str:
    comments = rf"(?P<comment>{pattern('COMMENT').pattern})|{_INVISIBLE}"
    # Before its rule's weight, a # is the treebank's pound sign.
    rule = rf"^(?![^\S\n]*(?:#|//|\(\*))(?:(?!/\*|{_INVISIBLE}).)*?;[^\S\n]*[0-9.]"
    return rf"(?m)(?P<kept>{rule if notation == 'semicolon' else _CLASS_WITH_SIGN})|{comments}"


def _scan(text: str, scanner: str) -> TextOutline:
    """Blank out whatever the `scanner` pattern matches, and collect the comments.

    A match of its group `kept` stays. A match of `word` stays too, but is masked in the shape.
    """
    blanks, words, comments, is_quoted = [], [], [], False
    heads = cache(lambda: {split_head(head)[0] for head in pattern("HEAD").findall(text)})
    for match in re.finditer(scanner, text):
        offset, piece = match.start(), match.group()
        if match.lastgroup == "word":
            words.append((offset + 1, "_" * (len(piece) - 2)))
            is_quoted = is_quoted or _is_surely_a_word(match, heads)
        elif match.lastgroup != "kept":
            blanks.append((offset, "\n".join(" " * len(line) for line in piece.split("\n"))))
            if match.lastgroup == "comment":
                comments.append((offset, piece))
    code = _patched(text, blanks)
    return TextOutline("quoted" if is_quoted else "bare", code, _patched(code, words), comments)


def _is_surely_a_word(match: re.Match[str], heads: Callable[[], set[str]]) -> bool:
    """Tell a quoted word from two quote marks that are words themselves, and pair up by chance.

    Examples of those are `Poss -> 's | '` and `Text -> " Chars " `.
    """
    inside, before = match.group()[1:-1], match.string[match.start() - 1 : match.start()]
    opens_at_edge = bool(_BEFORE_A_WORD.match(before))
    if inside.startswith(" ") and inside.endswith(" ") and heads().intersection(inside.split()):
        return False
    return opens_at_edge and bool(inside) and not _SPACED_BAR_OR_ARROW.search(inside)


def _joined(outline: TextOutline) -> TextOutline:
    """Join the lines of each rule that spans several, by turning its line ends into spaces."""
    spaces = [(match.start(), " " * len(match[0])) for match in _BACKSLASH.finditer(outline.shape)]
    code, shape = _patched(outline.code, spaces), _patched(outline.shape, spaces)
    spaces = []
    if outline.notation == "quoted" and ";" in shape:
        # The added head ends the last rule.
        for head, following in pairwise(pattern("HEAD").finditer(shape + "\n; ->")):
            end = shape.find(";", head.end(), following.start())
            spaces += [(at.start(), " ") for at in _LINE_END.finditer(shape, head.end(), end)]
    if outline.notation != "semicolon":
        spaces += [(gap.start(1), " " * len(gap[1])) for gap in _CONTINUED_LINE.finditer(shape)]
    return outline._replace(code=_patched(code, spaces), shape=_patched(shape, spaces))


def _patched(text: str, patches: list[tuple[int, str]]) -> str:
    """Write each patch over the text at its offset."""
    if not patches:
        return text
    patched = StringIO(text)
    for offset, patch in patches:
        patched.seek(offset)
        patched.write(patch)
    return patched.getvalue()


# ---- Names. Whatever stands on the left of a rule is one name wherever it stands between spaces.


def _with_quoting_names_hidden(text: str) -> str:
    """Hide the signs in names that would seem to open a word or a comment, or to be an arrow."""
    arrow, lines = pattern("ARROW"), "\n" + text
    names = set(_POUND_RULE.findall(lines)) if "#" in text else set()
    for name in set(re.findall(rf"{_NAME_WITH_SIGN}[^\S\n]+{arrow.pattern}(?!\S)", lines)):
        # The line may instead start with a comment, a bar, a Lark rule, features or a word.
        is_no_name = re.match(r"[#|]|//|[/(]\*|[?!]*[\w.]+:.|[^\[]*\w\[", name) or (
            len(name) > 2 and pattern("WORD").fullmatch(name)
        )
        is_quoting = re.search(rf"[{QUOTES}#\\]", name) and not re.search(
            f";|{arrow.pattern}", name
        )
        has_only_primes = re.fullmatch(rf"[^{QUOTES}]*(?:\w[{QUOTES}]+\w*)?", name)
        is_plain = has_only_primes and pattern("QUOTED_SYMBOL").findall(name) == [name]
        if (is_quoting or _COMPOUND.match(name)) and not is_no_name and not is_plain:
            names.add(name)
    # Where # is a name, it opens a comment only first on a line, or after a weight.
    comment = rf"{_POUND_COMMENT}|(?<=\d\])[^\S\n]+#.*"
    return _with_hidden(text, names, kept=comment if "#" in names else "(?!)")


def _operator_names(outline: TextOutline) -> set[str]:
    """Find the left sides that the parser would split at an operator, such as `S+VP`."""
    symbol = pattern(f"{outline.notation.upper()}_SYMBOL")
    starts = [0, *(line.start() for line in re.finditer(_NAME_WITH_SIGN, outline.shape))]
    matches = (pattern("HEAD").match(outline.shape, start) for start in starts)
    return {
        head
        for head in {split_head(match.group())[0] for match in matches if match}
        if head in ("''", '""') or (head[0] not in QUOTES and symbol.findall(head) != [head])
    }


def _with_hidden(text: str, names: set[str], kept: str = "(?!)") -> str:
    around = re.compile(rf"({pattern('ARROW').pattern}|{pattern('WEIGHT').pattern}|;$|\|)")

    def hide(chunk: re.Match[str]) -> str:
        if chunk["kept"]:
            return chunk[0]
        is_whole = chunk[0] in names or pattern("TIGHT_WORD").fullmatch(chunk[0])
        pieces = [chunk[0]] if is_whole else around.split(chunk[0])
        return "".join(hidden(piece) if piece in names else piece for piece in pieces)

    return re.sub(rf"(?m)(?P<kept>{kept})|\S+", hide, text) if names else text


def _with_printed_symbols_hidden(text: str) -> str:
    """Hide the signs in all symbols of a grammar that NLTK printed.

    NLTK prints no operators, so whatever stands between spaces is a Python string or a name.
    """

    def hide(piece: re.Match[str]) -> str:
        if word := piece["word"]:
            return (word[0] + hidden(word[1:-1]) + word[-1]).rjust(len(piece[0]))
        return piece[0] if piece["kept"] else hidden(piece[0])

    text = _with_hidden(text, set(re.findall(r"""(?m)^[ \t]*(['"]\S*) ->""", text)))
    # Features are not hidden, so that `_has_features` can find them.
    kept = rf"{_POUND_COMMENT}|(?:->|\||\[[-+.\de]+\]|\w+\[\S*)(?!\S)"
    word = r"""u?(?P<word>'(?:\\.|[^'\\\n])++'|"(?:\\.|[^"\\\n])++")(?!\S)"""
    return re.sub(rf"(?m)(?P<kept>{kept})|{word}|\S+", hide, text)
