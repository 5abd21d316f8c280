"""This is the parser that users hold. It takes sentences, and gives trees and learned grammars."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.errors import HgcompileError, LimitError, listing, plural
from hgcompile.grammar.model import NONE, Grammar
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.options import Sentence, checked_temperature, lattice_of
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.torch.learned import learned_grammar
from hgcompile.parsers.torch.lengths import Lengths
from hgcompile.parsers.torch.stages import can_look_at
from hgcompile.parsers.torch.sweeps import Sweeps
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support import limits
from hgcompile.support.arrays import Longs, from_tensor
from hgcompile.support.files import PathLike
from hgcompile.support.tensors import TensorLike, as_tensor
from hgcompile.surfaces import surface_of
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.trees import to_nltk
from hgcompile.text.vocabulary import quoted

# A text that cannot be split becomes one place with no word in it.
_NO_WORDS = Lattice(1, ())


class Parsed(NamedTuple):
    """The parser gives this for a batch of sentences."""

    harmony: Tensor
    """Each sentence's harmony is its log probability at temperature 1, or -inf with no tree."""
    spans: Tensor
    """Each category is expected so often on a span, in shape (batch, begin, end, categories)."""
    rules: Tensor
    """Each of `parser.rules` is expected so often; the shape is (batch, rules)."""
    words: Tensor
    """Each word has this probability in each place; the shape is that of the scores."""
    fillers: Tensor | None = None
    """At temperature 0, each active span has this rule, and any other has -1."""
    splits: Tensor | None = None
    """At temperature 0, each active span's left child ends at this point, and any other has -1."""
    lattices: tuple[Lattice, ...] | None = None
    """These are the sentences as they were written, if the lengths came from `parser.inputs`."""


