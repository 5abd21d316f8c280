"""Step 3: finds the faults for which a draft is refused, and names the likely cause of each.

Each check looks at the draft alone. To add one, write it here and list it in `find_faults`.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from hgcompile.errors import option
from hgcompile.reading.annotated import helper_faults
from hgcompile.reading.draft import Draft
from hgcompile.reading.request import ACCEPTED_WEIGHTS, Finding
from hgcompile.reading.spelling import pattern, shown

TOLERANCE = 0.01

_ARROWS = "the arrows are ->, -->, =>, → and ::="
_FOREIGN_WEIGHT = f"this looks like a weight, in a form that is not accepted; {ACCEPTED_WEIGHTS}"


def find_faults(draft: Draft) -> Iterator[Finding]:
    """Run every check. If two find a fault at the same place, only the earlier is reported."""
    checks = [
        _stray_lines,
        _comments,
        _no_rules,
        _weights_in_comments,
        _weights_as_symbols,
        _left_sides,
        _second_arrows,
        _brackets,
        _signs_between_words,
        _classes_as_words,
        _options_as_words,
        _several_empties,
        _fourth_column,
        _rule_numbers,
        _stray_tokens,
        _weights,
        _sums,
        helper_faults,
    ]
    return chain.from_iterable(check(draft) for check in checks)


# ---- Lines

_STRAY_LINES = {
    r"\(\*|;|--|!": "this line is not a rule; comments are written with #, //, /* */ or (* *)",
    "@": "directives with @ are not read; name the start with %start",
    r".*\s0?\.\d+$": f"this line has no arrow; write one, and {ACCEPTED_WEIGHTS}",
    r"(?:<[^<>]+>|[^\s=:<>]+)\s*(?:[-–—=:<>~]+|[⟶⇒⟹➝➔←])": "this line has no arrow that is known; "
    + _ARROWS,
    r"[\w<>-]+$": "this line is not a rule; write %start {line:.40} to name the start, "
    "or end the line above with \\ to go on with it",
    "": "this line has no arrow; to go on with the rule above, start it with | or end that with \\",
}


def _stray_lines(draft: Draft) -> Iterator[Finding]:
    for offset, kind, value, weight in draft.lines:
        if kind == "STRAY_LINE":
            yield offset, _why_no_rule(value, draft.notation)
        elif kind == "DIRECTIVE":
            yield offset, "the directives are %start NAME and %annotated; comments start with #"
        elif weight != 1:
            yield offset, "a grammar has one start, so its weight is 1.0"
        elif kind == "start" and draft.starts[offset] != next(iter(draft.starts.values())):
            yield offset, f"the start is already {next(iter(draft.starts.values()))}"


def _why_no_rule(line: str, notation: str) -> str:
    if notation == "gr":
        return "a line of a .gr file is a weight, a left side and a right side, as in 1 S NP VP"
    if line.startswith("|"):
        return "this alternative follows no rule"
    if arrow := pattern("ARROW").search(line):
        left = line[: arrow.start()]
        if not left.strip("-="):
            return "this arrow has no left side; start a further alternative with |"
        if re.search(r"(?<![\w.])[-+]?\.?\d", left):
            return f"no number but one plain weight may stand before a rule; or {ACCEPTED_WEIGHTS}"
        if left[-1] not in "-=<":
            return "only one category may stand before the arrow of a context-free rule"
    return next(why.format(line=line) for form, why in _STRAY_LINES.items() if re.match(form, line))


def _comments(draft: Draft) -> Iterator[Finding]:
    for offset, comment in draft.outline.trailing_comments():
        if re.match(r"#x[0-9A-Fa-f]+\b", comment):
            yield offset, "character codes are not read; write the character in quotes"
    for offset, comment in draft.outline.comments[-1:]:
        if not comment[2:].endswith({"/*": "*/", "(*": "*)"}.get(comment[:2], "")):
            yield offset, "this comment is never closed"


def _no_rules(draft: Draft) -> Iterator[Finding]:
    if not (draft.statements or any(_stray_lines(draft)) or any(_comments(draft))):
        yield 0, "there are no rules here; a rule reads like S -> NP VP"


# ---- Symbols

_WEIGHT_IN_NAME = re.compile(r"(?:^|[(\[{<:@=,])(?:0?\.[0-9]+|1\.0+)(?:$|[)\]}>:])")
_CLASS_PIECE = re.compile(r"\W+|.*\\.*|#x.*|\^.*|[\W_]*(?:\w-\w)+[\W_]*")
_MAX_CLASS = 80
_NO_CLASS = (
    "these brackets hold neither a category with a rule nor a class of ranges such as [a-z0-9]; "
    "list the words in quotes, or write ( Name )? for a category"
)
# Signs that other kinds of EBNF write between words, and that we would take for categories.
_BETWEEN_WORDS = {
    r"""['"]_['"][ |]*(\.{2,3}|…|(?<![ |])-)[ |]*['"]_['"]""": "ranges are not read; "
    "list the words, or write a class such as [a-z]",
    r"""['"’”](?: (?=[^\n;]{0,500};))?(,)(?! ?[\d.])""": "spaces part symbols, not commas",
}


