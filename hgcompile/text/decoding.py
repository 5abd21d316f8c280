"""Files as text, with plain line ends and no byte-order mark."""

import io
import logging
import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import BinaryIO

from hgcompile.errors import GrammarWarning, HgcompileError, LimitError
from hgcompile.support import limits
from hgcompile.support.files import PathLike

_BYTE_ORDER_MARK = "\ufeff"
# Word processors and mainframes end lines in these.
_RARE_LINE_ENDS = "\x85\u2028\u2029"
# Any other encoding would be a guess, and guesses misread short grammars.
_ACCEPTED = ("utf-8", "windows-1252")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Bytes that a known encoding has no place for become surrogates, so that their line can be told.
_KEEP = "surrogateescape"
_MAX_MARK_BYTES = 4
_CHUNK_BYTES = 1 << 20

# It logs that it replaced characters, even of an empty file; here that is an error of its own.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def display_name(path: PathLike) -> str:
    return "<stdin>" if os.fspath(path) == "-" else os.fspath(path)


def plain(text: str) -> str:
    """The text with every letter as it is, but for the usual line ends and byte-order marks."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Files joined end to end keep a mark at each seam.
    return text.removeprefix(_BYTE_ORDER_MARK).replace(f"\n{_BYTE_ORDER_MARK}", "\n")


def clean(text: str) -> str:
    """Plain text, with the rare line ends too, and with no mark left anywhere."""
    text = plain(text).replace(_BYTE_ORDER_MARK, "")
    for line_end in _RARE_LINE_ENDS:
        text = text.replace(line_end, "\n")
    return text


def composed(text: str) -> str:
    """Composed and decomposed accents match each other, except to lark."""
    return unicodedata.normalize("NFC", text)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The clean text of a file, with its accents composed."""
    return composed(clean(read_plain(path, encoding)))


def read_plain(path: PathLike, encoding: str | None = None) -> str:
    """The plain text of a file, or of standard input if the path is `-`."""
    name = display_name(path)
    data = bytearray()
    with _opened(path, encoding) as (stream, known):
        while len(data) <= limits.FILE_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            data += chunk
        check_size(len(data), name)
        text, used = (data.decode(known, _KEEP), known) if known else _decode(bytes(data), name)
    _check_text(text, name, used, first_line=1)
    if not known and used != "utf-8":
        _tell_encoding(name, used)
    return plain(text)


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """The clean lines of a file, without their ends, holding one at a time."""
    name, has_told = display_name(path), False
    with _opened(path, encoding) as (stream, known):
        # Latin-1 finds the line ends and leaves each line's bytes as they are.
        lines = io.TextIOWrapper(stream, known or "latin-1", _KEEP)
        for number, line in enumerate(iter(partial(lines.readline, limits.FILE_BYTES + 1), ""), 1):
            check_size(len(line), f"a line of {name}")
            used = known or "utf-8"
            if not known and not line.isascii():
                line, used = _decode(line.encode("latin-1"), name)
            _check_text(line, name, used, number)
            if not known and used != "utf-8" and not has_told:
                _tell_encoding(f"{name}:{number}", used)
                has_told = True
            if text := clean(line):
                yield from text.removesuffix("\n").split("\n")


def check_size(size: int, name: str) -> None:
    if size > limits.FILE_BYTES:
        raise LimitError(f"{name} is over the limit of {limits.FILE_BYTES:,} bytes")


def check_characters(text: str, name: str) -> None:
    """Refuse what Python holds in a string but no file can: half of a surrogate pair."""
    if not text.isascii() and _SURROGATE.search(text):
        raise HgcompileError(f"{name} holds a lone surrogate, which is not text")


class _Rejoined(io.RawIOBase):
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: BinaryIO) -> None:
        self._head = io.BytesIO(head)
        self._read_ready = getattr(rest, "read1", rest.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._head.read(len(buffer)) or self._read_ready(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _opened(path: PathLike, encoding: str | None) -> Iterator[tuple[BinaryIO, str | None]]:
    """The file's bytes, and their encoding if its byte-order mark or else the user names one.

    A failure to open, read or decode them is told in the user's terms.
    """
    from bs4.dammit import EncodingDetector

    name, is_input = display_name(path), os.fspath(path) == "-"
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise HgcompileError(f"cannot read {name}: no encoding is called {encoding!r}") from None
    if is_input and sys.stdin is None:
        raise HgcompileError(f"cannot read {name}: it is closed")
    try:
        with nullcontext(sys.stdin.buffer) if is_input else open(path, "rb") as stream:
            head = stream.read(_MAX_MARK_BYTES)
            encoding = EncodingDetector.strip_byte_order_mark(head)[1] or encoding
            yield io.BufferedReader(_Rejoined(head, stream)), encoding
    except OSError as error:
        reason = "it is a folder" if os.path.isdir(path) else (error.strerror or str(error)).lower()
        raise HgcompileError(f"cannot read {name}: {reason}") from None
    except UnicodeError as error:
        raise HgcompileError(f"cannot read {name} as {encoding or 'text'}: {error}") from None
    except ValueError as error:
        raise HgcompileError(f"cannot read {name!r}: {error}") from None


def _decode(data: bytes, name: str) -> tuple[str, str]:
    """The text of bytes whose encoding nobody has named, and the encoding used."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=list(_ACCEPTED))
    if not decoded.unicode_markup:
        return "", "utf-8"
    if decoded.contains_replacement_characters or decoded.original_encoding not in _ACCEPTED:
        raise _not_text(name)
    return decoded.unicode_markup, decoded.original_encoding


def _check_text(text: str, name: str, encoding: str, first_line: int) -> None:
    if "\0" in text:
        raise _not_text(f"{name} holds NUL characters, and so")
    if not text.isascii() and (stray := _SURROGATE.search(text)):
        line = first_line + clean(text[: stray.start()]).count("\n")
        raise HgcompileError(
            f"{name}:{line}: this line cannot be read as {encoding}, the encoding that the file's "
            "byte-order mark or else --encoding names; retype it, or save the file anew as UTF-8"
        )


def _tell_encoding(place: str, encoding: str) -> None:
    advice = "if its letters come out wrong, name its encoding with --encoding"
    message = f"{place}: this is not UTF-8, so it was read as {encoding}; {advice}"
    warnings.warn(message, GrammarWarning, stacklevel=3)


def _not_text(subject: str) -> HgcompileError:
    return HgcompileError(
        f"{subject} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark; "
        "if it is text, name its encoding with --encoding"
    )
