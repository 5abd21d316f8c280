"""Plots are saved as files, in which users' labels stay text."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgcompile.errors import HgcompileError
from hgcompile.support.files import PathLike, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# These leave the date out of each format, so that the same figure gives the same bytes.
_METADATA = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
# A label may hold a dollar sign or a backslash, so it is never TeX.
_SETTINGS: Any = {"text.usetex": False, "svg.fonttype": "none", "svg.hashsalt": "hgcompile"}


def plot_format(path: PathLike) -> str:
    """Gives the format that a plot's name asks for."""
    file_format = Path(path).suffix[1:].lower()
    if file_format not in _METADATA:
        raise HgcompileError(f"{path}: a plot's name ends in one of .png, .svg, .pdf")
    return file_format


def plot_label(text: str, width: int) -> str:
    """Makes a user's text printable, and cuts it to `width` letters."""
    shown = "".join(letter if letter.isprintable() else " " for letter in text[:width])
    return shown if len(text) <= width else shown[:-1] + "…"


def save_plot(
    path: PathLike, make: Callable[[], "Figure"], dots_an_inch: int = 100, title: str = ""
) -> None:
    """Saves the figure that `make` draws. A `title` goes into the file's metadata."""
    from matplotlib import rc_context

    kind = plot_format(path)
    metadata = {**_METADATA[kind], **({"Title": title} if title else {})}
    with rc_context(_SETTINGS), warnings.catch_warnings(), replacing(path) as stream:
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        make().savefig(stream, format=kind, dpi=dots_an_inch, metadata=metadata)