def _left_sides(draft: Draft) -> Iterator[Finding]:
    for head, offset in draft.heads.items():
        after = draft.outline.code.find(head, offset) + len(head)
        is_cut = head[-1] in "-=<:" and head[0].isalnum()
        if draft.is_quoted(head):
            yield offset, "a left side is a category, which has no quotes"
        elif _WEIGHT_IN_NAME.search(shown(head)):
            yield offset, _FOREIGN_WEIGHT
        elif is_cut and pattern("ARROW").match(draft.outline.code, after):
            yield after - 1, f"this arrow is not known; {_ARROWS}"


def _second_arrows(draft: Draft) -> Iterator[Finding]:
    """Find two rules on one line, in a file without quotes.

    An arrow is a word in `T -> T -> T`, but not in `S -> a B  B -> b`.
    """
    arrow, is_gr = pattern("ARROW"), draft.notation == "gr"
    own = {statement.arrow for statement in draft.statements}
    suspects = {
        written
        for written in draft.undefined
        if own.intersection(arrow.findall(written)) or (is_gr and arrow.fullmatch(written))
    }
    if not suspects or draft.notation == "quoted":
        return
    for alternative in draft.alternatives:
        written = [str(item) for item in alternative.items]
        at = next((at for at, item in enumerate(written) if item in suspects), None)
        if at is None or (len(written) == 1 and arrow.fullmatch(written[0])):
            continue
        place = draft.outline.code.find(written[at], alternative.offset)
        before = arrow.split(" ".join(written))[0].split()
        names = [item for item in before if re.search(r"\w", item)]
        starts_a_rule = len(names) > 1 and (names[-1] in draft.heads or not names[-1].islower())
        if is_gr and at == 0:
            yield place, "a line of a .gr file has no arrow"
        elif not is_gr and starts_a_rule:
            yield place, "a second arrow: start each rule on a line of its own"


def _brackets(draft: Draft) -> Iterator[Finding]:
    """Find weights, counts and character classes in brackets that would be read as categories."""
    if draft.notation != "quoted":
        return
    for written in draft.undefined:
        place = draft.place(written)
        before = draft.outline.code[max(0, place - _MAX_CLASS) : place]
        if re.fullmatch(r"\[-?[\d.]*\d(?:[,/.][\d.]+|%)\]", written):
            yield place, _FOREIGN_WEIGHT
        elif draft.is_bracketed(written):
            if not draft.choice_in(written):
                yield place, _NO_CLASS
        elif re.fullmatch(r"\d+,?\d*", written) and before.endswith("{"):
            yield place, f"counts are not read, so write the repeats out; or {ACCEPTED_WEIGHTS}"
        elif re.search(r"\[[^\]\n]*$", before) and _CLASS_PIECE.fullmatch(written):
            yield place, _NO_CLASS


