"""Faults that take more than the parser to see, in the words of their likely cause."""

import math
import re

from hgcompile.grammar.reading.names import shown
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.symbols import Vocabulary
from hgcompile.grammar.reading.syntax import ACCEPTED_WEIGHTS, Alternative, Statement, pattern
from hgcompile.grammar.reading.weights import FOREIGN_WEIGHT

FEATURES = "this is a feature grammar; only context-free grammars, with plain labels, compile"

_ARROWS = "the arrows are ->, -->, =>, → and ::="
_FEATURE = re.compile(
    r"\[(?:[^\S\n]*[^\W\d]\w*[^\S\n]*=(?![^\S\n]*0?\.\d)(?=[^\S\n]*[\w?<\['\"(+-])"
    r"|(?<=\w\[)(?:[+-]\w+[\],]|\?\w))|/\?\w"
)
_FEATURE_ON_THE_LEFT = re.compile(
    r"(?m)^[^\S\n]*[^\s\[|]*\w(\[)(?![\d.]+\])[^\n\]]*\]\S*[^\S\n]*-+>"
)
_OTHER_ARROW = re.compile(r"\s*(?:<[^<>]+>|[^\s=:<>]+)\s*(?:[-–—=:<>~]+|[⟶⇒⟹➝➔←])")
_NUMBER = re.compile(r"(?<![\w.])[-+]?\.?\d")
_SEMICOLON_WEIGHT = re.compile(r";\s*[\d.]+")
_WEIGHT_IN_NAME = re.compile(r"(?:^|[(\[{<:@=,])(?:0?\.[0-9]+|1\.0+)(?:$|[)\]}>:])")
_CLASS_PIECE = re.compile(r"\W+|.*\\.*|#x.*|\^.*|[\W_]*(?:\w-\w)+[\W_]*")
# What other kinds of EBNF write between words, where it would pass for a category.
_BETWEEN_WORDS = {
    r"""['"]_['"][ |]*(\.{2,3}|…|(?<![ |])-)[ |]*['"]_['"]""": "ranges are not read; "
    "list the words, or write a class such as [a-z]",
    r"""['"’”](?: (?=[^\n;]{0,500};))?(,)(?! ?[\d.])""": "spaces part symbols, not commas",
}
_LONGEST_CLASS = 80
_NO_CLASS = (
    "these brackets hold neither a category with a rule nor a class of ranges such as [a-z0-9]; "
    "list the words in quotes, or write ( Name )? for a category"
)


def refuse_features(outline: Outline, remarks: Remarks) -> None:
    if outline.notation not in ("quoted", "bare"):
        return
    on_the_left = "[" in outline.shape and _FEATURE_ON_THE_LEFT.search(outline.shape)
    offsets = [on_the_left.start(1)] if on_the_left else []
    # Without quotes, brackets are words, so there a feature must cling to a name.
    offsets += [
        match.start()
        for match in _FEATURE.finditer(outline.shape)
        if outline.notation == "quoted" or outline.shape[match.start() - 1].isalnum()
    ]
    if offsets:
        remarks.fault(min(offsets), FEATURES)
        raise remarks.error()


def stray_line_cause(line: str, notation: str) -> str:
    """Why a line is no rule."""
    if notation == "gr":
        return "a line of a .gr file is a weight, a left side and a right side, as in 1 S NP VP"
    if line.startswith("|"):
        return "this alternative follows no rule"
    if arrow := pattern("ARROW").search(line):
        left = line[: arrow.start()]
        if not left.strip("-="):
            return "this arrow has no left side; start a further alternative with |"
        if _NUMBER.search(left):
            return f"no rule number or weight may stand before the arrow; {ACCEPTED_WEIGHTS}"
        if left[-1] not in "-=<":
            return "only one category may stand before the arrow of a context-free rule"
    if line.startswith(("(*", ";", "--", "!")):
        return "this line is not a rule; comments are written with #, // or /* */"
    if line.startswith("@"):
        return "directives with @ are not read; name the start with %start"
    if re.search(r"\s0?\.\d+$", line):
        return f"this line has no arrow; write one, and {ACCEPTED_WEIGHTS}"
    if _OTHER_ARROW.match(line):
        return f"this line has no arrow that is known; {_ARROWS}"
    if re.fullmatch(r"[\w<>-]+", line):
        return (
            f"this line is not a rule; write %start {line[:40]} to name the start, "
            "or end the line above with \\ to go on with it"
        )
    return (
        "this line has no arrow; to go on with the rule above, start it with | or end that with \\"
    )


