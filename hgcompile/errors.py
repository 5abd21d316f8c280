"""The errors and warnings that users see."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import NamedTuple, Self

_EXCERPT_WIDTH = 100
# Of one file's faults, so many are shown. The rest are only counted.
MAX_SHOWN = 20


class HgcompileError(Exception):
    """The root of every error that hgcompile raises on purpose."""


class Problem(NamedTuple):
    """One fault in a text, with its place. Lines and columns count from 1."""

    message: str
    file: str
    line: int
    column: int
    source_line: str

    @classmethod
    def at(cls, message: str, file: str, text: str, offset: int) -> Self:
        begin = text.rfind("\n", 0, offset) + 1
        end = text.find("\n", offset)
        source_line = text[begin:] if end < 0 else text[begin:end]
        return cls(message, file, text.count("\n", 0, begin) + 1, offset - begin + 1, source_line)

    def __str__(self) -> str:
        begin = max(0, self.column - _EXCERPT_WIDTH + 20)
        excerpt = self.source_line[begin : begin + _EXCERPT_WIDTH]
        # Tabs and control characters would move the caret, or the terminal's cursor.
        excerpt = "".join(letter if letter.isprintable() else " " for letter in excerpt)
        caret = " " * (self.column - 1 - begin) + "^"
        return f"{self.file}:{self.line}:{self.column}: {self.message}\n  {excerpt}\n  {caret}"


class InputError(HgcompileError):
    """A grammar, tree or sentence text with faults at known places."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class BadLineError(HgcompileError):
    """One row of a table cannot be used, though the others can."""


class WrongTypeError(HgcompileError, TypeError):
    """A Python caller passed one kind of thing where another belongs."""


class LimitError(HgcompileError):
    """Input, or the work that it asks for, is past a stated limit."""


class ArtifactError(HgcompileError):
    """A file is not an artifact that this release can open."""


class UnreadableStateError(HgcompileError):
    """A state holds something that the read-out could not account for."""


class MissingExtraError(HgcompileError, ImportError):
    """An optional library is needed, but not installed."""


class GrammarWarning(UserWarning):
    """A grammar compiles, but probably does not say what its author meant."""


class WeightsWarning(UserWarning):
    """Weights that were handed out are not right for every tree, or a part was left out."""


class CellWarning(UserWarning):
    """A cell of a table was written with a backslash before it, so that it stays text."""


class RepairWarning(UserWarning):
    """The tree that repair gives is grammatical, but may be far from the state."""


def whole_number(name: str, value: object, least: int = 0) -> int:
    """A caller's count or size as a plain int; NumPy's integers will do."""
    if not isinstance(value, Integral) or int(value) < least:
        raise HgcompileError(f"{name} is a whole number from {least} up, not {value!r}")
    return int(value)


def plural(noun: str, count: float) -> str:
    return noun if count == 1 else f"{noun}s"


def unshown(count: int) -> str:
    """What stands in the place of the faults that come after the first `MAX_SHOWN`."""
    rest = count - MAX_SHOWN
    return f"{rest:,} more {plural('fault', rest)} {'is' if rest == 1 else 'are'} not shown"


def first_faults(faults: Sequence[str]) -> str:
    """A file's faults as one message, a line each."""
    rest = [unshown(len(faults))] if len(faults) > MAX_SHOWN else []
    return "\n".join([*faults[:MAX_SHOWN], *rest])


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names joined for a message, with the number left out if there are many."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def shortened(words: list[str], most: int = 8) -> list[str]:
    """The first and the last words of a long phrase."""
    return words if len(words) <= most else [*words[: most // 2], "…", *words[-(most // 2) :]]
