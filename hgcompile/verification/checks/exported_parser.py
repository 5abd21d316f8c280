"""An exported parser, run on sentences that NLTK parses too."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Kind
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.support.arrays import Arrays
from hgcompile.support.progress import track
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Tree
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.trees import TOLERANCE, Scored
from hgcompile.verification.judges.choice import judge_of
from hgcompile.verification.judges.exported import ExportedFile
from hgcompile.verification.judges.forest import NltkForest
from hgcompile.verification.judges.plain import GaveUpError, Judge, cost_of

# Of the words of grammatical trees, and as many again of the others.
MAX_SENTENCES = 60
_WORK_A_SENTENCE = 100_000
_SMALLEST_SUM = 1e-290
# Span scores are tried up to this size, at which the harmony is still close to linear in them.
_NUDGE = 0.01

Words = tuple[str, ...]


def check_parser(
    check: Check, artifact: Artifact, file: ExportedFile, cases: Iterable[Scored]
) -> None:
    judge, longest = judge_of(artifact), file.arrays["words"]
    accepted = rejected = 0
    for words in track(_sentences(judge, list(cases), longest), "Running the exported parser"):
        try:
            forest = judge.parse(words, _WORK_A_SENTENCE)
        except GaveUpError:
            continue
        accepted, rejected = accepted + bool(forest.count), rejected + (not forest.count)
        fault = next(_faults(artifact, judge, file, forest), None)
        check.record(fault and f'for "{" ".join(words)}", the exported parser gives {fault}')
    check.notes.append(f"Its parser ran on {accepted:,} sentences, and {rejected:,} other strings.")
    if not accepted and not check.failed:
        check.tried = 0
        check.reason = f"no sentence that NLTK parsed fits in the parser's {longest:,} words"


def _sentences(judge: Judge, cases: list[Scored], longest: int) -> list[Words]:
    found: list[Words] = []
    for licensed in (True, False):
        every = dict.fromkeys(judge.words_of(c.tree) for c in cases if c.licensed == licensed)
        fitting = [w for w in every if len(w) <= longest and judge.words.issuperset(w)]
        found += islice(fitting, 0, None, len(fitting) // MAX_SENTENCES + 1)
    return list(dict.fromkeys(found))


def _faults(
    artifact: Artifact, judge: Judge, file: ExportedFile, forest: NltkForest
) -> Iterator[str]:
    temperature = file.arrays["temperature"]
    try:
        heard, out = file.parse(forest.words)
    except HgcompileError as error:
        yield str(error)
        return
    harmony = float(out["harmony"])
    least, most = _harmony_bounds(artifact, judge, forest, temperature)
    if not least - TOLERANCE <= harmony <= most + TOLERANCE:
        expected = f"{least:.9g}" if least == most else f"from {least:.9g} to {most:.9g}"
        yield f"the harmony {harmony:.9g}, where NLTK's chart gives {expected}"
    if not math.isfinite(harmony):
        return
    if not np.allclose(out["words"], heard, atol=TOLERANCE):
        yield "activations that do not account for each word once"
    if not _balanced(file.arrays, out):
        yield "activations that do not supply just what they need"
    elif not temperature:
        has_costs = artifact.constraints.weighted and artifact.transform.keeps_trees
        tree = _best_tree(artifact, file.arrays, out, forest.words)
        if not (tree and judge.licenses(tree) and judge.words_of(tree) == forest.words):
            shown = to_brackets(tree) if tree else "a circle"
            yield f"{shown}, which is no tree of it by NLTK's productions"
        elif has_costs and not math.isclose(judge.cost(tree), -harmony, abs_tol=TOLERANCE):
            yield f"{to_brackets(tree)}, whose cost is not the harmony's negative"
    if file.arrays.get("span_labels"):
        yield from _span_faults(artifact, file, forest.words, out)


def _span_faults(
    artifact: Artifact, file: ExportedFile, words: Words, out: Arrays
) -> Iterator[str]:
    """Ties the labels to the spans, and the span scores to the labels.

    The harmony is convex in the span scores, and the labels are its gradient. So its change lies
    between what the labels predict before it and after it.
    """
    shown = [artifact.constraints.shown_symbols[one] for one in file.arrays["span_categories"]]
    names = [symbol.name if symbol.kind is Kind.CATEGORY else "" for symbol in shown]
    expected = out["spans"] @ np.equal.outer(names, file.arrays["span_labels"])
    if not np.allclose(out["labels"], expected, atol=TOLERANCE):
        yield "labels that are not those of its spans"
    # Lower scores cannot make a cycle's sum endless.
    scores = np.random.default_rng(0).uniform(-_NUDGE, 0, expected.shape)
    try:
        _, moved = file.parse(words, span_scores=scores)
    except HgcompileError as error:
        yield str(error)
        return
    least, most = ((one["labels"] * scores).sum() for one in (out, moved))
    if not least - TOLERANCE <= moved["harmony"] - out["harmony"] <= most + TOLERANCE:
        yield "a harmony that does not follow its span scores"


def _harmony_bounds(
    artifact: Artifact, judge: Judge, forest: NltkForest, temperature: float
) -> tuple[float, float]:
    """The least and the greatest harmony that NLTK's chart allows.

    They are equal unless the chart cannot give the sum.
    """
    weighted, count = artifact.constraints.weighted, forest.count
    best = 0.0 if count else -math.inf
    if count and weighted:
        best = -cost_of(forest.probability(judge.productions, max))
    if not count or (not weighted and not temperature):
        return best, best
    if not artifact.transform.keeps_trees and not (weighted and temperature == 1):
        # The strict form merges trees, so a tree of it is at least as probable as the best.
        return best, math.inf
    if not weighted:
        return temperature * math.log(judge.fewest_trees(forest)), temperature * math.log(count)
    if count == math.inf:
        return best, 0 if temperature <= 1 else math.inf
    if temperature:
        tempered = {rule: p ** (1 / temperature) for rule, p in judge.productions.items()}
        if (total := forest.probability(tempered)) > _SMALLEST_SUM:
            return (temperature * math.log(total),) * 2
    if best > -math.inf:
        return best, best + temperature * math.log(count)
    return best, temperature * math.log(count) + math.log(_SMALLEST_SUM)


def _balanced(arrays: Arrays, out: Arrays) -> bool:
    """Whether the rules supply just what they and the root need, and the spans agree with them."""
    count = len(arrays["category_names"])
    supplied, *needs = (
        np.bincount(arrays[name] + 1, out["rules"], count + 1)[1:]
        for name in ("is", "need_left", "need_right")
    )
    needed = np.sum(needs, 0) + np.eye(1, count, arrays["start"][0])[0]
    on_spans = out["spans"].sum((0, 1))
    return np.allclose(supplied, needed, atol=TOLERANCE) and np.allclose(
        on_spans, supplied[arrays["span_categories"]], atol=TOLERANCE
    )


def _best_tree(artifact: Artifact, arrays: Arrays, out: Arrays, words: Words) -> Tree | None:
    """The best tree, read as the file's readme says.

    It is None if the active units make no tree.
    """
    columns = {category: column for column, category in enumerate(arrays["span_categories"])}
    fillers, texts, pending = [], [], [(arrays["start"][0], 0, len(words))]
    for _ in range(round(out["rules"].sum())):
        category, begin, end = pending.pop()
        if category in columns:
            slot = begin, end, columns[category]
            filler, split = int(out["fillers"][slot]), int(out["splits"][slot])
            if filler < 0 or not begin <= split <= end:
                return None
            left, right = arrays["need_left"][filler], arrays["need_right"][filler]
            pending += [one for one in [(right, split, end), (left, begin, split)] if one[0] >= 0]
        else:
            filler = artifact.constraints.fillers_of[category][0]
            texts.append(artifact.constraints.symbols[category].name)
        fillers.append(filler)
        if not pending:
            derivation = Derivation(tuple(fillers), tuple(texts))
            return artifact.trees.tree(derivation)
    return None
