"""The explicit weights as a file, in the format that its extension names."""

from pathlib import Path

from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError
from hgcompile.export.arrays import WRITERS, write_arrays
from hgcompile.files import PathLike, write_bytes


def export(artifact: Artifact, path: PathLike, depth: int) -> list[Path]:
    extension = Path(path).suffix.lower()
    if extension in WRITERS:
        return write_arrays(path, artifact.binding.exported(depth))
    if extension == ".onnx":
        from hgcompile.export.onnx_model import to_onnx

        write_bytes(path, to_onnx(artifact, depth).SerializeToString())
        return [Path(path)]
    raise HgcompileError(f"{path}: an export's name ends in {', '.join(WRITERS)} or .onnx")
