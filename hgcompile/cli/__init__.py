"""The `hgcompile` command.

Each command's file declares its options, and imports api/ only when it runs, so that help is quick.
A command with much to print has a second file for that.
"""

import atexit
import gc
import io
import os
import re
import signal
import sys

import typer

from hgcompile.cli import (
    capacity,
    compile,
    energy,
    export,
    fit,
    generate,
    induce,
    parse,
    regress,
    reproduce,
    stages,
    surprisal,
    transform,
    verify,
)
from hgcompile.cli.terminal import guarded

_OBJECTS_BETWEEN_COLLECTIONS = 500_000
# Typer cannot tell what was quoted, and would take the sentence "*" or "$$" for a pattern.
_TAKE_TEXT = {"energy", "parse", "surprisal", "transform"}

app = typer.Typer(
    help="Compile a context-free grammar to neural network weights under which exactly the "
    "grammatical trees have zero energy.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    compile.compile,
    verify.verify,
    export.export,
    energy.energy,
    parse.parse,
    induce.induce,
    surprisal.surprisal,
    regress.regress,
    generate.generate,
    fit.fit,
    stages.cnf,
    stages.constraints,
    capacity.capacity,
    transform.transform,
    reproduce.reproduce,
):
    app.command()(guarded(command))


def main() -> None:
    # Imports and charts make millions of lasting objects, and few cycles to collect.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Plots go to files. A notebook's back end, which a command inherits, may not exist here.
    os.environ["MPLBACKEND"] = "agg"
    # As for Ctrl-C, unwind, so that a half-written temporary file is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Windows' shells leave *, ~ and %NAME% to Typer, which expands them only in sys.argv itself.
    sys.argv[1:] = _sentences_last(sys.argv[1:])
    app(prog_name="hgcompile", windows_expand_args=_TAKE_TEXT.isdisjoint(sys.argv[1:2]))


def _sentences_last(words: list[str]) -> list[str]:
    """Put a sentence such as "- 1 + 2" after `--`, where it cannot be taken for options."""
    sentences = [word for word in words if re.match(r"-(?!-\w).*\s", word)]
    if not sentences or "--" in words:
        return words
    return [*(word for word in words if word not in sentences), "--", *sentences]
