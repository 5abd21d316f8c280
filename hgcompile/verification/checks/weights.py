"""The `weights` check: an exported file, and nothing else, gives each tree NLTK's verdict."""

import math
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.binding.flat import FlatForm
from hgcompile.errors import LimitError, WeightsWarning, listing, spelling
from hgcompile.export.nodes import end_to_end, model_inputs
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Constituents, depth_of, position_count, show_structure
from hgcompile.support.arrays import Arrays, Floats, Longs, in_batches
from hgcompile.support.progress import announce
from hgcompile.text.tree_text import to_brackets
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.circulants import exported_circulant
from hgcompile.verification.checks.exported_parser import check_parser
from hgcompile.verification.checks.ties import (
    broken_ties,
    differing_tables,
    flat_form_of,
    is_of_this_release,
)
from hgcompile.verification.checks.trees import TOLERANCE, Scored, Subject, energy_fault
from hgcompile.verification.judges.exported import ExportedFile, open_export
from hgcompile.verification.judges.formulas import (
    explicit_state,
    folded_energies,
    folded_energy,
    folded_state,
    soft_energy,
    tree_energies,
    violation_counts,
)

MAX_ALGEBRA_FILLERS = 30
_NUMBERS_A_BATCH, _TREES_A_FOLDED_BATCH = 2_000_000, 32
# The explicit W is tried on as many trees as take this many multiplications, and on a few at least.
_WORK_FOR_W, _FEWEST_FOR_W = 200_000_000, 20
# These many trees also go through the linear read-out, and are built from the file's vectors.
_CLOSE_LOOKS = 30


class _Placed(NamedTuple):
    case: Scored
    structure: Constituents


@dataclass
class WeightsCheck(Check):
    """This check's `caveat` says where the weights, though as they should be, are not exact."""

    caveat: str = ""
    unchecked: str = ""
    # Whole trees had these energies by the file alone, through the part of it that `form` names.
    grammatical: list[float] = field(default_factory=list, repr=False)
    others: list[float] = field(default_factory=list, repr=False)
    form: str = ""

    @property
    def gap(self) -> str:
        """Says how far apart the two kinds of tree score, rounded so that all machines agree."""
        if not self.others:
            return ""
        highest = 10 ** math.ceil(math.log10(max([1e-10, *map(abs, self.grammatical)])))
        return (
            f"grammatical trees score below {highest:g}, and the others "
            f"{min(self.others):.2f} or more"
        )

    @property
    def outcome(self) -> str:
        return super().outcome + ("; the one matrix is not exact" if self.caveat else "")

    def record_tree(self, case: Scored, form: str, fault: str | None) -> None:
        self.record(fault and f"by {form}, {to_brackets(case.tree)} {fault}")

    def note_energy(self, form: str, licensed: bool, energy: float) -> None:
        self.form = form
        (self.grammatical if licensed else self.others).append(energy)


