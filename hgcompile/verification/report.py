"""What verification found."""

import json
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgcompile.artifact import Artifact
from hgcompile.files import PathLike, write_together
from hgcompile.grammar.trees import Tree
from hgcompile.verification.check import Check

if TYPE_CHECKING:
    from hgcompile.verification.tally import Tally
    from hgcompile.verification.trees import Scored

JSON_NAME, HTML_NAME = "report.json", "report.html"


@dataclass(eq=False, repr=False)
class Report:
    """`ok` if no check failed. `command` is the command line that gives this report again."""

    artifact: Artifact
    judge: str
    checks: list[Check]
    sentences: "Tally"
    examples: list[Tree]
    mutants: list["Scored"]
    command: str = ""

    @property
    def ok(self) -> bool:
        return not any(check.failed for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in self.checks}[name]

    def __repr__(self) -> str:
        outcomes = ", ".join(f"{check.name} {check.status}" for check in self.checks)
        return f"<Report: {outcomes}>"

    def _repr_html_(self) -> str:
        # A frame of its own keeps the page's styles out of the notebook.
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'

    def to_json(self) -> dict[str, Any]:
        grammar = self.artifact.grammar
        return {
            "ok": self.ok,
            "sha256": self.artifact.sha256,
            "start": grammar.symbols[grammar.start].name,
            "options": asdict(self.artifact.options),
            "summary": dict(self.artifact.summary()),
            "warnings": self.artifact.warnings,
            "judge": self.judge,
            "checks": [check.to_json() for check in self.checks],
            "sentences": self.sentences.to_json(),
        }

    def to_html(self) -> str:
        from hgcompile.verification.page import render

        return render(self)

    def files(self) -> dict[str, bytes]:
        data = json.dumps(self.to_json(), indent=2, ensure_ascii=False) + "\n"
        texts = {JSON_NAME: data, HTML_NAME: self.to_html()}
        return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}

    def save(self, folder: PathLike) -> list[Path]:
        """Write report.json and report.html into a folder."""
        return write_together(folder, self.files())
