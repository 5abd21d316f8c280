"""In the first sweep harmony goes up from the words, and in the second need comes down."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hgcompile.grammar.model import NONE
from hgcompile.grammar.totals import ROUNDING
from hgcompile.parsers.torch.cycles import Cycle
from hgcompile.parsers.torch.stages import (
    IMPOSSIBLE,
    Links,
    Splits,
    StageUnits,
    Sweep,
    bounded,
    is_finite,
    pool,
    register,
    scaled,
    zeros,
)
from hgcompile.parsers.torch.wiring import SweepWiring, Width

Activations = list[tuple[StageUnits, Tensor]]


class Scoring(NamedTuple):
    """A tree's score adds up these, of which `weights` may have one row for all the sentences."""

    scores: Tensor
    span_scores: Tensor | None
    weights: Tensor


class Shares(NamedTuple):
    """The upward sweep leaves each unit's share of its slot for the downward one, at each width."""

    of_splits: Tensor | None
    of_links: list[list[Tensor]]


class Spans(torch.nn.Module):
    """This module holds the stages of all the spans of one width."""

    lefts: Tensor
    rights: Tensor

    def __init__(self, wiring: SweepWiring, width: int) -> None:
        super().__init__()
        layout: Width = wiring.widths[width]
        labels = np.append(wiring.label_of[wiring.constraints.category], len(wiring.labels))
        self.rows = len(layout.categories)
        self.word_rows = len(wiring.words) if wiring.has_words(width) else 0
        roots = np.flatnonzero(layout.categories == wiring.constraints.start)
        self.root = int(roots[0]) if len(roots) else None
        self.splits = Splits(layout.splits, labels) if len(layout.splits) else None
        self.links = torch.nn.ModuleList(
            Cycle(units, labels, wordless=not width) if cyclic else Links(units, labels)
            for units, cyclic in layout.links
        )
        register(self, lefts=layout.lefts, rights=layout.rights)

    def up(
        self, leaves: Tensor, lefts: Tensor, rights: Tensor, sweep: Sweep
    ) -> tuple[Tensor, Shares]:
        """Fills this width's table, whose first rows are the words' `leaves`, if it has any."""
        rest = leaves.new_full((self.rows - self.word_rows, *leaves.shape[1:]), IMPOSSIBLE)
        table, of_splits = torch.cat([leaves, rest]), None
        if self.splits:
            pooled, of_splits = self.splits.up(lefts, rights, sweep)
            table = table.index_copy(0, self.splits.parents, pooled)
        return self.link(table, of_splits, sweep)

    def link(self, table: Tensor, of_splits: Tensor | None, sweep: Sweep) -> tuple[Tensor, Shares]:
        shares = Shares(of_splits, [])
        for stage in self._stages():
            table, share = stage.up(table, sweep)
            shares.of_links.append(share)
        return table, shares

    def down(self, need: Tensor, shares: Shares, sweep: Sweep) -> tuple[Tensor, Activations]:
        """Gives the need for the words, and each stage's activations, with the splits' last."""
        found: Activations = []
        for stage, share in zip(self._stages()[::-1], shares.of_links[::-1], strict=True):
            need, activations = stage.down(need, share, sweep)
            found.append((stage, activations))
        if self.splits and shares.of_splits is not None:
            found.append((self.splits, self.splits.down(need, shares.of_splits)))
        return need[: self.word_rows], found

    def _stages(self) -> list[Links]:
        return [stage for stage in self.links if isinstance(stage, Links)]


