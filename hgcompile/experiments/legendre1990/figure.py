"""Figure 1: the network at work on a passive sentence, from the bottom up."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from hgcompile.experiments.results import to_csv
from hgcompile.programs.network import ProgramNetwork
from hgcompile.programs.syntax import PairTree, leaves
from hgcompile.support.arrays import Floats

Point = tuple[float, float]

# A length of 1 is the width of one unit.
_WIDTH, _HEIGHT = 100, 60
_LAYERS_AT, _DEPTH_GAP = 21, 2.6
_INPUT_AT, _OUTPUT_AT = 5, 50
_MATRICES_AT, _MATRIX_SIZE = 17, (11.8, 24)
_POSITIVE, _NEGATIVE, _FAINT, _INK = "#b2182b", "#2166ac", "#b5b5b5", "#222222"


def draw(network: ProgramNetwork, sentence: PairTree) -> Figure:
    figure = Figure(figsize=(_WIDTH / 9, _HEIGHT / 9))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, _WIDTH), ylim=(0, _HEIGHT))
    axes.set_axis_off()
    state = network.encode(sentence)
    output = network.forward(state)
    result = network.decode(output)
    _draw_layer(axes, network, state, _INPUT_AT, -1.6)
    _draw_layer(axes, network, output, _OUTPUT_AT, 4.5)
    _draw_tree(axes, sentence, (10, _INPUT_AT + 7))
    _draw_tree(axes, result, (8, _OUTPUT_AT + 6))
    for height, name, tree, vector in (
        (_INPUT_AT - 3.6, "Input", sentence, state),
        (_OUTPUT_AT + 6.8, "Output", result, output),
    ):
        caption = f"{name}: {tree}, {len(vector)} units"
        axes.text(_LAYERS_AT, height, caption, size=12, weight="bold", va="center")
    _draw_circuit(axes, network, state)
    _draw_key(axes)
    return figure


def activations_csv(network: ProgramNetwork, sentence: PairTree) -> bytes:
    state = network.encode(sentence)

    def rows() -> Iterator[tuple[object, ...]]:
        layers = {"input": network.space.tensors(state), "gate": [network.gates[0].W @ state]}
        layers["output"] = network.space.tensors(network.forward(state))
        for layer, tensors in layers.items():
            for depth, tensor in enumerate(tensors):
                for (element, *roles), activation in np.ndenumerate(tensor):
                    yield layer, depth, element, " ".join(map(str, roles)), float(activation)

    return to_csv(("layer", "depth", "atom_element", "role_elements", "activation"), rows())


def _draw_units(axes: Axes, levels: Floats, corner: Point) -> None:
    """Draw a grid of units, each with a disc whose area is its activation."""
    for (row, column), level in np.ndenumerate(levels):
        x, y = corner[0] + column, corner[1] + len(levels) - 1 - row
        axes.add_patch(Rectangle((x, y), 1, 1, facecolor="white", edgecolor=_FAINT, linewidth=0.5))
        colour = _POSITIVE if level > 0 else _NEGATIVE
        axes.add_patch(Circle((x + 0.5, y + 0.5), abs(level) ** 0.5 / 2, color=colour, linewidth=0))


def _draw_layer(
    axes: Axes, network: ProgramNetwork, vector: Floats, height: float, label_offset: float
) -> None:
    left: float = _LAYERS_AT
    for depth, tensor in enumerate(network.space.tensors(vector)):
        grid = tensor.reshape(len(tensor), -1)
        _draw_units(axes, grid, (left, height))
        label = f"depth {depth}" if grid.shape[1] > 2 else str(depth)
        middle = left + grid.shape[1] / 2
        axes.text(middle, height + label_offset, label, size=9, ha="center", va="center")
        left += grid.shape[1] + _DEPTH_GAP
    corner, width = (_LAYERS_AT - 0.5, height - 0.5), left - _DEPTH_GAP - _LAYERS_AT + 1
    axes.add_patch(Rectangle(corner, width, 4, facecolor="#eeeeee", edgecolor=_INK, zorder=0))


def _draw_tree(axes: Axes, tree: PairTree, root: Point) -> None:
    for path, atom in leaves(tree):
        x, y = root
        for level, side in enumerate(path):
            below = x + (2 * side - 1) * 4.6 / 1.9**level, y - 2.6
            axes.plot((x, below[0]), (y, below[1]), color=_INK, linewidth=1)
            x, y = below
        axes.text(x, y - 0.4, atom, size=10, ha="center", va="top")


def _draw_circuit(axes: Axes, network: ProgramNetwork, state: Floats) -> None:
    gate, bus, junction = network.gates[0], _INPUT_AT + 6.5, _OUTPUT_AT - 5
    is_open, middle = bool(gate.is_open(state)), 50
    _arrow(axes, (middle, _INPUT_AT + 3.5), (middle, _MATRICES_AT + 3), "$W_{caadr}$")
    _draw_units(axes, (gate.W @ state)[:, None], (middle - 0.5, _MATRICES_AT + 3.3))
    axes.text(middle + 1.3, _MATRICES_AT + 4.8, "caadr(s)", size=10, va="center")
    _arrow(axes, (middle, _MATRICES_AT + 6.6), (middle, _MATRICES_AT + 13))
    _node(axes, (middle, _MATRICES_AT + 15), f"= Aux?  g = {is_open:d}", "round,pad=0.5", _INK)
    axes.plot((middle, middle), (_MATRICES_AT + 16.7, junction), color=_INK, linewidth=1.2)
    for layer, x in zip(network.layers, (middle - 17, middle + 17), strict=True):
        wants_open = layer.when[0][1]
        name, factor = ("$W_p$, passive", "g") if wants_open else ("$W_a$, active", "1 − g")
        colour = _INK if wants_open == is_open else _FAINT
        axes.plot((middle, x), (bus, bus), color=_INK, linewidth=1.2)
        _arrow(axes, (x, bus), (x, _MATRICES_AT))
        _draw_matrix(axes, layer.W.toarray(), x, name, x < middle)
        _arrow(axes, (x, _MATRICES_AT + _MATRIX_SIZE[1]), (x, junction - 1.2))
        _arrow(axes, (middle, junction), (x + 1.3 * np.sign(middle - x), junction))
        axes.text((x + middle) / 2, junction + 0.6, factor, size=10, ha="center")
        _node(axes, (x, junction), "Π", "circle,pad=0.25", colour)
        _arrow(axes, (x, junction + 1.2), (x, _OUTPUT_AT - 0.5), colour=colour)


def _draw_matrix(axes: Axes, matrix: Floats, middle: float, name: str, on_left: bool) -> None:
    width, height = _MATRIX_SIZE
    inset = axes.inset_axes(
        (middle - width / 2, _MATRICES_AT, width, height), transform=axes.transData
    )
    limit = np.abs(matrix).max()
    inset.imshow(matrix, "seismic", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    inset.set(xticks=[], yticks=[])
    x = middle + (width / 2 + 1) * (-1 if on_left else 1)
    label = f"{name}\n{matrix.shape[0]} × {matrix.shape[1]}"
    axes.text(x, _MATRICES_AT + height / 2, label, size=12, ha="right" if on_left else "left")


def _draw_key(axes: Axes) -> None:
    axes.text(80, 11.2, "activation", size=9)
    for number, level in enumerate((1, 0.25, 0, -0.25, -1)):
        x = 80 + 3.8 * number
        _draw_units(axes, np.array([[level]]), (x, 9.4))
        axes.text(x + 0.5, 7.8, f"{level:g}", size=8, ha="center")
    axes.text(80, 5.8, "rows: elements of the atom\ncolumns: of the role tensor", size=9, va="top")


def _arrow(axes: Axes, tail: Point, head: Point, label: str = "", colour: str = _INK) -> None:
    style = {"arrowstyle": "-|>", "color": colour, "linewidth": 1.2, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", head, tail, arrowprops=style)
    axes.text(head[0] + 0.8, head[1] - 4, label, size=11)


def _node(axes: Axes, middle: Point, label: str, shape: str, colour: str) -> None:
    box = {"boxstyle": shape, "facecolor": "white", "edgecolor": colour}
    axes.text(*middle, label, size=11, color=colour, ha="center", va="center", bbox=box)