def _signs_between_words(draft: Draft) -> Iterator[Finding]:
    signs = {written for written in draft.undefined if not written[0].isalnum()}
    if not signs or draft.notation != "quoted":
        return
    for form, cause in _BETWEEN_WORDS.items():
        matches = re.finditer(form, draft.outline.shape)
        yield from ((match.start(1), cause) for match in matches if match[1] in signs)


def _classes_as_words(draft: Draft) -> Iterator[Finding]:
    if draft.notation != "bare":
        return
    for written in draft.undefined:
        if re.fullmatch(r"\(?\[(?:\w-\w)+_?\][*+?)]*", written):
            yield draft.place(written), "a class of characters needs the file's words in quotes"


def _options_as_words(draft: Draft) -> Iterator[Finding]:
    """Find `NP -> (Det) N` in a file without quotes, where `(Det)` would be read as one word."""
    if draft.notation == "quoted":
        return
    for written in draft.undefined:
        match = re.fullmatch(r"\(([^\W\d][\w'’-]*)\)", written)
        # The other notations have no second way to write a word such as (laughs).
        if match and (draft.notation == "bare" or match[1] in draft.categories):
            name = f"{match[1]:.40}"
            yield (
                draft.place(written),
                f"a file without quoted words has no optional parts; write the rule with {name} "
                f"and without it, or put the file's words in quotes and write {name}?; "
                f"if the brackets are words, write ( {name} )",
            )


def _several_empties(draft: Draft) -> Iterator[Finding]:
    """Find rules such as `Letter -> alpha | lambda | epsilon`, whose Greek names meant words."""
    if len(draft.empty_names) < 2:
        return
    first: dict[str, str] = {}
    for statement in draft.statements:
        for offset, items, _, _ in statement.alternatives:
            name = str(items[0]) if draft.is_empty(items) else None
            if name and (earlier := first.setdefault(statement.head, name)) != name:
                both = f"{earlier} and {name} both stand for the empty alternative"
                yield offset, f"{both}; keep one or, if they are words, put all words in quotes"


def _stray_tokens(draft: Draft) -> Iterator[Finding]:
    for offset, message in chain.from_iterable(each.faults for each in draft.statements):
        is_weight = re.compile(r";\s*[\d.]+|\(\s*[\d.]+\s*\)").match(draft.outline.code, offset)
        yield offset, _FOREIGN_WEIGHT if is_weight else message


# ---- Weights in an accepted form


def _weights(draft: Draft) -> Iterator[Finding]:
    if not draft.weighted:
        return
    form = "end it with ; 0.5" if draft.notation == "semicolon" else ACCEPTED_WEIGHTS
    if any(statement.first_weight for statement in draft.statements):
        form = "start its line with one, as in 0.5 A -> B C"
    shared = "one weight cannot be shared among the choices of EBNF; write them out as rules"
    for statement in draft.statements:
        if statement.faults:
            continue
        for offset, _, weight, has_ebnf in statement.alternatives:
            if weight is None:
                yield offset, f"other rules have weights, but this has none; {form}"
            elif not 0 <= weight < math.inf:
                yield offset, f"a weight cannot be {weight:g}"
            elif has_ebnf:
                yield offset, shared


def _rule_numbers(draft: Draft) -> Iterator[Finding]:
    """Find rules that are numbered 1, 2, 3 and on, whose numbers would be read as counts."""
    numbers = [statement.first_weight for statement in draft.statements]
    if len(numbers) > 2 and numbers[0] in ("0", "1"):
        run = range(int(numbers[0]), int(numbers[0]) + len(numbers))
        if numbers == list(map(str, run)):
            advice = (
                "remove them or, if they are weights, write 1.0, 2.0 "
                f"and use {option('normalize', True)}"
            )
            yield draft.statements[0].offset, f"these look like the rules' numbers; {advice}"


