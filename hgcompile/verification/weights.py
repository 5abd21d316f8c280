"""The `weights` check: an exported file, and nothing else, gives each tree NLTK's verdict."""

import math
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, zip_longest
from pathlib import Path

import numpy as np

from hgcompile.errors import LimitError, WeightsWarning, listing
from hgcompile.export.nodes import end_to_end, model_inputs
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.structure import Structure, depth_of, show_structure
from hgcompile.support.arrays import Arrays
from hgcompile.support.progress import announce
from hgcompile.text.tree_text import to_brackets
from hgcompile.verification.check import Check
from hgcompile.verification.circulants import circulant_faults, rebuilt_state
from hgcompile.verification.exported import ExportedFile, open_export
from hgcompile.verification.exported_parser import check_parser
from hgcompile.verification.trees import TOLERANCE, Scored, Subject, energy_fault

MAX_ALGEBRA_FILLERS = 30
_NUMBERS_A_BATCH = 2_000_000
# The explicit W is tried on as many trees as take this many multiplications, and on a few at least.
_WORK_FOR_W, _FEWEST_FOR_W = 200_000_000, 20
# These many trees also go through the linear read-out, and are built from the file's vectors.
_CLOSE_LOOKS = 30


@dataclass
class WeightsCheck(Check):
    """`caveat` says where the weights, though as they should be, are not exact."""

    caveat: str = ""
    # What whole trees score by the file alone, and by which of its forms.
    grammatical: list[float] = field(default_factory=list, repr=False)
    others: list[float] = field(default_factory=list, repr=False)
    form: str = ""

    @property
    def gap(self) -> str:
        """Rounding differs between machines, so the zeros are given as a power of ten."""
        if not self.others:
            return ""
        highest = 10 ** math.ceil(math.log10(max([1e-10, *map(abs, self.grammatical)])))
        return (
            f"grammatical trees score below {highest:g}, and the others "
            f"{min(self.others):.2f} or more"
        )

    @property
    def outcome(self) -> str:
        return super().outcome + ("; the circulant is not exact" if self.caveat else "")

    def record_tree(self, case: Scored, form: str, fault: str | None) -> None:
        self.record(fault and f"by {form}, {to_brackets(case.tree)} {fault}")

    def note_energy(self, form: str, licensed: bool, energy: float) -> None:
        self.form = form
        (self.grammatical if licensed else self.others).append(energy)


def check_weights(net: Subject, cases: Sequence[Scored], file: ExportedFile | None) -> WeightsCheck:
    """Without a file, the default export is written and read back."""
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
    try:
        file = file or _default_export(net)
    except LimitError as error:
        check.tried, check.reason = check.failed, str(error)
        return check
    check.notes.append(f"Read from {file.name}.")
    if differing := _differing_tables(file, constraints):
        check.record(f"{file.name} differs from the artifact in {listing(differing)}")
        return check
    structures = [artifact.placer.structure(case.tree) for case in cases]
    _check_factors(check, file, cases, structures, constraints)
    if "depth" in file.arrays:
        _check_states(check, net, file, cases, structures)
    for case, structure in islice(zip(cases, structures, strict=True), _CLOSE_LOOKS):
        _look_closely(check, net, file, case, structure)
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


def _differing_tables(file: ExportedFile, constraints: Constraints) -> list[str]:
    """The `rules` check proves the artifact's tables, so the file's must be the same."""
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
    for name in ("filler_names", "category_names"):
        pairs = zip_longest(file.arrays[name], getattr(constraints, name))
        if any(stored != own and stored != repr(own) for stored, own in pairs):
            differing.append(name)
    return differing


