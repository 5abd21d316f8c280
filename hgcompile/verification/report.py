"""What verification found."""

import json
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgcompile.artifact import Artifact
from hgcompile.support.files import PathLike, write_together
from hgcompile.text.trees import Tree
from hgcompile.verification.check import Check

if TYPE_CHECKING:
    from hgcompile.verification.tally import Tally
    from hgcompile.verification.trees import Scored

JSON_NAME, HTML_NAME = "report.json", "report.html"


@dataclass(eq=False, repr=False)
class Report:
    """`checks` judge the weights, and `expectations` the lines of a sentence file.

    `command` is the command line that gives this report again.
    """

    artifact: Artifact
    judge: str
    checks: list[Check]
    sentences: "Tally"
    examples: list[Tree]
    mutants: list["Scored"]
    command: str = ""

    @property
    def expectations(self) -> Check:
        return self.sentences.expectations

    @property
    def verdict(self) -> str:
        if any(check.failed for check in self.checks):
            return "failed"
        return "undecided" if self.doubt else "verified"

    @property
    def doubt(self) -> str:
        """Why the checks are too few for a verdict, if they are."""
        if not self.sentences.rule_count:
            return "the grammar derives nothing"
        if not self.sentences.counts["grammatical"]:
            return "no sentence has a parse that NLTK could find"
        for check in self.checks:
            if not check.tried:
                return f"the {check.name} check was skipped, since {check.reason}"
        if self.expectations.unread:
            return f"NLTK could not judge {self.expectations.unread:,} of the expectations"
        return ""

    @property
    def caveat(self) -> str:
        """Where the one matrix is not exact, though it is as it should be."""
        return str(getattr(self["weights"], "caveat", ""))

    @property
    def ok(self) -> bool:
        return self.verdict == "verified" and not self.expectations.failed

    def __bool__(self) -> bool:
        return self.ok

    def __getitem__(self, name: str) -> Check:
        return {check.name: check for check in (*self.checks, self.expectations)}[name]

    def __repr__(self) -> str:
        outcomes = ", ".join(f"{check.name} {check.status}" for check in self.checks)
        return f"<Report, {self.verdict}: {outcomes}>"

    def _repr_html_(self) -> str:
        # A frame of its own keeps the page's styles out of the notebook.
        style = "width:100%;height:40em;border:0"
        return f'<iframe sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'

    def to_json(self) -> dict[str, Any]:
        grammar = self.artifact.grammar
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "undecided": self.doubt or None,
            "caveat": self.caveat or None,
            "sha256": self.artifact.sha256,
            "start": grammar.symbols[grammar.start].name,
            "options": asdict(self.artifact.options),
            "summary": dict(self.artifact.summary()),
            "warnings": self.artifact.warnings,
            "judge": self.judge,
            "checks": [check.to_json() for check in self.checks],
            "expectations": self.expectations.to_json(),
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
