"""The checks that send trees through the calls that users make: energy, decode and cost."""

import math
import random
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

from hgcompile.artifact.file import Artifact
from hgcompile.binding.protocol import Shortfall, State
from hgcompile.errors import LimitError, UnreadableStateError, spelling
from hgcompile.grammar.model import Kind
from hgcompile.harmony.structure import Constituents
from hgcompile.parsers.results import Parse
from hgcompile.support.arrays import in_batches
from hgcompile.support.choices import Method, Readout
from hgcompile.support.files import PathLike
from hgcompile.support.progress import track
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree, from_nested, without_outer_bracket
from hgcompile.verification.checks.check import Check
from hgcompile.verification.judges.least_energy import LeastEnergyJudge
from hgcompile.verification.judges.plain import Judge
from hgcompile.verification.mutants import mutate

_MUTANTS, _VARIED = 500, 30
# Reading a mutant from a vector means matching it against every filler.
_LARGE_CODEBOOK, _MUTANTS_OF_A_LARGE_CODEBOOK = 4_000_000, 150
_UNREAD = "Not tried, since "
TOLERANCE = 1e-6
_judges: WeakKeyDictionary[Artifact, LeastEnergyJudge] = WeakKeyDictionary()


class Subject(Protocol):
    """The network, as its users have it."""

    artifact: Artifact

    def __init__(self, artifact: Artifact) -> None: ...
    def encode(self, tree: Any, depth: int | None = None) -> State: ...
    def decode(self, state: State) -> Any: ...
    def energy(self, tree_or_state: Any, readout: Readout = ...) -> Any: ...
    def cost(self, tree: Any) -> Any: ...
    def parse(
        self, sentence: str | Sequence[str], method: Method = ..., *, steps: int | None = ...
    ) -> Parse: ...
    def surprisal(self, sentence: str | Sequence[str]) -> Any: ...
    def export(self, path: PathLike, depth: int | None = None) -> list[Path]: ...


class Scored(NamedTuple):
    """A tree with the judge's verdict and the network's energy, or None if it was not read."""

    tree: Tree
    licensed: bool
    energy: float | None
    # The tree's structure, if it has been placed.
    structure: Constituents | None = None


class _Verdict(NamedTuple):
    """What the judge says of a tree. Only a licensed tree of a weighted grammar has a `cost`."""

    tree: Tree
    licensed: bool
    cost: float | None


@dataclass
class TreeCheck(Check):
    """A check that says what the trees that it could not read would need."""

    shortfall: Shortfall | None = None
    # If this is a set, it collects the rules that the licensed trees use.
    touched: set[Hashable] | None = None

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

    def score(self, net: Subject, judge: Judge, trees: Iterable[Tree]) -> list[Scored]:
        """Scores trees in batches, and records any fault."""
        scored = []
        for batch in in_batches(trees, net.artifact.binding.batch_size):
            scored += self._tried(net, judge, [self._judged(net, judge, tree) for tree in batch])
        return scored

    def _judged(self, net: Subject, judge: Judge, tree: Tree) -> _Verdict:
        """Asks all about one tree in turn, since the judge keeps only its last derivation."""
        licensed, artifact = judge.licenses(tree), net.artifact
        if licensed and self.touched is not None:
            self.touched |= judge.touched_by(tree)
        has_cost = licensed and artifact.constraints.weighted and artifact.transform.keeps_trees
        return _Verdict(tree, licensed, judge.cost(tree) if has_cost else None)

    def _tried(self, net: Subject, judge: Judge, cases: list[_Verdict]) -> list[Scored]:
        """A tree that a state cannot hold counts as unread, as that says nothing on the weights."""
        try:
            outcomes = list(_outcomes(net, judge, cases))
        except (LimitError, UnreadableStateError):
            if cases[1:]:
                return [one for case in cases for one in self._tried(net, judge, [case])]
            self.unread += 1
            structure = net.artifact.placer.structure(cases[0].tree)
            with spelling(flags=True):
                self.fall_short(net.artifact.binding.shortfall(structure))
            return [Scored(cases[0].tree, cases[0].licensed, None)]
        for case, fault in outcomes:
            self.record(fault and f"{to_brackets(case.tree)} {fault}")
        return [case for case, _ in outcomes]


