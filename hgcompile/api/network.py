"""The Python interface: compile(), load(), and the Network that they give."""

import math
import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hgcompile import binding as bindings
from hgcompile.api import given, treebanks
from hgcompile.api.scoring import score
from hgcompile.artifact import folder
from hgcompile.artifact.file import Artifact
from hgcompile.binding.protocol import Binding, Options, Reading, State, Vectors
from hgcompile.binding.role_vectors import DEFAULT_DIM
from hgcompile.errors import (
    GrammarWarning,
    HgcompileError,
    UnreadableStateError,
    WeightsWarning,
    whole_number,
)
from hgcompile.grammar import analysis, model
from hgcompile.harmony.constraints import constraints_of
from hgcompile.harmony.mismatch import Weights, structure_cost, structure_energy
from hgcompile.harmony.structure import Constituent, Structure
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation, find_violations, tidy
from hgcompile.normal_forms import to_normal_form
from hgcompile.normal_forms.strengths import constraint_strengths
from hgcompile.reading import read_string
from hgcompile.reading.sources import to_grammar
from hgcompile.reading.strengths import Strengths
from hgcompile.support.files import PathLike, write_bytes
from hgcompile.support.progress import announce
from hgcompile.surfaces import surface_of
from hgcompile.text import trees
from hgcompile.treebank import induction
from hgcompile.treebank.evalb import Scores

if TYPE_CHECKING:
    from hgcompile.export.formats import Exported
    from hgcompile.parsers.results import Parse
    from hgcompile.verification.report import Report


class Grammar(model.Grammar):
    """A grammar as it was read, ready to compile."""

    @classmethod
    def fromstring(cls, text: str, *, start: str | None = None, normalize: bool = False) -> Self:
        """Read a grammar in any notation that a grammar file may have."""
        return cls.of(read_string(text, start=start, normalize=normalize))

    def save(self, path: PathLike) -> Path:
        """Write the text that it was read from, or else its rules as NLTK writes them."""
        if self.source and self._is_as_written(self.source):
            write_bytes(path, self.source.text.encode())
        else:
            surface_of(self).save(path)
        return Path(path)

    def _is_as_written(self, source: model.Source) -> bool:
        """Whether the text alone gives this grammar, with no `start` or `normalize`."""
        if source.start_given:
            return False
        try:
            again = read_string(source.text, name=source.name)
        except HgcompileError:
            return False
        return again.probabilities == self.probabilities

    @classmethod
    def of(cls, grammar: model.Grammar) -> Self:
        return cls(*(getattr(grammar, field.name) for field in fields(grammar)))


def compile(
    source: Any,
    *,
    binding: str = "tpr",
    normal_form: str = "flexible",
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
    basis: str = "local",
    dim: int | None = None,
    depth: int | None = None,
    seed: int = 0,
    vectors: Vectors | PathLike | None = None,
    circulant: str | None = None,
    strengths: Strengths | None = None,
) -> "Network":
    """Compile a grammar file, a Grammar, or NLTK's CFG, PCFG or FeatureGrammar."""
    announce("Reading the grammar")
    grammar = to_grammar(
        source, start=start, normalize=normalize, encoding=encoding, strengths=strengths
    )
    announce("Compiling")
    transform = to_normal_form(grammar, normal_form)
    normal, constraints = transform.grammar, constraints_of(transform)
    if binding == "tpr" and depth is not None and dim is not None:
        raise HgcompileError("--dim sizes the folded W, and --depth the explicit one; give one")
    if depth is None:
        dim = DEFAULT_DIM if binding == "tpr" and dim is None else dim
        depth = analysis.depth_for_a_tree(normal, at_least=Options.depth)
    options = Options(binding, normal_form, basis, dim, depth, seed, circulant)
    own = bindings.load_vectors(vectors) if isinstance(vectors, str | os.PathLike) else vectors
    artifact = Artifact(grammar, bindings.create(constraints, options, own))
    for warning in artifact.warnings:
        warnings.warn(warning, GrammarWarning, stacklevel=2)
    return Network(artifact)


