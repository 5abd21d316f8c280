"""An export writes the network as a file, in the format that its extension names."""

import json
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from hgcompile.artifact.file import Artifact
from hgcompile.binding.flat import FileContents, FlatForm
from hgcompile.errors import HgcompileError, listing, option
from hgcompile.export.arrays import WRITERS, write_arrays, write_model
from hgcompile.export.nodes import end_to_end, model_inputs, state_table
from hgcompile.export.readme import readme
from hgcompile.export.readme_code import ALL_TREES, BEST_TREE
from hgcompile.export.recurrent import contents as recurrent
from hgcompile.grammar.sampling import covering_trees
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Structure, deepest
from hgcompile.parsers.options import checked_temperature
from hgcompile.parsers.recurrent.network import Measured
from hgcompile.support import limits
from hgcompile.support.arrays import Arrays, Floats
from hgcompile.support.choices import ModelKind, check_choice
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike
from hgcompile.support.progress import announce, track
from hgcompile.support.version import __version__
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree

# A W with more entries than this is left out, unless a depth is asked for.
MAX_ENTRIES_UNASKED = 10_000_000
# Each of these modules has `flat_model` and `tree_model`, whose results have `to_bytes`.
_MODELS = {".onnx": "onnx_model", ".pt2": "torch_module"}
_GENERATED_TREES = 200


class ExportRequest(NamedTuple):
    """A caller asks for an export with these options. A `depth` of None means the network's own.

    `words` and `temperature` are a parser's, and `dim` a recurrent network's. None is the default.
    """

    depth: int | None = None
    kind: str | None = None
    soft: bool = False
    trees: Sequence[Tree] | None = None
    words: int | None = None
    temperature: float | None = None
    dim: int | None = None


class Exported(NamedTuple):
    """An export gives its `paths`, `notes` on what they hold, and the notes that are `warnings`."""

    paths: list[Path]
    notes: list[str]
    warnings: list[str]


def export(artifact: Artifact, path: PathLike, request: ExportRequest) -> Exported:
    extension = Path(path).suffix.lower()
    if request.dim is not None:
        raise HgcompileError(f"{option('dim')} goes with {option('kind', 'recurrent')}")
    if request.kind == "parser":
        return _export_parser(artifact, Path(path), request)
    if (request.words, request.temperature) != (None, None):
        raise HgcompileError(
            f"{option('words')} and {option('temperature')} go with {option('kind', 'parser')}"
        )
    if extension in _MODELS:
        return _export_model(artifact, Path(path), request)
    if extension not in WRITERS:
        raise HgcompileError(
            f"{path}: an export's name ends in one of {listing([*WRITERS, *_MODELS])}"
        )
    if request.kind or request.soft:
        raise HgcompileError(
            f"{option('kind')} and {option('soft', True)} choose the inputs of "
            f"{' and '.join(_MODELS)} models"
        )
    return _export_arrays(artifact, Path(path), request)


def export_recurrent(
    compiled: Callable[[], Measured], path: PathLike, request: ExportRequest
) -> Exported:
    """Compiling takes seconds, so the network is asked for only once the request is sound."""
    check_kind(request.kind, request.depth, request.soft)
    if (suffix := Path(path).suffix.lower()) not in recurrent.SUFFIXES:
        raise HgcompileError(
            f"{path}: a recurrent network's name ends in one of {listing(recurrent.SUFFIXES)}"
        )
    for name in ("trees", "words", "temperature"):
        if getattr(request, name) is not None:
            raise HgcompileError(f"{option(name)} does not go with {option('kind', 'recurrent')}")
    writer = suffix in _MODELS and import_module(f"hgcompile.export.recurrent.{_MODELS[suffix]}")
    network = compiled()
    about, text = recurrent.entries(network), recurrent.readme(suffix)
    if writer:
        model = writer.recurrent_model(network.matrices)
        paths = write_model(Path(path), model.to_bytes(_as_json(about) | {"readme": text}), {})
    else:
        paths = write_arrays(path, network.matrices._asdict() | about | {"readme": text})
    return Exported(paths, [f"a recurrent network of {network}"], [])


def check_kind(kind: str | None, depth: int | None, soft: bool = False) -> None:
    if kind is not None:
        check_choice("kind", kind, ModelKind)
    if kind in ("tree", "parser", "recurrent") and depth is not None:
        raise HgcompileError(f"the kind '{kind}' holds any depth, so it takes none")
    if soft and kind != "tree":
        raise HgcompileError(
            f"{option('soft', True)} goes with {option('kind', 'tree')}; "
            "other inputs may be soft as they are"
        )


