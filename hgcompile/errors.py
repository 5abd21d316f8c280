"""The errors and warnings that users see, and the pieces that their messages are made of."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from typing import NamedTuple, Self

_EXCERPT_WIDTH = 100
# The number of a file's faults that are shown. The rest are only counted.
MAX_SHOWN = 20
# Whether messages spell an option as a command's flag, and not as a Python argument.
uses_flags = ContextVar("uses_flags", default=False)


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
    """A grammar, tree or sentence has faults at known places, which `problems` lists."""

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


class WordWarning(UserWarning):
    """A tree's state holds the class of an unknown word, and not the word itself."""


class RepairWarning(UserWarning):
    """The tree that repair gives is grammatical, but may be far from the state."""


def option(name: str, value: str | int | None = None, *, flag: str = "") -> str:
    """Spell an option for a message, in the way that its reader would type it.

    `flag` is the command's flag, where that does not follow from the name.

    >>> from hgcompile.errors import option, spelling
    >>> option("normal_form", "flexible"), option("loose", True), option("depth")
    ('normal_form="flexible"', 'loose=True', 'depth=')
    >>> with spelling(flags=True):
    ...     option("normal_form", "flexible"), option("loose", True), option("depth")
    ('--normal-form flexible', '--loose', '--depth')
    """
    if uses_flags.get():
        flag = flag or f"--{name.replace('_', '-')}"
        return flag if value is None or value is True else f"{flag} {value}"
    if isinstance(value, str):
        return f'{name}="{value}"'
    return f"{name}=" if value is None else f"{name}={value}"


@contextmanager
def spelling(*, flags: bool) -> Iterator[None]:
    """Choose how `option` spells, for a block or as a function's decorator.

    Commands use flags. So does code that makes text for a report or an export, since a file must
    have the same bytes whoever wrote it.
    """
    earlier = uses_flags.set(flags)
    try:
        yield
    finally:
        uses_flags.reset(earlier)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Give a warning that points at the user's own line, however deep in hgcompile it arises."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("hgcompile."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def whole_number(name: str, value: object, least: int = 0) -> int:
    """Check a caller's count or size, and give it as an int. NumPy's integers are accepted."""
    if not isinstance(value, Integral) or int(value) < least:
        raise HgcompileError(f"{name} is a whole number from {least} up, not {value!r}")
    return int(value)


def plural(noun: str, count: float) -> str:
    return noun if count == 1 else f"{noun}s"


def unshown(count: int) -> str:
    """Say how many of `count` faults come after the first `MAX_SHOWN`."""
    rest = count - MAX_SHOWN
    return f"{rest:,} more {plural('fault', rest)} {'is' if rest == 1 else 'are'} not shown"


def first_faults(faults: Sequence[str]) -> str:
    """Join a file's faults into one message, with a line for each."""
    rest = [unshown(len(faults))] if len(faults) > MAX_SHOWN else []
    return "\n".join([*faults[:MAX_SHOWN], *rest])


def listing(names: Iterable[str], most: int = 12) -> str:
    """Join the first `most` names for a message, and count the rest."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def shortened(words: list[str], most: int = 8) -> list[str]:
    """Cut the middle out of a phrase that has more than `most` words."""
    return words if len(words) <= most else [*words[: most // 2], "…", *words[-(most // 2) :]]
