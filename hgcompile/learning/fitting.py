"""Fits strengths to acceptability ratings, by the model

    rating = top - the sentence's least energy

So strengths are in points of the ratings' own scale. Least-energy parsing alternates with bounded
least squares, under a weak prior that keeps the strengths in their starting proportions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from hgcompile.errors import HgcompileError, listing, whole_number
from hgcompile.grammar.model import DEFAULT, Grammar, Kind
from hgcompile.harmony.constraints import constraints_of
from hgcompile.learning.analyses import Analyses
from hgcompile.learning.fit_result import Estimate, Fit, Judged
from hgcompile.learning.ratings import Columns, Ratings, read_items
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import constraint_strengths
from hgcompile.parsers.parser import Parser
from hgcompile.support import limits
from hgcompile.support.arrays import Flags, Floats
from hgcompile.support.progress import track

FOLDS = 5
FEWEST_SENTENCES = 2 * FOLDS
MAX_ROUNDS = 20
# The prior on a strength weighs as much as this many sentences.
_PRIOR = 0.1
# No strength falls below this share of the default's starting value.
_FLOOR = 0.02
# The strengths are shaken at random to find the first analyses, and to restart each round's fit.
_FIRST_SEARCHES, _HOPS = 3, 15
# The standard deviation of a shake, in the logarithm of a strength.
_SHAKE = 0.4
# A strength is tried this many standard errors higher, and at this many times the greatest one.
_FAR = 4
# Chi-squared with one degree of freedom, at 5%.
_SIGNIFICANT = 3.84
_DIGITS = 4


def fit_strengths(
    grammar: Grammar,
    ratings: Ratings,
    columns: Columns,
    loose: bool,
    encoding: str | None,
    seed: int,
) -> Fit:
    parser = Parser(constraints_of(transform := Transform(grammar)), transform)
    items, notes = read_items(parser, ratings, encoding, columns, loose)
    if len(items) < FEWEST_SENTENCES:
        raise HgcompileError(
            f"a fit needs ratings of {FEWEST_SENTENCES} sentences or more, not of {len(items)}"
        )
    starting = _starting(transform)
    analyses = Analyses(parser, list(starting), [item.words for item in items])
    chance, given = np.random.default_rng(whole_number("seed", seed)), [i.rating for i in items]
    model = _Model(analyses, np.array(list(starting.values())), np.array(given), chance)
    whole = model.solved(np.ones(len(items), bool))
    predicted = np.zeros(len(items))
    folds = chance.permutation(len(items)) % FOLDS
    for fold in track(range(FOLDS), "Cross-validating"):
        part = model.solved(folds != fold)
        predicted[folds == fold] = (part.top - part.energies)[folds == fold]
    final = model.rounded(whole)
    if model.sign < 0:
        notes.append("ratings rise with the energy, so a low rating is taken for a good one")
    judged = zip(items, final.energies.tolist(), (model.sign * predicted).tolist(), strict=True)
    return Fit(
        list(model.estimates(final)),
        model.sign * final.top,
        -model.sign,
        [Judged(item.sentence, item.rating, energy, held_out) for item, energy, held_out in judged],
        [*grammar.warnings, *notes],
    )


def _starting(transform: Transform) -> dict[str, float]:
    """Give the constraints to fit, with their starting strengths. Other phrases inherit theirs."""
    grammar, named = transform.source, constraint_strengths(transform)
    lexical = (
        grammar.shown(number).name
        for number, rules in enumerate(transform.rules_like)
        if rules and grammar.symbols[number].kind is Kind.CATEGORY
        if all(grammar.is_word[child] for rule in rules for child in rule.children)
    )
    soft = sorted({name for rule in grammar.soft for name in rule.broken})
    names = [*soft, *sorted({*lexical, *grammar.strengths} - {*soft, DEFAULT})]
    inherited = {name: named[name].value if name in named else 1.0 for name in names}
    return {DEFAULT: grammar.strength_of(DEFAULT)} | {
        name: grammar.strengths.get(name, value) for name, value in inherited.items()
    }


def _step(strength: float, error: float) -> float:
    """Give a rise in a strength that should make the fit clearly worse.

    It is at least a tenth, since without noise the prior's pull would hide a smaller one.
    """
    return max(_FAR * error, strength / 10)


class _Solution(NamedTuple):
    loss: float
    strengths: Floats
    top: float
    counts: Floats

    @property
    def energies(self) -> Floats:
        return self.counts @ self.strengths


class _Model:
    """Fits an array of strengths, of which the first is the default.

    The ratings are multiplied by `sign`, so that they fall as the energy rises.
    """

    def __init__(
        self, analyses: Analyses, starting: Floats, ratings: Floats, chance: np.random.Generator
    ) -> None:
        self._analyses, self._shares, self._chance = analyses, starting / starting[0], chance
        for strengths in (starting, *(self._shaken(starting) for _ in range(_FIRST_SEARCHES))):
            analyses.search(strengths)
        self._first_energies = analyses.counts(starting) @ self._shares
        if not np.ptp(self._first_energies) or not np.ptp(ratings):
            which = "rating" if np.ptp(self._first_energies) else "energy under this grammar"
            raise HgcompileError(f"every sentence has the same {which}, so there is nothing to fit")
        self.sign = -1 if np.cov(self._first_energies, ratings)[0, 1] > 0 else 1
        self._ratings = self.sign * ratings
        if (
            not limits.LEAST_STRENGTH / _FLOOR
            < (spread := float(ratings.std()))
            < limits.GREATEST_STRENGTH / 10
        ):
            raise HgcompileError(
                f"the ratings have a standard deviation of {spread:.3g}, which would put the "
                f"strengths past their limits; multiply them by {1 / spread:.1g}"
            )

    def solved(self, rows: Flags) -> _Solution:
        """Fit the sentences that `rows` marks. The others' ratings play no part."""
        default = self._ratings[rows].std() / (self._first_energies[rows].std() or 1)
        floor = max(_FLOOR * default, limits.LEAST_STRENGTH)
        strengths = np.clip(default * self._shares, floor, limits.GREATEST_STRENGTH)
        for _ in range(MAX_ROUNDS):
            best = self._descended(strengths, rows, floor)
            # A strength that is too high keeps its analyses from being chosen, and so stays high.
            for _ in range(_HOPS):
                nearby = np.clip(self._shaken(best.strengths), floor, limits.GREATEST_STRENGTH)
                found = self._descended(nearby, rows, floor)
                best = found if found.loss < best.loss * (1 - 1e-6) else best
            if not self._analyses.search(strengths := best.strengths):
                break
        return self._at(strengths, rows)

    def rounded(self, solution: _Solution) -> _Solution:
        strengths = np.array([float(f"{value:.{_DIGITS}g}") for value in solution.strengths])
        self._analyses.search(strengths)
        return self._at(strengths, np.ones(len(self._ratings), bool))

    def estimates(self, solution: _Solution) -> Iterator[Estimate]:
        """Give each strength with its standard error, which takes the analyses as given."""
        counts, names = solution.counts, self._analyses.names
        centred = counts - counts.mean(0)
        inverse = np.linalg.pinv(gram := centred.T @ centred, 1e-10, hermitian=True)
        # A strength is decided where no change of several together leaves every energy as it is.
        slack = np.eye(len(names)) - inverse @ gram
        residuals = self._ratings - solution.top + solution.energies
        freedom = max(len(counts) - 1 - np.linalg.matrix_rank(gram), 1)
        errors = np.sqrt(np.abs(np.diag(inverse)) * (variance := residuals @ residuals / freedom))
        far, noise = _FAR * solution.strengths.max(), _SIGNIFICANT * variance
        for at, (name, strength) in enumerate(zip(names, solution.strengths.tolist(), strict=True)):
            tied = [
                other for to, other in enumerate(names) if to != at and abs(slack[at, to]) > 1e-6
            ]
            error, doubt = None if slack[at, at] > 1e-6 else float(errors[at]), ""
            if not counts[:, at].any():
                doubt = "no sentence's best analysis breaks it"
            elif error is None:
                doubt = (
                    f"it is only broken together with {listing(tied)}"
                    if tied
                    else "every sentence breaks it"
                )
            elif self._rise_in_loss(solution, at, far) < noise:
                doubt = "any higher strength fits as well, since other analyses then take over"
            elif self._rise_in_loss(solution, at, step := _step(strength, error)) < noise:
                higher = strength + step
                doubt = f"{higher:.3g} fits about as well, since other analyses then take over"
            elif strength < 2 * error:
                doubt = "it is within two standard errors of 0"
            yield Estimate(name, strength, error, int(counts[:, at].sum()), doubt)

    def _shaken(self, strengths: Floats) -> Floats:
        return strengths * np.exp(self._chance.normal(0, _SHAKE, len(strengths)))

    def _rise_in_loss(self, solution: _Solution, at: int, step: float) -> float:
        """Give how much the squared errors would rise if one strength were higher by `step`."""
        strengths, every = solution.strengths.copy(), np.ones(len(self._ratings), bool)
        strengths[at] = min(strengths[at] + step, limits.GREATEST_STRENGTH)
        self._analyses.search(strengths, solution.counts[:, at] > 0)
        before, after = (
            (self._ratings + one.energies).var() for one in (solution, self._at(strengths, every))
        )
        return float(len(every) * (after - before))

    def _at(self, strengths: Floats, rows: Flags) -> _Solution:
        counts = self._analyses.counts(strengths)
        tops = (self._ratings + counts @ strengths)[rows]
        prior = strengths - self._shares * strengths[0]
        loss = float(np.square(tops - tops.mean()).sum() + _PRIOR * prior @ prior)
        return _Solution(loss, strengths, float(tops.mean()), counts)

    def _descended(self, strengths: Floats, rows: Flags, floor: float) -> _Solution:
        """Choose among the known analyses and solve for the strengths, by turns.

        This can cycle, so the best solution on the way is kept.
        """
        best = current = self._at(strengths, rows)
        for _ in range(MAX_ROUNDS):
            used = np.append(True, current.counts[rows, 1:].any(0))
            # A strength that no sentence pays keeps its present proportion to the default.
            shares = np.where(used, self._shares, current.strengths / current.strengths[0])
            counts, ratings = current.counts[rows][:, used], self._ratings[rows]
            prior = np.eye(used.sum())
            prior[:, 0] -= shares[used]
            design = np.vstack([counts.mean(0) - counts, np.sqrt(_PRIOR) * prior])
            target = np.append(ratings - ratings.mean(), np.zeros(len(prior)))
            solution = lsq_linear(
                design, target, (floor, limits.GREATEST_STRENGTH), method="bvls"
            ).x
            strengths = np.clip(shares * solution[0], floor, limits.GREATEST_STRENGTH)
            strengths[used] = solution
            last, current = current, self._at(strengths, rows)
            best = current if current.loss < best.loss else best
            if np.array_equal(last.counts, current.counts):
                break
        return best
