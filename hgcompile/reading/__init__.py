"""Reads grammars from files, strings and NLTK's objects. See docs/reference/notations.md.

A text goes through four steps: `recognise`, `parse`, the checks in `faults` and `warnings`, and
`build`. Some warnings need the finished rules, and come afterwards: `recursion` warns of lost
probability, and `grammar.analysis` of useless categories.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hgcompile.grammar.model import Grammar, Source
from hgcompile.reading.build import build
from hgcompile.reading.faults import find_faults
from hgcompile.reading.lark_grammars import read_lark
from hgcompile.reading.nltk_subset import nltk_reads_alike
from hgcompile.reading.objects import from_nltk
from hgcompile.reading.parse import parse
from hgcompile.reading.recognise import recognise
from hgcompile.reading.recursion import recursion_warnings
from hgcompile.reading.request import Request
from hgcompile.reading.warnings import find_warnings
from hgcompile.support.files import PathLike
from hgcompile.surfaces.annotated.names import NOTATION
from hgcompile.text.decoding import (
    check_characters,
    check_size,
    clean,
    composed,
    display_name,
    plain,
    read_plain,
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
    return _read(Request(display_name(path), read_plain(path, encoding), start, normalize))


def read_string(
    text: str, *, name: str = "<string>", start: str | None = None, normalize: bool = False
) -> Grammar:
    """Read a grammar in any notation. `name` stands for the file in messages."""
    check_size(len(text), name)
    check_characters(text, name)
    return _read(Request(name, plain(text), start, normalize))


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Pause the garbage collector, which would walk all the rules repeatedly and find no cycle."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_cycle_collection()
def _read(as_written: Request) -> Grammar:
    request = as_written._replace(text=composed(clean(as_written.text)))
    outline = recognise(request)
    # A notation that belongs to another library is parsed and checked by that library.
    if outline.notation == "lark":
        return _finished(read_lark(as_written), as_written, "lark")
    if outline.notation == "features":
        from hgcompile.reading.features import read_features

        grammar, notation = read_features(request)
        return replace(grammar, source=_source(request, notation))
    draft = parse(request, outline)
    request.refuse(find_faults(draft))
    warnings = tuple(map(request.warning, find_warnings(draft)))
    grammar = replace(build(draft), warnings=warnings)
    if draft.is_annotated:
        return _finished(grammar, request, NOTATION)
    return _finished(grammar, request, "nltk" if nltk_reads_alike(draft) else draft.notation)


def _finished(grammar: Grammar, request: Request, notation: str) -> Grammar:
    warnings = (*grammar.warnings, *recursion_warnings(grammar))
    return replace(grammar, source=_source(request, notation), warnings=warnings)


def _source(request: Request, notation: str) -> Source:
    return Source(Path(request.file).name, request.text, notation, request.start is not None)
