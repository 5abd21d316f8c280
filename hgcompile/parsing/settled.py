"""The state that a network settled in, as a parse result."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hgcompile.harmony.violations import Violation
from hgcompile.parsing.derivation import Derivation
from hgcompile.parsing.result import Parse
from hgcompile.parsing.vocabulary import unknown_word
from hgcompile.text.lattice import Lattice

if TYPE_CHECKING:
    from hgcompile.dynamics import Settled
    from hgcompile.parsing.parser import Parser


class SettledParse(Parse):
    """At most one tree, and no count: no chart runs for this result."""

    def __init__(self, parser: "Parser", lattice: Lattice, units: int, settled: "Settled") -> None:
        super().__init__(parser, lattice, "settle", settled.status)
        self.units, self.steps, self.optimal = units, settled.steps, settled.optimal
        self.trajectory, self._energy = settled.trajectory, settled.energy
        texts = [token.text for token in settled.tokens]
        self._found = (
            [Derivation.of_structure(settled.structure, texts)] if settled.structure else []
        )

    @property
    def energy(self) -> float:
        """0 for a grammatical sentence, and otherwise the network's last energy."""
        return self._energy

    def _count(self) -> int | None:
        return 0 if self.unknown_words else None

    def _derivations(self) -> Iterator[Derivation]:
        return iter(self._found)

    def _violations(self) -> list[Violation]:
        hints, tokens = self.near_spellings, self._lattice.tokens
        return [unknown_word(t.text, t.begin, hints[t.text]) for t in tokens if t.text in hints]
