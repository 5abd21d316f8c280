"""A program becomes a network for given atoms, and for trees down to a given depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.programs import expressions
from hgcompile.programs.expressions import Comparison, Cons, Constant, Demand, Expression, InputPart
from hgcompile.programs.space import TreeSpace
from hgcompile.programs.syntax import (
    CAR,
    CDR,
    PairTree,
    PairTreeLike,
    Path,
    ProgramText,
    from_nested,
    read_tree,
    show_atom,
    show_path,
)
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Gate:
    """A gate is open for the input s when |W s - atom| < radius, where W reads one path's atom.

    A dot product with the atom would not do: where atoms are dependent, others match it as well.
    """

    W: sparse.csr_array
    atom: Floats
    radius: float

    def is_open(self, states: Floats) -> Flags:
        """Tells for one input, or for each row of a batch, whether the gate is open."""
        return np.asarray(np.linalg.norm(states @ self.W.T - self.atom, axis=-1) < self.radius)


@dataclass(frozen=True, eq=False)
class Layer:
    """A layer adds W s + bias to the output, if each gate in `when` has the outcome given there."""

    W: sparse.csr_array
    bias: Floats
    when: tuple[tuple[int, bool], ...]


def to_gate(space: TreeSpace, test: Comparison, depth: int) -> Gate:
    # A pair has nothing at depth 0, so those rows alone tell whether the path holds this atom.
    reader = space.path_matrix(test.path, depth)
    reader.resize((space.units(0), space.units(depth)))
    return Gate(reader, space.atom_vector(test.atom), 2 * space.tolerance)


def to_layers(space: TreeSpace, expression: Expression, depth: int) -> list[Layer]:
    """Makes the layers, which lead from the input to as many units as the deepest output needs."""
    deepest = expressions.output_depth(expression, depth)
    tests = expressions.comparisons(expression)
    layers = []
    for conditions, branch in expressions.branches(expression).items():
        matrix = _affine_matrix(space, branch, depth, deepest)
        when = tuple((tests.index(test), outcome) for test, outcome in conditions)
        layers.append(Layer(matrix[:, :-1], matrix[:, [-1]].toarray().ravel(), when))
    return layers


def check_size(space: TreeSpace, expression: Expression, depth: int) -> None:
    """Refuses a network that would be too large, before anything is multiplied."""
    deepest = expressions.output_depth(expression, depth)
    space.check_depth(depth, "the input")
    space.check_depth(deepest, "the output")
    binding = np.count_nonzero(space.roles, axis=1).max().item()
    unbinding = np.count_nonzero(space.unbinding, axis=1).max().item()
    work = len(expressions.comparisons(expression)) * space.units(depth)
    work += len(expressions.branches(expression)) * space.units(deepest)
    for _, target, source in expressions.leaves(expression):
        path = source.path[:depth] if isinstance(source, InputPart) else ()
        moved = space.units(depth - len(path) if isinstance(source, InputPart) else 0)
        weights = moved * unbinding ** len(path) * binding ** len(target)
        work += max(weights, space.units(depth), space.units(deepest - len(target)))
    if work > limits.PROGRAM_WEIGHTS:
        raise LimitError(
            f"on trees of depth {depth} this program needs up to {work:,} weights, "
            f"where the limit is {limits.PROGRAM_WEIGHTS:,}"
        )


def _affine_matrix(
    space: TreeSpace, branch: Expression | None, depth: int, deepest: int
) -> sparse.csr_array:
    """Makes a branch's [W | bias], of shape (units(deepest), units(depth) + 1)."""
    shape = (space.units(deepest), space.units(depth) + 1)
    match branch:
        case Cons(car, cdr):
            return sum(
                space.cons_matrix(side, deepest - 1)
                @ _affine_matrix(space, part, depth, deepest - 1)
                for side, part in enumerate((car, cdr))
                if part is not None
            )
        case InputPart(path):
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


def to_tree(tree: PairTreeLike) -> PairTree:
    return read_tree(tree) if isinstance(tree, str) else from_nested(tree)


