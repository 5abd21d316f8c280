"""Finds, loads and saves artifacts on disk, and keeps their reports beside them.

A report of another artifact is never left there. A file that hgcompile did not write is never
replaced or removed, even if it has the same name.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from hgcompile.artifact.file import FILE_NAME, Artifact, file_in, is_foreign
from hgcompile.errors import ArtifactError, HgcompileError, listing
from hgcompile.support.files import PathLike, remove, write_together

_ENDINGS = ("json", "html")
_KEYS_OF_A_REPORT = {"ok", "sha256", "judge", "checks", "sentences"}


def save_compiled(
    path: PathLike, artifact: Artifact, reports: dict[str, bytes] | None = None
) -> list[Path]:
    """Write an artifact to a path that ends in .safetensors, or else into that folder.

    `reports` maps "json" and "html" to the new reports, which replace all earlier ones. If it is
    None, earlier reports stay if they are about this very artifact.
    """
    target = file_in(path)
    if target.is_file() and is_foreign(target):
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
    paths = _report_paths(artifact_file, _ENDINGS[0])
    return artifact_file.name == FILE_NAME or any(map(_own_report, paths))


def _report_paths(artifact_file: Path, ending: str) -> list[Path]:
    lead = "" if artifact_file.name == FILE_NAME else f"{artifact_file.stem}."
    return [
        artifact_file.with_name(f"{lead}{name}.{ending}") for name in ("report", "hgcompile-report")
    ]


def _own_report(path: Path) -> bytes | None:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        text = path.read_bytes() if path.is_file() else b""
        if path.suffix == ".json":
            return text if set(json.loads(text)) >= _KEYS_OF_A_REPORT else None
        marks = (b"<h2>To reproduce this report</h2>", b"The artifact's SHA-256 is <code>")
        return text if all(mark in text for mark in marks) else None
    return None