@spelling(flags=True)
def check_weights(net: Subject, cases: Sequence[Scored], file: ExportedFile | None) -> WeightsCheck:
    """Checks an exported file, or else writes the default export and checks that."""
    announce("Checking the exported weights")
    check = WeightsCheck("weights", "the exported file alone gives each tree NLTK's verdict")
    artifact, constraints = net.artifact, net.artifact.constraints
    for fault in artifact.binding.faults():
        check.record(
            fault and f"for {show_structure(constraints, fault.structure)}: {fault.message}"
        )
    if constraints.filler_count <= MAX_ALGEBRA_FILLERS:
        from hgcompile.harmony.algebra import forms_agree

        disagree = "as polynomials, the pairwise form and the sum of squares differ"
        check.record(None if forms_agree(constraints) else disagree)
    is_fresh = file is None
    try:
        file = file or _default_export(net)
    except LimitError as error:
        check.tried, check.reason = check.failed, str(error)
        return check
    check.notes.append(f"Read from {file.name}.")
    if not is_of_this_release(file):
        check.unchecked = "the readme and the given trees of another release's export"
    if differing := differing_tables(file, constraints):
        check.record(f"{file.name} differs from the artifact in {listing(differing)}")
        return check
    failed = check.failed
    for tie in broken_ties(file, artifact, is_fresh):
        check.record(f"{file.name}: {tie}")
    if check.failed > failed:
        return check
    batches = artifact.placer.batches(case.tree for case in cases if case.structure is None)
    placed = (structure for batch in batches for structure in batch.structures)
    trees = [_Placed(case, case.structure or next(placed)) for case in cases]
    _check_factors(check, file, trees, constraints)
    if "role_root" in file.arrays:
        _check_five_factors(check, net, file, trees)
    if flat := flat_form_of(file, artifact):
        check_form = _check_circulant if "column" in file.arrays else _check_matrix
        check_form(check, artifact, file, flat, trees)
    for tree in trees[:_CLOSE_LOOKS]:
        _look_closely(check, net, file, tree)
    if check.gap:
        check.notes.append(f"From the file, {check.gap}.")
    if file.is_parser:
        check_parser(check, artifact, file, cases)
    return check


def _default_export(net: Subject) -> ExportedFile:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", WeightsWarning)
        (path,) = net.export(Path(folder, "export.npz"))
        return open_export(path)._replace(name="the default .npz export")


def _check_factors(
    check: WeightsCheck, file: ExportedFile, trees: list[_Placed], constraints: Constraints
) -> None:
    empty, *energies = tree_energies(file.arrays, _nodes(trees, frozenset())).tolist()
    least = constraints.least_strength - TOLERANCE
    check.record(None if empty > least else "by the factors, the empty structure is grammatical")
    for (case, _), energy in zip(trees, energies, strict=True):
        fault = energy_fault(case.licensed, energy, least)
        check.record_tree(case, "the factors", fault or _unlike(energy, case.energy, "net.energy"))
        if not {"column", "role_root"} & file.arrays.keys():
            check.note_energy("three factors", case.licensed, energy)
    if file.run and "left" in file.inputs:
        _check_tree_model(check, file, trees, energies, constraints)