def _check_factors(
    check: WeightsCheck,
    file: ExportedFile,
    cases: Sequence[Scored],
    structures: list[Structure],
    constraints: Constraints,
) -> None:
    energies = file.tree_energies(end_to_end([frozenset(), *structures]))
    least = constraints.least_strength - TOLERANCE
    check.record(
        None if energies[0] > least else "by the factors, the empty structure is grammatical"
    )
    for case, energy in zip(cases, energies[1:].tolist(), strict=True):
        fault = energy_fault(case.licensed, energy, least)
        fault = fault or _unlike(energy, case.energy, "net.energy")
        check.record_tree(case, "the factors", fault)
        if "column" not in file.arrays:
            check.note_energy("three factors", case.licensed, energy)
    if file.run and "left" in file.inputs:
        soft = "activations" in file.inputs
        width = max(map(len, structures), default=1) * (constraints.filler_count if soft else 1)
        for batch in _batches(min(len(cases), _WORK_FOR_W // width + 1), width):
            inputs = model_inputs(structures[batch], constraints, soft)
            values = file.run(*inputs.values()).tolist()
            for case, value, energy in zip(cases[batch], values, energies[1:][batch], strict=True):
                check.record_tree(case, "the model", _unlike(value, energy, "the factors"))


def _check_states(
    check: WeightsCheck,
    net: Subject,
    file: ExportedFile,
    cases: Sequence[Scored],
    structures: list[Structure],
) -> None:
    """W on whole trees if it holds them, and otherwise on their tops."""
    binding, depth = net.artifact.binding, int(file.arrays["depth"][0])
    weights = binding.weights(depth) if binding.options.is_one_vector else None
    check.caveat = weights.caveat if weights else ""
    if "column" in file.arrays:
        for fault in circulant_faults(file, net.artifact):
            check.record(fault)
    encode, count = binding.encode, len(cases)
    if whole := binding.depth_held(depth) is None:
        check.notes.append("The circulant scored every tree, whatever its depth.")
    else:
        encode = partial(binding.flatten, depth=depth)
        count = min(count, max(_WORK_FOR_W // binding.weight_count(depth), _FEWEST_FOR_W))
        structures = [
            frozenset(c for c in s if depth_of(c[0]) <= depth) for s in structures[:count]
        ]
        check.notes.append(f"W scored the tops of {count:,} trees, down to its depth of {depth}.")
    errors, unweighted = [], file.unweighted()
    for batch in _batches(count, len(encode(frozenset()))):
        states = np.array(list(map(encode, structures[batch])))
        nodes = end_to_end(structures[batch])
        exact = file.tree_energies(nodes).tolist()
        values = file.state_energies(states).tolist()
        counts = unweighted.tree_energies(nodes).tolist()
        for case, state, value, energy, faults in zip(
            cases[batch], states, values, exact, counts, strict=True
        ):
            if whole:
                check.note_energy("circulant", case.licensed, value)
                least = binding.constraints.least_strength
                fault = energy_fault(
                    case.licensed, value, -TOLERANCE if check.caveat else least / 2
                )
                fault = fault or _unlike(value, energy if faults == 1 else None, "the factors")
            elif weights:
                fault = _unlike(value, weights.energy(state), "net.weights")
                errors.append(value - energy)
            else:
                fault = _unlike(value, energy, "the factors")
            check.record_tree(case, "W", fault)
    if errors:
        check.notes.append(
            "The circulant is held only to its definition. On those tops its measured spread is "
            f"{math.sqrt(np.square(errors).mean()):.3g}, where the gap to be seen is "
            f"{binding.constraints.least_strength:g}."
        )


def _look_closely(
    check: WeightsCheck, net: Subject, file: ExportedFile, case: Scored, structure: Structure
) -> None:
    options = net.artifact.options
    try:
        state = net.encode(case.tree)
    except LimitError:
        return
    if not options.is_one_vector:
        expected = file.tree_energies(end_to_end([structure]))[0]
    elif "column" in file.arrays:
        if (rebuilt := rebuilt_state(file, structure)) is not None:
            same = np.allclose(rebuilt, state, rtol=0, atol=1e-9)
            check.record_tree(case, "the vectors", None if same else "is not its state")
        if net.artifact.binding.depth_held(file.arrays["depth"][0]) not in (None, options.depth):
            return
        expected = file.state_energies(state[None])[0]
    else:
        return
    fault = _unlike(net.energy(state, "linear"), expected, "the file")
    check.record_tree(case, "the linear read-out", fault)


def _unlike(value: float, expected: float | None, source: str) -> str | None:
    if expected is None or math.isclose(value, expected, rel_tol=1e-9, abs_tol=TOLERANCE):
        return None
    return f"has energy {value:.6g}, but {expected:.6g} by {source}"


def _batches(count: int, width: int) -> Iterator[slice]:
    step = max(1, _NUMBERS_A_BATCH // width)
    return (slice(first, min(first + step, count)) for first in range(0, count, step))
