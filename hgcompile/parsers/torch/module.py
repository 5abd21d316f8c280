"""This is the parser that users hold. It takes sentences, and gives trees and learned grammars."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.errors import HgcompileError, LimitError, listing, option, plural
from hgcompile.grammar.model import NONE, Grammar
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.options import Sentence, checked_temperature, lattice_of
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.torch.given_trees import GivenTrees
from hgcompile.parsers.torch.learned import learned_grammar, match_rules, rule_keys
from hgcompile.parsers.torch.lengths import Lengths, Written, as_written, written_of
from hgcompile.parsers.torch.pieces import Outputs, Pieces
from hgcompile.parsers.torch.stages import IMPOSSIBLE
from hgcompile.parsers.torch.sweeps import Scoring, Sweeps
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support import limits
from hgcompile.support.arrays import Longs, from_tensor
from hgcompile.support.files import PathLike
from hgcompile.support.tensors import TensorLike, as_tensor, can_look_at
from hgcompile.surfaces import surface_of
from hgcompile.text.lattice import Lattice, UnsplittableError
from hgcompile.text.nltk_types import Labelled, NltkTree
from hgcompile.text.trees import Tree, from_nested, is_tree_object, leaves, to_nltk
from hgcompile.text.vocabulary import quoted

# A text that cannot be split becomes one place with no word in it.
_NO_WORDS = Lattice(1, ())
# A batch is swept in pieces, each of which has at most `max_units` over this many units and slots.
_PIECES = 4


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
    labels: Tensor
    """Each of `parser.labels` is expected so often on a span; the shape is the span scores'."""
    fillers: Tensor | None = None
    """At temperature 0, each active span has this rule, and any other has -1."""
    splits: Tensor | None = None
    """At temperature 0, each active span's left child ends at this point, and any other has -1."""
    written: tuple[Written, ...] | None = None
    """These are the sentences as they were written, if the lengths came from `parser.inputs`."""


class _Batch(NamedTuple):
    """A caller's inputs have been checked. The answers are to have the type `dtype`."""

    scoring: Scoring
    lengths: Tensor
    written: tuple[Written, ...] | None
    dtype: torch.dtype