def _outcomes(
    net: Subject, judge: Judge, cases: list[_Verdict]
) -> Iterator[tuple[Scored, str | None]]:
    """Sends a batch through each call once, and yields each tree's result with its fault."""
    artifact, trees = net.artifact, [case.tree for case in cases]
    states = list(net.encode(trees))
    structures = artifact.placer.place([without_outer_bracket(t) for t in trees]).structures
    energies = list(map(float, net.energy(states)))
    # Where a tree is scored without its state, that way is checked too.
    direct = net.energy(trees) if artifact.binding.lists_nodes else energies
    costs = net.cost(trees) if any(case.cost is not None for case in cases) else [None] * len(cases)
    least = artifact.constraints.least_strength - TOLERANCE
    faults = [energy_fault(c.licensed, e, least) for c, e in zip(cases, energies, strict=True)]
    sound = [at for at, case in enumerate(cases) if case.licensed and not faults[at]]
    for at, found in zip(sound, net.decode([states[at] for at in sound]), strict=True):
        faults[at] = _decoding_fault(net, judge, trees[at], from_nested(found))
        due, cost = cases[at].cost, costs[at]
        if due is not None and (cost is None or not math.isclose(cost, due, abs_tol=1e-9)):
            faults[at] = faults[at] or f"has cost {cost}, but NLTK's probabilities give {due:.12g}"
    wrong = [at for at, case in enumerate(cases) if not (case.licensed or faults[at])]
    for at, due in zip(wrong, _least_energies(artifact, [trees[at] for at in wrong]), strict=True):
        faults[at] = _choice_fault(energies[at], due)
    for at, (tree, licensed, _) in enumerate(cases):
        fault, energy = faults[at], energies[at]
        if not (fault or math.isclose(direct[at], energy, rel_tol=1e-9, abs_tol=TOLERANCE)):
            fault = f"has energy {direct[at]:.6g}, but its state has {energy:.6g}"
        yield Scored(tree, licensed, energy, structures[at]), fault


def parses_check() -> TreeCheck:
    claim = "each tree that NLTK finds has zero energy and decodes to itself"
    return TreeCheck("parses", claim, reason="no sentence had a parse")


def check_coverage(
    net: Subject, judge: Judge, trees: Sequence[Tree]
) -> tuple[TreeCheck, list[Scored]]:
    claim = "trees that are made to cover the rules have zero energy and decode to themselves"
    check = TreeCheck("coverage", claim, reason="the grammar derives nothing", touched=set())
    scored = check.score(net, judge, track(trees, "Covering the rules"))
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
    mutants: dict[str, Tree] = {}
    dim = None if artifact.binding.is_exact else artifact.options.dim
    codebook_size = artifact.constraints.filler_count * (dim or 0)
    count = _MUTANTS if codebook_size < _LARGE_CODEBOOK else _MUTANTS_OF_A_LARGE_CODEBOOK
    # Some mutants come twice, so up to a tenth more are drawn to make up for them.
    for number in range(count + count // 10 if originals else 0):
        if len(mutants) == count:
            break
        mutant = mutate(originals[number % len(originals)], categories, words, chance)
        mutants[to_brackets(mutant)] = mutant
    for original in originals[:_VARIED]:
        mutants |= {to_brackets(variant): variant for variant in judge.variants(original)}
    scored = check.score(net, judge, track(mutants.values(), "Checking mutants"))
    if still := sum(case.licensed for case in scored):
        check.notes.append(f"Still grammatical, and so held to zero energy: {still:,}.")
    return check, scored


def check_given_trees(
    net: Subject, judge: Judge, trees: Iterable[Tree]
) -> tuple[Check, list[Scored]]:
    claim = "a given tree has zero energy exactly when NLTK's productions license it"
    check = TreeCheck("trees", claim, reason="no tree could be tried")
    scored = check.score(net, judge, track(trees, "Checking the given trees"))
    check.notes.append(f"Grammatical: {sum(case.licensed for case in scored):,}.")
    return check, scored


def energy_fault(licensed: bool, energy: float, least: float) -> str | None:
    if abs(energy) < TOLERANCE if licensed else energy > least:
        return None
    return f"has energy {energy:.6g}, but NLTK finds it {'' if licensed else 'un'}grammatical"


def _least_energies(artifact: Artifact, trees: list[Tree]) -> list[float | None]:
    if trees and artifact not in _judges:
        _judges[artifact] = LeastEnergyJudge(artifact)
    return _judges[artifact].of(trees) if trees else []


def _choice_fault(energy: float, least: float | None) -> str | None:
    if least is None or math.isclose(energy, least, rel_tol=1e-9, abs_tol=TOLERANCE):
        return None
    return f"has energy {energy:.6g}, but the least that its labels allow is {least:.6g}"


def _decoding_fault(net: Subject, judge: Judge, tree: Tree, decoded: Tree) -> str | None:
    artifact = net.artifact
    with suppress(RecursionError):
        if decoded == tree:
            return None
    if artifact.transform.keeps_trees:
        same = judge.same(decoded, tree)
    else:
        first, second = (_shape(artifact, one) for one in (decoded, tree))
        same = judge.licenses(decoded) and first == second
    return None if same else f"decodes to {to_brackets(decoded)}"


def _shape(artifact: Artifact, tree: Tree) -> set[tuple[int, int]]:
    """A tree's structure without the choices that its labels leave open."""
    first, columns = artifact.transform.looks.first, artifact.constraints.columns
    structure = artifact.placer.structure(tree)
    return {(position, first[columns[filler][0]]) for position, filler in structure}
