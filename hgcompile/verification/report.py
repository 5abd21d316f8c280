"""What verification found, as JSON and as one self-contained page of bounded size."""

import base64
import io
import json
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from html import escape
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from hgcompile.artifact.file import Artifact
from hgcompile.artifact.folder import FILE_NAME, file_in, report_files
from hgcompile.grammar.model import show_rule
from hgcompile.harmony import table
from hgcompile.harmony.violations import Violation, find_violations, tidy
from hgcompile.normal_forms.strengths import strength_rows
from hgcompile.support.arrays import Floats
from hgcompile.support.files import PathLike, write_together
from hgcompile.text.drawing import to_svg
from hgcompile.text.trees import Tree, leaves, subtrees
from hgcompile.verification.checks.check import Check, clipped
from hgcompile.verification.checks.sentences import Tally, rounded_up
from hgcompile.verification.checks.trees import TOLERANCE, Scored
from hgcompile.verification.checks.weights import WeightsCheck


@dataclass(eq=False, repr=False)
class Report:
    """What verification found. It is true if it is `ok`, and `report[name]` is one of its `checks`.

    `command` is the command line that gives this report again.

    >>> report = net.verify(["dogs bark", "bark dogs"])
    >>> report.verdict, report["parser"].tried
    ('verified', 2)
    """

    artifact: Artifact
    judge: str
    has_checked_the_reading: bool
    checks: list[Check]
    sentences: Tally
    examples: list[Tree]
    mutants: list[Scored]
    command: str = ""

    @property
    def expectations(self) -> Check:
        """The check of what the lines of a sentence file expect. It does not judge the weights."""
        return self.sentences.expectations

    @property
    def verdict(self) -> Literal["verified", "failed", "undecided"]:
        """What the checks say of the weights. If it is undecided, `doubt` says why."""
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
        """Where the one matrix is inexact by design, as a circulant may be; otherwise empty."""
        return self._weights.caveat

    @property
    def unchecked(self) -> list[str]:
        """The parts that the verdict does not cover, since no judge exists for them."""
        parts = {
            "the reading of the grammar": not self.has_checked_the_reading,
            "the reading of the strengths": bool(self.artifact.grammar.strengths),
            self._weights.unchecked: True,
        }
        return [part for part, applies in parts.items() if part and applies]

    @property
    def ok(self) -> bool:
        """Whether the weights are verified, and no expectation is wrong."""
        return self.verdict == "verified" and not self.expectations.failed

    @property
    def _weights(self) -> WeightsCheck:
        return next(check for check in self.checks if isinstance(check, WeightsCheck))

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

    def to_json(self) -> dict[str, object]:
        """Give what report.json holds.

        >>> report.to_json()["verdict"]
        'verified'
        """
        grammar = self.artifact.grammar
        strengths = {
            name: float(value) for name, value, _ in strength_rows(self.artifact.transform)
        }
        return {
            "ok": self.ok,
            "verdict": self.verdict,
            "undecided": self.doubt or None,
            "caveat": self.caveat or None,
            "not_checked": self.unchecked,
            "sha256": self.artifact.sha256,
            "start": grammar.symbols[grammar.start].name,
            "options": asdict(self.artifact.options),
            "summary": dict(self.artifact.summary()),
            **({"strengths": strengths} if strengths else {}),
            "warnings": self.artifact.warnings,
            "judge": self.judge,
            "checks": [check.to_json() for check in self.checks],
            "expectations": self.expectations.to_json(),
            "sentences": self.sentences.to_json(),
        }

    def to_html(self) -> str:
        """Give the page that report.html holds.

        >>> "verified" in report.to_html().lower()
        True
        """
        return _render(self)

    def files(self) -> dict[str, bytes]:
        """Give the bytes of the JSON and of the page, by their files' endings."""
        data = json.dumps(self.to_json(), indent=2, ensure_ascii=False) + "\n"
        texts = {"json": data, "html": self.to_html()}
        return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}

    def save(self, folder: PathLike) -> list[Path]:
        """Write report.json and report.html into a folder.

        >>> [path.name for path in report.save("dogs")]
        ['report.json', 'report.html']
        """
        return self.save_beside(Path(folder, FILE_NAME))

    def save_beside(self, artifact: PathLike) -> list[Path]:
        """Write both files beside an artifact, under names that follow from its own.

        >>> [path.name for path in report.save_beside(net.save("dogs.safetensors"))]
        ['dogs.report.json', 'dogs.report.html']
        """
        return write_together(report_files(file_in(artifact), self.files()))


