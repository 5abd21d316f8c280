"""Named arrays are written as files for NumPy, MATLAB and Matrix Market readers."""

import codecs
import os
import re
import struct
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from hgcompile.errors import HgcompileError, LimitError, listing, option
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays
from hgcompile.support.files import PathLike, remove, replacing
from hgcompile.support.progress import announce

# The MAT-file format gives these numbers to types of data, and to classes of arrays.
_INT8, _INT32, _UINT32, _MATRIX, _UTF8, _UTF32 = 1, 5, 6, 14, 16, 18
_CELL, _CHAR = 1, 4
_INPUTS_OF = b"hgcompile wrote these inputs for "
_SIDE_FILES = re.compile(rb"^% hgcompile wrote beside it:((?: \.\w+\.(?:mtx|txt))*)", re.MULTILINE)


def write_arrays(path: PathLike, arrays: Arrays) -> list[Path]:
    """Writes the format that the path's extension names, and gives the files written."""
    target = Path(path)
    if target.suffix.lower() not in WRITERS:
        raise HgcompileError(f"{path}: the name must end in one of {', '.join(WRITERS)}")
    announce(f"Writing {target}")
    return WRITERS[target.suffix.lower()](target, arrays)


def write_model(path: Path, model: bytes, inputs: Arrays) -> list[Path]:
    """Writes a model, with any inputs beside it, and removes the inputs of the one it replaces."""
    beside = inputs_path(path)
    owner = inputs_owner(beside)
    with replacing(path) as stream:
        stream.write(model)
        stream.flush()
        if inputs:
            _refuse_foreign(path, [] if owner else [beside])
            return [path, *_write_npz(beside, inputs, _INPUTS_OF + os.fsencode(path.suffix))]
    if owner == path.suffix:
        remove(beside)
    return [path]


def inputs_path(model: Path) -> Path:
    return model.with_suffix(".inputs.npz")


def inputs_owner(path: Path) -> str:
    """Gives the extension of the model that a file of inputs is for, or "" if it is not ours."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if archive.comment.startswith(_INPUTS_OF):
            return os.fsdecode(archive.comment.removeprefix(_INPUTS_OF))
    return ""


def side_files(target: Path) -> list[Path]:
    """Lists the files that were written beside a Matrix Market file, as its comment names them."""
    with suppress(OSError), target.open("rb") as stream:
        if listed := _SIDE_FILES.search(stream.read(4096)):
            return [target.with_suffix(ending) for ending in listed[1].decode().split()]
    return []


def _refuse_foreign(target: Path, paths: list[Path]) -> None:
    if taken := [str(path) for path in paths if os.path.lexists(path)]:
        raise HgcompileError(
            f"exporting {target} would replace {listing(taken)}, which no export of that name "
            "lists as its own; remove that, or choose another name"
        )


def _write_npz(target: Path, arrays: Arrays, comment: bytes = b"") -> list[Path]:
    members: Arrays = {}
    for name, value in arrays.items():
        if _is_sparse(value):
            # These are the members that scipy.sparse.load_npz looks for.
            members |= {part: getattr(value, part) for part in ("data", "indices", "indptr")}
            members |= {"format": b"csr", "shape": value.shape, "_is_array": True}
        elif isinstance(value, list) and _table_bytes(value) > limits.NAME_TABLE_BYTES:
            size = f"{_table_bytes(value) / 1e9:,.1f} GB"
            raise LimitError(
                f"the table of {name} is too large ({size}); use a lower {option('depth')}"
            )
        else:
            members[name] = value
    # numpy.savez_compressed has no choice of level, and its own takes minutes on a large W.
    with (
        replacing(target) as stream,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.comment = comment
        for name, value in members.items():
            is_noise = name.endswith(("phases", "vectors", "states")) and "column" in members
            archive.compression = zipfile.ZIP_STORED if is_noise else zipfile.ZIP_DEFLATED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, value, allow_pickle=False)
    return [target]


def _table_bytes(names: list[str]) -> int:
    """Gives a table's size in NumPy, which pads each name to the longest, at 4 bytes a letter."""
    return 4 * len(names) * max(map(len, names), default=0)


