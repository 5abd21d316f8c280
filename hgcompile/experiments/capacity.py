"""Measures how often clean-up reads a tree back exactly, against D and the tree's size."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hgcompile.api.given import Trees, as_trees
from hgcompile.api.network import Network
from hgcompile.binding.hrr.cleanup import DIMENSIONS_A_NODE, clean_up
from hgcompile.binding.hrr.holographic import check_size, dim_holding, to_codebook
from hgcompile.binding.own_vectors import OwnVectors, load_vectors
from hgcompile.binding.protocol import Options
from hgcompile.errors import HgcompileError, LimitError, option
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.fillers import Fillers
from hgcompile.harmony.structure import ROOT, Structure
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.choices import CirculantName
from hgcompile.support.files import PathLike
from hgcompile.support.plots import save_plot
from hgcompile.support.progress import track

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SIZES = (10, 30, 100)
LOWEST_ERROR_RATE = 1e-5

# The probability beyond each end of a 95% interval.
_TAIL = 0.025
_SAMPLES_A_SIZE = 100
_FEWEST_DIMENSIONS_A_NODE, MAX_DIMENSIONS_A_NODE = 1.5, 200
_SEEDS_APART = 10**9


class Trials(NamedTuple):
    """At the dimension `dim`, `exact` of the `tried` trees were read back exactly."""

    dim: int
    exact: int
    tried: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval of the share of exact read-outs."""
        from scipy.special import betaincinv

        failed = self.tried - self.exact
        low = betaincinv(self.exact, failed + 1, _TAIL) if self.exact else 0
        high = betaincinv(self.exact + 1, failed, 1 - _TAIL) if failed else 1
        return float(low), float(high)


class Series(NamedTuple):
    """The results for trees of `fewest` to `most` nodes, with the least D that proved `enough`."""

    fewest: int
    most: int
    cells: list[Trials]
    enough: int | None

    @property
    def nodes(self) -> str:
        return f"{self.fewest:,}" + (f"-{self.most:,}" if self.most > self.fewest else "")


class Capacity(NamedTuple):
    """A series of measurements for each size of tree, and the `error_rate` that was the goal."""

    sizes: list[Series]
    error_rate: float
    has_random_trees: bool

    @property
    def enough(self) -> int | None:
        """The least D that was shown to be enough for every size, if one was."""
        answers = [series.enough for series in self.sizes if series.enough]
        return max(answers) if len(answers) == len(self.sizes) else None

    @property
    def advice(self) -> str:
        """What to compile with."""
        rate, nodes = 100 * self.error_rate, max(series.most for series in self.sizes)
        goal = f"an error rate of at most {rate:g}% on trees of up to {nodes:,} nodes"
        if self.enough:
            advice = f"{option('dim', self.enough)} for {goal}"
        else:
            advice = f"a larger D: none of these showed {goal}"
        if self.has_random_trees:
            advice += (
                f"\nungrammatical trees need more: about {DIMENSIONS_A_NODE} dimensions a node"
            )
        return advice

    def to_json(self) -> dict[str, object]:
        sizes = [
            {
                "nodes": [series.fewest, series.most],
                "dim": series.enough,
                "cells": [cell._asdict() | {"interval": cell.interval} for cell in series.cells],
            }
            for series in self.sizes
        ]
        return {"dim": self.enough, "error_rate": self.error_rate, "sizes": sizes}

    def plot(self, path: PathLike, title: str) -> None:
        save_plot(path, partial(_figure, title, self.sizes), 110)


