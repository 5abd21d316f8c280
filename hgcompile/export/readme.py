"""The text by which an exported file explains itself, with NumPy code that computes its energy."""

import textwrap
from collections.abc import Collection, Iterable

_INTRODUCTION = """\
Weights compiled by hgcompile from a context-free grammar. A tree has energy 0 exactly if it is
grammatical; otherwise the energy adds up the strengths of its missing and stray constituents, and
the penalties of its fillers. All numbering starts at 0, and -1 means none.

Trees are in a normal form with at most two children; an only child goes left. A rule with more
is split from the left by helpers such as <Det Adj>, and a word with siblings hangs under a helper
such as <'that'>. Each node holds a filler: a rule of that form, a word, or <unknown>."""

_STRICT = """\
This is the strict form, in which a tree also loses its empty nodes and the inner nodes of its
chains of only children."""

_MEANINGS = {
    "is": "for each filler, the category that it is",
    "need_left": "for each filler, the category that its left child must be",
    "need_right": "the same for its right child",
    "start": "the category that the root must be",
    "cost": "for each filler, -ln of its rule's probability, or 0; no part of the energy",
    "strength": "for each category, what a missing or a stray one adds to the energy",
    "penalty": "for each filler, what it adds to the energy by being there",
    "filler_names": "what each filler stands for",
    "category_names": "what each category stands for",
    "W": "sparse and symmetric, with E(a) = constant - bias.a - a.W.a for a flat state a. From "
    "an .npz file, scipy.sparse.load_npz reads it",
    "factors": "Is, NeedL and NeedR stacked, as one sparse 0/1 matrix with a column a filler",
    "column": "the first column of the circulant W, with E(a) = constant - bias.a - a.W.a",
    "bias": "the linear term of that formula",
    "constant": "its constant",
    "depth": "the depth that W was made for; a cancelling circulant holds deeper trees too",
    "note": "where that formula is exact",
    "units": "what each number of a flat state stands for; positions go root, L, R, LL, LR, ...",
    "names": "what each row of the vectors stands for",
    "vectors": "one a row. A state is the sum of each node's filler bound to the roles on its path",
    "phases": "the vectors as numpy.fft.irfft(numpy.exp(2j * numpy.pi * phases / 256), D)",
    "roles": "the left and the right role, which bind by the tensor product",
    "band": "the frequencies, as numbered by numpy.fft.rfft, in which needs cancel",
    "filler_vectors": "each filler's own vector, which names it, and in the band holds its penalty",
    "category_vectors": "each category's vector, which lies in the band, times sqrt(strength)",
    "role_vectors": "rows 2d and 2d + 1 lead from depth d to a left and a right child",
    "filler_phases": "each filler's own Fourier terms outside the band, in 256ths of a turn",
    "category_phases": "each category's Fourier terms in the band, likewise",
    "role_phases": "rows 2d and 2d + 1 lead from depth d to a left and a right child, likewise",
    "penalty_phases": "for each filler that has a penalty, in order, its own terms in the band",
    "own_rows": "the rows of phases that give way to own_vectors",
    "own_vectors": "the vectors that were given for words or categories",
    "filler": "for each node of the given trees, end to end, its filler",
    "left": "for each node, the row of its left child",
    "right": "for each node, the row of its right child",
    "root": "for each given tree, the row of its root",
    "states": "for each given tree, its state",
}

_TREE_ENERGY = '''\
import numpy as np

def tree_energy(file, filler, left, right, root=0):
    """Of one tree at any depth, given as each node's filler and the rows of its children."""
    def mismatch(node, needed):
        supplied = file["is"][filler[node]] if node >= 0 else -1
        if supplied == needed:
            return 0
        return sum(file["strength"][category] for category in (supplied, needed) if category >= 0)

    energy, nodes = mismatch(root, file["start"][0]), [root]
    for node in nodes:
        energy += file["penalty"][filler[node]]
        for child, needs in ((left[node], "need_left"), (right[node], "need_right")):
            energy += mismatch(child, file[needs][filler[node]])
            if child >= 0:
                nodes.append(child)
    return energy'''

_STATE_ENERGY = """\
def state_energy(file, a):
    W_a = np.fft.irfft(np.fft.rfft(file["column"]) * np.fft.rfft(a), len(a))
    return file["constant"] - file["bias"] @ a - a @ W_a"""

_SPECTRUM_OF_VECTORS = """\
def spectrum(file, kind, row):
    return np.fft.rfft(file[kind + "_vectors"][row])"""

_SPECTRUM_OF_PHASES = """\
def spectrum(file, kind, row):
    terms = np.zeros(len(file["bias"]) // 2 + 1, complex)
    every, band = np.arange(len(terms)), file["band"]
    at = {"filler": np.delete(every, band), "category": band, "role": every}[kind]
    terms[at] = np.exp(2j * np.pi * file[kind + "_phases"][row] / 256)
    if kind == "category":
        terms *= np.sqrt(file["strength"][row])
    if kind == "filler" and row in file.get("own_rows", ()):
        terms = np.fft.rfft(file["own_vectors"][list(file["own_rows"]).index(row)])
    if kind == "filler" and file["penalty"][row]:
        phases = file["penalty_phases"][np.count_nonzero(file["penalty"][:row])]
        terms[band] = np.sqrt(file["penalty"][row]) * np.exp(2j * np.pi * phases / 256)
    return terms"""

_TREE_STATE = '''\
def tree_state(file, filler, left, right, root=0):
    """The sum, over the nodes, of position (*) (own vector + what it is - what it needs)."""
    total, nodes = 0, [(root, 0, 1)]
    for node, depth, position in nodes:
        f = filler[node]
        vector = spectrum(file, "filler", f) + spectrum(file, "category", file["is"][f])
        for side, child, needs in ((0, left[node], "need_left"), (1, right[node], "need_right")):
            role = spectrum(file, "role", 2 * depth + side)
            if file[needs][f] >= 0:
                vector = vector - role * spectrum(file, "category", file[needs][f])
            if child >= 0:
                nodes.append((child, depth + 1, position * role))
        total = total + position * vector
    return np.fft.irfft(total, len(file["bias"]))'''

CODE_HEADING = "In Python, with file = dict(numpy.load(path)):"


def readme(names: Collection[str], notes: Iterable[str], strict: bool) -> str:
    """For a file with arrays of these names. It holds none of the user's own text."""
    code = [_TREE_ENERGY]
    if "column" in names:
        code.append(_STATE_ENERGY)
    if "band" in names:
        spectrum = _SPECTRUM_OF_PHASES if "role_phases" in names else _SPECTRUM_OF_VECTORS
        code += [spectrum, _TREE_STATE]
    entries = (
        textwrap.fill(f"{name:<17} {_MEANINGS[name]}", 100, subsequent_indent=" " * 18)
        for name in names
    )
    paragraphs = [
        f"{_INTRODUCTION}\n{_STRICT}" if strict else _INTRODUCTION,
        "\n".join(textwrap.fill(note, 100, subsequent_indent="  ") for note in notes),
        "\n".join(entries),
        CODE_HEADING,
        *code,
    ]
    return "\n\n".join(paragraphs) + "\n"