def _export_arrays(artifact: Artifact, path: Path, request: ExportRequest) -> Exported:
    flat, constraints = artifact.binding.flat(request.depth), artifact.constraints
    structures, suffix = _structures(artifact, request), path.suffix.lower()
    if request.depth is not None or flat.weight_count() <= MAX_ENTRIES_UNASKED:
        arrays, notes, warnings = _with_w(flat, structures)
        notes += _reach(artifact, flat, structures)
    else:
        arrays, notes, warnings = flat.without_w(MAX_ENTRIES_UNASKED)
        if suffix == ".mtx":
            from scipy import sparse

            # NAME.mtx itself must hold a matrix, and the other arrays go beside it.
            arrays = {"factors": sparse.vstack(constraints.matrices)} | arrays
    arrays |= artifact.binding.role_arrays() | _factors(constraints) | _given(request, structures)
    notes = ["the three factors give every tree its exact energy, at any depth", *notes]
    notes += [warning for warning in warnings if not any(warning in note for note in notes)]
    arrays["readme"] = readme(artifact, arrays, notes, suffix)
    return Exported(write_arrays(path, arrays), notes, warnings)


def _with_w(flat: FlatForm, structures: Sequence[Structure] | None) -> FileContents:
    """Gives W with its vectors, and the given trees' states if one width holds them all."""
    arrays = flat.weight_arrays() | flat.vector_arrays()
    if not flat.has_fixed_width:
        return FileContents(arrays, [], [])
    warnings = [flat.caveat] if flat.caveat else []
    if len(structures or ()) * flat.width > limits.ARRAY_NUMBERS:
        warnings.append(
            f"the trees' states are left out, since they have over {limits.ARRAY_NUMBERS:,} "
            "numbers; the readme's tree_state makes each from the nodes"
        )
    elif structures is not None:
        arrays["states"] = _states(structures, flat.width, flat.vector)
    return FileContents(arrays, [flat.note], warnings)


def _export_model(artifact: Artifact, path: Path, request: ExportRequest) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    writer = import_module(f"hgcompile.export.{_MODELS[path.suffix.lower()]}")
    constraints, structures = artifact.constraints, _structures(artifact, request)
    inputs: Arrays = {}
    about = _factors(constraints) | _given(request, structures)
    if request.kind == "tree":
        model = writer.tree_model(constraints, request.soft)
        takes = "activations" if request.soft else "filler"
        notes, warnings = [_TREE_INPUTS[request.soft], "exact for every tree, at any depth"], []
        if structures is not None:
            inputs = model_inputs(structures, constraints, request.soft)
    else:
        flat, takes = artifact.binding.flat(request.depth), "states"
        model = writer.flat_model(flat)
        notes = [_FLAT_INPUTS, flat.note, *_reach(artifact, flat, structures)]
        warnings = [flat.caveat] if flat.caveat else []
        about |= flat.model_arrays()
        if structures is not None:
            inputs["states"] = _states(structures, flat.width, flat.encode)
    texts = _as_json(about) | {"readme": readme(artifact, about, notes, path.suffix.lower(), takes)}
    return Exported(write_model(path, model.to_bytes(texts), inputs), notes, warnings)


def _export_parser(artifact: Artifact, path: Path, request: ExportRequest) -> Exported:
    check_kind(request.kind, request.depth, request.soft)
    if path.suffix.lower() != ".pt2":
        raise HgcompileError(f"{path}: a parser is exported as .pt2, a PyTorch program")
    if request.trees is not None:
        raise HgcompileError(f"a parser takes sentences, so {option('trees')} does not go with it")
    require("torch")
    from hgcompile.export import parser_program as program
    from hgcompile.parsers.torch.wiring import SweepWiring

    temperature = checked_temperature(1 if request.temperature is None else request.temperature)
    wiring = (
        SweepWiring(artifact.parser)
        if request.words is None
        else SweepWiring(artifact.parser, request.words)
    )
    shape = listing(map(str, wiring.scores_shape(wiring.longest)))
    notes = [
        f"a parser of {wiring}, at temperature {temperature:g}",
        f"it takes scores (batch, {shape}) and lengths (batch,)",
    ]
    announce(f"Exporting a parser of {wiring}")
    about = _factors(artifact.constraints) | program.tables(wiring, temperature)
    text = readme(artifact, about, notes, ".pt2", ALL_TREES if temperature else BEST_TREE)
    model = program.parser_model(wiring, temperature).to_bytes(_as_json(about) | {"readme": text})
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


def _structures(artifact: Artifact, request: ExportRequest) -> list[Structure] | None:
    return None if request.trees is None else list(map(artifact.placer.structure, request.trees))


def _given(request: ExportRequest, structures: Sequence[Structure] | None) -> Arrays:
    if request.trees is None or structures is None:
        return {}
    return {"trees": list(map(to_brackets, request.trees))} | end_to_end(structures)


def _reach(artifact: Artifact, flat: FlatForm, given: Sequence[Structure] | None) -> list[str]:
    """Says how many generated and given trees fit into a W that stops at a depth."""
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
            raise HgcompileError(
                f"tree {row + 1:,}: {error}; {option('kind', 'tree')} holds any"
            ) from None
    return states
