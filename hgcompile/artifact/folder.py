"""Finds, loads and saves artifacts on disk, and keeps their reports beside them.

A report of another artifact is never left there. A file that hgcompile did not write is never
replaced or removed, even if it has the same name.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

import safetensors

from hgcompile.artifact.file import METADATA_KEY, Artifact, from_bytes
from hgcompile.errors import ArtifactError, HgcompileError, listing
from hgcompile.support.files import PathLike, remove, write_together

FILE_NAME = "network.safetensors"
_SUFFIX = ".safetensors"
_ENDINGS = ("json", "html")
_KEYS_OF_A_REPORT = {"ok", "sha256", "judge", "checks", "sentences"}


def file_in(path: PathLike) -> Path:
    """Return the artifact's file for a path: the path itself, or the file in that folder."""
    given = Path(path)
    return given if is_artifact(given) and not given.is_dir() else given / FILE_NAME


def is_artifact(path: PathLike) -> bool:
    """Tell whether a path is meant as an artifact, even a damaged one, and not a grammar."""
    given = Path(path)
    try:
        if given.suffix == _SUFFIX or given.is_dir():
            return True
        if not given.is_file():
            return False
        with given.open("rb") as stream:
            return stream.read(9)[4:] == b"\0\0\0\0{"
    except OSError:
        return False


def load(path: PathLike) -> Artifact:
    try:
        path = Path(path) if Path(path).is_file() else file_in(path)
        data = path.read_bytes()
    except OSError as error:
        raise ArtifactError(f"{path}: cannot read this artifact: {error.strerror}") from error
    return from_bytes(data, path)


def save_compiled(
    path: PathLike, artifact: Artifact, reports: dict[str, bytes] | None = None
) -> list[Path]:
    """Write an artifact to a path that ends in .safetensors, or else into that folder.

    `reports` maps "json" and "html" to the new reports, which replace all earlier ones. If it is
    None, earlier reports stay if they are about this very artifact.
    """
    target = file_in(path)
    if target.is_file() and _is_foreign(target):
        raise HgcompileError(f"{target} holds another program's tensors; choose another name")
    written = write_together({target: artifact.to_bytes(), **report_files(target, reports or {})})
    for ending in _ENDINGS:
        for report in _report_paths(target, ending):
            text = _own_report(report) if report not in written else None
            if text and (reports is not None or artifact.sha256.encode() not in text):
                remove(report)
    return written


def check_is_saved(file: Path, verified: Artifact) -> None:
    if hashlib.sha256(file.read_bytes()).hexdigest() != verified.sha256:
        raise ArtifactError(f"{file} is not the artifact that was verified, so do not rely on it")


def report_files(artifact_file: Path, reports: dict[str, bytes]) -> dict[Path, bytes]:
    """Choose each report's path: its usual name, or a second one if another program took that."""
    files = {}
    for ending, data in reports.items():
        paths = _report_paths(artifact_file, ending)
        free = [path for path in paths if _own_report(path)] or [p for p in paths if not p.exists()]
        if not free:
            raise HgcompileError(f"{listing(map(str, paths))} are not hgcompile's; write elsewhere")
        files[free[0]] = data
    return files


def keeps_reports(artifact_file: Path) -> bool:
    """Tell whether reports belong beside a file: it has the usual name, or has some already."""
    paths = _report_paths(artifact_file, _ENDINGS[0])
    return artifact_file.name == FILE_NAME or any(map(_own_report, paths))


def _is_foreign(path: Path) -> bool:
    """Tell whether a file is a valid safetensors file that some other program wrote."""
    try:
        with safetensors.safe_open(path, "numpy") as stored:
            return METADATA_KEY not in (stored.metadata() or {})
    except (OSError, safetensors.SafetensorError):
        return False


def _report_paths(artifact_file: Path, ending: str) -> list[Path]:
    lead = "" if artifact_file.name == FILE_NAME else f"{artifact_file.stem}."
    return [
        artifact_file.with_name(f"{lead}{name}.{ending}") for name in ("report", "hgcompile-report")
    ]


def _own_report(path: Path) -> bytes | None:
    """Return a file's bytes if it is a report that hgcompile wrote, and otherwise None."""
    with suppress(OSError, ValueError, TypeError, RecursionError):
        text = path.read_bytes() if path.is_file() else b""
        if path.suffix == ".json":
            return text if set(json.loads(text)) >= _KEYS_OF_A_REPORT else None
        marks = (b"<h2>To reproduce this report</h2>", b"The artifact's SHA-256 is <code>")
        return text if all(mark in text for mark in marks) else None
    return None
