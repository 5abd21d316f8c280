"""The parser that users hold: sentences in, and trees and learned grammars out."""

import math
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.errors import HgcompileError, LimitError, listing, plural
from hgcompile.grammar.model import NONE, Grammar
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.options import Sentence, checked_temperature, lattice_of
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.torch.learned import learned_grammar
from hgcompile.parsers.torch.stages import can_look_at
from hgcompile.parsers.torch.sweeps import Sweeps
from hgcompile.parsers.torch.wiring import Wiring
from hgcompile.support import limits
from hgcompile.support.arrays import Longs, from_tensor
from hgcompile.support.files import PathLike
from hgcompile.support.tensors import as_tensor
from hgcompile.surfaces import surface_of
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.trees import to_nltk
from hgcompile.text.vocabulary import quoted

# What stands for a text that cannot be split: one place, with no word in it.
_NO_WORDS = Lattice(1, ())


class Parsed(NamedTuple):
    """`harmony` is (batch,). The activations are `spans` (batch, begin, end, categories), `rules`
    (batch, fillers) and `words`, which is shaped as the scores were.

    At temperature 0, `fillers` and `splits` give each active span's rule and the point at which
    its left child ends. `lattices` holds the sentences as they were written, if that is known.
    """

    harmony: Tensor
    spans: Tensor
    rules: Tensor
    words: Tensor
    fillers: Tensor | None = None
    splits: Tensor | None = None
    lattices: tuple[Lattice, ...] | None = None


class TorchParser(Sweeps):
    """From the words' log-scores (batch, positions, vocabulary) and the lengths to a `Parsed`.

    It computes in the type of its `weight`, float64 unless converted, and answers in the scores'.
    """

    def __init__(
        self,
        context: Parser,
        wiring: Wiring,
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
        """What each weight stands for: the network's fillers."""
        return list(self._context.constraints.filler_names)

    def inputs(self, sentences: Iterable[Sentence] | str) -> tuple[Tensor, Tensor]:
        """Scores that are 0 for the words written and -inf for all others, and the lengths."""
        lattices = tuple(self._lattices(sentences))
        shape = self._wiring.scores_shape(self.words)
        self._check_room(len(lattices), math.prod(shape))
        scores = np.full((len(lattices), *shape), -np.inf)
        columns = {word: column for column, word in enumerate(self.vocabulary)}
        for row, lattice in zip(scores, lattices, strict=True):
            for begin, end, word, _ in lattice.tokens:
                if word in columns:
                    at = (begin, end - begin - 1) if self._wiring.wide_words else (begin,)
                    row[*at, columns[word]] = 0
        lengths = as_tensor(np.array([one.length for one in lattices], np.int64), self.weight)
        # A word in a tree is as it was written, which may not be as the grammar knows it.
        vars(lengths)["lattices"] = lattices
        return as_tensor(scores, self.weight), lengths

    def forward(self, scores: Any, lengths: Any, by_span: bool = False) -> Parsed:  # type: ignore[override]
        """With `by_span`, `rules` is (batch, begin, end, fillers)."""
        lattices = getattr(lengths, "lattices", None)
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

    def trees(self, parsed: Parsed, sentences: Iterable[Sentence] | None = None) -> list[Any]:
        """Each sentence's best tree as an nltk.Tree, or None. It is read off the active units."""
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
        """Your own rules with the probabilities that the weights give, also written to `path`."""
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
        """Check the inputs. Spans wider than the longest sentence need not be swept."""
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

    def _tree(self, fillers: Longs, splits: Longs, lattice: Lattice) -> Any:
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
