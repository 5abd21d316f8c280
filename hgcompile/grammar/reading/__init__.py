"""Grammars from files, strings and NLTK's objects."""

import re
from dataclasses import replace
from pathlib import Path

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Grammar, Source
from hgcompile.grammar.reading.objects import from_nltk
from hgcompile.grammar.text import FilePath, clean, display_name, read_text

__all__ = ["from_nltk", "read_file", "read_string"]


def read_file(
    path: FilePath,
    *,
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
) -> Grammar:
    text = read_text(path, encoding)
    return read_string(text, name=display_name(path), start=start, normalize=normalize)


def read_string(
    text: str, *, name: str = "<string>", start: str | None = None, normalize: bool = False
) -> Grammar:
    import nltk

    text = clean(text)
    reader = nltk.PCFG if re.search(r"(?m)^[^#\n]*\[[\d.]+\]\s*$", text) else nltk.CFG
    try:
        grammar = from_nltk(reader.fromstring(text), start=start, normalize=normalize)
    except ValueError as error:
        raise HgcompileError(f"{name}: {error}") from None
    return replace(grammar, source=Source(Path(name).name, text, "nltk"))
