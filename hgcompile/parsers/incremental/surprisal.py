"""Measures on the chart how hard each word of a sentence is, and its end."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, pairwise

import numpy as np

from hgcompile.errors import LimitError
from hgcompile.parsers.incremental.analyses import PrefixAnalyses
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.prefix import read
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.incremental.reanalysis import Outline
from hgcompile.parsers.incremental.steps import (
    Outcomes,
    Step,
    Steps,
    in_parts,
    placed_steps,
    why_impossible,
)
from hgcompile.parsers.parser import Parser
from hgcompile.text.lattice import Token
from hgcompile.text.trees import Tree, is_tag


def find_steps(
    parser: Parser, sentence: str | Sequence[str], as_written: bool, loose: bool, likeliest: int
) -> Steps:
    matched = parser.words_of(sentence, loose)
    last = first = ForwardChart(probabilities_of(parser, as_written))
    measured: list[tuple[Token, Step]] = []
    ending: ForwardChart | None = first
    for token, tokens, before, after in read(first, matched.lattice, whole=True):
        step = Step(None)
        if before:
            outcomes, spelling = _outcomes(before), parser.surface.spelling_cost([token])
            step = outcomes.measured(before.log_of(tokens), likeliest, spelling)
            step = in_parts(step, before.log_of_tags(tokens))
            if not after:
                fault = why_impossible(parser, token, len(measured), loose)
                step = step._replace(problem=f"{fault} ({outcomes.offer()})")
        measured.append((token, step))
        last, ending = after or last, after
    end = Step(None)
    if ending:
        outcomes = _outcomes(ending)
        end = in_parts(outcomes.measured(ending.end_log, likeliest), ending.end_log)
        if end.surprisal == math.inf:
            end = end._replace(problem=f"the sentence cannot end here ({outcomes.offer()})")
    steps = placed_steps(measured, end, matched)
    _mark_reanalyses(steps, analyses := PrefixAnalyses(last, parser, empties=False))
    if end.rank:
        # A tree that is past a limit leaves only these counts blank.
        with suppress(LimitError):
            _count_phrases(steps, analyses.best_parse())
    return steps


def _outcomes(forward: ForwardChart) -> Outcomes:
    words, (places, logs) = forward.probabilities.words, forward.next_words()
    if forward.end_log > -math.inf:
        places, logs = np.append(places, len(words) - 1), np.append(logs, forward.end_log)
    return Outcomes(words, places, logs)


def _mark_reanalyses(steps: Steps, analyses: PrefixAnalyses) -> None:
    possible = [step for step in steps if step.rank]
    trees = (
        analyses.whole() if step.word is None else analyses.partial(length)
        for length, step in enumerate(possible, 1)
    )
    outlines = chain([Outline([], [])], map(Outline.of, trees))
    for at, (earlier, later) in enumerate(pairwise(outlines)):
        given_up = earlier.given_up_in(later)
        steps[at] = steps[at]._replace(reanalysis=given_up is not None, given_up=given_up)


def _count_phrases(steps: Steps, tree: Tree) -> None:
    opens, closes, at = [0] * len(steps), [0] * len(steps), 0
    # A phrase is replaced by its children, and by the point at which it began.
    pending: list[Tree | int] = [tree]
    while pending:
        if isinstance(item := pending.pop(), int):
            if item < at:
                opens[item] += 1
                closes[at - 1] += 1
        elif isinstance(item, str) or is_tag(item):
            at += 1
        else:
            pending += [at, *reversed(item.children)]
    for at, step in enumerate(steps):
        steps[at] = step._replace(opens=opens[at], closes=closes[at])