def induce(trees: Any, *, plain: bool = False, encoding: str | None = None) -> Grammar:
    """A weighted grammar from trees, or from their files or folders.

    It has annotated names and classes for unknown words, unless it is to be `plain`.
    """
    return Grammar.of(induction.induce(treebanks.all_trees(trees, encoding), plain).grammar)


def load(path: PathLike) -> "Network":
    """Open an artifact, or the folder that holds one."""
    return Network(folder.load(path))


class Network:
    """Weights under which exactly the grammatical trees have zero energy.

    A tree is an nltk.Tree, bracketed text, or nested lists; None is the empty structure. Where a
    method takes a batch, that is a list of trees or states, or an array with one state a row.
    """

    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact
        self._binding, self._constraints = artifact.binding, artifact.constraints

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.artifact,)

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar.of(self.artifact.grammar)

    @property
    def options(self) -> Options:
        return self.artifact.options

    @property
    def fillers(self) -> list[str]:
        """What each filler stands for, in the order of a position's units."""
        return list(self._constraints.filler_names)

    @property
    def strengths(self) -> dict[str, float]:
        """The strength of every constraint, whether given or inherited."""
        named = constraint_strengths(self.artifact.transform)
        return {name: strength.value for name, strength in named.items()}

    def encode(self, tree: Any, depth: int | None = None, *, flat: bool = False) -> State:
        """A tree's state. With `flat` or a `depth`, it is the vector that `weights` scores."""
        if self._is_batch(tree):
            states = [self.encode(one, depth, flat=flat) for one in tree]
            shapes = {getattr(state, "shape", None) for state in states}
            return (
                self._own(np.array(states)) if len(shapes) == 1 and None not in shapes else states
            )
        if depth is not None:
            depth = whole_number("depth", depth)
            return self._own(self._binding.flatten(self._structure(tree), depth))
        form = self._binding.flat() if flat else self._binding
        return self._own(form.encode(self._constituents(tree)))

    def read(self, state: State) -> Any:
        """Whatever structure the state holds, with the residual; a Reading, or a list of them."""
        if self._is_batch(state):
            return [self.read(one) for one in state]
        binding, state = self._state(state)
        reading = binding.read(state)
        if reading.structure:
            given.mark(reading.structure, self._constraints.digest)
        return reading

    def decode(self, state: State | Reading) -> Any:
        """The nltk.Tree that a state holds. A Reading gives what was found, even if incomplete."""
        if not isinstance(state, Reading):
            if self._is_batch(state):
                return [self.decode(one) for one in state]
            state = self._whole_reading(state)
        given.check_maker(state.structure, self._constraints.digest)
        return trees.to_nltk(self.artifact.trees.tree(Derivation.of_structure(state.structure)))

    def energy(self, tree_or_state: Any, readout: str = "cleanup") -> Any:
        """A float that is 0 exactly for a grammatical tree, or an array for a batch."""
        _check_readout(readout)
        if self._is_batch(tree_or_state):
            return np.array([self.energy(one, readout) for one in tree_or_state])
        binding, state = self._state(tree_or_state)
        return binding.energy(state, readout)

    def score(self, tree: Any, readout: str = "cleanup") -> Any:
        """The energy of a tree or a state, and the verdict that this read-out allows."""
        _check_readout(readout)
        if self._is_batch(tree):
            return [self.score(one, readout) for one in tree]
        if self._is_state(tree):
            return score(*self._state(tree), readout)
        structure = self._constituents(tree)
        return score(self._binding, self._binding.encode(structure), readout, structure)

    def cost(self, tree: Any) -> Any:
        """-ln p of a grammatical tree of a weighted grammar, and otherwise None; or a list."""
        if self._is_batch(tree):
            return list(map(self.cost, tree))
        is_state = self._is_state(tree)
        structure = self._whole_reading(tree).structure if is_state else self._constituents(tree)
        if not self._constraints.weighted or structure_energy(self._constraints, structure):
            return None
        return structure_cost(self._constraints, structure)

    def violations(self, tree: Any) -> list[Any]:
        """What is wrong with a tree, in the user's labels. Their energies add up to the tree's."""
        if self._is_batch(tree):
            return list(map(self.violations, tree))
        if self._is_state(tree):
            return self._violations_of_state(tree)
        if tree is None:
            start = self.grammar.shown(self.grammar.start).name
            return [Violation(f"missing {start}", tidy(self._constraints.constant), ())]
        return find_violations(self.artifact.placer, given.as_tree(tree))

    def blend(self, tree_or_state: Any, word: str, other: str, share: float) -> State:
        """The state with `(1 - share) word + share other` wherever it has `word`."""
        if self._is_batch(tree_or_state):
            return [self.blend(one, word, other, share) for one in tree_or_state]
        return self._own(bindings.blend_word(*self._state(tree_or_state), word, other, share))

    def repair(self, state: State) -> State:
        """The state of a grammatical tree near a damaged or partial one."""
        from hgcompile.parsers.settling.repair import repair

        if self._is_batch(state):
            return [self.repair(one) for one in state]
        return self._own(repair(*self._state(state)))

    def weights(self, depth: int | None = None) -> Weights:
        """The one matrix that scores `encode(tree, flat=True)`, or `encode(tree, depth)`."""
        weights = self._binding.flat(_checked(depth)).weights()
        _warn([weights.caveat])
        return weights

    def parse(
        self, sentence: str | Sequence[str], method: str = "chart", **options: Any
    ) -> "Parse":
        return self.artifact.parser.parse(sentence, method, **options)

    def parse_all(
        self,
        sentences: Path | Iterable[str | Sequence[str]],
        *,
        jobs: int | None = None,
        **options: Any,
    ) -> Iterator["Parse"]:
        """Parse a stream of sentences in order, on `jobs` processes or joblib's active back end."""
        from hgcompile.api.batches import parse_all

        return parse_all(self.artifact, sentences, jobs=jobs, **options)

    def evaluate(
        self, gold: Any, method: str = "chart", *, encoding: str | None = None
    ) -> "Scores":
        """Parse the words of trees, or of their files or folders, and score as evalb does."""
        return treebanks.evaluate(self.artifact, gold, encoding, method)

    def surprisal(self, sentence: str | Sequence[str], **options: Any) -> Any:
        """One step for each word and one for the end, with its surprisal and entropy in bits."""
        from hgcompile.api.word_by_word import surprisal

        return surprisal(self.artifact, sentence, **options)

    def prefix(self, words: str | Sequence[str] = (), **options: Any) -> Any:
        """The state after these words, which can be advanced and branched."""
        from hgcompile.api.word_by_word import prefix

        return prefix(self.artifact, words, **options)

    def generate(self, count: int | None = 10, **options: Any) -> Any:
        """Trees drawn by the grammar's probabilities."""
        from hgcompile.api.word_by_word import generate

        return generate(self.artifact, count, **options)

    def verify(
        self,
        sentences: PathLike | Iterable[str | Sequence[str]] | None = None,
        trees: PathLike | Iterable[Any] | None = None,
        *,
        samples: int | None = None,
        jobs: int | None = None,
        encoding: str | None = None,
        export: PathLike | None = None,
        column: str | None = None,
    ) -> "Report":
        """Check the weights, or an `export` of them, against NLTK, on sentences and trees."""
        from hgcompile.verification.verify import verify

        knows, cases = self.artifact.surface.knows, given.as_trees(trees, encoding)
        lines = (
            None if sentences is None else given.as_sentences(sentences, encoding, knows, column)
        )
        return verify(self, lines, cases, samples=samples, jobs=jobs, export=export)

    def save(self, path: PathLike) -> Path:
        """Write the artifact to a path that ends in .safetensors, or else into that folder."""
        return folder.save_compiled(path, self.artifact)[0]

    def export(self, path: PathLike, depth: int | None = None, **options: Any) -> list[Path]:
        """Write the weights as .npz, .mat, .mtx, .onnx or .pt2, with the options of `exported`."""
        written = self.exported(path, depth, **options)
        _warn(written.warnings)
        return written.paths

    def exported(
        self,
        path: PathLike,
        depth: int | None = None,
        *,
        trees: PathLike | Iterable[Any] | None = None,
        encoding: str | None = None,
        **options: Any,
    ) -> "Exported":
        """Export, and give the files with notes on what they hold."""
        from hgcompile.export.formats import ExportRequest, export

        request = ExportRequest(_checked(depth), trees=given.as_trees(trees, encoding), **options)
        return export(self.artifact, path, request)

    def to_torch(self, depth: int | None = None, *, kind: str = "flat", **options: Any) -> Any:
        """A torch.nn.Module of this kind, which `docs/reference/export.md` describes."""
        from hgcompile.export.modules import to_torch

        return to_torch(self.artifact, self._structures, _checked(depth), kind, **options)

    def to_nengo(self, **options: Any) -> Any:
        """A nengo.Network of spiking neurons, with `.input` and `.energy`."""
        from hgcompile.export.modules import to_nengo

        return to_nengo(self.artifact, **options)

    def __repr__(self) -> str:
        return f"<Network: {self.artifact.summary()[0][1]}; {self.options.binding}>"

    def _repr_html_(self) -> str:
        rows = self.artifact.summary() + [("warning", text) for text in self.artifact.warnings]
        style = 'style="text-align:left;white-space:pre-line"'
        cells = (f"<tr><th>{name}</th><td {style}>{escape(text)}</td></tr>" for name, text in rows)
        return f"<table>{''.join(cells)}</table>"

    def _constituents(self, tree: Any) -> list[Constituent]:
        return [] if tree is None else self.artifact.placer.constituents(given.as_tree(tree))

    def _structure(self, tree: Any) -> Structure:
        return frozenset(self._constituents(tree))

    def _own(self, state: State) -> State:
        given.mark(state, self._maker(state[0] if np.ndim(state) > 1 and len(state) else state))
        return state

    def _structures(self, trees: Any, encoding: str | None = None) -> list[Structure]:
        return list(map(self.artifact.placer.structure, given.as_trees(trees, encoding) or ()))

    def _maker(self, state: State) -> bytes:
        return self._binding.reader_of(state).units_digest

    def _is_state(self, value: Any) -> bool:
        return given.as_state(self._binding, value) is not None

    def _state(self, value: Any) -> tuple[Binding, State]:
        """A state, or the state of a tree, with the binding that reads it."""
        state = given.as_state(self._binding, value)
        if state is None:
            return self._binding, self._binding.encode(self._constituents(value))
        given.check_maker(state, self._maker(state))
        return self._binding.reader_of(state), state

    def _whole_reading(self, state: State) -> Reading:
        reading: Reading = self.read(state)
        if not reading.complete:
            message = f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
            raise UnreadableStateError(message)
        return reading

    def _violations_of_state(self, state: State) -> list[Violation]:
        """Those of its tree, if they account for the state's energy."""
        reading = self._whole_reading(state)
        violations = self.violations(self.decode(reading) if reading.structure else None)
        energy, listed = self.energy(state), sum(violation.energy for violation in violations)
        if not math.isclose(energy, listed, rel_tol=1e-6, abs_tol=1e-4):
            raise UnreadableStateError(
                f"this state has energy {energy:.6g}, but the tree that it decodes to has "
                f"{listed:.6g}; pass the tree that you encoded, or net.decode(state)"
            )
        return violations

    def _is_batch(self, value: Any) -> bool:
        return given.is_batch(self._binding, value)


def _checked(depth: int | None) -> int | None:
    return None if depth is None else whole_number("depth", depth)


def _check_readout(readout: str) -> None:
    if readout not in ("cleanup", "linear"):
        raise HgcompileError(f"the read-out is 'cleanup' or 'linear', not {readout!r}")


def _warn(caveats: Iterable[str]) -> None:
    for caveat in filter(None, caveats):
        warnings.warn(caveat, WeightsWarning, stacklevel=3)
