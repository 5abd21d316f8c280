"""Multiplying the four basic matrices out into one linear layer for each branch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from hgcompile.errors import LimitError
from hgcompile.harmony.constraints import Floats
from hgcompile.programs import expressions
from hgcompile.programs.expressions import Comparison, Cons, Constant, Expression, Part
from hgcompile.programs.space import TreeSpace

MOST_WEIGHTS = 30_000_000


@dataclass(frozen=True, eq=False)
class Gate:
    """Open when |W s - atom| < radius. W, of shape (F, input units), reads the atom at a path.

    A dot product with the atom would not do: where atoms are dependent, others match it as well.
    """

    W: Any
    atom: Floats
    radius: float

    def is_open(self, states: Floats) -> Any:
        return np.linalg.norm(states @ self.W.T - self.atom, axis=-1) < self.radius


@dataclass(frozen=True, eq=False)
class Layer:
    """W s + bias, times each gate of `when`, or 1 minus the gate where `when` gives False."""

    W: Any
    bias: Floats
    when: tuple[tuple[int, bool], ...]


def to_gate(space: TreeSpace, test: Comparison, depth: int) -> Gate:
    # A pair has nothing at depth 0, so those rows alone tell whether the path holds this atom.
    reader = space.path_matrix(test.path, depth)
    reader.resize((space.units(0), space.units(depth)))
    return Gate(reader, space.atom_vector(test.atom), 2 * space.tolerance)


def to_layers(space: TreeSpace, expression: Expression, depth: int) -> list[Layer]:
    """Layers from units(depth) to as many units as the deepest output needs."""
    deepest = expressions.output_depth(expression, depth)
    tests = expressions.comparisons(expression)
    layers = []
    for conditions, branch in expressions.branches(expression).items():
        matrix = _affine_matrix(space, branch, depth, deepest)
        when = tuple((tests.index(test), outcome) for test, outcome in conditions)
        layers.append(Layer(matrix[:, :-1], matrix[:, [-1]].toarray().ravel(), when))
    return layers


def check_size(space: TreeSpace, expression: Expression, depth: int) -> None:
    """Refuse, before anything is multiplied, a network that would be too large."""
    deepest = expressions.output_depth(expression, depth)
    space.check_depth(depth, "the input")
    space.check_depth(deepest, "the output")
    binding = np.count_nonzero(space.roles, axis=1).max().item()
    unbinding = np.count_nonzero(space.unbinding, axis=1).max().item()
    work = len(expressions.comparisons(expression)) * space.units(depth)
    work += len(expressions.branches(expression)) * space.units(deepest)
    for _, target, source in expressions.leaves(expression):
        path = source.path[:depth] if isinstance(source, Part) else ()
        moved = space.units(depth - len(path) if isinstance(source, Part) else 0)
        weights = moved * unbinding ** len(path) * binding ** len(target)
        work += max(weights, space.units(depth), space.units(deepest - len(target)))
    if work > MOST_WEIGHTS:
        raise LimitError(
            f"on trees of depth {depth} this program needs up to {work:,} weights, "
            f"where the limit is {MOST_WEIGHTS:,}"
        )


def _affine_matrix(space: TreeSpace, branch: Expression | None, depth: int, deepest: int) -> Any:
    """[W | bias], of shape (units(deepest), units(depth) + 1)."""
    shape = (space.units(deepest), space.units(depth) + 1)
    match branch:
        case Cons(car, cdr):
            return sum(
                space.cons_matrix(side, deepest - 1)
                @ _affine_matrix(space, part, depth, deepest - 1)
                for side, part in enumerate((car, cdr))
                if part is not None
            )
        case Part(path):
            matrix = space.path_matrix(path, depth)
            matrix.resize(shape)
            return matrix
        case Constant(atom):
            vector = space.atom_vector(atom)
            places = (np.arange(len(vector)), np.full(len(vector), shape[1] - 1))
            matrix = sparse.csr_array((vector, places), shape=shape)
            matrix.eliminate_zeros()
            return matrix
    raise TypeError(f"a branch holds no tests: {branch}")
