"""The `weights` check: the multiplied-out matrix gives the same energy as its factors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from hgcompile.artifact import Artifact
from hgcompile.binding.protocol import ErrorBar
from hgcompile.errors import LimitError, listing
from hgcompile.grammar.tree_text import to_brackets
from hgcompile.grammar.trees import Tree
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.energy import structure_energy
from hgcompile.harmony.structure import Structure, deepest, show_position
from hgcompile.progress import announce, track
from hgcompile.verification.check import Check

_MOST_ENTRIES = 4_000_000
_MOST_ALGEBRA_FILLERS = 30
_TOLERANCE = 1e-6


@dataclass
class WeightsCheck(Check):
    """A check whose outcome must not be taken to say that inexact weights are exact."""

    remark: str = ""

    @property
    def outcome(self) -> str:
        return super().outcome + self.remark


class _Estimate(NamedTuple):
    value: float
    energy: float
    bar: ErrorBar


def check_weights(artifact: Artifact, trees: Sequence[Tree]) -> Check:
    claim = "constant - bias.a - a.W.a, from the explicit W, equals the energy where it is exact"
    check, constraints = WeightsCheck("weights", claim), artifact.constraints
    _check_stored(check, artifact)
    if estimates := _check_trees(check, artifact, trees):
        check.notes += _describe(estimates)
    if not artifact.binding.exact(artifact.options.depth):
        check.claim = "the stored circulant and bias are the sums that the constraints define"
        check.remark = "; the circulant is summed, and so not exact"
    if constraints.filler_count <= _MOST_ALGEBRA_FILLERS:
        from hgcompile.harmony.algebra import forms_agree

        fault = "as polynomials, the pairwise form and the sum of squares differ"
        check.record(None if forms_agree(constraints) else fault)
        check.notes.append("SymPy compared the pairwise form with the sum of squares, to depth 1.")
    return check


def _check_stored(check: Check, artifact: Artifact) -> None:
    announce("Checking the stored weights")
    for fault in artifact.binding.faults():
        where = fault and _show(artifact.constraints, fault.structure)
        check.record(fault and f"for {where}: {fault.message}")
    if check.tried:
        check.notes.append(f"Tests of the stored arrays against their definition: {check.tried:,}.")


def _check_trees(check: Check, artifact: Artifact, trees: Sequence[Tree]) -> list[_Estimate]:
    """Record the trees for which W claims to be exact, and give the values of the others."""
    binding, depth = artifact.binding, artifact.options.depth
    small = depth < 20 and binding.weight_count(depth) <= _MOST_ENTRIES
    whole = binding.weights(depth) if small else None
    estimates, by_whole, by_parts = [], 0, 0
    for tree in track([None, *trees], "Checking the explicit weights"):
        structure = frozenset() if tree is None else artifact.placer.structure(tree)
        within = whole is not None and deepest(structure) <= depth
        try:
            if whole and within:
                value = whole.energy(binding.flatten(structure, depth))
            else:
                value = binding.energy(binding.encode(structure), "linear")
        except LimitError:
            check.unread += 1
            continue
        energy, bar = (
            structure_energy(artifact.constraints, structure),
            binding.error_bar(structure),
        )
        if bar.spread or bar.caveat:
            estimates += [_Estimate(value, energy, bar)] * (deepest(structure) <= depth)
            continue
        by_whole, by_parts = by_whole + within, by_parts + (not within)
        shown = "the empty structure" if tree is None else to_brackets(tree)
        fault = f"{shown} has energy {energy:.6g}, but W gives {value:.6g}"
        check.record(None if abs(value - energy) < _TOLERANCE else fault)
    parts = f"; by only the rows and columns of a tree's active units: {by_parts:,}"
    check.notes.append(f"By the whole W of depth {depth}: {by_whole:,}{parts * bool(by_parts)}.")
    return estimates


def _describe(estimates: list[_Estimate]) -> list[str]:
    measured = math.sqrt(fmean((case.value - case.energy) ** 2 for case in estimates))
    stated = math.sqrt(fmean(case.bar.spread**2 for case in estimates))
    told = sum(case.bar.verdict(case.value) == (case.energy == 0) for case in estimates)
    ability = "can" if told == len(estimates) else "cannot"
    return [
        f"Trees within the depth for which it is not exact, and which are not counted: "
        f"{len(estimates):,}. Their measured spread is {measured:.3g}, and the stated one "
        f"{stated:.3g}, where the gap to be seen is 1.",
        f"So for these the circulant {ability} tell grammatical from ungrammatical: it gives a "
        f"sure verdict on {told:,}.",
    ]


def _show(constraints: Constraints, structure: Structure) -> str:
    shown = (f"{constraints.show_filler(f)} at {show_position(p)}" for p, f in sorted(structure))
    return f"{{{listing(shown)}}}"
