"""Files are written so that a failure leaves earlier output whole."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hgcompile.errors import HgcompileError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Opens a temporary file that takes the place of `path` once it is complete."""
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".hgcompile-{os.urandom(6).hex()}.part"
    try:
        if target.exists() and not target.is_file():
            raise HgcompileError(f"{path}: cannot write here: this is not a regular file")
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("x+b") as stream:
            if target.exists():
                shutil.copymode(target, temporary)
            yield stream
        temporary.replace(target)
    except OSError as error:
        raise HgcompileError(f"{path}: cannot write here: {error.strerror}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise HgcompileError(f"{path}: cannot remove this: {error.strerror}") from error


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


def write_together(files: Mapping[Path, bytes]) -> list[Path]:
    """Writes several files, of which none takes its place until all are complete."""
    with ExitStack() as stack:
        for path, data in files.items():
            stream = stack.enter_context(replacing(path))
            stream.write(data)
            stream.flush()
    return list(files)