def _fourth_column(draft: Draft) -> Iterator[Finding]:
    """Find a fourth column of numbers in a tab-separated .gr file, which would be read as words."""
    fourth = r"(?m)^ *\S+ *\t+ *\S+ *\t+ *\S[^\t\n]*\t[ \t]*(\S.*?)[ \t]*$"
    columns = list(re.finditer(fourth, draft.outline.code)) if draft.notation == "gr" else []
    if all(re.fullmatch(r"[-\d.\s]+", it[1]) and it[1] not in draft.heads for it in columns):
        cause = "a .gr file has no fourth column; remove it or, for a word, put a space before it"
        yield from ((column.start(1), cause) for column in columns)


def _sums(draft: Draft) -> Iterator[Finding]:
    if not draft.weighted:
        return
    # A faulty weight is reported by `_weights`, so its category's sum is not reported too.
    faulty = {
        draft.labels[statement.head]
        for statement in draft.statements
        for each in statement.alternatives
        if each.weight is None or each.weight < 0 or each.has_ebnf
    }
    places = {draft.labels[head]: offset for head, offset in draft.heads.items()}
    for name, total in draft.totals.items():
        if name not in faulty and (message := sum_fault(name, total, draft.normalize)):
            yield places[name], message


def sum_fault(name: str, total: float, normalize: bool) -> str | None:
    """Say why a category's weights cannot be its probabilities, or return None if they can."""
    if not 0 < total < math.inf:
        return f"the weights of {name} sum to {total:g}, which cannot be scaled to 1"
    # 0.33 + 0.33 + 0.33 misses 1 by the tolerance and by a rounding error.
    if not normalize and abs(total - 1) > TOLERANCE + 1e-9:
        advice = f"correct them, or scale them with {option('normalize', True)}"
        return f"the probabilities of {name} sum to {total:.6g}, not 1; {advice}"
    return None


# ---- Weights in other forms, which must never pass for words or comments

_NUMBER = r"(?P<number>-?(?:[0-9]+(?:[.,/][0-9]+|\.)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?)"
_LABEL = r"(?:\b(?i:p|pr|prob|probability|w|weight)\b\s?[=:]?\s?)"
# A bracket directly after a name, as in f(0.5), does not mark a weight.
_SIGN = rf"(?:(?<![^\s'\"’”>])[(\[{{<]|[:@]|;\s?|{_LABEL})"
_NUMBER_AT_END = re.compile(rf"(?P<sign>{_SIGN}+)?(?<![\w.])(?<!\w-){_NUMBER}\s?[)\]}}>]?$")
_NUMBER_AT_START = re.compile(rf"^(?P<sign>[(\[{{<])?{_NUMBER}[)\]}}>:]?(?=\s)")
_IN_COMMENT = re.compile(rf"[#/*\s(\[]+{_LABEL}?{_NUMBER}(?P<rest>(?:[\s)\]*].*)?)", re.DOTALL)
_PROBABILITY = re.compile(r"0?[.,][0-9]+(?:[eE]-[0-9]+)?|1\.0+|.+[eE]-[0-9]+|.+%|[0-9]+/[0-9]+")
_DIGIT_OUTSIDE_A_NAME = re.compile(r"(?<!\w)(?<!\w-)[0-9]")
_MAX_WEIGHT = 60


class _Candidate(NamedTuple):
    """A number at the start or the end of an alternative, which may be meant as its weight."""

    offset: int
    head: str
    number: str
    is_set_off: bool  # by brackets, a colon or the like
    is_alone: bool


