"""An ONNX model gives the energies of a batch of states or trees, in float64."""

from collections.abc import Sequence
from functools import partial
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from hgcompile.binding.flat import FlatForm, Formulas
from hgcompile.binding.hrr.roles import SIDES
from hgcompile.binding.role_vectors import RoleVectors
from hgcompile.errors import LimitError, option
from hgcompile.grammar.model import NONE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Mismatch, Weights
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require

onnx = require("onnx")

OPSET, IR_VERSION = 17, 8
DOUBLE, WHOLE = onnx.TensorProto.DOUBLE, onnx.TensorProto.INT64
# A graph's input or output has a name, a type and a shape.
Value = tuple[str, int, Sequence[str | int]]


class Graph:
    """An outer graph and one within it need different `prefix`es, to keep their names apart."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._bytes = 0

    def apply(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds a node whose inputs are arrays or names of outputs, and gives its output's name."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = output or f"{self._prefix}{operator}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def dot(self, first: str, second: Any) -> str:
        return self.apply("ReduceSum", self.apply("Mul", first, second), [-1], keepdims=0)

    def constant(self, value: Any, name: str = "") -> str:
        array, name = np.asarray(value), name or f"{self._prefix}constant_{len(self.constants)}"
        self._bytes += 8 * array.size
        if self._bytes > limits.ONNX_MODEL_BYTES:
            raise LimitError(
                f"these weights are too large for an ONNX file of 2 GB; lower {option('depth')}"
            )
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float64)
        self.constants.append(onnx.numpy_helper.from_array(array, name))
        return name

    def finished(self, name: str, inputs: Sequence[Value], outputs: Sequence[Value]) -> Any:
        ends = (list(starmap(onnx.helper.make_tensor_value_info, v)) for v in (inputs, outputs))
        return onnx.helper.make_graph(self.nodes, name, *ends, self.constants)


class OnnxModel(NamedTuple):
    """A finished graph."""

    graph: Any

    def to_bytes(self, texts: dict[str, str]) -> bytes:
        """Writes the model, with these texts in its metadata."""
        helper = onnx.helper
        model = helper.make_model(
            self.graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="hgcompile",
            doc_string=texts["readme"],
        )
        helper.set_model_props(model, texts)
        return bytes(model.SerializeToString())


def _energy_model(graph: Graph, inputs: Sequence[Value], energy: str) -> OnnxModel:
    graph.apply("Identity", energy, output="energy")
    return OnnxModel(graph.finished("energy", inputs, [("energy", DOUBLE, ["batch"])]))


def flat_model(flat: FlatForm) -> OnnxModel:
    graph, formulas = Graph(), (_squares_energy, _sparse_energy, _circulant_energy, _folded_energy)
    energy: str = flat.energy_by(Formulas._make(partial(formula, graph) for formula in formulas))
    return _energy_model(graph, [("states", DOUBLE, ["batch", flat.width])], energy)


def tree_model(constraints: Constraints, soft: bool) -> OnnxModel:
    graph, nodes = Graph(), ("batch", "nodes")
    energy = _tree_energy(graph, *(_soft_terms if soft else _filler_terms)(graph, constraints))
    activations = "activations", DOUBLE, (*nodes, constraints.filler_count)
    filler, left, right = ((name, WHOLE, nodes) for name in ("filler", "left", "right"))
    return _energy_model(graph, [activations if soft else filler, left, right], energy)


def _squares_energy(graph: Graph, form: Mismatch) -> str:
    matrix, target = form.squares()
    mismatch = graph.apply("Sub", _sparse_product(graph, matrix, "states"), target)
    return graph.dot(mismatch, mismatch)


def _sparse_energy(graph: Graph, weights: Weights) -> str:
    pairs = graph.dot("states", _sparse_product(graph, weights.W, "states"))
    return _energy_with(graph, weights, pairs)


def _energy_with(graph: Graph, weights: Weights, pairs: str) -> str:
    """Adds the constant and the bias to the value `pairs`, which is a.W.a."""
    harmony = graph.apply("Add", graph.dot("states", weights.bias), pairs)
    return graph.apply("Sub", weights.constant, harmony)


def _folded_energy(
    graph: Graph, constraints: Constraints, roles: RoleVectors, duals: Floats | None
) -> str:
    """The table A is transposed here, to shape (batch, d, fillers), for the sparse products."""
    rows = constraints.filler_count if duals is None else duals.shape[1]
    table = graph.apply("Reshape", "states", [-1, rows, len(roles.root)])
    table = graph.apply("Transpose", table, perm=[0, 2, 1])
    if duals is not None:
        table = graph.apply("MatMul", table, duals.T)
    mismatch, *needs = (_sparse_product(graph, factor, table) for factor in constraints.matrices)
    for step, need in zip(roles.steps, needs, strict=True):
        mismatch = graph.apply("Sub", mismatch, graph.apply("MatMul", step, need))
    start = np.eye(1, len(constraints.symbols), constraints.start)
    mismatch = graph.apply("Sub", mismatch, graph.apply("Mul", roles.root[:, None], start))
    terms = [
        graph.dot(graph.apply("Mul", values, values), weights)
        for values, weights in ((mismatch, constraints.strength), (table, constraints.penalty))
    ]
    return graph.apply("ReduceSum", graph.apply("Add", *terms), [-1], keepdims=0)


def _tree_energy(graph: Graph, at_root: str, by_node: list[str]) -> str:
    """Adds the root's term to the terms of the nodes that are the root or some node's child."""
    children = graph.apply("Concat", "left", "right", axis=1)
    children = graph.apply("Max", graph.apply("Pad", children, [0, 0, 0, 1]), 0)
    zeros, ones = (
        graph.apply("Expand", v, graph.apply("Shape", like))
        for v, like in ((0.0, "left"), (1.0, children))
    )
    in_tree = graph.apply("ScatterElements", zeros, children, ones, axis=1)
    total = graph.dot(graph.apply("Sum", *by_node), in_tree)
    return graph.apply("Add", total, graph.apply("Squeeze", at_root, [1]))


def _filler_terms(graph: Graph, constraints: Constraints) -> tuple[str, list[str]]:
    """Gives the root's term and each node's terms, for trees given as filler numbers.

    An index of -1 picks the last entry, so each table ends with an entry for no category.
    """
    strength = np.append(constraints.strength, 0)

    def mismatch(supplied: str, needed: Any) -> str:
        both = graph.apply("Add", *(graph.apply("Gather", strength, c) for c in (supplied, needed)))
        return graph.apply("Where", graph.apply("Equal", supplied, needed), 0.0, both)

    category, *needs = (
        graph.apply("Gather", np.append(rows, NONE), "filler") for rows in constraints.rows
    )
    category = graph.apply("Pad", category, [0, 0, 0, 1], NONE)
    by_node = [
        mismatch(graph.apply("GatherElements", category, child, axis=1), need)
        for child, need in zip(SIDES, needs, strict=True)
    ]
    by_node.append(graph.apply("Gather", np.append(constraints.penalty, 0), "filler"))
    return mismatch(graph.apply("Gather", category, [0], axis=1), constraints.start), by_node


def _soft_terms(graph: Graph, constraints: Constraints) -> tuple[str, list[str]]:
    """Gives the root's term and each node's terms, for trees given as activations."""

    def weighed_square(values: str, weights: Floats) -> str:
        return graph.dot(graph.apply("Mul", values, values), weights)

    def mismatch(supplied: str, needed: Any) -> str:
        return weighed_square(graph.apply("Sub", supplied, needed), constraints.strength)

    supplies, *needs = (_sparse_product(graph, m, "activations") for m in constraints.matrices)
    supplies = graph.apply("Pad", supplies, [0, 0, 0, 0, 1, 0])
    by_node = [weighed_square("activations", constraints.penalty)]
    for child, need in zip(SIDES, needs, strict=True):
        rows = graph.apply("Unsqueeze", child, [2])
        by_node.append(mismatch(graph.apply("GatherND", supplies, rows, batch_dims=1), need))
    start = np.eye(1, len(constraints.symbols), constraints.start)
    return mismatch(graph.apply("Gather", supplies, [0], axis=1), start), by_node


def _sparse_product(graph: Graph, matrix: Any, vectors: str) -> str:
    """Multiplies a sparse matrix with the vectors that lie along the last axis."""
    entries = matrix.tocoo()
    terms = graph.apply("Mul", graph.apply("Gather", vectors, entries.col, axis=-1), entries.data)
    rows = graph.apply("Expand", entries.row, graph.apply("Shape", terms))
    shape = graph.apply("Concat", graph.apply("Shape", vectors, end=-1), [matrix.shape[0]], axis=0)
    zeros = graph.apply("Expand", 0.0, shape)
    return graph.apply("ScatterElements", zeros, rows, terms, axis=-1, reduction="add")


def _circulant_energy(graph: Graph, weights: Weights, column: Floats) -> str:
    """Takes a.W.a as mean(eigenvalues * |DFT(a)|^2), by one DFT whose size is a power of two.

    onnxruntime's DFT is inaccurate at other sizes. There W is set in the corner of a larger
    circulant, and the states are padded with zeros.
    """
    dim = len(column)
    size = max(2, dim) if dim & (dim - 1) == 0 else 1 << (2 * dim - 1).bit_length()
    larger = np.zeros(size)
    larger[size - dim + 1 :], larger[:dim] = column[1:], column
    padded = graph.apply("Pad", "states", [0, 0, 0, size - dim])
    spectrum = graph.apply("DFT", graph.apply("Unsqueeze", padded, [2]), axis=1)
    power = graph.apply("ReduceSum", graph.apply("Mul", spectrum, spectrum), [2], keepdims=0)
    return _energy_with(graph, weights, graph.dot(power, np.fft.fft(larger).real / size))