class ProgramNetwork:
    """This network runs a tree program: each layer whose gates allow it adds W input + bias.

    `TreeProgram.network` makes it.

    >>> network = hgcompile.TreeProgram("cons(cdr(s), car(s))").network(1, atoms=["A", "B"])
    >>> network.decode(network.forward(network.encode("(A.B)")))
    (B.A)
    """

    space: TreeSpace
    """This space has the vectors of the atoms and the roles."""
    input_depth: int
    """An input tree may be this deep."""
    output_depth: int
    """An output tree may be this deep."""
    input_units: int
    """An input vector has this many numbers."""
    output_units: int
    """An output vector has this many numbers."""
    gates: list[Gate]
    """Each test in the program has one gate."""
    layers: list[Layer]
    """Each branch of the program has one layer."""

    def __init__(
        self,
        source: ProgramText,
        expression: Expression,
        demands: list[Demand],
        space: TreeSpace,
        depth: int,
    ) -> None:
        check_size(space, expression, depth)
        self._source, self._demands = source, demands
        self.space = space
        self.input_depth = depth
        self.output_depth = expressions.output_depth(expression, depth)
        self.input_units = space.units(self.input_depth)
        self.output_units = space.units(self.output_depth)
        self.gates = [to_gate(space, t, depth) for t in expressions.comparisons(expression)]
        self.layers = to_layers(space, expression, depth)

    def __call__(self, tree: PairTreeLike) -> PairTree:
        """Transforms a tree by encoding it, going through the layers, and decoding the output."""
        return self.run(to_tree(tree))

    def run(self, tree: PairTree) -> PairTree:
        """Transforms a tree that has been read already, so that a string is an atom, not text."""
        state = self.space.encode(tree, self.input_depth)
        self._check_demands(tree)
        return self.decode(self.forward(state))

    def encode(self, tree: PairTreeLike) -> Floats:
        """Makes the input vector of a tree."""
        return self.space.encode(to_tree(tree), self.input_depth)

    def forward(self, states: ArrayLike) -> Floats:
        """Gives the output vector for one input vector, or for each row of a batch."""
        inputs = _real_array(states)
        if inputs.ndim not in (1, 2) or inputs.shape[-1] != self.input_units:
            raise HgcompileError(
                f"this network takes vectors of {self.input_units:,} units, not {inputs.shape}"
            )
        gates = [gate.is_open(inputs) for gate in self.gates]
        output = np.zeros((*inputs.shape[:-1], self.output_units))
        for layer in self.layers:
            product = np.prod([gates[number] == outcome for number, outcome in layer.when], axis=0)
            output += np.expand_dims(product, -1) * (inputs @ layer.W.T + layer.bias)
        return output

    def decode(self, vector: ArrayLike) -> PairTree:
        """Reads the tree in a vector, and refuses a vector that holds anything else."""
        return self.space.decode(_real_array(vector))

    def arrays(self) -> dict[str, Floats | list[str]]:
        """Gives every matrix as a dense array, under the name that the formulas give it."""
        space, depth = self.space, self.input_depth
        square = max(depth, self.output_depth)
        size = (
            4 * space.units(square) ** 2 + len(self.layers) * self.input_units * self.output_units
        )
        if size > limits.PROGRAM_WEIGHTS:
            raise LimitError(
                f"as dense arrays these matrices have {size:,} entries, "
                f"where the limit is {limits.PROGRAM_WEIGHTS:,}; use a lower depth"
            )
        arrays: dict[str, Any] = {}
        for number, layer in enumerate(self.layers, 1):
            suffix = str(number) if self.gates else ""
            arrays |= {f"W{suffix}": layer.W.toarray(), f"b{suffix}": layer.bias}
        return arrays | self._gate_arrays() | _space_arrays(space, square)

    def __repr__(self) -> str:
        return f"<ProgramNetwork: {self.summary()}>"

    def summary(self) -> str:
        """Says how many units the input and the output have."""
        return (
            f"{self.input_units:,} input units (depth {self.input_depth}), "
            f"{self.output_units:,} output units (depth {self.output_depth})"
        )

    def _gate_arrays(self) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for number, gate in enumerate(self.gates, 1):
            arrays |= {f"G{number}": gate.W.toarray(), f"G{number}_atom": gate.atom}
        if self.gates:
            gating = np.zeros((2, len(self.layers), len(self.gates)))
            for row, layer in enumerate(self.layers):
                for column, outcome in layer.when:
                    gating[int(outcome), row, column] = 1
            arrays |= {"if_open": gating[1], "if_shut": gating[0]}
            arrays["gate_radius"] = np.array(self.gates[0].radius)
        return arrays

    def _check_demands(self, tree: PairTree) -> None:
        """Refuses a tree in which the program would take an atom apart, which gives only zeros."""
        for conditions, path, offset in self._demands:
            if all((_follow(tree, t.path) == (t.path, t.atom)) == held for t, held in conditions):
                reached, part = _follow(tree, path)
                if reached != path:
                    raise self._source.error(
                        f"this needs {show_path(path)}, but {show_path(reached)} "
                        f"is the atom {show_atom(str(part))}",
                        offset,
                    )


def _follow(tree: PairTree, path: Path) -> tuple[Path, PairTree]:
    """Follows a path as far as the tree goes, and gives the part followed and what lies there."""
    for length, side in enumerate(path):
        if isinstance(tree, str):
            return path[:length], tree
        tree = tree[side]
    return path, tree


def _space_arrays(space: TreeSpace, depth: int) -> dict[str, Any]:
    """Gives the vectors and the basic matrices, made square so that they compose as written."""
    basic = {
        "W_car": space.select_matrix(CAR, depth),
        "W_cdr": space.select_matrix(CDR, depth),
        "W_cons0": space.cons_matrix(CAR, depth - 1),
        "W_cons1": space.cons_matrix(CDR, depth - 1),
    }
    for matrix in basic.values():
        matrix.resize((space.units(depth), space.units(depth)))
    return {name: matrix.toarray() for name, matrix in basic.items()} | {
        "roles": space.roles,
        "unbinding": space.unbinding,
        "atom_vectors": space.atoms,
        "atoms": list(map(show_atom, space.names)),
    }


def _real_array(values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise HgcompileError("activations are an array of finite real numbers")
    return array.astype(float)