class TorchParser(Sweeps):
    """This parser is one fixed network, differentiable in its words' scores and rules' weights.

    `net.to_torch(kind="parser")` makes it. It computes in float64 unless it is converted.

    >>> net = hgcompile.compile("grammars/blouw2015.cfg")
    >>> parser = net.to_torch(kind="parser", words=4, temperature=0, quiet=True)
    >>> print(*parser.trees(parser(*parser.inputs(["a b", "b a"]))))
    (S (A a) (B b)) None
    """

    words: int
    """A sentence may have at most this many words."""
    units: int
    """The network has this many units for a sentence of that length."""
    max_units: int
    """A batch with more units and slots than this is refused."""
    vocabulary: list[str]
    """These words are the columns of the scores."""
    categories: list[str]
    """These categories are the columns of `Parsed.spans`."""

    def __init__(
        self,
        context: Parser,
        wiring: SweepWiring,
        temperature: float,
        normalize: bool,
    ) -> None:
        super().__init__(wiring, temperature, normalize)
        self._context, self._wiring, self.max_units = context, wiring, wiring.max_units
        constraints = context.constraints
        self.words = wiring.longest
        self.units = wiring.unit_count(self.words)
        self.vocabulary = list(wiring.vocabulary)
        self.categories = list(map(constraints.show_category, wiring.phrases.tolist()))

    @property
    def rules(self) -> list[str]:
        """Names the filler that each entry of `weight` belongs to."""
        return list(self._context.constraints.filler_names)

    def inputs(self, sentences: Iterable[Sentence] | str) -> tuple[Tensor, Lengths]:
        """Makes the scores and the lengths. A word that is there scores 0, and any other -inf.

        A class that stands for an unknown word scores the log-probability of its spelling.
        """
        lattices = tuple(self._lattices(sentences))
        shape = self._wiring.scores_shape(self.words)
        self._check_room(len(lattices), math.prod(shape))
        scores = np.full((len(lattices), *shape), -np.inf)
        columns = {word: column for column, word in enumerate(self.vocabulary)}
        for row, lattice in zip(scores, lattices, strict=True):
            for token in lattice.tokens:
                begin, end, word, _ = token
                if word in columns:
                    at = (begin, end - begin - 1) if self._wiring.wide_words else (begin,)
                    row[*at, columns[word]] = 0 - self._context.surface.spelling_cost([token])
        lengths = as_tensor(np.array([one.length for one in lattices], np.int64), self.weight)
        return as_tensor(scores, self.weight), Lengths.of(lengths, lattices)

    def forward(  # type: ignore[override]
        self, scores: TensorLike, lengths: TensorLike, by_span: bool = False
    ) -> Parsed:
        """Parses a batch, given log-scores of shape (batch, positions, vocabulary) and lengths.

        It answers in the scores' type. With `by_span`, `rules` is (batch, begin, end, rules).
        """
        lattices = lengths.lattices if isinstance(lengths, Lengths) else None
        scores, lengths = as_tensor(scores, self.weight), as_tensor(lengths, self.weight)
        checked_temperature(self.temperature)
        longest = self._longest(scores, lengths)
        if can_look_at(lengths):
            of_rules = (scores.shape[1] + 1) ** 2 * len(self.weight) if by_span else 0
            self._check_room(len(lengths), self._wiring.size(longest, scores.shape[1]) + of_rules)
        lengths = lengths.to(scores.device, torch.int64)
        found = self.sweep(scores.to(self.weight.dtype), lengths, longest, by_span)
        answers = {k: v.to(scores.dtype) if v.is_floating_point() else v for k, v in found.items()}
        return Parsed(**answers, lattices=lattices)

    if TYPE_CHECKING:
        __call__ = forward

    def trees(
        self, parsed: Parsed, sentences: Iterable[Sentence] | None = None
    ) -> list[NltkTree | None]:
        """Reads each sentence's best tree, or None, off the units that are active at temperature 0.

        The leaves are the words as they were written, if the lengths came from `inputs` or the
        `sentences` are given. Otherwise they are the words of the `vocabulary`.
        """
        if parsed.fillers is None or parsed.splits is None:
            raise HgcompileError(
                "above temperature 0 the activations blend many trees; set parser.temperature = 0 "
                "and run the parser again"
            )
        count = len(parsed.harmony)
        lattices = parsed.lattices if sentences is None else tuple(self._lattices(sentences))
        if lattices is not None and len(lattices) != count:
            raise HgcompileError(f"this output is for {count:,} sentences, not {len(lattices):,}")
        if count and parsed.rules.flatten(1).sum(1).max() > limits.TREE_NODES:
            raise LimitError(f"a tree is past the limit of {limits.TREE_NODES:,} nodes")
        tables = zip(from_tensor(parsed.fillers), from_tensor(parsed.splits), strict=True)
        return [
            self._tree(fillers, splits, lattice)
            for (fillers, splits), lattice in zip(
                tables, lattices or [_NO_WORDS] * count, strict=True
            )
        ]

    def to_grammar(self, path: PathLike | None = None) -> Grammar:
        """Gives your rules with the probabilities of the weights, and writes them to any `path`."""
        grammar = learned_grammar(self._context, self._wiring, from_tensor(self.weights_in_use()))
        if path is not None:
            surface_of(grammar).save(path)
        return grammar

    def __repr__(self) -> str:
        return (
            f"TorchParser(words={self.words}, units={self.units:,}, "
            f"temperature={self.temperature:g}, normalize={self.normalize})"
        )

    def _lattices(self, sentences: Iterable[Sentence] | str) -> Iterator[Lattice]:
        if not isinstance(sentences, Iterable):
            raise HgcompileError(f"expected a list of sentences, not {sentences!r:.60}")
        unknown: list[str] = []
        for number, sentence in enumerate(
            [sentences] if isinstance(sentences, str) else sentences, 1
        ):
            try:
                lattice = lattice_of(self._context, sentence, self.words, f"sentence {number:,}")
                lacking = self._context.surface.vocabulary.unknown_words(lattice)
            except UnsplittableError as error:
                lattice, lacking = _NO_WORDS, [error.piece]
            if not self._wiring.wide_words and any(t.end > t.begin + 1 for t in lattice.tokens):
                raise HgcompileError(f"sentence {number:,} has a word that covers several places")
            unknown += [f"{quoted(word)} in sentence {number:,}" for word in lacking]
            yield lattice
        if unknown:
            warnings.warn(f"unknown words, which leave no parse: {listing(unknown)}", stacklevel=3)

    def _longest(self, scores: Tensor, lengths: Tensor) -> int:
        """Checks the inputs, and gives the greatest length, past which nothing is swept."""
        if self.weight.dtype not in (torch.float32, torch.float64):
            raise HgcompileError(
                f"the parser computes in float32 or float64, not {self.weight.dtype}"
            )
        positions = scores.shape[1] if scores.ndim > 1 else 0
        shape = (*lengths.shape, *self._wiring.scores_shape(positions))
        if lengths.ndim != 1 or scores.shape != shape or not 0 < positions <= self.words:
            places = "positions, positions" if self._wiring.wide_words else "positions"
            raise HgcompileError(
                f"scores have shape (batch, {places}, {len(self.vocabulary)}), with 1 to "
                f"{self.words} positions, and lengths (batch,), not {tuple(scores.shape)} and "
                f"{tuple(lengths.shape)}"
            )
        if not scores.is_floating_point():
            raise HgcompileError(f"scores are log-scores in floating point, not {scores.dtype}")
        if not can_look_at(lengths) or not len(lengths):
            return positions
        least, most = torch.stack([lengths.min(), lengths.max()]).tolist()
        if lengths.is_floating_point() or not 0 <= least <= most <= positions:
            raise HgcompileError(f"lengths are whole numbers from 0 to {positions}")
        return max(int(most), 1)

    def _check_room(self, batch: int, size: int) -> None:
        if batch * size > self.max_units:
            fit = self.max_units // size
            raise LimitError(
                f"this batch has {batch * size:,} units and slots, and max_units is "
                f"{self.max_units:,}; there is room for {fit:,} {plural('sentence', fit)} at a time"
            )

    def _tree(self, fillers: Longs, splits: Longs, lattice: Lattice) -> NltkTree | None:
        constraints, column_of = self._context.constraints, self._wiring.phrases.searchsorted
        ends = np.flatnonzero(fillers[0, :, column_of(constraints.start)] != NONE)
        if not len(ends):
            return None
        written = {token[:3]: token.text for token in reversed(lattice.tokens)}
        found: list[int] = []
        texts: list[str] = []
        pending = [(constraints.start, 0, int(ends[-1]))]
        while pending:
            category, begin, end = pending.pop()
            if constraints.words.get(word := constraints.symbols[category].name) == category:
                found.append(constraints.fillers_of[category][0])
                texts.append(written.get((begin, end, word), word))
                continue
            slot = begin, end, column_of(category)
            found.append(int(fillers[slot]))
            split, (_, left, right) = int(splits[slot]), constraints.columns[found[-1]]
            pending += [
                one for one in [(right, split, end), (left, begin, split)] if one[0] != NONE
            ]
        derivation = Derivation(tuple(found), tuple(texts))
        return to_nltk(self._context.trees.tree(derivation))
