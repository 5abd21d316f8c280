"""The network as a file, in the format that its extension names."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hgcompile.artifact import Artifact
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.arrays import WRITERS, write_arrays
from hgcompile.export.nodes import end_to_end, model_inputs, state_table
from hgcompile.export.parsers import checked_temperature
from hgcompile.export.readme import readme
from hgcompile.grammar.sampling import covering_trees
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import DEEPEST_FLAT, Mismatch, Weights
from hgcompile.harmony.structure import Structure, deepest
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike, replacing
from hgcompile.support.progress import announce, track

# Unless a depth is asked for, a larger W is left out.
MAX_ENTRIES_UNASKED = 10_000_000
KINDS = ("flat", "tree", "parser")
_MODELS = {".onnx": "onnx_model", ".pt2": "torch_module"}
_GENERATED_TREES = 200


class Request(NamedTuple):
    """`depth` is None for the artifact's own. `kind` and `soft` choose a model's inputs.

    `words` and `temperature` are a parser's, and None for the defaults.
    """

    depth: int | None = None
    kind: str | None = None
    soft: bool = False
    structures: Sequence[Structure] | None = None
    words: int | None = None
    temperature: float | None = None


class Exported(NamedTuple):
    """The files, lines on what they hold, and those of the lines that a caller must not miss."""

    paths: list[Path]
    notes: list[str]
    warnings: list[str]


def export(artifact: Artifact, path: PathLike, request: Request) -> Exported:
    extension = Path(path).suffix.lower()
    if request.kind == "parser":
        return _export_parser(artifact, Path(path), request)
    if (request.words, request.temperature) != (None, None):
        raise HgcompileError("--words and --temperature go with --kind parser")
    if extension in _MODELS:
        return _export_model(artifact, Path(path), request)
    if extension not in WRITERS:
        raise HgcompileError(
            f"{path}: an export's name ends in one of {listing([*WRITERS, *_MODELS])}"
        )
    if request.kind or request.soft:
        raise HgcompileError(
            f"--kind and --soft choose the inputs of {' and '.join(_MODELS)} models"
        )
    return _export_arrays(artifact, Path(path), request)


def check_kind(kind: str | None, depth: int | None, soft: bool = False) -> None:
    if kind not in (None, *KINDS):
        raise HgcompileError(f"the kind is one of {listing(KINDS)}, not {kind!r}")
    if kind in ("tree", "parser") and depth is not None:
        raise HgcompileError(f"the kind '{kind}' holds any depth, so it takes none")
    if soft and kind != "tree":
        raise HgcompileError("--soft goes with --kind tree; other inputs may be soft as they are")


def _export_arrays(artifact: Artifact, path: Path, request: Request) -> Exported:
    binding, constraints = artifact.binding, artifact.constraints
    depth = artifact.options.depth if request.depth is None else request.depth
    notes, warnings = ["the factors give every tree its exact energy, at any depth"], []
    if (
        request.depth is None
        and binding.weight_count(min(depth, DEEPEST_FLAT)) > MAX_ENTRIES_UNASKED
    ):
        warnings.append(
            f"the explicit W is left out, since at depth {depth} it has over "
            f"{MAX_ENTRIES_UNASKED:,} entries; give --depth to have it"
        )
        notes += warnings
        arrays = {}
        if path.suffix.lower() == ".mtx":
            from scipy import sparse

            # The file of that very name must hold a matrix.
            arrays["factors"] = sparse.vstack(constraints.matrices)
    else:
        arrays = binding.arrays(depth) | {"depth": np.array([depth])}
        if artifact.options.is_one_vector:
            weights = binding.weights(depth)
            notes.append(weights.note)
            warnings += filter(None, [weights.caveat])
        notes += _reach(artifact, depth, request)
    arrays |= _factors(constraints)
    if request.structures is not None:
        arrays |= end_to_end(request.structures)
        if dim := artifact.options.dim:
            arrays["states"] = _states(request.structures, dim, binding.encode)
    arrays["readme"] = readme(arrays, notes, not artifact.transform.keeps_trees)
    return Exported(write_arrays(path, arrays), notes, warnings)


def _export_model(artifact: Artifact, path: Path, request: Request) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    writer = import_module(f"hgcompile.export.{_MODELS[path.suffix.lower()]}")
    binding, constraints, structures = artifact.binding, artifact.constraints, request.structures
    inputs: Arrays = {}
    about = _factors(constraints)
    if request.kind == "tree":
        form: Constraints | Mismatch | Weights = constraints
        notes, warnings = [_TREE_INPUTS[request.soft], "exact for every tree, at any depth"], []
        if structures is not None:
            inputs = model_inputs(structures, constraints, request.soft)
    else:
        depth = artifact.options.depth if request.depth is None else request.depth
        form, about["depth"] = binding.energy_form(depth), np.array([depth])
        notes = [_FLAT_INPUTS, form.note, *_reach(artifact, depth, request)]
        warnings = list(filter(None, [form.caveat]))
        if structures is not None:
            limit = binding.depth_held(depth)
            encode = binding.encode if limit is None else partial(binding.flatten, depth=limit)
            inputs["states"] = _states(structures, form.width, encode)
    texts = _texts(artifact, about, notes)
    with replacing(path) as stream:
        writer.write_model(stream, form, request.soft, texts)
        beside = write_arrays(path.with_suffix(".inputs.npz"), inputs) if inputs else []
    return Exported([path, *beside], notes, warnings)


def _export_parser(artifact: Artifact, path: Path, request: Request) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    if path.suffix.lower() != ".pt2":
        raise HgcompileError(f"{path}: a parser is exported as .pt2, a PyTorch program")
    if request.structures is not None:
        raise HgcompileError("a parser takes sentences, so --trees does not go with it")
    require("torch")
    from hgcompile.export.parser import program
    from hgcompile.export.parser.wiring import Wiring

    temperature = checked_temperature(1 if request.temperature is None else request.temperature)
    wiring = Wiring(artifact) if request.words is None else Wiring(artifact, request.words)
    shape = listing(map(str, wiring.scores_shape(wiring.longest)))
    notes = [
        f"a parser of {wiring}, at temperature {temperature:g}",
        f"it takes scores (batch, {shape}) and lengths (batch,)",
    ]
    announce(f"Exporting a parser of {wiring}")
    texts = _texts(artifact, _factors(artifact.constraints), notes)
    texts["readme"] += program.README
    with replacing(path) as stream:
        texts |= _as_json(program.tables(wiring, temperature))
        program.write_program(stream, wiring, temperature, texts)
    return Exported([path], notes, [])


def _texts(artifact: Artifact, about: Arrays, notes: list[str]) -> dict[str, str]:
    """What a model file holds beside the model."""
    notes = [*notes, "The entries below are stored beside this text, each as JSON."]
    return _as_json(about) | {"readme": readme(about, notes, not artifact.transform.keeps_trees)}


def _as_json(arrays: Arrays) -> dict[str, str]:
    return {
        name: json.dumps(value if isinstance(value, list) else value.tolist(), ensure_ascii=False)
        for name, value in arrays.items()
    }


_FLAT_INPUTS = "the model takes states (batch, units) and gives constant - bias.a - a.W.a"
_TREE_INPUTS = {
    False: "the model takes filler, left and right (batch, nodes), with the root as node 0",
    True: "the model takes activations (batch, nodes, fillers), left and right (batch, nodes), "
    "with the root as node 0",
}


def _factors(constraints: Constraints) -> Arrays:
    return {
        **constraints.factors(),
        "cost": constraints.cost,
        "strength": constraints.strength,
        "penalty": constraints.penalty,
        "filler_names": constraints.filler_names,
        "category_names": constraints.category_names,
    }


def _reach(artifact: Artifact, depth: int, request: Request) -> list[str]:
    """How many trees fit into weights that stop at a depth."""
    if artifact.binding.depth_held(depth) is None:
        return []
    trees = islice(covering_trees(artifact.grammar, artifact.options.seed), _GENERATED_TREES)
    groups = {"generated": list(map(artifact.placer.structure, trees)), "given": request.structures}
    lines = []
    for name, structures in groups.items():
        if structures:
            depths = list(map(deepest, structures))
            held = sum(one <= depth for one in depths)
            lines.append(
                f"W stops at depth {depth}, and holds {held:,} of {len(depths):,} {name} trees "
                f"({100 * held // len(depths)}%); the deepest has depth {max(depths):,}"
            )
    return lines


def _states(
    structures: Sequence[Structure], units: int, encode: Callable[[Structure], Floats]
) -> Floats:
    states = state_table(len(structures), units)
    for row, structure in enumerate(track(structures, "Encoding trees")):
        try:
            states[row] = encode(structure)
        except HgcompileError as error:
            raise HgcompileError(f"tree {row + 1:,}: {error}; --kind tree holds any") from None
    return states
