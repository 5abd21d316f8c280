"""The energy as an ONNX model, from `states` (batch, units) to `energy` (batch), in float64."""

from typing import Any

import numpy as np

from hgcompile.artifact import Artifact
from hgcompile.binding.hrr import Circulant
from hgcompile.errors import LimitError
from hgcompile.export.extras import require
from hgcompile.export.forms import energy_form, note_on
from hgcompile.harmony.weights import Squares, Weights

onnx = require("onnx")

OPSET, IR_VERSION = 17, 8
# A model is one protocol buffer.
_LARGEST_MODEL = 2_000_000_000


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._bytes = 0

    def apply(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Add a node, whose inputs are names of earlier outputs, or arrays."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def dot(self, first: str, second: Any) -> str:
        return self.apply("ReduceSum", self.apply("Mul", first, second), [1], keepdims=0)

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), f"constant_{len(self.constants)}"
        self._bytes += 8 * array.size
        if self._bytes > _LARGEST_MODEL:
            raise LimitError("these weights are too large for an ONNX file of 2 GB; lower --depth")
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float64)
        self.constants.append(onnx.numpy_helper.from_array(array, name))
        return name


def to_onnx(artifact: Artifact, depth: int) -> Any:
    form, graph, helper = energy_form(artifact, depth), _Graph(), onnx.helper
    if isinstance(form, Squares):
        units = form.matrix.shape[1]
        mismatch = graph.apply("Sub", _sparse_product(graph, form.matrix), form.target)
        graph.apply("Identity", graph.dot(mismatch, mismatch), output="energy")
    else:
        units = len(form.bias)
        harmony = graph.apply("Add", graph.dot("states", form.bias), _pairwise(graph, form))
        graph.apply("Sub", form.constant, harmony, output="energy")
    states = helper.make_tensor_value_info("states", onnx.TensorProto.DOUBLE, ["batch", units])
    energy = helper.make_tensor_value_info("energy", onnx.TensorProto.DOUBLE, ["batch"])
    return helper.make_model(
        helper.make_graph(graph.nodes, "energy", [states], [energy], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="hgcompile",
        doc_string=f"constant - bias.a - a.W.a; {note_on(form, depth)}",
    )


def _pairwise(graph: _Graph, weights: Weights) -> str:
    if isinstance(weights.W, Circulant):
        return _circulant_form(graph, weights.W)
    return graph.dot("states", _sparse_product(graph, weights.W))


def _sparse_product(graph: _Graph, matrix: Any) -> str:
    entries = matrix.tocoo()
    terms = graph.apply("Mul", graph.apply("Gather", "states", entries.col, axis=1), entries.data)
    rows = graph.apply("Expand", entries.row, graph.apply("Shape", terms))
    shape = graph.apply("Concat", graph.apply("Shape", "states", end=1), [matrix.shape[0]], axis=0)
    zeros = graph.apply("Expand", 0.0, shape)
    return graph.apply("ScatterElements", zeros, rows, terms, axis=1, reduction="add")


def _circulant_form(graph: _Graph, circulant: Circulant) -> str:
    """a.W.a = mean(eigenvalues * |DFT(a)|^2), by one forward DFT whose size is a power of two.

    onnxruntime's DFT is inaccurate at other sizes. There W is set in the corner of a larger
    circulant, and the states are padded with zeros.
    """
    column, dim = circulant.column, len(circulant.column)
    size = max(2, dim) if dim & (dim - 1) == 0 else 1 << (2 * dim - 1).bit_length()
    larger = np.zeros(size)
    larger[size - dim + 1 :], larger[:dim] = column[1:], column
    padded = graph.apply("Pad", "states", [0, 0, 0, size - dim])
    spectrum = graph.apply("DFT", graph.apply("Unsqueeze", padded, [2]), axis=1)
    power = graph.apply("ReduceSum", graph.apply("Mul", spectrum, spectrum), [2], keepdims=0)
    return graph.dot(power, np.fft.fft(larger).real / size)
