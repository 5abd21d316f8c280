"""Reads files as text, with Unix line ends and without byte-order marks."""

import logging
import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BufferedReader
from typing import cast

from hgcompile.errors import GrammarWarning, HgcompileError, LimitError, option
from hgcompile.support import limits
from hgcompile.support.files import PathLike

_BYTE_ORDER_MARK = "\ufeff"
# Word processors and mainframes end lines in these.
_RARE_LINE_ENDS = "\x85\u2028\u2029"
# Any other encoding would be a guess, and guesses misread short grammars.
_ENCODINGS = ["utf-8", "windows-1252"]
SURROGATE = re.compile("[\ud800-\udfff]")
_BLOCK_BYTES = 1 << 15
_SAVE_AS_TEXT = "save a table as CSV, and anything else as plain text"
# The first bytes of formats that people mistake for text, with each one's name and our advice.
_BINARY_FORMATS = {
    b"PK\x03\x04": ("an .xlsx, .ods, .docx or .zip file", _SAVE_AS_TEXT),
    b"\xd0\xcf\x11\xe0": ("an .xls or .doc file", _SAVE_AS_TEXT),
    b"\x1f\x8b": ("a gzip file", "unpack it first"),
}

# Beautiful Soup logs that it replaced characters, even for an empty file. We raise an error
# instead.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def display_name(path: PathLike) -> str:
    return "<stdin>" if os.fspath(path) == "-" else os.fspath(path)


def plain(text: str) -> str:
    """Turn CR and CRLF into LF, and drop byte-order marks at line starts. Change nothing else."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined end to end keep a mark at each seam.
    return text.removeprefix(_BYTE_ORDER_MARK).replace(f"\n{_BYTE_ORDER_MARK}", "\n")


def clean(text: str) -> str:
    """Do what `plain` does, but for the rare line ends too, and for byte-order marks anywhere."""
    text = plain(text).replace(_BYTE_ORDER_MARK, "")
    for line_end in _RARE_LINE_ENDS:
        text = text.replace(line_end, "\n")
    return text


def composed(text: str) -> str:
    """Compose accents (NFC), so that both ways of encoding an accented letter compare equal."""
    return unicodedata.normalize("NFC", text)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Read a file as `clean` text, with its accents composed."""
    return composed(clean(read_plain(path, encoding)))


def read_plain(path: PathLike, encoding: str | None = None) -> str:
    """Read a file as `plain` text. The path `-` is standard input."""
    with _opened(path) as stream:
        data = stream.read(limits.FILE_BYTES + 1)
    check_size(len(data), display_name(path))
    return plain(_decoded(data, display_name(path), encoding)[0])


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """Yield a file's `clean` lines without their ends, keeping only a block of them in memory."""
    name, lines = display_name(path), 0
    with _opened(path) as stream:
        while data := stream.read1(_BLOCK_BYTES):
            if not data.endswith(b"\n"):
                data += stream.readline(limits.FILE_BYTES)
            # In UTF-16 a newline's byte also occurs within letters, so the file is read whole.
            if b"\0" in data:
                data += stream.read(limits.FILE_BYTES)
            check_size(len(data), name if b"\0" in data else f"a line of {name}")
            text, encoding = _decoded(data, name, encoding, lines)
            if text := clean(text):
                yield from text.removesuffix("\n").split("\n")
            lines += text.count("\n")


def check_size(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise LimitError(f"{name} is over the limit of {limits.FILE_BYTES:,} bytes")


def check_characters(text: str, name: str) -> None:
    """Refuse half of a surrogate pair, which a Python string can hold but no file can."""
    if not text.isascii() and SURROGATE.search(text):
        raise HgcompileError(f"{name} holds a lone surrogate, which is not text")


@contextmanager
def _opened(path: PathLike) -> Iterator[BufferedReader]:
    """Open a file or standard input, and report any failure to read it in plain words."""
    name, is_input = display_name(path), os.fspath(path) == "-"
    if is_input and sys.stdin is None:
        raise HgcompileError(f"cannot read {name}: it is closed")
    try:
        with nullcontext(sys.stdin.buffer) if is_input else open(path, "rb") as stream:
            yield cast(BufferedReader, stream)
    except OSError as error:
        reason = "it is a folder" if os.path.isdir(path) else (error.strerror or str(error)).lower()
        raise HgcompileError(f"cannot read {name}: {reason}") from None
    except ValueError as error:
        raise HgcompileError(f"cannot read {name!r}: {error}") from None


def _decoded(
    data: bytes, name: str, encoding: str | None, lines_before: int = 0
) -> tuple[str, str | None]:
    """Return the text, and the encoding that the rest of the file must have, if that is known."""
    from bs4 import UnicodeDammit

    read = UnicodeDammit(data, user_encodings=[encoding] if encoding else _ENCODINGS)
    text, used = read.unicode_markup or "", read.original_encoding
    known = read.detector.sniffed_encoding or encoding
    is_wanted = used in map(read.find_codec, [known] if known else _ENCODINGS)
    if text and ("\0" in text or read.contains_replacement_characters or not is_wanted):
        raise _not_text(data, name, known, lines_before)
    check_characters(text, name)
    if text and not known and used != "utf-8":
        advice = f"if its letters come out wrong, name its encoding with {option('encoding')}"
        message = f"{name}: this is not UTF-8, so it was read as {used}; {advice}"
        warnings.warn(message, GrammarWarning, stacklevel=3)
        known = used
    return text, known


def _not_text(data: bytes, name: str, encoding: str | None, lines_before: int) -> HgcompileError:
    """Make the error for bytes that cannot be decoded. `encoding` is the declared one, if any."""
    for signature, (kind, advice) in _BINARY_FORMATS.items():
        if data.startswith(signature):
            return HgcompileError(f"{name}: this is {kind}, which is not read; {advice}")
    try:
        marked = data.decode(encoding, "replace") if encoding else ""
    except (LookupError, ValueError):
        return HgcompileError(f"cannot read {name}: no encoding is called {encoding!r}")
    if "\ufffd" in marked:
        line = lines_before + len(marked[: marked.index("\ufffd") + 1].splitlines())
        return HgcompileError(
            f"{name}:{line}: this line cannot be read as {encoding}, the encoding that the file's "
            f"start or {option('encoding')} gives it; retype the line, or save the file anew "
            "as UTF-8"
        )
    return HgcompileError(
        f"{name} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark; "
        f"if it is text, name its encoding with {option('encoding')}"
    )
