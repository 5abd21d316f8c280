"""The `weights` check: the multiplied-out matrix gives the same energy as its factors."""

from collections.abc import Sequence

from hgcompile.artifact import Artifact
from hgcompile.grammar.tree_text import to_brackets
from hgcompile.grammar.trees import Tree
from hgcompile.harmony.energy import structure_energy
from hgcompile.harmony.structure import deepest
from hgcompile.harmony.weights import entry_count
from hgcompile.progress import track
from hgcompile.verification.check import Check

_MOST_ENTRIES = 1_000_000
_MOST_ALGEBRA_FILLERS = 30
_TOLERANCE = 1e-6


def check_weights(artifact: Artifact, trees: Sequence[Tree]) -> Check:
    check = Check("weights", "constant - bias.a - a.W.a, from the explicit W, equals the energy")
    binding, constraints, depth = artifact.binding, artifact.constraints, artifact.options.depth
    small = depth < 20 and entry_count(constraints, depth) <= _MOST_ENTRIES
    whole = binding.weights(depth) if small else None
    by_whole = 0
    for tree in track([None, *trees], "Checking the explicit weights"):
        structure = frozenset() if tree is None else artifact.placer.structure(tree)
        if whole and deepest(structure) <= depth:
            pairwise = whole.energy(binding.flatten(structure, depth))
            by_whole += 1
        else:
            pairwise = binding.energy(binding.encode(structure), "linear")
        energy = structure_energy(constraints, structure)
        shown = "the empty structure" if tree is None else to_brackets(tree)
        fault = f"{shown} has energy {energy:.6g}, but W gives {pairwise:.6g}"
        check.record(None if abs(pairwise - energy) < _TOLERANCE else fault)
    check.notes.append(
        f"By the whole W of depth {depth}: {by_whole:,}; by only the rows and columns of a "
        f"tree's active units: {check.tried - by_whole:,}."
    )
    if constraints.filler_count <= _MOST_ALGEBRA_FILLERS:
        from hgcompile.harmony.algebra import forms_agree

        fault = "as polynomials, the pairwise form and the sum of squares differ"
        check.record(None if forms_agree(constraints) else fault)
        check.notes.append("SymPy compared the pairwise form with the sum of squares, to depth 1.")
    return check
