"""What a reproduction gives: figures, their data, and the paper's claims against measurements."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from hgcompile.support.files import PathLike, write_together

_DOTS_AN_INCH = 110


class Claim(NamedTuple):
    claim: str
    measured: str
    holds: bool

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "does not hold"


@dataclass(frozen=True)
class Reproduction:
    """A paper's `claims` and our own `checks` as measured, with the figures' `files` by name."""

    title: str
    claims: list[Claim]
    checks: list[Claim]
    departures: list[str]
    files: dict[str, bytes]

    def save(self, folder: PathLike) -> list[Path]:
        kinds = (("paper", self.claims), ("hgcompile", self.checks))
        rows = [(kind, c.claim, c.measured, c.verdict) for kind, claims in kinds for c in claims]
        tables = {
            "claims.md": self.to_markdown().encode(),
            "claims.csv": to_csv(("source", "claim", "measured", "verdict"), rows),
        }
        return write_together({Path(folder, n): data for n, data in (self.files | tables).items()})

    def to_markdown(self) -> str:
        lines = [f"# {self.title}"]
        for heading, claims in (("The paper's claim", self.claims), ("Our check", self.checks)):
            lines += ["", f"| {heading} | Measured | Verdict |", "|---|---|---|"]
            lines += [f"| {c.claim} | {c.measured} | {c.verdict} |" for c in claims]
        lines += ["", "## Departures from the text", "", *(f"- {d}" for d in self.departures)]
        return "\n".join(lines) + "\n"

    def rows(self) -> list[tuple[str, str]]:
        """Give the claims, checks and departures as labelled lines for a terminal."""
        rows = [("paper", self.title)]
        for kind, claims in (("claim", self.claims), ("our check", self.checks)):
            rows += [(kind, f"{c.claim}\n-> {c.verdict}: {c.measured}") for c in claims]
        return rows + [("departure", departure) for departure in self.departures]


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    writer.writerows([round(v, 6) + 0.0 if isinstance(v, float) else v for v in r] for r in rows)
    return text.getvalue().encode()


def to_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_AN_INCH)
    return image.getvalue()
