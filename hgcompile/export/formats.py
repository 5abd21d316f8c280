"""The network as a file, in the format that its extension names."""

import json
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.binding.flat import FlatForm, flat_form, folded_of
from hgcompile.binding.folded import FoldedTensorProduct
from hgcompile.binding.protocol import Binding, EnergyForm
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.arrays import WRITERS, write_arrays, write_model
from hgcompile.export.nodes import end_to_end, model_inputs, state_table
from hgcompile.export.readme import readme
from hgcompile.export.readme_code import ALL_TREES, BEST_TREE
from hgcompile.grammar.sampling import covering_trees
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import DEEPEST_FLAT
from hgcompile.harmony.structure import Structure, deepest
from hgcompile.parsers.options import checked_temperature
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike
from hgcompile.support.progress import announce, track
from hgcompile.support.version import __version__
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree

# Unless a depth is asked for, a larger W is left out.
MAX_ENTRIES_UNASKED = 10_000_000
KINDS = ("flat", "tree", "parser")
_MODELS = {".onnx": "onnx_model", ".pt2": "torch_module"}
_GENERATED_TREES = 200


class Request(NamedTuple):
    """`depth` is None for the network's own flat form. `kind` and `soft` choose a model's inputs.

    `words` and `temperature` are a parser's, and None for the defaults.
    """

    depth: int | None = None
    kind: str | None = None
    soft: bool = False
    trees: Sequence[Tree] | None = None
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
    flat, constraints = flat_form(artifact.binding, request.depth), artifact.constraints
    binding, structures = flat.binding, _structures(artifact, request)
    notes = ["the three factors give every tree its exact energy, at any depth"]
    warnings: list[str] = []
    arrays: Arrays = {}
    entries = binding.weight_count(min(flat.depth, DEEPEST_FLAT))
    if request.depth is not None or entries <= MAX_ENTRIES_UNASKED:
        arrays = binding.arrays(flat.depth) | _vectors(flat)
        if artifact.options.is_holographic or flat.depth_held is None:
            weights = flat.weights()
            notes.append(weights.note)
            warnings += filter(None, [weights.caveat])
            arrays |= _states_if_few(binding, structures, weights.width, warnings)
        notes += _reach(artifact, flat, structures)
    else:
        arrays = _without_w(flat, notes, warnings)
        if path.suffix.lower() == ".mtx":
            from scipy import sparse

            # The file of that very name must hold a matrix.
            arrays = {"factors": sparse.vstack(constraints.matrices)} | arrays
    if folded := folded_of(artifact.binding):
        arrays |= folded.roles.arrays()
    arrays |= _factors(constraints) | _given(request, structures)
    notes += [warning for warning in warnings if not any(warning in note for note in notes)]
    arrays["readme"] = readme(artifact, arrays, notes, path.suffix.lower())
    return Exported(write_arrays(path, arrays), notes, warnings)


def _without_w(flat: FlatForm, notes: list[str], warnings: list[str]) -> Arrays:
    """What stands in for a W that is too large to write."""
    too_large = f"has over {MAX_ENTRIES_UNASKED:,} entries"
    if not isinstance(folded := flat.binding, FoldedTensorProduct):
        warnings.append(
            f"the explicit W is left out, since at depth {flat.depth} it {too_large}; "
            "give --depth to have it"
        )
        return {}
    notes += [folded.note, f"W {too_large}, so the file holds it as its five factors"]
    warnings += filter(None, [folded.caveat])
    if folded.basis and folded.basis.width * folded.constraints.filler_count > MAX_ENTRIES_UNASKED:
        warnings.append(
            f"the distributed basis is left out, since it {too_large}; the file scores states in "
            "the local basis, with the same energies"
        )
        return {}
    return folded.vectors(flat.depth)