def _weights_in_comments(draft: Draft) -> Iterator[Finding]:
    comments = () if draft.weighted else draft.outline.trailing_comments()
    numbers = {at: match for at, comment in comments if (match := _IN_COMMENT.fullmatch(comment))}
    lone = {
        at: each["number"] for at, each in numbers.items() if not re.search(r"\w", each["rest"])
    }
    probable = [at for at, each in numbers.items() if _PROBABILITY.fullmatch(each["number"])]
    if 2 * len(probable) > len(draft.statements):
        offsets = list(numbers)
    elif 2 * len(lone) > len(draft.statements) and not _counts_up(list(lone.values())):
        offsets = list(lone)
    else:
        offsets = [offset for offset in probable if offset in lone]
    return ((offset, _FOREIGN_WEIGHT) for offset in offsets)


def _counts_up(numbers: Sequence[str]) -> bool:
    """Tell whether numbers keep rising, as rule numbers such as 1, 2, 3 or 2.1, 2.2 do."""
    keys = [[part.zfill(9) for part in number.split(".")] for number in numbers]
    return all(earlier < later for earlier, later in pairwise(keys))


def _weights_as_symbols(draft: Draft) -> Iterator[Finding]:
    if not draft.weighted and any(map(_DIGIT_OUTSIDE_A_NAME.search, draft.undefined)):
        for end in (_NUMBER_AT_END, _NUMBER_AT_START):
            for found in _weights_among(list(_candidates(draft, end)), draft):
                yield found.offset, _FOREIGN_WEIGHT


def _candidates(draft: Draft, end: re.Pattern[str]) -> Iterator[_Candidate]:
    shape = draft.outline.shape + "\n"
    for statement in draft.statements:
        begins = [alternative.offset for alternative in statement.alternatives]
        for begin, after in pairwise([*begins, shape.find("\n", begins[-1])]):
            source = shape[begin:after].rstrip().rstrip("|;").rstrip()
            match = end.search(source, 0 if end is _NUMBER_AT_START else len(source) - _MAX_WEIGHT)
            if match and (number := match["number"]) not in draft.categories:
                is_set_off, is_alone = bool(match["sign"]), match.group() == source
                yield _Candidate(
                    begin + match.start(), statement.head, number, is_set_off, is_alone
                )


def _weights_among(candidates: list[_Candidate], draft: Draft) -> list[_Candidate]:
    """Pick out the numbers that were meant as weights.

    Numbers can be words too, as in `Digit -> 0 | 1` and `S -> 0 S 1`, so each case needs evidence.
    """
    attached = [found for found in candidates if not found.is_alone]
    likely = [found for found in attached if found.is_set_off or not found.number.isdigit()]
    statements, rules = len(draft.statements), len(draft.alternatives)
    is_quoted = draft.notation == "quoted"
    has_other_words = is_quoted or not all(map(str.isdigit, {*draft.undefined} - draft.empty_names))
    is_on_most_rules = 2 * len(likely) > statements and 4 * len(candidates) > rules
    is_on_every_rule = len(candidates) == rules and 5 * len(attached) >= 4 * rules
    if (is_on_most_rules and len(likely) > 1) or (is_on_every_rule and (likely or has_other_words)):
        return candidates
    probable = [found for found in candidates if _PROBABILITY.fullmatch(found.number)]
    # As in `S -> NP VP | 0.5`, where the bar parts the columns of a table.
    columns = [found for found in probable if found.is_alone]
    if len(columns) == statements == rules / 2 > 1:
        return columns
    if is_quoted:
        return probable
    whole = _heads_that_sum_to_one(attached)
    return [m for m in probable if not m.is_alone and (m.is_set_off or m.head in whole)]


def _heads_that_sum_to_one(candidates: Sequence[_Candidate]) -> set[str]:
    fractions: dict[str, list[float]] = {}
    for found in candidates:
        if re.fullmatch(r"0?\.[0-9]+", found.number):
            fractions.setdefault(found.head, []).append(float(found.number))
    return {head for head, numbers in fractions.items() if abs(sum(numbers) - 1) < 0.02}
