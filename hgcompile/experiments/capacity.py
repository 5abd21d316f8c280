"""Measuring how often clean-up reads a tree back exactly, against D and the tree's size."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple

from hgcompile.binding.hrr.cleanup import clean_up
from hgcompile.binding.hrr.holographic import check_size, dim_holding, to_codebook
from hgcompile.binding.own_vectors import OwnVectors
from hgcompile.binding.protocol import Options
from hgcompile.errors import HgcompileError, LimitError
from hgcompile.experiments.sizing import Sampler
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Structure
from hgcompile.support.progress import track

LOWEST_ERROR_RATE = 1e-5
LARGEST_TREE = 10_000

# Each end of a 95% interval.
_TAIL = 0.025
_SAMPLES_A_SIZE = 100
_FEWEST_DIMENSIONS_A_NODE, _MOST_DIMENSIONS_A_NODE = 1.5, 200
_SEEDS_APART = 10**9


class Cell(NamedTuple):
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
    """The trees with `fewest` to `most` nodes, and the least D that was shown to be `enough`."""

    fewest: int
    most: int
    cells: list[Cell]
    enough: int | None

    @property
    def nodes(self) -> str:
        return f"{self.fewest:,}" + (f"-{self.most:,}" if self.most > self.fewest else "")


@dataclass(frozen=True)
class Experiment:
    """Each trial takes the next tree and fresh vectors.

    A cell has `trials` trials. While its share of errors is within `error_rate` it goes on, until
    there are so many that the interval could show that.
    """

    constraints: Constraints
    own: OwnVectors
    error_rate: float = 0.01
    trials: int = 20
    seed: int = 0
    circulant: str = "cancelling"

    def __post_init__(self) -> None:
        if not LOWEST_ERROR_RATE <= self.error_rate < 1:
            raise HgcompileError(
                f"an error rate is from {LOWEST_ERROR_RATE:g} up to 1, not {self.error_rate:g}; "
                "showing a rate r takes about 4 / r trials"
            )

    def series(self, structures: Sequence[Structure], dims: Iterable[int] = ()) -> Series:
        """At the given dimensions, or else at rising ones until one is enough."""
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

    def cell(self, structures: Sequence[Structure], dim: int) -> Cell:
        convincing = math.ceil(math.log(_TAIL) / math.log1p(-self.error_rate))
        # Every tree is tried before a D is called enough.
        most, exact, tried = max(self.trials, convincing, len(structures)), 0, 0
        for tried in track(range(1, most + 1), f"Reading trees at D = {dim:,}"):
            seed = self.seed * _SEEDS_APART + tried
            exact += self.reads(structures[(tried - 1) % len(structures)], dim, seed)
            if tried >= self.trials and tried - exact > self.error_rate * most / 4:
                break
        return Cell(dim, exact, tried)

    def reads(self, structure: Structure, dim: int, seed: int) -> bool:
        options = Options("hrr", dim=dim, depth=0, seed=seed, circulant=self.circulant)
        codebook = to_codebook(self.constraints, options, self.own)
        reading = clean_up(codebook, codebook.state(structure)).reading
        return reading.complete and reading.structure == structure


def by_size(structures: Iterable[Structure]) -> list[list[Structure]]:
    """Groups of up to 8 nodes, 9 to 16, 17 to 32 and so on."""
    groups = defaultdict(list)
    for structure in structures:
        groups[max(len(structure) - 1, 7).bit_length()].append(structure)
    return [groups[key] for key in sorted(groups)]


def sampled(constraints: Constraints, sizes: Iterable[int], seed: int) -> list[list[Structure]]:
    """Random grammatical structures for each size, or for the nearest that the grammar has."""
    wanted = sorted(sizes)
    if wanted[-1] > LARGEST_TREE:
        raise LimitError(f"a tree of {wanted[-1]:,} nodes is past the limit of {LARGEST_TREE:,}")
    sampler = Sampler(constraints, wanted[-1], seed)
    least, most = sampler.sizes
    if least > LARGEST_TREE:
        kind = "no tree" if least == math.inf else f"no tree of up to {LARGEST_TREE:,} nodes"
        raise HgcompileError(f"this grammar has {kind} to measure with; give some with --trees")
    possible = dict.fromkeys(int(min(max(size, least), most)) for size in wanted)
    return [[sampler.structure(size) for _ in range(_SAMPLES_A_SIZE)] for size in possible]


def _ladder(nodes: int, least: int) -> Iterator[int]:
    """16, 24, 32, 48 and so on, over the range where the answer may lie."""
    lowest = max(_FEWEST_DIMENSIONS_A_NODE * nodes, least)
    dims = (base << power for power in count() for base in (16, 24))
    within = takewhile(lambda dim: dim <= 2 * max(_MOST_DIMENSIONS_A_NODE * nodes, least), dims)
    return (dim for dim in within if dim >= lowest)
