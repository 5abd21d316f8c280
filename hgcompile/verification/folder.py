"""The folder that `compile` writes: an artifact, and no report but that artifact's own."""

from pathlib import Path

from hgcompile.artifact import FILE_NAME, Artifact
from hgcompile.errors import HgcompileError
from hgcompile.files import write_together
from hgcompile.verification.report import HTML_NAME, JSON_NAME, Report


def save_compiled(folder: Path, artifact: Artifact, report: Report | None) -> list[Path]:
    files = {FILE_NAME: artifact.to_bytes(), **({} if report is None else report.files())}
    written = write_together(folder, files)
    for path in (folder / name for name in (JSON_NAME, HTML_NAME) if name not in files):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise HgcompileError(f"{path}: cannot remove this report: {error.strerror}") from error
    return written
