"""Every array of an export is tied to another one, or to the artifact, which `rules` has proved."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.binding.flat import FlatForm
from hgcompile.errors import HgcompileError
from hgcompile.export.nodes import end_to_end, model_inputs
from hgcompile.export.readme import MEANINGS, around_notes
from hgcompile.export.readme_code import ALL_TREES, BEST_TREE
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Structure
from hgcompile.support.arrays import Arrays
from hgcompile.support.version import __version__
from hgcompile.text.tree_text import read_tree
from hgcompile.verification.judges.exported import ExportedFile

_ROUNDING = 1e-9


def flat_form_of(file: ExportedFile, artifact: Artifact) -> FlatForm | None:
    """Gives the network's flat form that the file's W, circulant or model is for, if it has one."""
    if "depth" in file.arrays:
        return artifact.binding.flat(int(file.arrays["depth"][0]))
    return artifact.binding.folded if "W" in file.arrays or "states" in file.inputs else None


def is_of_this_release(file: ExportedFile) -> bool:
    return list(file.arrays.get("version", ())) == [__version__]


def differing_tables(file: ExportedFile, constraints: Constraints) -> list[str]:
    tables: Arrays = {
        "is": constraints.category,
        "need_left": constraints.need_left,
        "need_right": constraints.need_right,
        "start": [constraints.start],
        "cost": constraints.cost,
        "strength": constraints.strength,
        "penalty": constraints.penalty,
    }
    differing = [name for name in tables if not np.array_equal(file.arrays[name], tables[name])]
    names = {"filler_names": constraints.filler_names, "category_names": constraints.category_names}
    return differing + [name for name in names if not _same(file.arrays[name], names[name])]


def broken_ties(file: ExportedFile, artifact: Artifact, is_fresh: bool) -> Iterator[str]:
    """Yields a message for each array that is not what it should be.

    A file that `is_fresh` was just written, so its vectors need not be made a second time.
    """
    arrays, flat = file.arrays, flat_form_of(file, artifact)
    due = _names(arrays, artifact.constraints)
    if "role_root" in arrays:
        due |= artifact.binding.role_arrays()
    if "duals" in arrays and not is_fresh and (folded := artifact.binding.folded):
        due |= folded.vector_arrays()
    if flat and not is_fresh and is_of_this_release(file):
        due = flat.vector_arrays(compact=bool(file.run)) | due
    if flat and "note" in arrays and is_of_this_release(file):
        due["note"] = [flat.note]
    if "scores_shape" in arrays:
        due["scores_shape"] = np.array(arrays["input_shape"])
    for name, value in due.items():
        if name not in arrays:
            yield f"it lacks {name}"
        elif not _same(arrays[name], value):
            yield f"its {name} is not what the network has"
    if flat and not is_of_this_release(file) and len(arrays.get("bias", ())) not in (0, flat.width):
        yield "its W does not have the size of the network's"
    yield from _algebra(arrays)
    if is_of_this_release(file):
        yield from _readme(file, artifact)
        yield from _given_trees(file, artifact, flat)


def _names(arrays: Arrays, constraints: Constraints) -> Arrays:
    """Works out the names that the units should have, in the order that the readme states."""
    if "units" not in arrays:
        return {}
    paths = [f"{p:b}"[1:] for p in range(1, 2 << int(arrays["depth"][0]))]
    if "vectors" in arrays:
        names = list(map(str, range(arrays["vectors"].shape[1])))
        units = [f"{path or 'root'}: {name}" for path in paths for name in names]
        return {"units": units, "names": constraints.filler_names}
    paths = [path.replace("0", "L").replace("1", "R") or "root" for path in paths]
    return {"units": [f"{path}: {name}" for path in paths for name in constraints.filler_names]}


def _algebra(arrays: Arrays) -> Iterator[str]:
    if "role_root" in arrays and not _same(arrays["role_root"] @ arrays["role_root"], 1.0):
        yield "its role_root does not have length 1"
    inverses = [(name, name) for name in ("role_left", "role_right", "roles")]
    for first, second in [*inverses, ("duals", "vectors")]:
        if first in arrays and second in arrays:
            product = arrays[first] @ arrays[second].T
            if not np.allclose(product, np.eye(len(product)), rtol=0, atol=1e-6):
                yield f"its {first} @ {second}.T is not the identity"
    if "W" in arrays and abs(arrays["W"] - arrays["W"].T).max() > _ROUNDING:
        yield "its W is not symmetric"
    if "factors" in arrays:
        count, stacked = len(arrays["strength"]), arrays["factors"].tocoo()
        due = {
            (block * count + row, filler, 1)
            for block, name in enumerate(("is", "need_left", "need_right"))
            for filler, row in enumerate(arrays[name].tolist())
            if row >= 0
        }
        if set(zip(stacked.row, stacked.col, stacked.data, strict=True)) != due:
            yield "its factors are not is, need_left and need_right stacked"


def _readme(file: ExportedFile, artifact: Artifact) -> Iterator[str]:
    """Compares the readme's text with what it should be, since code from a file is never run."""
    takes = file.inputs[0] if file.inputs else ""
    if file.is_parser:
        takes = ALL_TREES if file.arrays["temperature"] else BEST_TREE
    names = [name for name in MEANINGS if name in file.arrays]
    opening, closing = around_notes(artifact, names, file.suffix, takes)
    if not (file.readme.startswith(opening) and file.readme.endswith(closing)):
        yield "its readme is not the one for these arrays"


def _given_trees(file: ExportedFile, artifact: Artifact, flat: FlatForm | None) -> Iterator[str]:
    """Rebuilds the nodes from the trees' text, and the states or inputs from the nodes."""
    arrays = file.arrays | file.beside
    if "trees" not in arrays:
        if stray := [name for name in ("filler", "states", "activations") if name in arrays]:
            yield f"it has {stray[0]}, but no trees"
        return
    try:
        structures: list[Structure] = [
            artifact.placer.structure(read_tree(text)) for text in map(str, arrays["trees"])
        ]
    except HgcompileError as error:
        yield f"one of its trees cannot be read: {error}"
        return
    for name, value in end_to_end(structures).items():
        if not _same(file.arrays.get(name), value):
            yield f"its {name} is not that of its trees"
    if file.beside and "left" in file.inputs:
        inputs = model_inputs(structures, artifact.constraints, "activations" in file.inputs)
        for name in (name for name in inputs if not _same(file.beside.get(name), inputs[name])):
            yield f"the input {name} beside it is not that of its trees"
    elif flat and ("states" in arrays or file.beside):
        pairs = zip_longest(arrays.get("states", ()), map(flat.vector, structures))
        if wrong := [row for row, pair in enumerate(pairs, 1) if not _same(*pair)]:
            yield f"its state of tree {wrong[0]:,} is not that tree's"


def _same(stored: Any, due: Any) -> bool:
    """Compares arrays or lists of names. A text file holds a name with a line end as its repr."""
    if stored is None or due is None:
        return False
    if isinstance(due, list):
        return all(one == own or one == repr(own) for one, own in zip_longest(stored, due))
    return np.shape(stored) == np.shape(due) and np.allclose(stored, due, rtol=0, atol=_ROUNDING)
