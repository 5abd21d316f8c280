"""A report as one self-contained HTML page, of bounded size for any grammar."""

import base64
import io
import shlex
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup

from hgcompile.artifact import FILE_NAME, Artifact
from hgcompile.grammar.model import show_rule
from hgcompile.harmony import table
from hgcompile.harmony.constraints import Floats
from hgcompile.harmony.violations import Violation, find_violations
from hgcompile.text.drawing import to_svg
from hgcompile.text.trees import Tree, leaves, subtrees
from hgcompile.verification.check import clipped

if TYPE_CHECKING:
    from hgcompile.verification.report import Report

_MOST_ROWS = 300
_TOP_ENERGY = 10
_COMFORTABLE_NODES, _MOST_NODES = 14, 300


class Example(NamedTuple):
    sentence: str
    picture: Markup
    violations: list[Violation]


def render(report: "Report") -> str:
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
        (case.tree, round(case.energy))
        for case in report.mutants
        if not case.licensed and case.energy is not None
    ]
    return environment.get_template("report.html").render(
        report=report,
        artifact=artifact,
        name=artifact.grammar.source.name if artifact.grammar.source else "a grammar from Python",
        command=report.command or shlex.join(["hgcompile", "verify", FILE_NAME]),
        rules=list(islice(_user_rules(artifact), _MOST_ROWS)),
        normal_rules=[constraints.show_filler(filler) for filler in rule_fillers[:_MOST_ROWS]],
        normal_count=len(rule_fillers),
        legend=table.LEGEND,
        rows=[row.cells() for row in islice(table.constraint_rows(constraints), _MOST_ROWS)],
        row_count=table.row_count(constraints),
        picture=_png(weights),
        caption=caption,
        extreme=f"{np.abs(weights).max():.3g}",
        histograms={
            "NLTK's parses": _shares(report.sentences.energies),
            "Ungrammatical mutants": _shares(Counter(energy for _, energy in wrong)),
        },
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


def _shares(energies: Counter[int]) -> list[tuple[int, float]]:
    """How many trees, and what share of them, have each energy; the last bar takes the rest."""
    counts = [0] * (_TOP_ENERGY + 1)
    for energy, count in energies.items():
        counts[min(max(energy, 0), _TOP_ENERGY)] += count
    return [(count, count / (max(counts) or 1)) for count in counts]


def _examples(artifact: Artifact, trees: Iterable[Tree], most: int) -> list[Example]:
    sized = [(sum(1 for _ in subtrees(tree)), tree) for tree in trees]
    sized.sort(key=lambda pair: abs(pair[0] - _COMFORTABLE_NODES))
    examples = []
    for tree in [tree for size, tree in sized if size <= _MOST_NODES][:most]:
        violations = find_violations(artifact.placer, tree)
        picture = Markup(to_svg(tree, (violation.path for violation in violations)))
        examples.append(Example(" ".join(leaves(tree)), picture, violations))
    return examples


def _png(weights: Floats) -> str:
    from matplotlib.image import imsave

    extreme, stream = np.abs(weights).max() or 1, io.BytesIO()
    bare = {"Software": None}
    imsave(stream, weights, -extreme, extreme, "RdBu", "png", metadata=bare)  # type: ignore[arg-type]
    return base64.b64encode(stream.getvalue()).decode()
