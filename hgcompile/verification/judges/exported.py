"""Reads and scores an exported file as someone without hgcompile would."""

import json
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hgcompile.binding.seeded import Spectra
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.arrays import inputs_owner, inputs_path
from hgcompile.export.readme import CODE_HEADING, MEANINGS
from hgcompile.export.readme_code import TEXTS, is_table
from hgcompile.support.arrays import Arrays, Floats, from_tensor
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike
from hgcompile.verification.judges.formulas import matrix_energies

_FACTORS = ("is", "need_left", "need_right", "start", "cost", "strength", "penalty")
_OF_A_PARSER = ("words", "temperature", "vocabulary", "span_categories")
_RECURRENT_VECTORS = ("floor", "initial", "rejection")
_RECURRENT_NUMBERS = ("error", "wrong_verdicts", "seed")
_RECURRENT = ("emission", "transition", "readout", "fallback", "vocabulary")


class ExportedFile(NamedTuple):
    """An exported file's arrays and readme.

    A model also has the names of its `inputs`, a function to `run` it, and any example inputs that
    were written `beside` it.
    """

    name: str
    arrays: Arrays
    readme: str
    inputs: tuple[str, ...] = ()
    run: Callable[..., Any] | None = None
    beside: Arrays = {}  # noqa: RUF012
    suffix: str = ""

    @property
    def is_parser(self) -> bool:
        return "scores" in self.inputs

    def parse(self, words: Sequence[str], **buffers: Floats) -> tuple[Floats, Arrays]:
        """Run an exported parser. Returns its input, as a one-hot array, and its outputs."""
        vocabulary, heard = self.arrays["vocabulary"], np.zeros(self.arrays["input_shape"])
        try:
            for place, word in enumerate(words):
                heard[place].reshape(-1, len(vocabulary))[0, vocabulary.index(word)] = 1
            scores = np.where(heard, 0, -np.inf)[None]
            outputs = self.run(scores, np.array([len(words)]), **buffers) if self.run else {}
        except Exception as error:
            # Whatever stops the program is a fault of the file.
            raise HgcompileError(f"an error: {error}") from None
        return heard, {name: value[0] for name, value in outputs.items()}

    @property
    def is_recurrent(self) -> bool:
        return "wrong_verdicts" in self.arrays or "transition" in self.arrays

    def read_words(self, words: Sequence[str]) -> tuple[Floats, bool]:
        """Run a recurrent network. Returns the surprisals, the end's included, and its verdict."""
        vocabulary = self.arrays["vocabulary"]
        rows = [*map(vocabulary.index, words), len(vocabulary)]
        try:
            if self.inputs == ("words",):
                surprisals = self.run_on(np.array([rows]))[0]
            else:
                step, state = self.run or self._step, self.arrays["initial"][None]
                surprisals = np.zeros(len(rows))
                for place, row in enumerate(rows):
                    state, bits, *_ = step(state, np.array([row]))
                    surprisals[place] = bits.item()
            is_accepted = bool(np.all(surprisals < self.arrays["rejection"][rows]))
        except Exception as error:
            raise HgcompileError(f"running it gives an error: {error}") from None
        if not np.all(np.isfinite(surprisals)):
            raise HgcompileError(f'it gives "{" ".join(words)}" no finite surprisal')
        return surprisals, is_accepted

    @np.errstate(all="ignore")
    def _step(self, state: Floats, row: NDArray[Any]) -> tuple[Floats, Floats]:
        arrays, word = self.arrays, self.arrays["emission"][row.item()]
        state = state[0] / (state @ arrays["readout"]).sum()
        tags = np.maximum(expected := state @ arrays["readout"], arrays["floor"])
        own = np.flatnonzero(word)
        moved = state @ arrays["transition"][own]
        moved += (tags - expected)[own, None] * arrays["fallback"][own]
        return word[None, own] @ moved, -np.log2(tags @ word / tags.sum())

    def state_energies(self, states: Floats) -> Floats:
        """Score states by running the file's model or, if it is none, by its W or its circulant."""
        return self.run_on(states) if self.run else matrix_energies(self.arrays, states)

    def run_on(self, *inputs: NDArray[Any]) -> Floats:
        return np.asarray(self.run(*inputs) if self.run else ())

    def spectra(self, prefix: str, rows: Any) -> Spectra:
        """Return some rows of the table whose name starts with `prefix`, in the Fourier domain.

        The file may hold that table as vectors or as phases.
        """
        arrays = self.arrays
        if f"{prefix}vectors" in arrays:
            return np.fft.rfft(arrays[f"{prefix}vectors"][rows])
        every, band = np.arange(len(arrays["bias"]) // 2 + 1), arrays.get("band", [])
        at = {"category_": band, "role_": every}.get(prefix, np.delete(every, band))
        terms = np.zeros((len(rows), len(every)), complex)
        terms[:, at] = np.exp(2j * np.pi * np.arange(256) / 256)[arrays[f"{prefix}phases"][rows]]
        if "own_rows" in arrays and prefix in ("", "filler_"):
            places, own = np.nonzero(np.equal.outer(rows, arrays["own_rows"]))
            terms[places] = np.fft.rfft(arrays["own_vectors"][own])
        if prefix == "category_":
            terms *= np.sqrt(arrays["strength"][rows])[:, None]
        if prefix == "filler_":
            penalty = arrays["penalty"]
            for place in np.flatnonzero(penalty[rows]):
                phases = arrays["penalty_phases"][np.count_nonzero(penalty[: rows[place]])]
                terms[place, band] = penalty[rows[place]] ** 0.5 * np.exp(2j * np.pi / 256 * phases)
        return terms


def open_export(path: PathLike) -> ExportedFile:
    readers = {".npz": _npz, ".mat": _mat, ".mtx": _mtx, ".onnx": _onnx, ".pt2": _pt2}
    path = Path(path)
    if path.suffix.lower() not in readers:
        raise HgcompileError(f"{path}: an export's name ends in one of {listing(readers)}")
    try:
        file = readers[path.suffix.lower()](path)
        for name, value in file.arrays.items():
            if name in MEANINGS and not (name in TEXTS or is_table(name) or name in _OF_A_PARSER):
                file.arrays[name] = np.ravel(value)
        if file.run and inputs_owner(inputs_path(path)) == path.suffix:
            with np.load(inputs_path(path)) as members:
                file = file._replace(beside=dict(members))
        expected: tuple[str, ...] = (*_FACTORS, "filler_names", "category_names")
        if file.is_parser:
            expected += _OF_A_PARSER
        if file.is_recurrent:
            expected = (*_RECURRENT, *_RECURRENT_VECTORS, *_RECURRENT_NUMBERS)
        if lacking := [name for name in expected if name not in file.arrays]:
            raise ValueError(f"it lacks {listing(lacking)}")
        if file.is_recurrent:
            file.arrays.update({name: np.ravel(file.arrays[name]) for name in _RECURRENT_VECTORS})
            file.arrays.update({name: file.arrays[name].item() for name in _RECURRENT_NUMBERS})
            file.arrays["vocabulary"] = list(map(str, file.arrays["vocabulary"]))
    except HgcompileError:
        raise
    except Exception as error:
        # Five libraries read these files, and each has errors of its own.
        raise HgcompileError(f"{path}: cannot read this as an export: {error}") from None
    return file._replace(suffix=path.suffix.lower())


def _npz(path: Path) -> ExportedFile:
    with np.load(path) as members:
        arrays = dict(members)
    if "indptr" in arrays:
        from scipy import sparse

        arrays["W"] = sparse.load_npz(path)
    return ExportedFile(path.name, arrays, str(arrays.get("readme", "")))


def _mat(path: Path) -> ExportedFile:
    import scipy.io

    arrays = scipy.io.loadmat(path)
    for name in arrays.keys() & TEXTS:
        arrays[name] = ["".join(cell) for cell in arrays[name].ravel()]
    return ExportedFile(path.name, arrays, "".join(arrays.get("readme", "")))


def _mtx(path: Path) -> ExportedFile:
    """Read the main matrix from `path`, and the other arrays from the files beside it."""
    import scipy.io

    readme = path.with_suffix(".readme.txt").read_text("utf-8")
    listed = readme.split(CODE_HEADING)[0].split("\n\n")[-2]
    names, arrays = re.findall(r"^\w+", listed, re.MULTILINE), {}
    for name in names:
        if name in TEXTS:
            arrays[name] = path.with_suffix(f".{name}.txt").read_text("utf-8").split("\n")[:-1]
            continue
        matrix = scipy.io.mmread(path if name == names[0] else path.with_suffix(f".{name}.mtx"))
        is_dense = name not in ("W", "factors") and hasattr(matrix, "toarray")
        arrays[name] = matrix.toarray() if is_dense else matrix
    return ExportedFile(path.name, arrays, readme)


def _onnx(path: Path) -> ExportedFile:
    session = require("onnxruntime", extra="onnx").InferenceSession(path)
    names = tuple(entry.name for entry in session.get_inputs())

    def run(*inputs: Any) -> Floats:
        return np.asarray(session.run(None, dict(zip(names, inputs, strict=True)))[0])

    texts = session.get_modelmeta().custom_metadata_map
    arrays = _stored(texts)
    if names == ("words",):
        onnx = require("onnx")
        arrays |= {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    return ExportedFile(path.name, arrays, texts.get("readme", ""), names, run)


def _pt2(path: Path) -> ExportedFile:
    # PyTorch fills in every stored text, but only if the dictionary is not empty.
    torch, texts = require("torch"), {"readme": ""}
    try:
        program = torch.export.load(path, extra_files=texts)
    except Exception as error:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.endswith("/torch_version")]
            writer = json.loads(archive.read(names[0])) if names else torch.__version__
        if writer == torch.__version__:
            raise
        raise ValueError(f"PyTorch {writer} wrote it, and this is {torch.__version__}") from error
    module = program.module()

    def run(*inputs: Any, **buffers: Floats) -> Any:
        given = {name: torch.tensor(array) for name, array in buffers.items()}
        outputs = torch.func.functional_call(module, given, tuple(map(torch.tensor, inputs)))
        if isinstance(outputs, dict):
            return {name: from_tensor(tensor) for name, tensor in outputs.items()}
        if isinstance(outputs, tuple):
            return list(map(from_tensor, outputs))
        return from_tensor(outputs)

    arrays = _stored(texts) | {"input_shape": tuple(program.example_inputs[0][0].shape[1:])}
    if "wrong_verdicts" in arrays:
        arrays |= {name: from_tensor(tensor) for name, tensor in program.state_dict.items()}
    inputs = program.graph_signature.user_inputs
    return ExportedFile(path.name, arrays, texts["readme"], inputs, run)


def _stored(texts: Mapping[str, str]) -> Arrays:
    def array(name: str, value: Any) -> Any:
        if name.endswith("phases"):
            value = [np.frombuffer(bytes.fromhex(row), np.uint8) for row in value]
        return value if name in TEXTS or name in _OF_A_PARSER else np.array(value)

    return {name: array(name, json.loads(texts[name])) for name in texts if name != "readme"}