class Sweeps(torch.nn.Module):
    """This module runs both sweeps and checks nothing, so that it can be exported."""

    weight: torch.nn.Parameter
    """Each filler adds this harmony to a tree. It starts as -cost, or 0 if that is infinite."""
    temperature: float
    """At 1 the parser sums over all trees, and at 0 it takes the best. You may change it."""
    normalize: bool
    """If this is true, each category's weights are turned into log-probabilities before use."""

    word_fillers: Tensor
    rivals: Tensor
    barred: Tensor
    mass: Tensor
    column: Tensor
    label_of_column: Tensor
    points: Tensor

    def __init__(self, wiring: SweepWiring, temperature: float, normalize: bool) -> None:
        super().__init__()
        constraints = wiring.constraints
        self.temperature, self.normalize = temperature, normalize
        # Weight decay would turn -inf into NaN, so a mask keeps out the rules of probability 0.
        barred = np.isinf(constraints.cost)
        self.weight = torch.nn.Parameter(torch.tensor(0.0 - np.where(barred, 0, constraints.cost)))
        self.register_buffer("barred", torch.tensor(barred), persistent=False)
        self.widths = torch.nn.ModuleList(Spans(wiring, w) for w in range(len(wiring.widths)))
        self._columns, self._wide_words = len(wiring.phrases), wiring.wide_words
        self._label_count = len(wiring.labels)
        # A filler that is no rule has no rivals, and no column in the table of spans.
        rivals = len(constraints.symbols) + np.arange(constraints.filler_count)
        rivals[wiring.rules] = constraints.category[wiring.rules]
        self._rival_groups = len(constraints.symbols) + constraints.filler_count
        # A category's probabilities may sum to less than 1, and normalising keeps that sum.
        sums = np.bincount(rivals, np.exp(-constraints.cost))[rivals]
        is_kept = constraints.weighted & ~barred & (np.abs(sums - 1) > ROUNDING)
        mass = np.log(np.where(is_kept, sums, 1))
        self.register_buffer("mass", torch.tensor(mass), persistent=False)
        column = np.full(constraints.filler_count + 1, self._columns)
        column[wiring.rules] = wiring.phrases.searchsorted(constraints.category[wiring.rules])
        register(
            self,
            word_fillers=wiring.word_fillers,
            rivals=rivals,
            column=column,
            label_of_column=np.append(wiring.label_of[wiring.phrases], self._label_count),
            points=np.arange(len(wiring.widths)),
        )

    def in_use(self, weights: Tensor) -> Tensor:
        """Bars the rules of probability 0 in each row of weights, and normalises it if asked to."""
        weights = bounded(weights).masked_fill(self.barred, IMPOSSIBLE)
        if not self.normalize:
            return weights
        totals = pool(weights.T.unsqueeze(1), self.rivals, self._rival_groups)[0][self.rivals, 0].T
        return torch.where(is_finite(weights), weights - totals + self.mass, weights)

    def sweep(
        self, scoring: Scoring, lengths: Tensor, longest: int, temperature: float, by_span: bool
    ) -> dict[str, Tensor]:
        """Runs both sweeps. No sentence is longer than `longest`, so later scores are padding."""
        scale, scores = temperature or 1, scoring.scores
        weights = _with_zeros(scoring.weights.T.unsqueeze(1))
        sweep = Sweep(scaled(weights, scale), not temperature, {})
        leaves = self._leaves(scaled(scores[:, :longest], scale), lengths, sweep)
        of_spans = self._by_width(scoring.span_scores, lengths, longest, scale)
        sweep, roots, shares = self._up(leaves, of_spans, sweep)
        root = roots.gather(0, lengths.unsqueeze(0))[0]
        harmony = torch.where(is_finite(root), root * scale, root.detach().sign() * math.inf)
        wanted = (self.points[: longest + 1, None] == lengths) & is_finite(root)
        of_words, activations = self._down(wanted.to(root.dtype), shares, sweep)
        found = self._read_out(scores, of_words, activations, by_span, sweep.hard)
        return {"harmony": harmony} | found

    def _spans(self) -> list[Spans]:
        return [spans for spans in self.widths if isinstance(spans, Spans)]

    def _leaves(self, scores: Tensor, lengths: Tensor, sweep: Sweep) -> Tensor:
        """Gives the words' harmonies, as (widths, words, positions, batch), with padding masked."""
        leaves = (scores if self._wide_words else scores.unsqueeze(2)).permute(2, 3, 1, 0)
        widths, _, positions, _ = leaves.shape
        ends = self.points[:widths].view(-1, 1, 1, 1) + self.points[:positions, None] + 1
        own = sweep.weights.index_select(0, self.word_fillers)
        return torch.where(ends <= lengths, bounded(leaves + own), IMPOSSIBLE)

    def _by_width(
        self, span_scores: Tensor | None, lengths: Tensor, longest: int, scale: float
    ) -> list[Tensor | None]:
        """Gives each width's span scores, as (labels, positions, batch), with padding masked."""
        if span_scores is None:
            return [None] * (longest + 1)
        grid = span_scores[:, : longest + 1, : longest + 1].permute(3, 1, 2, 0)
        within = self.points[: longest + 1, None] <= lengths
        grid = _with_zeros(scaled(torch.where(within, grid, 0), scale))
        return [grid.diagonal(width, 1, 2).transpose(1, 2) for width in range(longest + 1)]

    def _up(
        self, leaves: Tensor, span_scores: list[Tensor | None], sweep: Sweep
    ) -> tuple[Sweep, Tensor, list[Shares]]:
        """Sweeps up, and gives the filled `sweep`, the start's harmony by length, and the shares.

        At each width, `lefts` holds every narrower span that begins where one of this width does,
        and `rights` every one that ends there. So a unit finds its children at its own position.
        """
        longest, sweep = len(span_scores) - 1, sweep._replace(span_scores=span_scores[0])
        wordless, *wider = self._spans()[: longest + 1]
        # Without span scores, an empty tree weighs the same at every point.
        like = sweep.weights if sweep.span_scores is None else sweep.span_scores
        nothing = _with_zeros(zeros(wordless.rows - 1, like) + IMPOSSIBLE)
        empties, of_width = wordless.link(nothing, None, sweep)
        sweep, shares = sweep._replace(empties=torch.cat([empties, empties])), [of_width]
        lefts = rights = zeros(0, leaves[0])
        # This is an empty sum, so that a batch without any parse still has a gradient.
        no_root = leaves[0, :0].sum((0, 1)) + IMPOSSIBLE
        roots = [no_root if wordless.root is None else empties[wordless.root, 0].expand_as(no_root)]
        for width, spans in enumerate(wider, 1):
            if span_scores[width] is not None:
                at_both_ends = torch.cat([empties[:, :-width], empties[:, width:]])
                sweep = sweep._replace(empties=at_both_ends, span_scores=span_scores[width])
            own = leaves[width - 1, :, : longest - width + 1] if spans.word_rows else lefts[:0]
            table, of_width = spans.up(own, lefts, rights, sweep)
            lefts = torch.cat([lefts[:, :-1], table.index_select(0, spans.lefts)[:, :-1]])
            rights = torch.cat([rights[:, 1:], table.index_select(0, spans.rights)[:, 1:]])
            roots.append(no_root if spans.root is None else table[spans.root, 0])
            shares.append(of_width)
        return sweep, torch.stack(roots), shares

    def _down(
        self, wanted: Tensor, shares: list[Shares], sweep: Sweep
    ) -> tuple[list[Tensor], list[Activations]]:
        """Sweeps down, and gives the words' need and the units' activations, both by width."""
        longest, batch = wanted.shape[0] - 1, wanted.shape[1]
        wordless, *wider = self._spans()[: longest + 1]
        lefts = wanted.new_zeros(sum(len(spans.lefts) for spans in wider), 0, batch)
        rights = wanted.new_zeros(sum(len(spans.rights) for spans in wider), 0, batch)
        empties = wanted.new_zeros(wordless.rows, longest + 1, batch)
        of_words, activations = [], []
        for width, spans in reversed(list(enumerate(wider, 1))):
            lefts, as_left = _last_rows(_padded(lefts, 0, 1), len(spans.lefts))
            rights, as_right = _last_rows(_padded(rights, 1, 0), len(spans.rights))
            need = zeros(spans.rows, lefts).index_add(0, spans.lefts, as_left)
            need = _with_root(need.index_add(0, spans.rights, as_right), spans.root, wanted[width])
            words, found = spans.down(need, shares[width], sweep)
            for stage, active in found:
                if isinstance(stage, Splits):
                    lefts = lefts.index_add(0, stage.first, active)
                    rights = rights.index_add(0, stage.second, active)
                elif wordless.rows > 1:
                    both = zeros(2 * wordless.rows, active).index_add(0, stage.second, active)
                    at_begin, at_end = _last_rows(both, wordless.rows)
                    empties = empties + _padded(at_begin, 0, width) + _padded(at_end, width, 0)
            of_words += [words] if spans.word_rows else []
            activations.append(found)
        empties = _with_root(empties, wordless.root, wanted[0])
        activations.append(wordless.down(empties, shares[0], sweep._replace(empties=None))[1])
        return of_words[::-1], activations[::-1]

    def _read_out(
        self,
        scores: Tensor,
        of_words: list[Tensor],
        activations: list[Activations],
        by_span: bool,
        hard: bool,
    ) -> dict[str, Tensor]:
        """Adds up the units' activations by span and category or label, and by rule."""
        batch, points, fillers = scores.shape[0], scores.shape[1] + 1, len(self.barred)
        like = [scores.new_zeros(0, count, batch) for count in range(len(activations), 0, -1)]
        by_width = list(zip(like, activations, strict=True))
        cells = [self.points[: one.shape[1]] * (points + 1) + w for w, one in enumerate(like)]

        def on_spans(table: Tensor, elsewhere: int = 0) -> Tensor:
            """Lays a table of all widths out by begin and end, without its last, spare row."""
            flat = table[:-1].permute(2, 1, 0)
            grid = flat.new_full((batch, points * points, flat.shape[2]), elsewhere)
            return grid.index_copy(1, torch.cat(cells), flat).view(
                batch, points, points, flat.shape[2]
            )

        spans = torch.cat([self._by_category(*one) for one in by_width], 1)
        labels = zeros(self._label_count + 1, spans).index_add(0, self.label_of_column, spans)
        found = {"spans": on_spans(spans), "labels": on_spans(labels)}
        if by_span:
            tables = [_by_filler(fillers, *one) for one in by_width]
            for width, words in enumerate(of_words, 1):
                tables[width] = tables[width].index_add(0, self.word_fillers, words)
            found["rules"] = on_spans(torch.cat(tables, 1))
        else:
            totals = [(s, active.sum(1)) for stages in activations for s, active in stages]
            counts = _by_filler(fillers, scores.new_zeros(0, batch), totals)
            for words in of_words:
                counts = counts.index_add(0, self.word_fillers, words.sum(1))
            found["rules"] = counts[:-1].T.contiguous()
        rows = [_padded(words, 0, points - 1 - words.shape[1]) for words in of_words]
        found["words"] = self._like_scores(rows, scores)
        if hard:
            winners = torch.cat([self._winners(*one, points) for one in by_width], 1)
            winners = on_spans(winners, NONE)
            found["fillers"] = torch.where(winners < 0, NONE, winners // points)
            splits = self.points[:points].view(-1, 1, 1) + winners % points
            found["splits"] = torch.where(winners < 0, NONE, splits)
        return found

    def _by_category(self, like: Tensor, stages: Activations) -> Tensor:
        table = zeros(self._columns + 1, like)
        for stage, active in stages:
            table = table.index_add(0, self.column[stage.filler], active)
        return table

    def _winners(self, like: Tensor, stages: Activations, points: int) -> Tensor:
        """Gives each slot the filler and the split of its one active unit, as one number."""
        table = torch.full_like(zeros(self._columns + 1, like), NONE, dtype=torch.int64)
        for stage, active in stages:
            code = torch.where(
                active > 0, (stage.filler * points + stage.split).view(-1, 1, 1), NONE
            )
            columns = self.column[stage.filler].view(-1, 1, 1).expand_as(code)
            table = table.scatter_reduce(0, columns, code, "amax")
        return table

    def _like_scores(self, by_width: list[Tensor], scores: Tensor) -> Tensor:
        if not by_width:
            return torch.zeros_like(scores)
        words = torch.stack(by_width).permute(3, 2, 0, 1)
        if not self._wide_words:
            return words[:, :, 0].contiguous()
        return torch.nn.functional.pad(
            words, (0, 0, 0, scores.shape[2] - len(by_width))
        ).contiguous()


def _with_zeros(table: Tensor) -> Tensor:
    return torch.cat([table, zeros(1, table)])


def _padded(table: Tensor, before: int, after: int) -> Tensor:
    """Adds positions that hold 0, before and after a table's own."""
    return torch.nn.functional.pad(table, (0, 0, before, after))


def _last_rows(table: Tensor, count: int) -> tuple[Tensor, Tensor]:
    return table[: table.shape[0] - count], table[table.shape[0] - count :]


def _with_root(need: Tensor, root: int | None, wanted: Tensor) -> Tensor:
    if root is None:
        return need
    around = (0, 0, 0, need.shape[1] - 1, root, need.shape[0] - root - 1)
    return need + torch.nn.functional.pad(wanted[None, None], around)


def _by_filler(fillers: int, like: Tensor, stages: Activations) -> Tensor:
    table = zeros(fillers + 1, like)
    if not stages:
        return table
    fillers_of_units = torch.cat([stage.filler for stage, _ in stages])
    return table.index_add(0, fillers_of_units, torch.cat([active for _, active in stages]))