def _check_tree_model(
    check: WeightsCheck,
    file: ExportedFile,
    trees: list[_Placed],
    energies: list[float],
    constraints: Constraints,
) -> None:
    soft = "activations" in file.inputs
    nodes = max((len(tree.structure) for tree in trees), default=1)
    width = nodes * (constraints.filler_count if soft else 1)
    for batch in _batches(min(len(trees), _WORK_FOR_W // width + 1), width):
        inputs = model_inputs([tree.structure for tree in trees[batch]], constraints, soft)
        values = file.run_on(*inputs.values()).tolist()
        _record_energies(check, trees[batch], "the model", values, energies[batch], "the factors")
    if soft:
        activations, left, right = _random_tree(constraints.filler_count, depth=2)
        value = file.run_on(activations[None], left[None], right[None])[0]
        _record_soft(check, value, soft_energy(file.arrays, activations, left, right))


def _check_five_factors(
    check: WeightsCheck, net: Subject, file: ExportedFile, trees: list[_Placed]
) -> None:
    """Scores trees by the folded W's factors, and holds the network's own vectors to that."""
    arrays, binding = file.arrays, net.artifact.binding
    if (folded := binding.folded) is None:
        check.record(f"{file.name} has roles of tensor products, and this network is an HRR")
        return
    check.caveat = folded.caveat
    sizes = np.cumsum([len(tree.structure) for tree in trees])
    trees = trees[: 1 + int(np.searchsorted(sizes, _NUMBERS_A_BATCH // len(arrays["role_root"])))]
    # Scoring takes several role vectors for each node, so the trees go a few at a time.
    batches = in_batches(trees, _TREES_A_FOLDED_BATCH)
    values = [value for some in batches for value in folded_energies(arrays, _nodes(some)).tolist()]
    _check_verdicts(check, file, trees, values, "folded W", binding.constraints.least_strength)
    check.notes.append(f"The folded W scored {len(trees):,} whole trees, by its five factors.")
    weights = folded.weights()
    for tree, value in islice(zip(trees, values, strict=True), _few(folded.width)):
        state = folded.encode(tree.structure)
        reading = binding.reader_of(state).read(state)
        own = _unlike(net.energy(state, "linear"), value, "the file")
        fault = own or _unlike(weights.energy(state), value, "the file")
        if reading.complete and reading.structure != set(tree.structure):
            fault = "is read as another tree"
        check.record_tree(tree.case, "its folded vector", fault)


def _check_verdicts(
    check: WeightsCheck,
    file: ExportedFile,
    trees: list[_Placed],
    values: list[float],
    form: str,
    least: float,
) -> None:
    """Checks a W for any depth, which must be exact up to one violation, and near for more."""
    if not trees:
        return
    exact = tree_energies(file.arrays, nodes := _nodes(trees)).tolist()
    counts = violation_counts(file.arrays, nodes).tolist()
    for (case, _), value, energy, count in zip(trees, values, exact, counts, strict=True):
        check.note_energy(form, case.licensed, value)
        fault = energy_fault(case.licensed, value, -TOLERANCE if check.caveat else least / 2)
        fault = fault or _unlike(value, energy if count == 1 else None, "the factors")
        check.record_tree(case, f"the {form}", fault)


def _check_matrix(
    check: WeightsCheck,
    artifact: Artifact,
    file: ExportedFile,
    flat: FlatForm,
    trees: list[_Placed],
) -> None:
    """Checks that a tensor product's W, or its model, gives the energies that the factors give."""
    arrays, depth = file.arrays, flat.depth_held
    trees = _tops(check, trees[: max(_WORK_FOR_W // flat.weight_count(), _FEWEST_FOR_W)], depth)
    for batch, _, values in _scored(file, flat, trees):
        expected = (folded_energies if depth is None else tree_energies)(arrays, _nodes(batch))
        _record_energies(check, batch, "W", values, expected, "the factors")
    # One state with every unit between 0 and 1 meets every weight, and tells a square from |x|.
    if depth is None:
        table = np.random.default_rng(0).random((len(arrays["is"]), len(arrays["role_root"])))
        state, energy = folded_state(arrays, table), folded_energy(arrays, table)
    elif "vectors" in arrays or artifact.options.basis == "local":
        activations, left, right = _random_tree(len(arrays["is"]), depth)
        state = explicit_state(arrays, activations)
        energy = soft_energy(arrays, activations, left, right)
    else:
        return
    _record_soft(check, file.state_energies(state[None])[0], energy)


def _check_circulant(
    check: WeightsCheck,
    artifact: Artifact,
    file: ExportedFile,
    flat: FlatForm,
    trees: list[_Placed],
) -> None:
    """Checks a circulant against its definition, and against the trees if it claims verdicts."""
    circulant = exported_circulant(file)
    for fault in circulant.faults(artifact):
        check.record(fault)
    weights, least = circulant.due_weights(artifact), artifact.constraints.least_strength
    check.caveat = weights.caveat
    if flat.depth_held is None:
        check.notes.append("The circulant scored every tree, whatever its depth.")
        for batch, _, values in _scored(file, flat, trees):
            _check_verdicts(check, file, batch, values, "circulant", least)
    else:
        errors = []
        for batch, states, values in _scored(file, flat, _tops(check, trees, flat.depth_held)):
            errors += list(values - tree_energies(file.arrays, _nodes(batch)))
            _record_energies(check, batch, "W", values, map(weights.energy, states), "net.weights")
        if errors:
            check.notes.append(
                "The circulant is held only to its definition. On those tops its measured spread "
                f"is {math.sqrt(np.square(errors).mean()):.3g}, where the gap to be seen is "
                f"{least:g}."
            )
    state = np.random.default_rng(0).random(flat.width)
    _record_soft(check, file.state_energies(state[None])[0], weights.energy(state))


def _tops(check: WeightsCheck, trees: list[_Placed], depth: int | None) -> list[_Placed]:
    """Cuts the trees off at W's depth, if it has one, and notes that."""
    if depth is None:
        return trees
    check.notes.append(f"W scored the tops of {len(trees):,} trees, down to its depth of {depth}.")
    return [
        _Placed(case, frozenset(node for node in structure if depth_of(node[0]) <= depth))
        for case, structure in trees
    ]


def _scored(
    file: ExportedFile, flat: FlatForm, trees: list[_Placed]
) -> Iterator[tuple[list[_Placed], Floats, list[float]]]:
    """Yields batches of trees, each with its states and the energies that the file gives them."""
    # Making a state and multiplying it by W takes several times its own room.
    for batch in _batches(len(trees), 2 * flat.width):
        states = np.array(flat.states([tree.structure for tree in trees[batch]]))
        yield trees[batch], states, file.state_energies(states).tolist()


def _record_energies(
    check: WeightsCheck,
    trees: list[_Placed],
    form: str,
    values: Iterable[float],
    expected: Iterable[float],
    source: str,
) -> None:
    for (case, _), value, energy in zip(trees, values, expected, strict=True):
        check.record_tree(case, form, _unlike(value, energy, source))


def _record_soft(check: WeightsCheck, value: float, expected: float) -> None:
    fault = _unlike(value, expected, "the factors")
    check.record(fault and f"a state with activations between 0 and 1 {fault}")


def _random_tree(fillers: int, depth: int) -> tuple[Floats, Longs, Longs]:
    """Draws activations for every position down to a depth, and gives each position's children."""
    count = position_count(depth)
    left, right = (2 * np.arange(count) + side for side in (1, 2))
    activations = np.random.default_rng(0).random((count, fillers))
    return activations, np.where(left < count, left, -1), np.where(right < count, right, -1)


def _look_closely(check: WeightsCheck, net: Subject, file: ExportedFile, tree: _Placed) -> None:
    """Holds one tree's state, and the linear read-out of that state, to the file."""
    binding, (case, structure) = net.artifact.binding, tree
    try:
        state = net.encode(case.tree)
    except LimitError:
        return
    if binding.is_exact:
        expected = tree_energies(file.arrays, _nodes([tree]))[0]
    elif "column" in file.arrays:
        if (rebuilt := exported_circulant(file).state(frozenset(structure))) is not None:
            same = np.allclose(rebuilt, state, rtol=0, atol=1e-9)
            check.record_tree(case, "the vectors", None if same else "is not its state")
        if binding.flat(int(file.arrays["depth"][0])).depth_held not in (
            None,
            binding.options.depth,
        ):
            return
        expected = file.state_energies(state[None])[0]
    else:
        return
    fault = _unlike(net.energy(state, "linear"), expected, "the file")
    check.record_tree(case, "the linear read-out", fault)


def _nodes(trees: list[_Placed], *first: Constituents) -> Arrays:
    return end_to_end([*first, *(tree.structure for tree in trees)])


def _few(width: int) -> int:
    """Gives the number of dense states of this width that get a close look."""
    return min(_CLOSE_LOOKS, _NUMBERS_A_BATCH // width + 2)


def _unlike(value: float, expected: float | None, source: str) -> str | None:
    if expected is None or math.isclose(value, expected, rel_tol=1e-9, abs_tol=TOLERANCE):
        return None
    return f"has energy {value:.6g}, but {expected:.6g} by {source}"


def _batches(count: int, width: int) -> Iterator[slice]:
    step = max(1, _NUMBERS_A_BATCH // width)
    return (slice(first, min(first + step, count)) for first in range(0, count, step))
