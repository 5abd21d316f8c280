"""Files as clean text: composed accents, plain line ends, and no byte-order mark."""

import io
import logging
import os
import re
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.support import limits
from hgcompile.support.files import PathLike

_BYTE_ORDER_MARK = "\ufeff"
# Word processors and mainframes end lines in the last three.
_OTHER_LINE_ENDS = ("\r\n", "\r", "\x85", "\u2028", "\u2029")
# Any other encoding would be a guess, and guesses misread short grammars.
_ACCEPTED = ("utf-", "windows-1252")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_MARK_BYTES = 4
_CHUNK_BYTES = 1 << 20

# It logs that it replaced characters, even of an empty file; here that is an error of its own.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def display_name(path: PathLike) -> str:
    return "<stdin>" if os.fspath(path) == "-" else os.fspath(path)


def clean(text: str) -> str:
    # Files joined end to end keep a mark at each seam.
    text = text.replace(_BYTE_ORDER_MARK, "")
    for line_end in _OTHER_LINE_ENDS:
        text = text.replace(line_end, "\n")
    return unicodedata.normalize("NFC", text)


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The clean text of a file, or of standard input if the path is `-`."""
    name = display_name(path)
    data = bytearray()
    with _opened(path, encoding) as stream:
        while len(data) <= limits.FILE_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            data += chunk
        check_size(len(data), name)
        text = data.decode(encoding) if encoding else _decode(bytes(data), name)
    return _checked(text, name)


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """The lines of `read_text`, without their ends, holding one at a time."""
    from bs4.dammit import EncodingDetector

    name = display_name(path)
    with _opened(path, encoding) as stream:
        head = stream.read(_MAX_MARK_BYTES)
        known = encoding or EncodingDetector.strip_byte_order_mark(head)[1]
        # Latin-1 finds the line ends and leaves each line's bytes as they are.
        lines = io.TextIOWrapper(io.BufferedReader(_Rejoined(head, stream)), known or "latin-1")
        for line in iter(partial(lines.readline, limits.FILE_BYTES + 1), ""):
            check_size(len(line), f"a line of {name}")
            if not known and not line.isascii():
                line = _decode(line.encode("latin-1"), name)
            if text := _checked(line, name):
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
def _opened(path: PathLike, encoding: str | None) -> Iterator[BinaryIO]:
    """The file's bytes; a failure to open, read or decode them is told in the user's terms."""
    name = display_name(path)
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise HgcompileError(f"cannot read {name}: no encoding is called {encoding!r}") from None
    try:
        if os.fspath(path) != "-":
            with open(path, "rb") as stream:
                yield stream
        elif sys.stdin is None:
            raise HgcompileError(f"cannot read {name}: it is closed")
        else:
            yield sys.stdin.buffer
    except OSError as error:
        reason = "it is a folder" if os.path.isdir(path) else (error.strerror or str(error)).lower()
        raise HgcompileError(f"cannot read {name}: {reason}") from None
    except UnicodeError as error:
        raise HgcompileError(f"cannot read {name} as {encoding or 'text'}: {error}") from None
    except ValueError as error:
        raise HgcompileError(f"cannot read {name!r}: {error}") from None


def _decode(data: bytes, name: str) -> str:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    is_exact = not decoded.contains_replacement_characters
    is_accepted = (decoded.original_encoding or "").startswith(_ACCEPTED)
    if decoded.unicode_markup and not (is_exact and is_accepted):
        raise _not_text(name)
    return decoded.unicode_markup or ""


def _checked(text: str, name: str) -> str:
    if "\0" in text:
        raise _not_text(name)
    check_characters(text, name)
    return clean(text)


def _not_text(name: str) -> HgcompileError:
    return HgcompileError(
        f"{name} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark; "
        "if it is text, name its encoding with --encoding"
    )
