"""A program's network, for given atoms and trees down to a given depth."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.harmony.constraints import Floats
from hgcompile.programs import expressions, layers
from hgcompile.programs.expressions import Demand, Expression
from hgcompile.programs.pairs import (
    CAR,
    CDR,
    PairTree,
    Path,
    from_nested,
    show_atom,
    show_path,
)
from hgcompile.programs.space import TreeSpace
from hgcompile.programs.syntax import ProgramText, read_tree


def to_tree(tree: Any) -> PairTree:
    """Text such as (A.(B.C)), or nested pairs such as ("A", ("B", "C"))."""
    return read_tree(tree) if isinstance(tree, str) else from_nested(tree)


class ProgramNetwork:
    """output = sum over `layers` of (product of its `gates`) (W input + bias)."""

    def __init__(
        self,
        source: ProgramText,
        expression: Expression,
        demands: list[Demand],
        space: TreeSpace,
        depth: int,
    ) -> None:
        layers.check_size(space, expression, depth)
        self._source, self._demands = source, demands
        self.space = space
        self.input_depth = depth
        self.output_depth = expressions.output_depth(expression, depth)
        self.input_units = space.units(self.input_depth)
        self.output_units = space.units(self.output_depth)
        self.gates = [layers.to_gate(space, t, depth) for t in expressions.comparisons(expression)]
        self.layers = layers.to_layers(space, expression, depth)

    def __call__(self, tree: Any) -> PairTree:
        return self.run(to_tree(tree))

    def run(self, tree: PairTree) -> PairTree:
        """Encode, go through the layers, and decode. Here a string is an atom, and not text."""
        state = self.space.encode(tree, self.input_depth)
        self._check_demands(tree)
        return self.decode(self.forward(state))

    def encode(self, tree: Any) -> Floats:
        return self.space.encode(to_tree(tree), self.input_depth)

    def forward(self, states: ArrayLike) -> Floats:
        """From shape (input_units,) to (output_units,), or the same for each row of a batch."""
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
        return self.space.decode(_real_array(vector))

    def arrays(self) -> dict[str, Any]:
        """Every matrix as a dense array, under the name that the formulas give it."""
        space, depth = self.space, self.input_depth
        square = max(depth, self.output_depth)
        size = (
            4 * space.units(square) ** 2 + len(self.layers) * self.input_units * self.output_units
        )
        if size > layers.MOST_WEIGHTS:
            raise LimitError(
                f"as dense arrays these matrices have {size:,} entries, "
                f"where the limit is {layers.MOST_WEIGHTS:,}; use a lower depth"
            )
        arrays: dict[str, Any] = {}
        for number, layer in enumerate(self.layers, 1):
            suffix = str(number) if self.gates else ""
            arrays |= {f"W{suffix}": layer.W.toarray(), f"b{suffix}": layer.bias}
        return arrays | self._gate_arrays() | _space_arrays(space, square)

    def __repr__(self) -> str:
        return f"<ProgramNetwork: {self.summary()}>"

    def summary(self) -> str:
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
        """The matrices take the car of an atom to zero, so name the place where that would be."""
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
    """How much of a path a tree has, and what lies there."""
    for length, side in enumerate(path):
        if isinstance(tree, str):
            return path[:length], tree
        tree = tree[side]
    return path, tree


def _space_arrays(space: TreeSpace, depth: int) -> dict[str, Any]:
    """The basic matrices are square, so that they compose as in the formulas."""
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
