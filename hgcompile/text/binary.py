"""What to say of a file whose bytes are not text."""

from hgcompile.errors import HgcompileError

_SAVE = "save a table as CSV, and anything else as plain text"
# The first bytes of formats that people mistake for text, with each one's name and our advice.
_FORMATS = {
    b"PK\x03\x04": ("an .xlsx, .ods, .docx or .zip file", _SAVE),
    b"\xd0\xcf\x11\xe0": ("an .xls or .doc file", _SAVE),
    b"\x1f\x8b": ("a gzip file", "unpack it first"),
}


def not_text(data: bytes, name: str, encoding: str | None, lines_before: int) -> HgcompileError:
    """Make the error for bytes that cannot be decoded. `encoding` is the declared one, if any."""
    for signature, (kind, advice) in _FORMATS.items():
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
            "start or --encoding gives it; retype the line, or save the file anew as UTF-8"
        )
    return HgcompileError(
        f"{name} is not text in UTF-8, Windows-1252, or UTF-16 with a byte-order mark; "
        "if it is text, name its encoding with --encoding"
    )
