"""The clean-up read-out finds what a vector holds, and says whether that can be trusted."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.descent import descend
from hgcompile.binding.hrr.message_passing import Beliefs
from hgcompile.binding.hrr.pursuit import Pursuit, best_matches
from hgcompile.binding.protocol import Reading
from hgcompile.binding.seeded import LEVELS, Spectra
from hgcompile.grammar.model import NONE
from hgcompile.harmony.mismatch import Activations, fully_active
from hgcompile.harmony.structure import ROOT, Constituent
from hgcompile.support.arrays import Floats

# The first is enough for any tree. A grammatical one needs less, since its rules say what to look
# for next.
DIMENSIONS_A_NODE, DIMENSIONS_A_GRAMMATICAL_NODE = 40, 13

# Past this squared residual, the vector is not near any structure that was found.
_NEAR = 4
# With so many dimensions for each constituent that is left, single matches are sure enough.
_ROOMY = 30
_LARGEST_NOISE = 0.8
_ODDS_AGAINST_CHANCE = 1e9
_PLACES_A_NODE = 16
_ROUNDING = 1e-12
_EXACT = 1e-6
_FEW_FREQUENCIES = 512


class Cleaned(NamedTuple):
    """Clean-up gives a reading, and activations if the vector is a structure or near one."""

    reading: Reading
    activations: dict[Constituent, float] | None = None
    unexplained: float = 0.0


def clean_up_all(codebook: Codebook, vectors: Floats) -> list[Cleaned]:
    """Cleans up each row. A guess that accounts for all of a vector saves the search."""
    spectra, done = np.fft.rfft(vectors)[:, codebook.band.outside], dict[int, Cleaned]()
    counts = {min(_FEW_FREQUENCIES, codebook.frequencies), codebook.frequencies}
    # The user's own vectors need not be spread over the frequencies that a guess goes by.
    for count in () if codebook.own else sorted(counts):
        rows = [row for row in range(len(vectors)) if row not in done]
        found = zip(rows, descend(codebook, spectra[rows], count), strict=True)
        guesses = {row: guess for row, guess in found if guess}
        rests = vectors[list(guesses)] - codebook.states(list(guesses.values()))
        for (row, guess), rest in zip(guesses.items(), rests, strict=True):
            length = math.sqrt(rest @ rest)
            if length < min(_EXACT, tolerance(codebook, len(guess)) / 2):
                reading = Reading(frozenset(guess), length, True)
                done[row] = Cleaned(reading, dict.fromkeys(guess, 1.0), length)
        # One vector that is left is searched as quickly as it is guessed again.
        if len(done) >= len(vectors) - 1:
            break
    return [done.get(row) or clean_up(codebook, vector) for row, vector in enumerate(vectors)]


def clean_up(codebook: Codebook, vector: Floats) -> Cleaned:
    """Finds the constituents outside the band, and checks that they account for the band too."""
    band, spectrum = codebook.band, np.fft.rfft(vector)
    reading, activations, unexplained = cleaned = _clean_up(codebook, spectrum[band.outside])
    if not band:
        return cleaned

    def with_band(length: float, found: Activations) -> float:
        in_band = band.power(spectrum[band.frequencies] - band.code(found))
        return math.sqrt(length**2 * codebook.dim / band.dim + in_band)

    whole = fully_active(reading.structure)
    reading = reading._replace(residual=with_band(reading.residual, whole))
    if activations is None:
        return Cleaned(reading)
    unexplained = reading.residual if activations == whole else with_band(unexplained, activations)
    if unexplained >= _LARGEST_NOISE:
        advice = "it is noisy: the constituents found do not account for the circulant's band"
        return Cleaned(reading._replace(complete=False, advice=advice))
    return Cleaned(reading, activations, unexplained)


def _clean_up(codebook: Codebook, spectrum: Spectra) -> Cleaned:
    nodes = codebook.inner(spectrum, spectrum)
    if nodes > 4 * codebook.dim:
        return Cleaned(Reading(frozenset(), math.sqrt(nodes), False, _advice(codebook, nodes)))
    pursuit = _pursue(codebook, spectrum, nodes)
    activations, unexplained = dict.fromkeys(pursuit.found, 1.0), math.sqrt(pursuit.power)
    structure, residual = frozenset(pursuit.found), unexplained
    if not pursuit.settled and pursuit.power < _NEAR:
        activations, unexplained = grade(pursuit, spectrum)
        if (plain := _without_aliases(codebook, activations)) is None:
            advice = "it is scaled or a blend, and the given vectors add up to it in several ways"
            return Cleaned(Reading(structure, residual, False, advice))
        activations = plain
        structure = frozenset(one for one, level in activations.items() if level > 0.5)
        residual = math.sqrt(Pursuit(codebook, spectrum, structure).power)
    if unexplained >= tolerance(codebook, len(activations)):
        return Cleaned(Reading(structure, residual, False, _advice(codebook, nodes)))
    errors = [level - (one in structure) for one, level in activations.items()]
    complete = all(abs(error) < 0.25 for error in errors) and math.hypot(*errors) < 1
    advice = "" if complete else "it is scaled or a blend: some bindings are neither on nor off"
    reading = Reading(structure, residual, complete, advice)
    # One word blended halfway with another, and the rule above it, is exactly 1 from either tree.
    is_near = math.hypot(*errors) < 1 + 1e-6 and all(level < 1.25 for level in activations.values())
    return Cleaned(reading, activations if is_near else None, unexplained)


def _without_aliases(
    codebook: Codebook, activations: dict[Constituent, float]
) -> dict[Constituent, float] | None:
    """Replaces several given vectors at one position by the one that their sum points along.

    The user's vectors may be dependent, so that a mixture of some equals another. The result is
    None if the mixture could as well be made of other vectors.
    """
    own, plain = codebook.own, dict(activations)
    at_position = defaultdict(list)
    for position, filler in activations:
        if own.row_of[filler] != NONE and not own.shares[filler]:
            at_position[position].append(filler)
    vectors = own.vectors[own.row_of[own.sole]]
    for position, fillers in at_position.items():
        levels = [activations[position, filler] for filler in fillers]
        mixture = np.array(levels) @ own.vectors[own.row_of[fillers]]
        matches = vectors @ mixture
        if matches.max() > np.linalg.norm(mixture) * (1 - 1e-9):
            for filler in fillers:
                del plain[position, filler]
            plain[position, own.sole[matches.argmax()]] = float(matches.max())
        elif len(fillers) >= own.rank < len(vectors):
            return None
    return plain


def tolerance(codebook: Codebook, nodes: int) -> float:
    """Gives the length below which a residual hides no binding, and is no coincidence either.

    A wrong structure comes within r of the vector with a chance of about r^k, where k is the
    number of free phases less the activations fitted. The choices of a filler and a place for
    each node, times that chance, must leave long odds. For a tiny D no residual is small enough.
    """
    freedom = (codebook.dim - 1) // 2 - nodes
    choice = math.log(_PLACES_A_NODE * codebook.constraints.filler_count)
    odds = math.log(_ODDS_AGAINST_CHANCE)
    # Phases come in steps, so with very few of them two bindings may even be equal.
    if freedom * math.log(LEVELS) < choice + odds:
        return 0.0
    share = math.exp(-((nodes + 1) * choice + odds) / freedom)
    return min(_LARGEST_NOISE, codebook.own.closest[0] / 2) * share * (share > _ROUNDING)


def dim_for(nodes: float) -> int:
    """Gives the power of two that holds a tree of so many nodes, grammatical or not."""
    return max(256, 1 << math.ceil(DIMENSIONS_A_NODE * nodes - 1).bit_length())


def _pursue(codebook: Codebook, spectrum: Spectra, nodes: float) -> Pursuit:
    """Tries single matches, which are cheap, and passes messages only if much is left over."""
    pursuit = Pursuit(codebook, spectrum)
    pursuit.follow_grammar()
    roomy = pursuit.power * _ROOMY < codebook.dim
    if roomy:
        pursuit.find_strays()
    # The squared length is a rough count, so only a clear excess is given up on.
    hopeless = not tolerance(codebook, int(0.75 * nodes))
    if hopeless or pursuit.power < (_NEAR if roomy else 0.5):
        return pursuit
    second = Pursuit(codebook, spectrum, Beliefs(codebook, spectrum).settle())
    second.follow_grammar()
    if not roomy or second.power < pursuit.power:
        second.find_strays()
    return min(pursuit, second, key=lambda attempt: attempt.power)


def _advice(codebook: Codebook, nodes: float) -> str:
    # The squared length counts the nodes only to within about 1 / sqrt(D / 2) of them.
    needed = dim_for(nodes * (1 + 2 * math.sqrt(2 / codebook.dim)))
    size = f"about {nodes:,.0f}" if nodes < 1e12 else f"about {nodes:.0e}"
    if needed > (dim := codebook.band.dim):
        return (
            f"it is noisy, or D = {dim:,} is too small: its length is that of a tree of "
            f"{size} nodes, which needs D = {needed:,}"
        )
    return (
        f"it is noisy or scaled, or has a stray far beneath the rest: D = {needed:,} is enough "
        f"for a tree of its length, {size} nodes"
    )


# Noise alone gives a match this many deviations high about once in a billion tries.
_SIGNIFICANT = 6
MAX_ROUNDS = 12
_NOTHING = 1e-12


def grade(pursuit: Pursuit, spectrum: Spectra) -> tuple[dict[Constituent, float], float]:
    """Fits activations by least squares, and gives the length that they leave unexplained too.

    Faint constituents beside or beneath the known ones join in while they explain more than they
    would of noise (orthogonal matching pursuit).
    """
    codebook = pursuit.codebook
    activations, rest = _least_squares(codebook, spectrum, sorted(pursuit.found))
    for _ in range(MAX_ROUNDS):
        power = codebook.inner(rest, rest)
        if power < _NOTHING or 4 * len(activations) > codebook.dim:
            break
        chance = _SIGNIFICANT**2 * power / codebook.dim
        known = {position for position, _ in activations}
        places = {ROOT} | known | {2 * position + side for position in known for side in (0, 1)}
        matches = best_matches(codebook, rest, places, weakest=math.sqrt(power) / 4)
        # A vector that lies close to a known one matches weakly, and may still explain much.
        faint = [one for score, one in matches if score**2 > chance] or [matches[0][1]]
        wider, less = _least_squares(codebook, spectrum, sorted({*activations, *faint}))
        if power - codebook.inner(less, less) < min(chance, 0.9 * power):
            break
        activations, rest = wider, less
    return activations, math.sqrt(codebook.inner(rest, rest))


def _least_squares(
    codebook: Codebook, spectrum: Spectra, constituents: list[Constituent]
) -> tuple[dict[Constituent, float], Spectra]:
    root = np.sqrt(codebook.measure)
    rows = (codebook.each_bound(constituents) * root).view(float)
    levels = np.linalg.lstsq(rows @ rows.T, rows @ (spectrum * root).view(float))[0]
    rest = spectrum - (levels @ rows).view(complex) / root
    return dict(zip(constituents, levels.tolist(), strict=True)), rest