def measure(
    net: Network,
    trees: Trees | None = None,
    *,
    nodes: Sequence[int] = (),
    dims: Sequence[int] = (),
    error_rate: float = 0.01,
    trials: int = 20,
    vectors: PathLike | None = None,
    circulant: CirculantName = "cancelling",
    seed: int = 0,
    encoding: str | None = None,
) -> Capacity:
    """Find the HRR dimension that some `trees` need, or else random trees of so many `nodes`.

    >>> from hgcompile.experiments.capacity import measure
    >>> measure(net, nodes=[5], dims=[512], error_rate=0.3, trials=5).enough
    512
    """
    if trees is not None and nodes:
        raise HgcompileError(
            f"{option('nodes')} sets the size of random trees, so it cannot go with "
            f"{option('trees')}"
        )
    constraints = net.artifact.constraints
    own = OwnVectors.given(constraints, load_vectors(vectors) if vectors else None)
    experiment = Experiment(constraints, own, error_rate, trials, seed, circulant)
    if (given := as_trees(trees, encoding)) is None:
        groups = sampled(constraints, nodes or DEFAULT_SIZES, seed)
    elif not (groups := by_size(map(net.artifact.placer.structure, given))):
        raise HgcompileError("there is no tree to measure with")
    return Capacity([experiment.series(group, dims) for group in groups], error_rate, given is None)


@dataclass(frozen=True)
class Experiment:
    """Each trial encodes the next tree with fresh vectors, and reads it back.

    Each dimension gets at least `trials` trials. While few of them fail it gets more, until there
    are enough for the interval to show an error rate within `error_rate`.
    """

    constraints: Constraints
    own: OwnVectors
    error_rate: float = 0.01
    trials: int = 20
    seed: int = 0
    circulant: CirculantName = "cancelling"

    def __post_init__(self) -> None:
        if not LOWEST_ERROR_RATE <= self.error_rate < 1:
            raise HgcompileError(
                f"an error rate is from {LOWEST_ERROR_RATE:g} up to 1, not {self.error_rate:g}; "
                "showing a rate r takes about 4 / r trials"
            )

    def series(self, structures: Sequence[Structure], dims: Iterable[int] = ()) -> Series:
        """Measure at the given dimensions, or else at rising ones until one is enough."""
        sizes, given = list(map(len, structures)), sorted(set(dims))
        for dim in given[-1:]:
            check_size(self.constraints, dim, 0)
        cells, enough = [], None
        for dim in given or _ladder(max(sizes), dim_holding(self.own, self.circulant)):
            cells.append(self.cell(structures, dim))
            shown = cells[-1].interval[0] >= 1 - self.error_rate
            enough = (enough or dim) if shown else None
            if enough and not given:
                break
        return Series(min(sizes), max(sizes), cells, enough)

    def cell(self, structures: Sequence[Structure], dim: int) -> Trials:
        convincing = math.ceil(math.log(_TAIL) / math.log1p(-self.error_rate))
        # Every tree is tried before a D is called enough.
        most, exact, tried = max(self.trials, convincing, len(structures)), 0, 0
        for tried in track(range(1, most + 1), f"Reading trees at D = {dim:,}"):
            seed = self.seed * _SEEDS_APART + tried
            exact += self.reads(structures[(tried - 1) % len(structures)], dim, seed)
            if tried >= self.trials and tried - exact > self.error_rate * most / 4:
                break
        return Trials(dim, exact, tried)

    def reads(self, structure: Structure, dim: int, seed: int) -> bool:
        options = Options("hrr", dim=dim, depth=0, seed=seed, circulant=self.circulant)
        codebook = to_codebook(self.constraints, options, self.own)
        reading = clean_up(codebook, codebook.states([structure])[0]).reading
        return reading.complete and reading.structure == structure


def by_size(structures: Iterable[Structure]) -> list[list[Structure]]:
    """Group the structures by their number of nodes: up to 8, 9 to 16, 17 to 32 and so on."""
    groups = defaultdict(list)
    for structure in structures:
        groups[max(len(structure) - 1, 7).bit_length()].append(structure)
    return [groups[key] for key in sorted(groups)]


def sampled(constraints: Constraints, sizes: Iterable[int], seed: int) -> list[list[Structure]]:
    """Draw grammatical structures of each size, or of the nearest size that the grammar has."""
    wanted = sorted(sizes)
    if wanted[-1] > limits.CAPACITY_TREE_NODES:
        raise LimitError(
            f"a tree of {wanted[-1]:,} nodes is past the limit of {limits.CAPACITY_TREE_NODES:,}"
        )
    sampler = Sampler(constraints, wanted[-1], seed)
    least, most = sampler.sizes
    largest = limits.CAPACITY_TREE_NODES
    if least > largest:
        kind = "no tree" if least == math.inf else f"no tree of up to {largest:,} nodes"
        raise HgcompileError(
            f"this grammar has {kind} to measure with; give some with {option('trees')}"
        )
    possible = dict.fromkeys(int(min(max(size, least), most)) for size in wanted)
    return [[sampler.structure(size) for _ in range(_SAMPLES_A_SIZE)] for size in possible]