MAX_ROWS = 300
_TOP_ENERGY = 10
# The weights' colours run from dark red through white to dark blue.
_RAMP = [(120, 10, 30), (225, 120, 95), (248, 248, 248), (95, 160, 205), (10, 50, 110)]
_COMFORTABLE_NODES, MAX_NODES = 14, 300


class Example(NamedTuple):
    sentence: str
    energy: float
    picture: Markup
    violations: list[Violation]


def _render(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hgcompile.verification", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"count": "{:,}".format, "clip": lambda text: clipped(text, 300)}
    artifact, constraints = report.artifact, report.artifact.constraints
    rule_fillers = range(constraints.first_rule, constraints.filler_count)
    weights, caption = artifact.binding.picture()
    wrong = [
        (case.tree, rounded_up(case.energy))
        for case in report.mutants
        if not case.licensed and case.energy is not None
    ]
    return environment.get_template("report.html").render(
        report=report,
        artifact=artifact,
        name=artifact.grammar.source.name if artifact.grammar.source else "a grammar from Python",
        command=report.command or shlex.join(["hgcompile", "verify", FILE_NAME]),
        written=artifact.surface.written_rules(),
        rules=list(islice(_user_rules(artifact), MAX_ROWS)),
        strengths=strength_rows(artifact.transform),
        most_rows=MAX_ROWS,
        normal_rules=[constraints.show_filler(filler) for filler in rule_fillers[:MAX_ROWS]],
        normal_count=len(rule_fillers),
        legend=table.legend(constraints),
        headings=(headings := table.headings(constraints)),
        rows=[row.cells(headings) for row in islice(table.constraint_rows(constraints), MAX_ROWS)],
        row_count=table.row_count(constraints),
        picture=_png(weights),
        caption=caption,
        extreme=f"{np.abs(weights).max():.3g}",
        histograms={
            "NLTK's parses": _shares(report.sentences.energies),
            "Ungrammatical mutants": _shares(Counter(energy for _, energy in wrong)),
        },
        exported=_exported_histograms(report._weights, constraints.least_strength),
        top_energy=_TOP_ENERGY,
        examples=_examples(artifact, report.examples, 2),
        mutants=[
            example
            for energy in (1, 2, 4)
            for example in _examples(artifact, (tree for tree, own in wrong if own == energy), 1)
        ],
    )


def _user_rules(artifact: Artifact) -> Iterable[str]:
    grammar = artifact.grammar
    for number, rule in enumerate(grammar.rules):
        weight = f" [{grammar.probabilities[number]:.6g}]" if grammar.probabilities else ""
        yield show_rule(grammar.symbols, *rule) + weight


def _exported_histograms(check: WeightsCheck, least: float) -> dict[str, list[tuple[int, float]]]:
    """Count the export's energies by the nearest whole number, since a circulant's scatter."""

    def bar(energy: float) -> int:
        return max(1, round(energy + TOLERANCE)) if energy > least / 2 else 0

    kinds = {"Grammatical": check.grammatical, "Ungrammatical": check.others}
    shown = kinds.items() if check.form else ()
    return {title: _shares(Counter(map(bar, energies))) for title, energies in shown}


def _shares(energies: Counter[int]) -> list[tuple[int, float]]:
    """Give each energy's number of trees, and its bar's height. The last bar takes all above it."""
    counts = [0] * (_TOP_ENERGY + 1)
    for energy, count in energies.items():
        counts[min(max(energy, 0), _TOP_ENERGY)] += count
    return [(count, count / (max(counts) or 1)) for count in counts]


def _examples(artifact: Artifact, trees: Iterable[Tree], most: int) -> list[Example]:
    sized = [(sum(1 for _ in subtrees(tree)), tree) for tree in trees]
    sized.sort(key=lambda pair: abs(pair[0] - _COMFORTABLE_NODES))
    examples = []
    for tree in [tree for size, tree in sized if size <= MAX_NODES][:most]:
        violations = find_violations(artifact.placer, tree)
        picture = Markup(to_svg(tree, (violation.path for violation in violations)))
        energy = tidy(sum(violation.energy for violation in violations))
        examples.append(Example(" ".join(leaves(tree)), energy, picture, violations))
    return examples


def _png(weights: Floats) -> str:
    from PIL import Image

    shares, stream = weights / (np.abs(weights).max() or 1), io.BytesIO()
    channels = [
        np.interp(shares, np.linspace(-1, 1, len(_RAMP)), part) for part in zip(*_RAMP, strict=True)
    ]
    Image.fromarray(np.dstack(channels).round().astype(np.uint8)).save(stream, "png")
    return base64.b64encode(stream.getvalue()).decode()