def _is_sparse(value: Any) -> bool:
    # Asking SciPy would import it, which takes longer than most exports.
    return hasattr(value, "nnz")


def _write_mat(target: Path, arrays: Arrays) -> list[Path]:
    import scipy.io

    texts = {name: value for name, value in arrays.items() if isinstance(value, str | list)}
    numbers = {name: value for name, value in arrays.items() if name not in texts}
    for name, value in numbers.items():
        columns = 4 * value.shape[1] if _is_sparse(value) else 0
        _check_variable(name, value.size * (12 if columns else value.itemsize) + columns)
    with replacing(target) as stream:
        scipy.io.savemat(stream, numbers, oned_as="column")
        for name, value in texts.items():
            stream.write(_mat_text(name, value))
    return [target]


def _mat_text(name: str, value: str | list[str]) -> bytes:
    """Encodes a text, or a list of texts, as a variable of a .mat file.

    SciPy would write UTF-8 under a count of characters, which Octave takes for a count of bytes.
    """
    if isinstance(value, list):
        kind, shape, body = _CELL, (len(value), 1), b"".join([_mat_text("", v) for v in value])
    else:
        data_type, encoding = (_UTF8, "ascii") if value.isascii() else (_UTF32, "utf-32")
        # Python marks the machine's byte order first, which the file's header does already.
        data = value.encode(encoding).removeprefix(codecs.BOM_UTF32)
        kind, shape, body = _CHAR, (1, len(value)), _mat_element(data_type, data)
    _check_variable(name, len(body))
    flags, sizes = struct.pack("2I", kind, 0), struct.pack("2i", *shape)
    head = map(_mat_element, (_UINT32, _INT32, _INT8), (flags, sizes, name.encode()))
    return _mat_element(_MATRIX, b"".join([*head, body]))


def _mat_element(data_type: int, data: bytes) -> bytes:
    return struct.pack("2I", data_type, len(data)) + data + bytes(-len(data) % 8)


def _check_variable(name: str, size: int) -> None:
    if size > limits.MAT_VARIABLE_BYTES:
        raise LimitError(
            f"{name} is too large for a .mat file, whose variables hold 2 GB; "
            f"use .npz or a lower {option('depth')}"
        )


def _write_mtx(target: Path, arrays: Arrays) -> list[Path]:
    """Matrix Market holds one matrix a file, so the other arrays go beside the first."""
    import scipy.io

    endings = [
        f".{name}.{'txt' if isinstance(value, str | list) else 'mtx'}"
        for name, value in list(arrays.items())[1:]
    ]
    paths, earlier = [target, *map(target.with_suffix, endings)], side_files(target)
    _refuse_foreign(target, [path for path in paths[1:] if path not in earlier])
    with ExitStack() as files:
        for path, (name, value) in zip(paths, arrays.items(), strict=True):
            stream = files.enter_context(replacing(path))
            if isinstance(value, str):
                stream.write(value.encode())
            elif isinstance(value, list):
                # A name with a line end in it would shift all the later ones.
                lines = (line if line.splitlines() == [line] else repr(line) for line in value)
                stream.writelines(f"{line}\n".encode() for line in lines)
            else:
                beside = f"\n hgcompile wrote beside it: {' '.join(endings)}" * (path == target)
                scipy.io.mmwrite(
                    stream, _coordinates(value), f" {name}{beside}", symmetry="general"
                )
            stream.flush()
    for path in set(earlier) - set(paths):
        remove(path)
    return paths


def _coordinates(array: Any) -> Any:
    """Converts an array to what R reads: the coordinate format, with reals or signed integers."""
    from scipy import sparse

    if array.ndim != 2:
        array = array.reshape(-1, array.shape[-1] if array.ndim > 2 else 1)
    if array.dtype.kind == "f":
        return sparse.coo_array(array)
    # Zeros are kept, since SciPy calls a matrix without entries real.
    places = np.indices(array.shape, np.int32).reshape(2, -1)
    return sparse.coo_array((array.ravel().astype(np.int64), tuple(places)), array.shape)


WRITERS: dict[str, Callable[[Path, Arrays], list[Path]]] = {
    ".npz": _write_npz,
    ".mat": _write_mat,
    ".mtx": _write_mtx,
}
