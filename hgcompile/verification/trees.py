"""The checks that send trees through the network: `parses`, `mutants` and `trees`."""

import math
import random
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from hgcompile.artifact import Artifact
from hgcompile.binding.protocol import Reading, Shortfall
from hgcompile.errors import LimitError
from hgcompile.grammar.model import Kind
from hgcompile.grammar.tree_text import to_brackets
from hgcompile.grammar.trees import Tree, leaves
from hgcompile.harmony.energy import structure_cost, structure_energy
from hgcompile.harmony.structure import to_tree
from hgcompile.progress import track
from hgcompile.verification.check import Check
from hgcompile.verification.judge import Judge
from hgcompile.verification.mutation import mutate

_MUTANTS = 500
# Reading a mutant from a vector means matching it against every filler.
_LARGE_CODEBOOK, _MUTANTS_OF_A_LARGE_CODEBOOK = 4_000_000, 150
_UNREAD = "Not tried, since "
_TOLERANCE = 1e-6


class Scored(NamedTuple):
    """A tree with the judge's verdict and the network's energy."""

    tree: Tree
    licensed: bool
    energy: float


@dataclass
class TreeCheck(Check):
    """A check that says what the trees that it could not read would need."""

    shortfall: Shortfall | None = None

    def absorb(self, other: Check) -> None:
        super().absorb(other)
        if isinstance(other, TreeCheck) and other.shortfall:
            self.fall_short(other.shortfall)

    def fall_short(self, shortfall: Shortfall) -> None:
        self.shortfall = max(shortfall, self.shortfall or shortfall)
        others = [note for note in self.notes if not note.startswith(_UNREAD)]
        self.notes = [f"{_UNREAD}{self.shortfall.message}.", *others]
        self.reason = "no tree could be read"

    @property
    def outcome(self) -> str:
        return super().outcome + (f" ({self.shortfall.message})" if self.shortfall else "")


def parses_check() -> TreeCheck:
    claim = "each tree that NLTK finds has zero energy and decodes to itself"
    return TreeCheck("parses", claim, reason="no sentence had a parse")


def check_parse(check: Check, artifact: Artifact, judge: Judge, tree: Tree) -> float | None:
    """Record one of NLTK's trees, and give its energy if its state could be read."""
    if (reading := _read_back(check, artifact, tree)) is None:
        return None
    energy = _energy(artifact, reading)
    fault = _energy_fault(True, energy) or _decoding_fault(artifact, judge, tree, reading)
    check.record(fault and f"{to_brackets(tree)} {fault}")
    return energy


def check_mutants(
    artifact: Artifact, judge: Judge, originals: Sequence[Tree], seed: int
) -> tuple[Check, list[Scored]]:
    claim = "a changed tree has energy 1 or more, unless NLTK's productions license it"
    check = TreeCheck("mutants", claim, reason="there was no grammatical tree to change")
    chance = random.Random(seed)
    categories, words = artifact.grammar.names(Kind.CATEGORY), artifact.grammar.names(Kind.WORD)
    mutants = {}
    codebook_size = artifact.constraints.filler_count * (artifact.options.dim or 0)
    count = _MUTANTS if codebook_size < _LARGE_CODEBOOK else _MUTANTS_OF_A_LARGE_CODEBOOK
    for number in range(count if originals else 0):
        mutant = mutate(originals[number % len(originals)], categories, words, chance)
        mutants[to_brackets(mutant)] = mutant
    scored = _check_verdicts(check, artifact, judge, track(mutants.values(), "Checking mutants"))
    if still := sum(case.licensed for case in scored):
        check.notes.append(f"Still grammatical, and so held to zero energy: {still:,}.")
    return check, scored


def check_given_trees(artifact: Artifact, judge: Judge, trees: Iterable[Tree]) -> Check:
    claim = "a given tree has zero energy exactly when NLTK's productions license it"
    check = TreeCheck("trees", claim, reason="no tree could be tried")
    scored = _check_verdicts(check, artifact, judge, track(trees, "Checking the given trees"))
    check.notes.append(f"Grammatical: {sum(case.licensed for case in scored):,}.")
    return check


def _check_verdicts(
    check: Check, artifact: Artifact, judge: Judge, trees: Iterable[Tree]
) -> list[Scored]:
    scored = []
    for tree in trees:
        if (reading := _read_back(check, artifact, tree)) is None:
            continue
        energy = _energy(artifact, reading)
        scored.append(case := Scored(tree, judge.licenses(tree), energy))
        fault = _energy_fault(case.licensed, energy)
        check.record(fault and f"{to_brackets(tree)} {fault}")
    return scored


def _read_back(check: Check, artifact: Artifact, tree: Tree) -> Reading | None:
    """A state that is too small for a tree says nothing on the weights, right or wrong."""
    binding, structure = artifact.binding, artifact.placer.structure(tree)
    with suppress(LimitError):
        if (reading := binding.read(binding.encode(structure))).complete:
            return reading
    check.absorb(
        TreeCheck(check.name, check.claim, unread=1, shortfall=binding.shortfall(structure))
    )
    return None


def _energy(artifact: Artifact, reading: Reading) -> float:
    return structure_energy(artifact.constraints, reading.structure) + reading.residual**2


def _energy_fault(licensed: bool, energy: float) -> str | None:
    if abs(energy) < _TOLERANCE if licensed else energy > 1 - _TOLERANCE:
        return None
    return f"has energy {energy:.6g}, but NLTK finds it {'' if licensed else 'un'}grammatical"


def _decoding_fault(artifact: Artifact, judge: Judge, tree: Tree, reading: Reading) -> str | None:
    constraints = artifact.constraints
    decoded = to_tree(constraints, reading.structure)
    if artifact.options.normal_form == "strict":
        same = reading.structure == artifact.placer.structure(tree)
        return None if same and leaves(decoded) == leaves(tree) else "decodes to another tree"
    if to_brackets(decoded) != to_brackets(tree):
        return f"decodes to {to_brackets(decoded)}"
    if constraints.weighted and not artifact.grammar.names(Kind.GROUP):
        cost, expected = structure_cost(constraints, reading.structure), judge.cost(tree)
        if not math.isclose(cost, expected, abs_tol=1e-9):
            return f"has cost {cost:.12g}, but NLTK's probabilities give {expected:.12g}"
    return None
