"""From a sentence to its parse, by either method."""

from collections.abc import Callable, Iterable, Sequence

from hgcompile.errors import HgcompileError
from hgcompile.parsing.result import Context, Parse, SettledParse, UnsplitParse
from hgcompile.support.limits import SENTENCE_WORDS
from hgcompile.text.lattice import Lattice
from hgcompile.text.lexer import UnsplittableError
from hgcompile.text.sentences import to_lattice


class Parser(Context):
    def parse(
        self,
        sentence: str | Sequence[str] | Lattice,
        method: str = "chart",
        *,
        steps: int | None = None,
        trajectory: bool = False,
        on_units: Callable[[int], object] | None = None,
    ) -> Parse:
        """Parse a text, a list of words or a lattice, by "chart" or by "settle".

        Settling takes at most `steps` steps, and keeps its `trajectory` on request. Before it
        runs, it tells `on_units` how many units its network has.
        """
        _check_options(method, steps, trajectory)
        try:
            lattice = self._lattice(sentence)
        except UnsplittableError as error:
            return UnsplitParse(self, method, error)
        if method == "chart":
            from hgcompile.parsing.chart.result import ChartParse

            return ChartParse(self, lattice)
        from hgcompile.dynamics.network import Settler

        network = self.part(Settler).network(lattice)
        if on_units:
            on_units(network.unit_count)
        return SettledParse(self, lattice, network.unit_count, network.settle(steps, trajectory))

    def _lattice(self, sentence: str | Sequence[str] | Lattice) -> Lattice:
        if isinstance(sentence, bytes) or not isinstance(sentence, Iterable):
            raise HgcompileError(f"a sentence is a string or a list of words, not {sentence!r:.60}")
        if not isinstance(sentence, Lattice):
            return to_lattice(sentence, self.transform.source.lexer)
        length, tokens = sentence
        if not 0 <= length <= SENTENCE_WORDS or not all(
            0 <= b < e <= length for b, e, *_ in tokens
        ):
            raise HgcompileError(
                f"a lattice's tokens run forward between its points, at most {SENTENCE_WORDS:,}"
            )
        return sentence


def _check_options(method: str, steps: int | None, trajectory: bool) -> None:
    if method not in ("chart", "settle"):
        raise HgcompileError(f"the method is 'chart' or 'settle', not {method!r}")
    if method == "chart" and (steps is not None or trajectory):
        raise HgcompileError("steps and a trajectory belong to the method 'settle'")
