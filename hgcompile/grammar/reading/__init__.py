"""Grammars from files, strings and NLTK's objects. docs/notations.md gives the reading rules."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hgcompile.files import PathLike
from hgcompile.grammar.model import Grammar, Source
from hgcompile.grammar.reading.lark_grammars import read_lark
from hgcompile.grammar.reading.objects import from_nltk
from hgcompile.grammar.reading.outline import outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.rules import read_rules
from hgcompile.grammar.text import (
    check_characters,
    check_size,
    clean,
    display_name,
    read_text,
)

__all__ = ["from_nltk", "read_file", "read_string"]


def read_file(
    path: PathLike,
    *,
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
) -> Grammar:
    """Read a grammar file in any notation; `-` is standard input."""
    return _read(read_text(path, encoding), display_name(path), start, normalize)


def read_string(
    text: str, *, name: str = "<string>", start: str | None = None, normalize: bool = False
) -> Grammar:
    """Read a grammar in any notation. `name` stands for the file in messages."""
    check_size(len(text), name)
    check_characters(text, name)
    return _read(clean(text), name, start, normalize)


def _read(text: str, name: str, start: str | None, normalize: bool) -> Grammar:
    remarks = Remarks(name, text)
    with _no_cycle_collection():
        outlined = outline(text)
        if outlined.notation == "lark":
            grammar, notation = read_lark(remarks, start), "lark"
        else:
            grammar, notation = read_rules(outlined, remarks, start, normalize)
    source = Source(Path(name).name, text, notation, start_given=start is not None)
    return replace(grammar, source=source, warnings=tuple(remarks.warnings))


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Rules hold no cycles, yet the collector would walk all of them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
