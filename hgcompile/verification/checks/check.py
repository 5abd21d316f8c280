"""The outcome of one check."""

from dataclasses import dataclass, field
from typing import Any, Literal

from hgcompile.errors import plural

MAX_COUNTEREXAMPLES = 10
_LONGEST_COUNTEREXAMPLE = 2_000


@dataclass
class Check:
    """A claim and the cases tried. If `proves`, they are all the cases that there are."""

    name: str
    claim: str
    proves: bool = False
    tried: int = 0
    failed: int = 0
    # Trees that could not be tried, since their states could not be read.
    unread: int = 0
    counterexamples: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why there was no case to try; shown only if there was none.
    reason: str = "there was no case to try"

    def record(self, fault: str | None) -> None:
        """Count one case, with what is wrong with it if anything is."""
        self.tried += 1
        if fault is not None:
            self.failed += 1
            if len(self.counterexamples) < MAX_COUNTEREXAMPLES:
                self.counterexamples.append(clipped(fault, _LONGEST_COUNTEREXAMPLE))

    def absorb(self, other: "Check") -> None:
        self.tried += other.tried
        self.failed += other.failed
        self.unread += other.unread
        self.counterexamples += other.counterexamples
        del self.counterexamples[MAX_COUNTEREXAMPLES:]

    @property
    def status(self) -> Literal["failed", "skipped", "proved", "passed"]:
        if self.failed:
            return "failed"
        return "skipped" if not self.tried else "proved" if self.proves else "passed"

    @property
    def outcome(self) -> str:
        cases = f"{self.tried:,} {plural('case', self.tried)}"
        text = {
            "failed": f"FAILED in {self.failed:,} of {cases}",
            "skipped": f"skipped: {self.reason}",
            "proved": f"proved, {cases}",
            "passed": f"passed, {cases}",
        }[self.status]
        return text + (f"; {self.unread:,} more could not be read" if self.unread else "")

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "status": self.status,
            "claim": self.claim,
            "tried": self.tried,
            "failed": self.failed,
            "unread": self.unread,
            "skipped": None if self.tried else self.reason,
            "counterexamples": self.counterexamples,
            "notes": self.notes,
        }


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]} … ({len(text):,} characters)"
