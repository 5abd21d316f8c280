"""From a sentence to its parse, by either method."""

from collections.abc import Callable, Sequence

from hgcompile.errors import HgcompileError
from hgcompile.parsers.context import Context
from hgcompile.parsers.results import Parse, UnsplitParse
from hgcompile.support.choices import Method, check_choice
from hgcompile.text.lattice import Lattice, UnsplittableError


class Parser(Context):
    def parse(
        self,
        sentence: str | Sequence[str] | Lattice,
        method: Method = "chart",
        *,
        loose: bool = False,
        steps: int | None = None,
        trajectory: bool = False,
        on_units: Callable[[int], object] | None = None,
    ) -> Parse:
        """Parse a text, a list of words or a lattice, by "chart" or by "settle".

        `loose` matches words in any case, and parts punctuation from them. Settling takes at most
        `steps` steps, and keeps its `trajectory` on request. Before it runs, it tells `on_units`
        how many units its network has.
        """
        _check_options(method, steps, trajectory)
        try:
            lattice, ignored, *_ = self.words_of(sentence, loose)
        except UnsplittableError as error:
            return UnsplitParse(self, method, error)
        if method == "chart":
            from hgcompile.parsers.chart.result import ChartParse

            result: Parse = ChartParse(self, lattice)
        else:
            from hgcompile.parsers.settled import SettledParse
            from hgcompile.parsers.settling.network import Settler

            network = self.part(Settler).network(lattice)
            if on_units:
                on_units(network.unit_count)
            result = SettledParse(
                self, lattice, network.unit_count, network.settle(steps, trajectory)
            )
        result.ignored = ignored
        return result


def _check_options(method: Method, steps: int | None, trajectory: bool) -> None:
    check_choice("method", method, Method)
    if method == "chart" and (steps is not None or trajectory):
        raise HgcompileError("steps and a trajectory belong to the method 'settle'")