def check_statement(statement: Statement, vocabulary: Vocabulary, remarks: Remarks) -> None:
    for offset, message in statement.faults:
        is_weight = _SEMICOLON_WEIGHT.match(vocabulary.code, offset)
        remarks.fault(offset, FOREIGN_WEIGHT if is_weight else message)


def check_heads(vocabulary: Vocabulary, remarks: Remarks) -> None:
    for head, offset in vocabulary.heads.items():
        after = offset + len(head)
        if vocabulary.is_quoted(head):
            remarks.fault(offset, "a left side is a category, which has no quotes")
        elif _WEIGHT_IN_NAME.search(shown(head)):
            remarks.fault(offset, FOREIGN_WEIGHT)
        elif (
            head[-1] in "-=<:"
            and head[0].isalnum()
            and pattern("ARROW").match(vocabulary.code, after)
        ):
            remarks.fault(after - 1, f"this arrow is not known; {_ARROWS}")


def check_weight(alternative: Alternative, notation: str, remarks: Remarks) -> None:
    """Check an alternative of a weighted grammar."""
    if alternative.weight is None:
        form = "end it with ; 0.5" if notation == "semicolon" else ACCEPTED_WEIGHTS
        remarks.fault(alternative.offset, f"other rules have weights, but this has none; {form}")
    elif not 0 <= alternative.weight < math.inf:
        remarks.fault(alternative.offset, f"a weight cannot be {alternative.weight:g}")
    elif alternative.has_ebnf:
        message = "one weight cannot be shared among the choices of EBNF; write them out as rules"
        remarks.fault(alternative.offset, message)


def check_symbols(vocabulary: Vocabulary, outline: Outline, remarks: Remarks) -> None:
    if vocabulary.notation != "quoted":
        _check_arrows_as_words(vocabulary, remarks)
        return
    for written in vocabulary.undefined:
        if cause := _bracket_cause(written, vocabulary):
            remarks.fault(vocabulary.place(written), cause)
    signs = {written for written in vocabulary.undefined if not written[0].isalnum()}
    for form, cause in _BETWEEN_WORDS.items() if signs else ():
        for match in re.finditer(form, outline.shape):
            if match[1] in signs:
                remarks.fault(match.start(1), cause)


def _bracket_cause(written: str, vocabulary: Vocabulary) -> str | None:
    """What is wrong with a symbol that has no rule, if it is or stands in brackets."""
    if vocabulary.is_bracketed(written):
        if re.fullmatch(r"\[-?[\d.]*\d(?:[,/.][\d.]+|%)\]", written):
            return FOREIGN_WEIGHT
        return None if vocabulary.choice_in(written) else _NO_CLASS
    place = vocabulary.place(written)
    before = vocabulary.code[max(0, place - _LONGEST_CLASS) : place]
    if re.fullmatch(r"\d+,?\d*", written) and before.endswith("{"):
        return f"counts are not read, so write the repeats out; or {ACCEPTED_WEIGHTS}"
    is_in_brackets = re.search(r"\[[^\]\n]*$", before)
    return _NO_CLASS if is_in_brackets and _CLASS_PIECE.fullmatch(written) else None


def _check_arrows_as_words(vocabulary: Vocabulary, remarks: Remarks) -> None:
    """An arrow is a word in `Type -> Type -> Type`, but not in `S -> a B  B -> b`."""
    arrows = {statement.arrow for statement in vocabulary.statements}
    is_gr = vocabulary.notation == "gr"
    suspects = {
        written
        for written in vocabulary.undefined
        if arrows.intersection(pattern("ARROW").findall(written))
        or (is_gr and pattern("ARROW").fullmatch(written))
    }
    for alternative in vocabulary.alternatives() if suspects else ():
        written = [str(item) for item in alternative.items]
        at = next((at for at, item in enumerate(written) if item in suspects), None)
        if at is None or (len(written) == 1 and pattern("ARROW").fullmatch(written[0])):
            continue
        place = vocabulary.code.find(written[at], alternative.offset)
        before = pattern("ARROW").split(" ".join(written))[0].split()
        names = [item for item in before if re.search(r"\w", item)]
        starts_a_rule = len(names) > 1 and (
            names[-1] in vocabulary.heads or not names[-1].islower()
        )
        if is_gr and at == 0:
            remarks.fault(place, "a line of a .gr file has no arrow")
        elif not is_gr and starts_a_rule:
            remarks.fault(place, "a second arrow: start each rule on a line of its own")
