"""The recurrent network as an ONNX model, in which one Scan reads a batch of sentences."""

import math

from hgcompile.export.onnx_model import DOUBLE, WHOLE, Graph, OnnxModel, onnx
from hgcompile.parsers.recurrent.network import Matrices


def recurrent_model(matrices: Matrices) -> OnnxModel:
    graph, dim = Graph(), len(matrices.initial)
    for name, array in matrices._asdict().items():
        graph.constant(array, name)
    shape = graph.apply("Concat", graph.apply("Shape", "words", end=1), [dim], axis=0)
    inputs = [graph.apply("Expand", "initial", shape), "words"]
    axes = {"scan_input_axes": [1], "scan_output_axes": [1, 1]}
    scan = onnx.helper.make_node(
        "Scan", inputs, ["last", "surprisal", "states"], body=_step(dim), num_scan_inputs=1, **axes
    )
    graph.nodes.append(scan)
    places = ("batch", "length")
    outputs = [("surprisal", DOUBLE, places), ("states", DOUBLE, (*places, dim))]
    return OnnxModel(graph.finished("recurrent", [("words", WHOLE, places)], outputs))


def _step(dim: int) -> object:
    """Takes states and words to the next states, the surprisals, and the states as scaled."""
    graph = Graph("step_")
    apply = graph.apply

    def total(values: str) -> str:
        return apply("ReduceSum", values, [1])

    tags = apply("MatMul", "state", "readout")
    scale = total(tags)
    state, tags = apply("Div", "state", scale, output="scaled"), apply("Div", tags, scale)
    raised = apply("Max", apply("Sub", "floor", tags), 0.0)
    tags, word = apply("Add", tags, raised), apply("Gather", "emission", "word")
    probability = graph.dot(apply("Div", tags, total(tags)), word)
    apply("Div", apply("Log", probability), -math.log(2), output="bits")
    by_tag = apply("Transpose", apply("MatMul", state, "transition"), perm=[1, 0, 2])
    moved = apply("Squeeze", apply("MatMul", apply("Unsqueeze", word, [1]), by_tag), [1])
    apply("Add", moved, apply("MatMul", apply("Mul", word, raised), "fallback"), output="next")
    batch, states = ("batch",), ("batch", dim)
    outputs = [("next", DOUBLE, states), ("bits", DOUBLE, batch), ("scaled", DOUBLE, states)]
    return graph.finished("step", [("state", DOUBLE, states), ("word", WHOLE, batch)], outputs)
