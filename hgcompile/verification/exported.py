"""An exported file, read and scored as someone without hgcompile would do it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hgcompile.binding.seeded import Spectra
from hgcompile.errors import HgcompileError, listing
from hgcompile.export.readme import CODE_HEADING
from hgcompile.support.arrays import Arrays, Floats, Integers, from_tensor
from hgcompile.support.extras import require
from hgcompile.support.files import PathLike

_NAMES = ("is", "need_left", "need_right", "start", "cost", "strength", "penalty", "depth")
_OF_A_PARSER = ("words", "temperature", "vocabulary", "span_categories")
_TEXTS = ("filler_names", "category_names")
_STORED = (*_NAMES, *_TEXTS, *_OF_A_PARSER)
_VECTORS = {*_NAMES, "bias", "column", "band", "own_rows", "filler", "left", "right", "root"}


class ExportedFile(NamedTuple):
    """Its arrays, and for a model the names of its inputs and a function that runs it."""

    name: str
    arrays: Arrays
    inputs: tuple[str, ...] = ()
    run: Callable[..., Any] | None = None

    @property
    def is_parser(self) -> bool:
        return "scores" in self.inputs

    def parse(self, words: Sequence[str]) -> tuple[Floats, Arrays]:
        """Where each word is, and a parser's outputs."""
        vocabulary, longest = self.arrays["vocabulary"], self.arrays["words"]
        heard = np.zeros((longest,) * self.arrays["places"] + (len(vocabulary),))
        try:
            for place, word in enumerate(words):
                heard[place].reshape(-1, len(vocabulary))[0, vocabulary.index(word)] = 1
            scores = np.where(heard, 0, -np.inf)[None]
            outputs = self.run(scores, np.array([len(words)])) if self.run else {}
        except Exception as error:
            # Whatever stops the program is a fault of the file.
            raise HgcompileError(f"an error: {error}") from None
        return heard, {name: value[0] for name, value in outputs.items()}

    def tree_energies(self, nodes: Arrays) -> Floats:
        """The factors' formula, for trees whose nodes lie end to end."""
        filler, arrays = nodes["filler"], self.arrays
        strength = np.append(arrays["strength"], 0)
        category = np.append(np.append(arrays["is"], -1)[filler], -1)

        def mismatch(supplied: Integers, needed: Integers) -> Floats:
            return np.where(supplied == needed, 0, strength[supplied] + strength[needed])

        terms = np.append(arrays["penalty"], 0)[filler]
        for side in ("left", "right"):
            terms += mismatch(category[nodes[side]], np.append(arrays[f"need_{side}"], -1)[filler])
        at_root = mismatch(category[nodes["root"]], arrays["start"])
        return np.add.reduceat(terms, nodes["root"]) + at_root

    def unweighted(self) -> "ExportedFile":
        """The same with every violation at 1, so that its energies count them."""
        ones = {name: np.sign(self.arrays[name]) for name in ("strength", "penalty")}
        return self._replace(arrays=self.arrays | ones)

    def state_energies(self, states: Floats) -> Floats:
        if self.run:
            return np.asarray(self.run(states))
        pairs = np.vecdot(states, self.times_w(states))
        return np.asarray(self.arrays["constant"].item() - states @ self.arrays["bias"] - pairs)

    def times_w(self, states: Floats) -> Floats:
        if "W" in self.arrays:
            return np.asarray(self.arrays["W"] @ states.T).T
        spectra = np.fft.rfft(self.arrays["column"]) * np.fft.rfft(states)
        return np.fft.irfft(spectra, states.shape[1])

    def spectra(self, prefix: str, rows: Any) -> Spectra:
        """Some rows of a table of vectors or of phases, in the Fourier domain."""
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
        for place in np.flatnonzero(arrays["penalty"][rows]) if prefix == "filler_" else ():
            phases = arrays["penalty_phases"][np.count_nonzero(arrays["penalty"][: rows[place]])]
            terms[place, band] = arrays["penalty"][rows[place]] ** 0.5 * np.exp(
                2j * np.pi / 256 * phases
            )
        return terms


def open_export(path: PathLike) -> ExportedFile:
    readers = {".npz": _npz, ".mat": _mat, ".mtx": _mtx, ".onnx": _onnx, ".pt2": _pt2}
    path = Path(path)
    if path.suffix.lower() not in readers:
        raise HgcompileError(f"{path}: an export's name ends in one of {listing(readers)}")
    try:
        file = readers[path.suffix.lower()](path)
        for name in _VECTORS & file.arrays.keys():
            file.arrays[name] = np.ravel(file.arrays[name])
        expected = (*_NAMES[:-1], *_TEXTS, *(_OF_A_PARSER if file.is_parser else ()))
        if lacking := [name for name in expected if name not in file.arrays]:
            raise ValueError(f"it lacks {listing(lacking)}")
    except HgcompileError:
        raise
    except Exception as error:
        # Five libraries read these files, and each has errors of its own.
        raise HgcompileError(f"{path}: cannot read this as an export: {error}") from None
    return file


def _npz(path: Path) -> ExportedFile:
    with np.load(path) as members:
        arrays = dict(members)
    if "indptr" in arrays:
        from scipy import sparse

        arrays["W"] = sparse.load_npz(path)
    return ExportedFile(path.name, arrays)


def _mat(path: Path) -> ExportedFile:
    import scipy.io

    arrays = scipy.io.loadmat(path)
    for name in (*_TEXTS, "note"):
        if name in arrays:
            arrays[name] = ["".join(cell) for cell in arrays[name].ravel()]
    return ExportedFile(path.name, arrays)


def _mtx(path: Path) -> ExportedFile:
    """The readme lists the arrays, and the first of them is the file of that very name."""
    import scipy.io

    listed = path.with_suffix(".readme.txt").read_text("utf-8").split(CODE_HEADING)[0]
    first, *others = re.findall(r"^\w+", listed.split("\n\n")[-2], re.MULTILINE)
    arrays = {first: scipy.io.mmread(path)}
    for name in others:
        if name in (*_TEXTS, "note", "names", "units"):
            arrays[name] = path.with_suffix(f".{name}.txt").read_text("utf-8").split("\n")[:-1]
        else:
            arrays[name] = scipy.io.mmread(path.with_suffix(f".{name}.mtx"))
    return ExportedFile(path.name, arrays)


def _onnx(path: Path) -> ExportedFile:
    session = require("onnxruntime", extra="onnx").InferenceSession(path)
    names = tuple(entry.name for entry in session.get_inputs())

    def run(*inputs: Any) -> Floats:
        return np.asarray(session.run(["energy"], dict(zip(names, inputs, strict=True)))[0])

    return ExportedFile(path.name, _stored(session.get_modelmeta().custom_metadata_map), names, run)


def _pt2(path: Path) -> ExportedFile:
    torch, texts = require("torch"), dict.fromkeys(_STORED, "")
    program = torch.export.load(path, extra_files=texts)
    module = program.module()

    def run(*inputs: Any) -> Any:
        outputs = module(*map(torch.tensor, inputs))
        if isinstance(outputs, dict):
            return {name: from_tensor(tensor) for name, tensor in outputs.items()}
        return from_tensor(outputs)

    # A parser's scores have one axis for a word's place, or two.
    arrays = _stored(texts) | {"places": program.example_inputs[0][0].ndim - 2}
    return ExportedFile(path.name, arrays, program.graph_signature.user_inputs, run)


def _stored(texts: Mapping[str, str]) -> Arrays:
    return {name: json.loads(texts[name]) for name in _STORED if texts.get(name)}