def _ladder(nodes: int, least: int) -> Iterator[int]:
    """Give the dimensions 16, 24, 32, 48 and so on, over the range where the answer may lie."""
    lowest = max(_FEWEST_DIMENSIONS_A_NODE * nodes, least)
    dims = (base << power for power in count() for base in (16, 24))
    within = takewhile(lambda dim: dim <= 2 * max(MAX_DIMENSIONS_A_NODE * nodes, least), dims)
    return (dim for dim in within if dim >= lowest)


def _figure(title: str, measured: Sequence[Series]) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure((6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for series in measured:
        dims = [cell.dim for cell in series.cells]
        shares = [cell.exact / cell.tried for cell in series.cells]
        enough = f", use D = {series.enough:,}" if series.enough else ""
        (line,) = axes.plot(dims, shares, "o-", markersize=4, label=f"{series.nodes} nodes{enough}")
        lows, highs = zip(*(cell.interval for cell in series.cells), strict=True)
        axes.vlines(dims, lows, highs, color=line.get_color(), alpha=0.35, linewidth=3)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(
        xlabel="dimension D", ylabel="read back exactly, with 95% intervals", ylim=(-0.03, 1.03)
    )
    axes.set_title(title, parse_math=False)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    return figure


class Sampler:
    """Draws trees of a wanted size. Each node takes a random rule that allows its share of that."""

    def __init__(self, constraints: Constraints, largest: int, seed: int) -> None:
        self._constraints, self._random = constraints, random.Random(seed)
        graph = Fillers(constraints).graph
        # These hold the fewest and most nodes of each category's trees. The last 0 is for NONE.
        self._least = np.append(graph.best_trees(1, 1).weight, 0)
        most = np.append(graph.heaviest_trees(1, 1), 0)
        self._most = np.maximum(self._least, np.minimum(most, largest))
        self._least_under, self._most_under = self._under(self._least), self._under(self._most)

    @property
    def sizes(self) -> tuple[float, float]:
        """A tree's fewest and most nodes, up to `largest`. Both are infinite if there is none."""
        return self._least[self._constraints.start], self._most[self._constraints.start]

    def structure(self, nodes: int) -> Structure:
        """Draw a grammatical structure of about that many nodes, as far as the grammar allows."""
        constituents, pending = [], [(ROOT, self._constraints.start, nodes)]
        while pending:
            position, category, wanted = pending.pop()
            fillers = np.array(self._constraints.fillers_of[category])
            excess = np.maximum(self._least_under[fillers] - wanted, 0)
            # Overshooting counts for more, so that a recursion always ends.
            misses = np.maximum(wanted - self._most_under[fillers], 0) + 1e9 * excess
            fitting = fillers[misses == misses.min()]
            filler = int(fitting[int(self._random.random() * len(fitting))])
            constituents.append((position, filler))
            needs = self._constraints.columns[filler][1:]
            shares = self._split(wanted - 1, *needs)
            for side in (0, 1):
                if needs[side] != NONE:
                    pending.append((2 * position + side, needs[side], shares[side]))
        return frozenset(constituents)

    def _split(self, nodes: int, left: int, right: int) -> tuple[int, int]:
        low = max(self._least[left], nodes - self._most[right])
        high = min(self._most[left], nodes - self._least[right])
        share = int(min(low, high) + self._random.random() * max(high - low + 1, 0))
        return share, nodes - share

    def _under(self, sizes: Floats) -> Floats:
        """Give the size of the tree that each filler heads, if its children have these sizes."""
        return 1 + sizes[self._constraints.need_left] + sizes[self._constraints.need_right]
