"""Results go to stdout; progress, warnings and errors go to stderr."""

import json
import math
import os
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from functools import wraps
from pathlib import Path

import typer

from hgcompile.errors import CellWarning, GrammarWarning, HgcompileError, spelling
from hgcompile.support import progress


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    UNUSABLE = 2
    UNDECIDED = 3
    INTERNAL = 4
    PIPE_CLOSED = 141


def verdict_status(verdict: bool | None) -> Exit:
    return Exit.UNDECIDED if verdict is None else Exit.DONE if verdict else Exit.FAILED


class _ProgressLine:
    """Shows progress by rewriting one line of a terminal, or by adding a line to a log."""

    def __init__(self) -> None:
        self._drawn = False
        self.restart()

    def restart(self) -> None:
        self._live = sys.stderr.isatty()
        self._next_time = time.monotonic() + (0 if self._live else 2)

    def __call__(self, activity: str, done: int, total: int | None) -> None:
        if time.monotonic() < self._next_time and (done or not self._live):
            return
        self._next_time = time.monotonic() + (0.1 if self._live else 5)
        count = f" {done:,} of {total:,}" if total else f" {done:,}" if done else ""
        self.clear()
        print(f"{activity}…{count}", end="" if self._live else "\n", file=sys.stderr, flush=True)
        self._drawn = self._live

    def clear(self) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._drawn = False


_progress = _ProgressLine()


def say(text: str = "", end: str = "\n") -> None:
    _progress.clear()
    print(text, end=end, flush=True)


def complain(text: str) -> None:
    _progress.clear()
    print(text, file=sys.stderr)


def _show_warning(
    message: Warning | str, category: type[Warning], *_: object, **__: object
) -> None:
    complain(f"warning: {message}")
    if category is CellWarning:
        # One warning is enough, since every such cell is changed in the same way.
        warnings.simplefilter("ignore", CellWarning)


def say_json(record: Mapping[str, object]) -> None:
    say(json_line(record))


def json_line(record: Mapping[str, object]) -> str:
    return json.dumps(record, ensure_ascii=False, allow_nan=False)


def json_number(value: float | None) -> float | str | None:
    """Spell out infinity, which JSON lacks. It is the cost of a rule of probability 0."""
    return "infinite" if value == math.inf else value


def say_rows(rows: Iterable[tuple[str, str]]) -> None:
    """Print labels and their values in two columns. A value may have several lines."""
    for label, value in rows:
        for line in value.split("\n"):
            say(f"{label:<12} {line}")
            label = ""


def wrote(paths: Iterable[Path]) -> tuple[str, str]:
    """Give the row that lists the files that a command wrote."""
    return "wrote", "\n".join(map(str, paths))


def guarded(command: Callable[..., Exit | None]) -> Callable[..., None]:
    """Show a command's progress and warnings, and turn its outcome into an exit status."""

    @wraps(command)
    def run(**arguments: object) -> None:
        _progress.restart()
        listening = progress.listener.set(_progress)
        try:
            with warnings.catch_warnings(), spelling(flags=True):
                warnings.simplefilter("always", GrammarWarning)
                warnings.showwarning = _show_warning
                status = command(**arguments)
        except HgcompileError as error:
            complain(str(error))
            status = Exit.UNUSABLE
        except MemoryError:
            complain("this work is too large for the memory that is free")
            status = Exit.UNUSABLE
        except OSError as error:
            # Standard output is gone or full; what it still holds must not fail again at exit.
            sys.stdout = open(os.devnull, "w")  # noqa: SIM115
            status = Exit.PIPE_CLOSED if isinstance(error, BrokenPipeError) else Exit.UNUSABLE
            if status is Exit.UNUSABLE:
                complain(f"{error.filename or 'standard output'}: {error.strerror or error}")
        except Exception as error:
            # Python would exit with 1, which here means that the input is not grammatical.
            if os.environ.get("HGCOMPILE_TRACEBACK"):
                traceback.print_exc()
            complain(
                f"hgcompile itself failed, which says nothing on your input: {error!r}\n"
                "HGCOMPILE_TRACEBACK=1 shows where"
            )
            status = Exit.INTERNAL
        finally:
            progress.listener.reset(listening)
            _progress.clear()
        raise typer.Exit(int(status or Exit.DONE))

    return run
