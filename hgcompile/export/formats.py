"""The explicit weights as files for NumPy, MATLAB, Matrix Market readers and ONNX runtimes."""

import zipfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.files import PathLike, replacing
from hgcompile.progress import announce

_LARGEST_MAT_VARIABLE = 2**31 - 1
_LARGEST_NAME_TABLE = 2**31


def export(artifact: Artifact, path: PathLike, depth: int) -> list[Path]:
    """Write the format that the path's extension names, and give the files written."""
    target = Path(path)
    if target.suffix.lower() not in _WRITERS:
        raise HgcompileError(f"{path}: an export's name ends in one of {', '.join(_WRITERS)}")
    return _WRITERS[target.suffix.lower()](artifact, target, depth)


def _arrays(artifact: Artifact, target: Path, depth: int) -> dict[str, Any]:
    arrays = artifact.binding.exported(depth)
    announce(f"Writing {target}")
    return arrays


def _write_npz(artifact: Artifact, target: Path, depth: int) -> list[Path]:
    members: dict[str, Any] = {}
    for name, value in _arrays(artifact, target, depth).items():
        if sparse.issparse(value):
            # The members that scipy.sparse.load_npz looks for.
            members |= {part: getattr(value, part) for part in ("data", "indices", "indptr")}
            members |= {"format": b"csr", "shape": value.shape, "_is_array": True}
        elif (
            isinstance(value, list) and 4 * len(value) * max(map(len, value)) > _LARGEST_NAME_TABLE
        ):
            raise LimitError(f"the table of {name} is too large at depth {depth}; lower --depth")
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


def _write_mat(artifact: Artifact, target: Path, depth: int) -> list[Path]:
    variables = _arrays(artifact, target, depth)
    for name, value in variables.items():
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


def _write_mtx(artifact: Artifact, target: Path, depth: int) -> list[Path]:
    """Matrix Market holds one matrix a file, so the other arrays go beside the first."""
    written: list[Path] = []
    with ExitStack() as files:
        for name, value in _arrays(artifact, target, depth).items():
            suffix = ".txt" if isinstance(value, list) else ".mtx"
            written.append(target.with_suffix(f".{name}{suffix}") if written else target)
            stream = files.enter_context(replacing(written[-1]))
            if isinstance(value, list):
                stream.writelines(f"{line}\n".encode() for line in value)
            else:
                matrix = value if value.ndim == 2 else value.reshape(-1, 1)
                comment = f" {name}, for the energy constant - bias.a - a.W.a"
                scipy.io.mmwrite(stream, matrix, comment, symmetry="general")
    return written


def _write_onnx(artifact: Artifact, target: Path, depth: int) -> list[Path]:
    from hgcompile.export.onnx_model import to_onnx

    with replacing(target) as stream:
        stream.write(to_onnx(artifact, depth).SerializeToString())
    return [target]


_WRITERS: dict[str, Callable[[Artifact, Path, int], list[Path]]] = {
    ".npz": _write_npz,
    ".mat": _write_mat,
    ".mtx": _write_mtx,
    ".onnx": _write_onnx,
}
