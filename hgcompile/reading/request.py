"""A grammar text with the caller's options, and the reporting of faults and warnings in it."""

from collections.abc import Iterable
from typing import NamedTuple

from hgcompile.errors import MAX_SHOWN, InputError, Problem, unshown
from hgcompile.support import limits

# A fault or a warning: an offset in the text, and a message.
Finding = tuple[int, str]

# Where finding each fault costs another reading of the text, the search stops at so many.
MAX_PROBLEMS = 100
_MAX_EXCERPT = 40

# Messages that several steps share.
ACCEPTED_WEIGHTS = "write each weight in square brackets after its rule, as in A -> B C [0.5]"
TOO_LONG = f"this rule is longer than the limit of {limits.RULE_LENGTH:,} symbols"
ONE_SOFT_RULE_A_ROW = "give each soft rule a row of its own, without |"


class Request(NamedTuple):
    """A text to read. `file` names it in messages. `start` and `normalize` are the caller's."""

    file: str
    text: str
    start: str | None = None
    normalize: bool = False

    def refuse(self, found: Iterable[Finding]) -> None:
        """Raise an error with these faults, if there are any. At each place, the first is kept."""
        faults = sorted(dict(reversed(list(found))).items())
        if len(faults) > MAX_SHOWN:
            faults[MAX_SHOWN:] = [(faults[MAX_SHOWN][0], f"from here on, {unshown(len(faults))}")]
        if faults:
            problems = (Problem.at(why, self.file, self.text, at) for at, why in faults)
            raise InputError(problems) from None

    def warning(self, finding: Finding) -> str:
        offset, message = finding
        line = self.text.count("\n", 0, offset) + 1
        return f"{self.file}:{line}: {message}"


def excerpt(text: str) -> str:
    """Quote and shorten a piece of the user's text for a message."""
    return repr(text if len(text) <= _MAX_EXCERPT else text[:_MAX_EXCERPT] + "...")


def already_a_rule(rule: str) -> str:
    return f"the grammar has the rule {rule} already; a soft rule is one that it lacks"
