"""What the settling network found for one sentence."""

from collections.abc import Iterator

from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation
from hgcompile.parsers.context import Context
from hgcompile.parsers.results import Parse
from hgcompile.parsers.settling.network import Settled
from hgcompile.text.lattice import Lattice


class SettledParse(Parse):
    """At most one tree, and no count: no chart runs for this result."""

    def __init__(self, context: Context, lattice: Lattice, units: int, settled: Settled) -> None:
        super().__init__(context, lattice, "settle", settled.status)
        self.units, self.steps, self.optimal = units, settled.steps, settled.optimal
        self.trajectory = settled.trajectory
        texts = [token.text for token in settled.tokens]
        self._found = (
            [Derivation.of_structure(settled.structure, texts)] if settled.structure else []
        )

    @property
    def energy(self) -> float | None:
        """Gives the energy of the tree found, which is 0, or None if there is no tree."""
        return 0.0 if self._found else None

    def _count(self) -> int | None:
        return 0 if self._unmatched_words else None

    def _derivations(self) -> Iterator[Derivation]:
        return iter(self._found)

    def _violations(self) -> list[Violation]:
        return list(
            filter(None, (self._unknown_word(t.text, t.begin) for t in self._lattice.tokens))
        )
