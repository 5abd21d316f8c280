"""The checks that send trees through the calls that users make: energy, decode and cost."""

import math
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

from hgcompile.artifact.file import Artifact
from hgcompile.binding.protocol import Shortfall, State
from hgcompile.errors import LimitError, UnreadableStateError
from hgcompile.grammar.model import Kind
from hgcompile.parsers.results import Parse
from hgcompile.support.files import PathLike
from hgcompile.support.progress import track
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree, from_nested
from hgcompile.verification.checks.check import Check
from hgcompile.verification.judges.least_energy import LeastEnergy
from hgcompile.verification.judges.plain import Judge
from hgcompile.verification.mutants import mutate

_MUTANTS, _VARIED = 500, 30
# Reading a mutant from a vector means matching it against every filler.
_LARGE_CODEBOOK, _MUTANTS_OF_A_LARGE_CODEBOOK = 4_000_000, 150
_UNREAD = "Not tried, since "
TOLERANCE = 1e-6
_least_energies: WeakKeyDictionary[Artifact, LeastEnergy] = WeakKeyDictionary()


class Subject(Protocol):
    """The network, as its users have it."""

    artifact: Artifact

    def __init__(self, artifact: Artifact) -> None: ...
    def encode(self, tree: Any, depth: int | None = None) -> State: ...
    def decode(self, state: State) -> Any: ...
    def energy(self, tree_or_state: Any, readout: str = ...) -> Any: ...
    def cost(self, tree: Any) -> float | None: ...
    def parse(self, sentence: str | Sequence[str], method: str = ..., **options: Any) -> Parse: ...
    def surprisal(self, sentence: str | Sequence[str], **options: Any) -> Any: ...
    def export(self, path: PathLike, depth: int | None = None, **options: Any) -> list[Path]: ...


class Scored(NamedTuple):
    """A tree with the judge's verdict and the network's energy, or None if it was not read."""

    tree: Tree
    licensed: bool
    energy: float | None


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

    def score(self, net: Subject, judge: Judge, tree: Tree) -> Scored:
        """Scores a tree and records any fault.

        A tree that the state cannot hold counts as unread, since that says nothing on the weights.
        """
        licensed = judge.licenses(tree)
        try:
            state = net.encode(tree)
            energy = net.energy(state)
            fault = energy_fault(
                licensed, energy, net.artifact.constraints.least_strength - TOLERANCE
            )
            if licensed and not fault:
                fault = _decoding_fault(net, judge, tree, from_nested(net.decode(state)))
            elif not fault:
                fault = _choice_fault(net.artifact, tree, energy)
        except (LimitError, UnreadableStateError):
            self.unread += 1
            self.fall_short(net.artifact.binding.shortfall(net.artifact.placer.structure(tree)))
            return Scored(tree, licensed, None)
        self.record(fault and f"{to_brackets(tree)} {fault}")
        return Scored(tree, licensed, energy)


def parses_check() -> TreeCheck:
    claim = "each tree that NLTK finds has zero energy and decodes to itself"
    return TreeCheck("parses", claim, reason="no sentence had a parse")


def check_coverage(net: Subject, judge: Judge, trees: Sequence[Tree]) -> tuple[Check, list[Scored]]:
    claim = "trees that are made to cover the rules have zero energy and decode to themselves"
    check = TreeCheck("coverage", claim, reason="the grammar derives nothing")
    scored = [check.score(net, judge, tree) for tree in track(trees, "Covering the rules")]
    for case in scored:
        if not case.licensed:
            check.record(f"{to_brackets(case.tree)} was generated, but NLTK does not license it")
    return check, scored


def check_mutants(
    net: Subject, judge: Judge, originals: Sequence[Tree], seed: int
) -> tuple[Check, list[Scored]]:
    artifact, chance, grammar = net.artifact, random.Random(seed), net.artifact.grammar
    least = artifact.constraints.least_strength
    claim = (
        f"a changed tree has the least energy that its labels allow, which is {least:g} or more "
        "unless NLTK's productions license it"
    )
    check = TreeCheck("mutants", claim, reason="there was no grammatical tree to change")
    categories, words = judge.mutant_labels(chance), grammar.looks(Kind.WORD)
    mutants = {}
    dim = artifact.options.dim if artifact.options.is_holographic else None
    codebook_size = artifact.constraints.filler_count * (dim or 0)
    count = _MUTANTS if codebook_size < _LARGE_CODEBOOK else _MUTANTS_OF_A_LARGE_CODEBOOK
    for number in range(count if originals else 0):
        mutant = mutate(originals[number % len(originals)], categories, words, chance)
        mutants[to_brackets(mutant)] = mutant
    for original in originals[:_VARIED]:
        mutants |= {to_brackets(variant): variant for variant in judge.variants(original)}
    scored = [check.score(net, judge, one) for one in track(mutants.values(), "Checking mutants")]
    if still := sum(case.licensed for case in scored):
        check.notes.append(f"Still grammatical, and so held to zero energy: {still:,}.")
    return check, scored


def check_given_trees(
    net: Subject, judge: Judge, trees: Iterable[Tree]
) -> tuple[Check, list[Scored]]:
    claim = "a given tree has zero energy exactly when NLTK's productions license it"
    check = TreeCheck("trees", claim, reason="no tree could be tried")
    scored = [check.score(net, judge, tree) for tree in track(trees, "Checking the given trees")]
    check.notes.append(f"Grammatical: {sum(case.licensed for case in scored):,}.")
    return check, scored


def energy_fault(licensed: bool, energy: float, least: float) -> str | None:
    if abs(energy) < TOLERANCE if licensed else energy > least:
        return None
    return f"has energy {energy:.6g}, but NLTK finds it {'' if licensed else 'un'}grammatical"


def _choice_fault(artifact: Artifact, tree: Tree, energy: float) -> str | None:
    if artifact not in _least_energies:
        _least_energies[artifact] = LeastEnergy(artifact)
    least = _least_energies[artifact].of(tree)
    if least is None or math.isclose(energy, least, rel_tol=1e-9, abs_tol=TOLERANCE):
        return None
    return f"has energy {energy:.6g}, but the least that its labels allow is {least:.6g}"


def _decoding_fault(net: Subject, judge: Judge, tree: Tree, decoded: Tree) -> str | None:
    artifact = net.artifact
    if artifact.transform.keeps_trees:
        same = judge.same(decoded, tree)
    else:
        first, second = (_shape(artifact, one) for one in (decoded, tree))
        same = judge.licenses(decoded) and first == second
    if not same:
        return f"decodes to {to_brackets(decoded)}"
    if artifact.constraints.weighted and artifact.transform.keeps_trees:
        cost, expected = net.cost(tree), judge.cost(tree)
        if cost is None or not math.isclose(cost, expected, abs_tol=1e-9):
            return f"has cost {cost}, but NLTK's probabilities give {expected:.12g}"
    return None


def _shape(artifact: Artifact, tree: Tree) -> set[tuple[int, int]]:
    """A tree's structure without the choices that its labels leave open."""
    first, columns = artifact.transform.looks.first, artifact.constraints.columns
    structure = artifact.placer.structure(tree)
    return {(position, first[columns[filler][0]]) for position, filler in structure}
