"""Weights in forms that are not accepted, which must never pass for words or comments."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.symbols import Vocabulary
from hgcompile.grammar.reading.syntax import ACCEPTED_WEIGHTS, Statement

FOREIGN_WEIGHT = f"this looks like a weight, in a form that is not accepted; {ACCEPTED_WEIGHTS}"

_NUMBER = r"(?P<number>-?(?:[0-9]+(?:[.,/][0-9]+|\.)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%?)"
_LABEL = r"(?:\b(?i:p|pr|prob|probability|w|weight)\b\s?[=:]?\s?)"
# A bracket that clings to a name, as in f(0.5), sets nothing off.
_SIGN = rf"(?:(?<![^\s'\"’”>])[(\[{{<]|[:@]|;\s?|{_LABEL})"
_LAST = re.compile(rf"(?P<sign>{_SIGN}+)?(?<![\w.])(?<!\w-){_NUMBER}\s?[)\]}}>]?$")
_FIRST = re.compile(rf"^(?P<sign>[(\[{{<])?{_NUMBER}[)\]}}>:]?(?=\s)")
_IN_COMMENT = re.compile(rf"[#/*\s(\[]+{_LABEL}?{_NUMBER}(?P<rest>(?:[\s)\]*].*)?)", re.DOTALL)
_PROBABILITY = re.compile(r"0?[.,][0-9]+(?:[eE]-[0-9]+)?|1\.0+|.+[eE]-[0-9]+|.+%|[0-9]+/[0-9]+")
_DIGIT_OUTSIDE_A_NAME = re.compile(r"(?<!\w)(?<!\w-)[0-9]")
_LONGEST_WEIGHT = 60


class _Mark(NamedTuple):
    """A number at one end of an alternative."""

    offset: int
    head: str
    number: str
    is_set_off: bool  # by brackets, a colon or the like
    is_alone: bool

    @property
    def is_probability(self) -> bool:
        return bool(_PROBABILITY.fullmatch(self.number))


def refuse_foreign_weights(vocabulary: Vocabulary, outline: Outline, remarks: Remarks) -> None:
    """Note the weights of a file that has none in an accepted form."""
    offsets = _weights_in_comments(outline, len(vocabulary.statements))
    if any(map(_DIGIT_OUTSIDE_A_NAME.search, vocabulary.undefined)):
        for end in (_LAST, _FIRST):
            marks = list(_marks(vocabulary, outline.shape, end))
            offsets += [mark.offset for mark in _weights_among(marks, vocabulary)]
    for offset in offsets:
        remarks.fault(offset, FOREIGN_WEIGHT)


def _weights_among(marks: list[_Mark], vocabulary: Vocabulary) -> list[_Mark]:
    """Numbers are words too, as in `Digit -> 0 | 1` and `S -> 0 S 1`, so each case has its sign."""
    attached = [mark for mark in marks if not mark.is_alone]
    likely = [mark for mark in attached if mark.is_set_off or not mark.number.isdigit()]
    rules = sum(len(statement.alternatives) for statement in vocabulary.statements)
    is_on_most_rules = 2 * len(likely) > len(vocabulary.statements) and 4 * len(marks) > rules
    is_on_every_rule = len(marks) == rules and 5 * len(attached) >= 4 * rules
    if (is_on_most_rules and len(likely) > 1) or (
        is_on_every_rule and (likely or _has_other_words(vocabulary))
    ):
        return marks
    # As in `S -> NP VP | 0.5`, where the bar parts the columns of a table.
    columns = [mark for mark in marks if mark.is_alone and mark.is_probability]
    if len(columns) == len(vocabulary.statements) == rules / 2 > 1:
        return columns
    whole = _heads_that_sum_to_one(attached)
    is_quoted = vocabulary.notation == "quoted"
    return [
        mark
        for mark in (marks if is_quoted else attached)
        if mark.is_probability and (is_quoted or mark.is_set_off or mark.head in whole)
    ]


def _has_other_words(vocabulary: Vocabulary) -> bool:
    others = set(vocabulary.undefined) - vocabulary.empty_names
    return vocabulary.notation == "quoted" or not all(written.isdigit() for written in others)


def _heads_that_sum_to_one(marks: Sequence[_Mark]) -> set[str]:
    fractions: dict[str, list[float]] = {}
    for mark in marks:
        if re.fullmatch(r"0?\.[0-9]+", mark.number):
            fractions.setdefault(mark.head, []).append(float(mark.number))
    return {head for head, numbers in fractions.items() if abs(sum(numbers) - 1) < 0.02}


def _marks(vocabulary: Vocabulary, shape: str, end: re.Pattern[str]) -> Iterator[_Mark]:
    for statement in vocabulary.statements:
        for offset, source in _sources(statement, shape):
            earliest = 0 if end is _FIRST else len(source) - _LONGEST_WEIGHT
            match = end.search(source, earliest)
            if match and match["number"] not in vocabulary.categories:
                is_set_off, is_alone = bool(match["sign"]), match.group() == source
                at = offset + match.start()
                yield _Mark(at, statement.head, match["number"], is_set_off, is_alone)


def _sources(statement: Statement, shape: str) -> Iterator[tuple[int, str]]:
    """Each alternative as it is written, with its offset."""
    begins = [alternative.offset for alternative in statement.alternatives]
    line_end = shape.find("\n", begins[-1])
    for begin, end in pairwise([*begins, len(shape) if line_end < 0 else line_end]):
        yield begin, shape[begin:end].rstrip().rstrip("|;").rstrip()


def _weights_in_comments(outline: Outline, statements: int) -> list[int]:
    numbers = {
        offset: match
        for offset, comment in outline.trailing_comments()
        if (match := _IN_COMMENT.fullmatch(comment))
    }
    lone = {
        at: match["number"] for at, match in numbers.items() if not re.search(r"\w", match["rest"])
    }
    probable = [at for at, match in numbers.items() if _PROBABILITY.fullmatch(match["number"])]
    if 2 * len(probable) > statements:
        return list(numbers)
    if 2 * len(lone) > statements and not _counts_up(list(lone.values())):
        return list(lone)
    return [offset for offset in probable if offset in lone]


def _counts_up(numbers: Sequence[str]) -> bool:
    """Whether these number the rules, as 1, 2, 3 and 2.1, 2.2 do."""
    keys = [[part.zfill(9) for part in number.split(".")] for number in numbers]
    return all(earlier < later for earlier, later in pairwise(keys))
