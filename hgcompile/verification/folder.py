"""The folder that `compile` writes: an artifact, and no report but that artifact's own."""

from pathlib import Path

from hgcompile.artifact import FILE_NAME, Artifact
from hgcompile.errors import HgcompileError
from hgcompile.support.files import write_together

JSON_NAME, HTML_NAME = "report.json", "report.html"


def save_compiled(folder: Path, artifact: Artifact, reports: dict[str, bytes]) -> list[Path]:
    written = write_together(folder, {FILE_NAME: artifact.to_bytes(), **reports})
    if not reports:
        _remove_reports(folder, unless_naming=None)
    return written


def remove_stale_reports(saved: Path, artifact: Artifact) -> None:
    if saved.name == FILE_NAME:
        _remove_reports(saved.parent, unless_naming=artifact)


def _remove_reports(folder: Path, unless_naming: Artifact | None) -> None:
    for path in (folder / JSON_NAME, folder / HTML_NAME):
        try:
            text = path.read_bytes() if path.is_file() else b""
            # A file of that name may also be the user's own.
            ours = b'"sha256"' in text or b"artifact's SHA-256" in text
            if ours and not (unless_naming and unless_naming.sha256.encode() in text):
                path.unlink()
        except OSError as error:
            raise HgcompileError(f"{path}: cannot remove this report: {error.strerror}") from error
