"""Named arrays as files for NumPy, MATLAB and Matrix Market readers."""

import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.files import PathLike, replacing
from hgcompile.progress import announce

# Dense arrays, at most one sparse array, and lists of names.
Arrays = dict[str, Any]

_LARGEST_MAT_VARIABLE = 2**31 - 1
_LARGEST_NAME_TABLE = 2**31


def write_arrays(path: PathLike, arrays: Arrays) -> list[Path]:
    """Write the format that the path's extension names, and give the files written."""
    target = Path(path)
    if target.suffix.lower() not in WRITERS:
        raise HgcompileError(f"{path}: the name must end in one of {', '.join(WRITERS)}")
    announce(f"Writing {target}")
    return WRITERS[target.suffix.lower()](target, arrays)


def _write_npz(target: Path, arrays: Arrays) -> list[Path]:
    members: Arrays = {}
    for name, value in arrays.items():
        if sparse.issparse(value):
            # The members that scipy.sparse.load_npz looks for.
            members |= {part: getattr(value, part) for part in ("data", "indices", "indptr")}
            members |= {"format": b"csr", "shape": value.shape, "_is_array": True}
        elif isinstance(value, list) and _table_bytes(value) > _LARGEST_NAME_TABLE:
            size = f"{_table_bytes(value) / 1e9:,.1f} GB"
            raise LimitError(f"the table of {name} is too large ({size}); use a lower --depth")
        else:
            members[name] = value
    # numpy.savez_compressed has no choice of level, and its own takes minutes on a large W.
    with (
        replacing(target) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, value in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
    return [target]


def _table_bytes(names: list[str]) -> int:
    """NumPy pads each name to the longest, at four bytes a letter."""
    return 4 * len(names) * max(map(len, names), default=0)


def _write_mat(target: Path, arrays: Arrays) -> list[Path]:
    variables = dict(arrays)
    for name, value in arrays.items():
        if isinstance(value, list):
            variables[name] = np.array(value, dtype=object)
        elif value.size * (12 if sparse.issparse(value) else 8) > _LARGEST_MAT_VARIABLE:
            raise LimitError(
                f"{name} is too large for a .mat file, whose variables hold 2 GB; "
                "use .npz or a lower --depth"
            )
    with replacing(target) as stream:
        scipy.io.savemat(stream, variables, oned_as="column")
    return [target]


def _write_mtx(target: Path, arrays: Arrays) -> list[Path]:
    """Matrix Market holds one matrix a file, so the other arrays go beside the first."""
    written: list[Path] = []
    with ExitStack() as files:
        for name, value in arrays.items():
            suffix = ".txt" if isinstance(value, list) else ".mtx"
            written.append(target.with_suffix(f".{name}{suffix}") if written else target)
            stream = files.enter_context(replacing(written[-1]))
            if isinstance(value, list):
                stream.writelines(f"{line}\n".encode() for line in value)
            else:
                matrix = (
                    value
                    if value.ndim == 2
                    else value.reshape(-1, value.shape[-1] if value.ndim > 2 else 1)
                )
                scipy.io.mmwrite(stream, matrix, f" {name}", symmetry="general")
            stream.flush()
    return written


WRITERS: dict[str, Callable[[Path, Arrays], list[Path]]] = {
    ".npz": _write_npz,
    ".mat": _write_mat,
    ".mtx": _write_mtx,
}