class TorchParser(Sweeps):
    """This parser is one fixed network, differentiable in its scores and its rules' weights.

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
    """A batch is swept in pieces well below this size, and refused if its outputs are larger."""
    vocabulary: list[str]
    """These words are the columns of the scores."""
    categories: list[str]
    """These categories are the columns of `Parsed.spans`."""
    labels: list[str]
    """These labels of your trees are the columns of the span scores and of `Parsed.labels`."""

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
        self.labels = list(wiring.labels)
        self.register_buffer("rule_keys", rule_keys(constraints))

    @property
    def rules(self) -> list[str]:
        """Names the filler that each entry of `weight` belongs to."""
        return list(self._context.constraints.filler_names)

    def inputs(self, sentences: Iterable[Sentence | Labelled] | str) -> tuple[Tensor, Lengths]:
        """Makes the scores and the lengths. A word that is there scores 0, and any other -inf.

        An `nltk.Tree` stands for its words, without any traces that the grammar leaves out.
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
        return as_tensor(scores, self.weight), Lengths.of(lengths, tuple(map(as_written, lattices)))

    def forward(
        self,
        scores: TensorLike,
        lengths: TensorLike,
        by_span: bool = False,
        *,
        span_scores: TensorLike | None = None,
        weights: TensorLike | None = None,
    ) -> Parsed:
        """Parses a batch, given log-scores of shape (batch, positions, vocabulary) and lengths.

        Each node adds its entry of `span_scores` (batch, begin, end, labels) to a tree's score.
        `weights` (batch, rules) take the place of `weight`. The answers are in the scores' type.
        With `by_span`, `rules` is (batch, begin, end, rules).
        """
        batch = self._batch(scores, lengths, span_scores, weights)
        found = self._outputs(batch, Parsed._fields, by_span)
        answers = {k: v.to(batch.dtype) if v.is_floating_point() else v for k, v in found.items()}
        return Parsed(**answers, written=batch.written)

    if TYPE_CHECKING:
        __call__ = forward

    def trees(
        self, parsed: Parsed, sentences: Iterable[Sentence | Labelled] | None = None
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
        written = parsed.written
        if sentences is not None:
            written = tuple(map(as_written, self._lattices(sentences)))
        if written is not None and len(written) != count:
            raise HgcompileError(f"this output is for {count:,} sentences, not {len(written):,}")
        if count and parsed.rules.flatten(1).sum(1).max() > limits.TREE_NODES:
            raise LimitError(f"a tree is past the limit of {limits.TREE_NODES:,} nodes")
        tables = zip(from_tensor(parsed.fillers), from_tensor(parsed.splits), strict=True)
        return [
            self._tree(fillers, splits, tokens)
            for (fillers, splits), tokens in zip(tables, written or [()] * count, strict=True)
        ]

    def to_grammar(self, path: PathLike | None = None) -> Grammar:
        """Gives your rules with the probabilities of the weights, and writes them to any `path`."""
        weights = from_tensor(self.in_use(self.weight[None])[0])
        grammar = learned_grammar(self._context, self._wiring, weights)
        if path is not None:
            surface_of(grammar).save(path)
        return grammar

    def __repr__(self) -> str:
        return (
            f"TorchParser(words={self.words}, units={self.units:,}, "
            f"temperature={self.temperature:g}, normalize={self.normalize})"
        )

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *others: Any) -> None:
        if match_rules(state, prefix, self.get_buffer("rule_keys"), self.rules, errors=others[-1]):
            super()._load_from_state_dict(state, prefix, *others)

    @cached_property
    def _given_trees(self) -> GivenTrees:
        return GivenTrees(self._context.transform, self._wiring)

    def _log_prob(self, trees: Sequence[Tree], batch: _Batch) -> Tensor:
        self._require_labels()
        if len(trees) != len(batch.lengths):
            raise HgcompileError(
                f"each sentence needs one tree, but there are {len(trees):,} for "
                f"{len(batch.lengths):,}"
            )
        whole = self._outputs(batch, ["harmony"])["harmony"] / (self.temperature or 1)
        own = self._given_trees.harmony(
            trees, batch.scoring, batch.lengths.tolist(), batch.written, self.temperature
        )
        if can_look_at(whole) and (whole == math.inf).any():
            # Otherwise a caller would mask these trees as if the grammar did not license them.
            message = "under these scores a cycle of unary or empty rules has an infinite sum"
            warnings.warn(f"{message}, which leaves a tree no probability", stacklevel=3)
        is_impossible = (own < IMPOSSIBLE / 2) | whole.isinf()
        return torch.where(is_impossible, -math.inf, own - whole).to(batch.dtype)

    def _outputs(self, batch: _Batch, wanted: Collection[str], by_span: bool = False) -> Outputs:
        """Sweeps a batch, in pieces if it is large."""
        scoring, lengths, wiring = batch.scoring, batch.lengths, self._wiring
        sweep = partial(self.sweep, temperature=self.temperature, by_span=by_span)
        positions = scoring.scores.shape[1]
        if not can_look_at(lengths) or not len(lengths):
            return sweep(scoring, lengths, positions)
        slots = wiring.slot_count(positions) + by_span * (positions + 1) ** 2 * len(self.barred)

        def size(length: int) -> int:
            closures = 0 if scoring.span_scores is None else wiring.closure_count(length)
            return slots + wiring.unit_count(length) + closures

        longest = max(int(lengths.max()), 1)
        self._check_room(1, size(longest))
        self._check_room(len(lengths) if "spans" in wanted else 1, slots)
        room = self.max_units // _PIECES
        if len(lengths) * size(longest) <= room:
            return sweep(scoring, lengths, longest)
        if not all(can_look_at(part) for part in scoring if part is not None):
            # The transforms of `torch.func` cannot follow a piece that is computed again.
            self._check_room(len(lengths), size(longest))
            return sweep(scoring, lengths, longest)
        return Pieces(sweep, lengths, size, room).outputs(scoring, wanted)

    def _words_of(self, sentence: Any) -> Any:
        """Gives a tree's words. A Lark grammar's tree lacks the ignored text, so it has none."""
        if not is_tree_object(sentence) or self._wiring.wide_words:
            return sentence
        spoken = self._context.surface.spoken(from_nested(sentence))
        return [] if spoken is None else leaves(spoken)

    def _lattices(self, sentences: Iterable[Sentence | Labelled] | str) -> Iterator[Lattice]:
        if not isinstance(sentences, Iterable):
            raise HgcompileError(f"expected a list of sentences, not {sentences!r:.60}")
        unknown: list[str] = []
        for number, sentence in enumerate(
            [sentences] if isinstance(sentences, str) or is_tree_object(sentences) else sentences, 1
        ):
            try:
                words = self._words_of(sentence)
                lattice = lattice_of(self._context, words, self.words, f"sentence {number:,}")
                lacking = self._context.surface.vocabulary.unknown_words(lattice)
            except UnsplittableError as error:
                lattice, lacking = _NO_WORDS, [error.piece]
            if not self._wiring.wide_words and any(t.end > t.begin + 1 for t in lattice.tokens):
                raise HgcompileError(f"sentence {number:,} has a word that covers several places")
            unknown += [f"{quoted(word)} in sentence {number:,}" for word in lacking]
            yield lattice
        if unknown:
            warnings.warn(f"unknown words, which leave no parse: {listing(unknown)}", stacklevel=3)

    def _batch(
        self,
        scores: TensorLike,
        lengths: TensorLike,
        span_scores: TensorLike | None,
        weights: TensorLike | None,
    ) -> _Batch:
        """Checks a caller's inputs, and converts them to the parser's type."""
        checked_temperature(self.temperature)
        written, like = written_of(lengths), self.weight
        scores, lengths = as_tensor(scores, like), as_tensor(lengths, like)
        self._check_words(scores, lengths)
        count, points, rules = len(lengths), scores.shape[1] + 1, len(self.barred)
        weights = as_tensor(self.weight if weights is None else weights, like)
        if weights.shape not in ((rules,), (1, rules), (count, rules)):
            raise HgcompileError(
                f"weights have shape ({rules},) or (batch, rules), which is here {(count, rules)}, "
                f"not {tuple(weights.shape)}"
            )
        if span_scores is not None:
            self._require_labels()
            span_scores = as_tensor(span_scores, like).to(like.dtype)
            if span_scores.shape != (shape := (count, points, points, len(self.labels))):
                raise HgcompileError(
                    f"span_scores have shape (batch, positions + 1, positions + 1, labels), which "
                    f"is here {shape}, not {tuple(span_scores.shape)}"
                )
        weights = self.in_use(weights.to(like.dtype).reshape(-1, rules))
        scoring = Scoring(scores.to(like.dtype), span_scores, weights)
        return _Batch(scoring, lengths.to(scores.device, torch.int64), written, scores.dtype)

    def _require_labels(self) -> None:
        if not self._context.transform.keeps_trees:
            raise HgcompileError(
                "the strict normal form merges trees and drops nodes, so it can score neither "
                f"spans nor given trees; compile with {option('normal_form', 'flexible')}"
            )

    def _check_words(self, scores: Tensor, lengths: Tensor) -> None:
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
        if lengths.is_floating_point() or (
            can_look_at(lengths) and ((lengths < 0) | (lengths > positions)).any()
        ):
            raise HgcompileError(f"lengths are whole numbers from 0 to {positions}")

    def _check_room(self, batch: int, size: int) -> None:
        if batch * size > self.max_units:
            fit = self.max_units // size
            raise LimitError(
                f"this batch has {batch * size:,} units and slots, and max_units is "
                f"{self.max_units:,}; there is room for {fit:,} {plural('sentence', fit)} at a time"
            )

    def _tree(self, fillers: Longs, splits: Longs, tokens: Written) -> NltkTree | None:
        constraints, column_of = self._context.constraints, self._wiring.phrases.searchsorted
        ends = np.flatnonzero(fillers[0, :, column_of(constraints.start)] != NONE)
        if not len(ends):
            return None
        written = {token[:3]: token[3] for token in reversed(tokens)}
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