def _export_model(artifact: Artifact, path: Path, request: Request) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    writer = import_module(f"hgcompile.export.{_MODELS[path.suffix.lower()]}")
    constraints, structures = artifact.constraints, _structures(artifact, request)
    inputs: Arrays = {}
    about = _factors(constraints) | _given(request, structures)
    if request.kind == "tree":
        form: Constraints | EnergyForm = constraints
        takes = "activations" if request.soft else "filler"
        notes, warnings = [_TREE_INPUTS[request.soft], "exact for every tree, at any depth"], []
        if structures is not None:
            inputs = model_inputs(structures, constraints, request.soft)
    else:
        flat, takes = flat_form(artifact.binding, request.depth), "states"
        form = flat.energy_form()
        notes = [_FLAT_INPUTS, form.note, *_reach(artifact, flat, structures)]
        warnings = list(filter(None, [form.caveat]))
        about |= _vectors(flat, compact=True)
        if isinstance(flat.binding, FoldedTensorProduct):
            about |= flat.binding.roles.arrays()
        elif artifact.options.is_holographic:
            about |= flat.binding.arrays(flat.depth)
        if structures is not None:
            inputs["states"] = _states(structures, form.width, flat.encode)
    texts = _as_json(about) | {"readme": readme(artifact, about, notes, path.suffix.lower(), takes)}
    model = writer.model_bytes(form, request.soft, texts)
    return Exported(write_model(path, model, inputs), notes, warnings)


def _export_parser(artifact: Artifact, path: Path, request: Request) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    if path.suffix.lower() != ".pt2":
        raise HgcompileError(f"{path}: a parser is exported as .pt2, a PyTorch program")
    if request.trees is not None:
        raise HgcompileError("a parser takes sentences, so --trees does not go with it")
    require("torch")
    from hgcompile.export import parser_program as program
    from hgcompile.parsers.torch.wiring import Wiring

    temperature = checked_temperature(1 if request.temperature is None else request.temperature)
    wiring = (
        Wiring(artifact.parser) if request.words is None else Wiring(artifact.parser, request.words)
    )
    shape = listing(map(str, wiring.scores_shape(wiring.longest)))
    notes = [
        f"a parser of {wiring}, at temperature {temperature:g}",
        f"it takes scores (batch, {shape}) and lengths (batch,)",
    ]
    announce(f"Exporting a parser of {wiring}")
    about = _factors(artifact.constraints) | program.tables(wiring, temperature)
    text = readme(artifact, about, notes, ".pt2", ALL_TREES if temperature else BEST_TREE)
    model = program.program_bytes(wiring, temperature, _as_json(about) | {"readme": text})
    return Exported(write_model(path, model, {}), notes, [])


def _as_json(arrays: Arrays) -> dict[str, str]:
    def plain(name: str, value: Any) -> Any:
        if name.endswith("phases"):
            return [row.tobytes().hex() for row in value]
        return value if isinstance(value, list) else value.tolist()

    return {name: json.dumps(plain(name, v), ensure_ascii=False) for name, v in arrays.items()}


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
        "version": [__version__],
    }


def _structures(artifact: Artifact, request: Request) -> list[Structure] | None:
    return None if request.trees is None else list(map(artifact.placer.structure, request.trees))


def _given(request: Request, structures: Sequence[Structure] | None) -> Arrays:
    if request.trees is None or structures is None:
        return {}
    return {"trees": list(map(to_brackets, request.trees))} | end_to_end(structures)


def _vectors(flat: FlatForm, compact: bool = False) -> Arrays:
    """What a flat state is made of. Only a folded one has no depth."""
    is_folded = isinstance(flat.binding, FoldedTensorProduct)
    depth = {} if is_folded else {"depth": np.array([flat.depth])}
    return flat.binding.vectors(flat.depth, compact) | depth


def _states_if_few(
    binding: Binding, structures: Sequence[Structure] | None, units: int, warnings: list[str]
) -> Arrays:
    if structures is None:
        return {}
    if len(structures) * units > limits.WEIGHT_ENTRIES:
        warnings.append(
            f"the trees' states are left out, since they have over {limits.WEIGHT_ENTRIES:,} "
            "numbers; the readme's tree_state makes each from the nodes"
        )
        return {}
    return {"states": _states(structures, units, binding.encode)}


def _reach(artifact: Artifact, flat: FlatForm, given: Sequence[Structure] | None) -> list[str]:
    """How many trees fit into weights that stop at a depth."""
    if (depth := flat.depth_held) is None:
        return []
    trees = islice(covering_trees(artifact.grammar, artifact.options.seed), _GENERATED_TREES)
    groups = {"generated": list(map(artifact.placer.structure, trees)), "given": given}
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
