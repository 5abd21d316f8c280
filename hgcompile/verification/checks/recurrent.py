"""The `recurrent` check: an exported recurrent network is as close to NLTK as it says it is.

The file's errors are means over seeded sentences. Those are drawn again, so a true file cannot fail
by chance. NLTK gives only whole sentences' probabilities, in which the words' errors may cancel.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError
from hgcompile.export.recurrent.contents import readme
from hgcompile.generation.trial import Trial, Words, trial
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.recurrent.corners import tagged
from hgcompile.parsers.recurrent.network import rejection_bits
from hgcompile.support.progress import track
from hgcompile.verification.checks.check import Check
from hgcompile.verification.checks.ties import is_of_this_release
from hgcompile.verification.judges.choice import judge_of
from hgcompile.verification.judges.exported import ExportedFile
from hgcompile.verification.judges.plain import GaveUpError, Judge

# Work is counted in entries of NLTK's chart.
WORK_FOR_SENTENCES, WORK_FOR_VERDICTS, _WORK_A_SENTENCE = 600_000, 200_000, 50_000
_ROUNDING_BITS, _SMALLEST_PROBABILITY = 1e-6, 1e-290


def check_recurrent(artifact: Artifact, file: ExportedFile) -> Check:
    claim = "the recurrent network's file gives NLTK's probabilities, within its stated error"
    check = Check("recurrent", claim, reason="NLTK could give no sentence a probability")
    check.notes.append(f"Read from {file.name}.")
    try:
        for tie in _broken_ties(artifact, file):
            check.record(f"{file.name}: {tie}")
        if not check.failed:
            cases = trial(artifact.parser, int(file.arrays["seed"]))
            _check_probabilities(check, judge_of(artifact), file, cases)
            if check.tried:
                _check_verdicts(check, judge_of(artifact), file, cases)
    except HgcompileError as error:
        check.record(f"{file.name}: {error}")
    return check


def _broken_ties(artifact: Artifact, file: ExportedFile) -> Iterator[str]:
    """A word too rare to be drawn is checked only here."""
    grammar = tagged(probabilities_of(artifact.parser))
    if list(file.arrays["vocabulary"]) != grammar.vocabulary:
        yield "its vocabulary is not the grammar's"
    if not is_of_this_release(file):
        return
    due = {"emission": grammar.emission, "rejection": rejection_bits(grammar.emission)}
    for name, value in due.items():
        own = np.ravel(file.arrays[name])
        if own.size != value.size or not np.allclose(own, value.ravel(), rtol=1e-6, atol=0):
            yield f"its {name} is not what the grammar has"
    if file.readme != readme(file.suffix):
        yield "its readme is not the one for these arrays"


def _check_probabilities(check: Check, judge: Judge, file: ExportedFile, cases: Trial) -> None:
    stated, (total, is_exact) = file.arrays["error"], judge.total_chance
    distances, steps = {}, 0
    for words, own in _probabilities(judge, cases.sentences, WORK_FOR_SENTENCES):
        if min(own, total) > _SMALLEST_PROBABILITY:
            # If the total of all sentences has not converged, it lies between its bound and 1.
            bounds = np.log2([total / own, (total if is_exact else max(total, 1)) / own])
            bits, count = file.read_words(words)[0].sum(), cases.sentences[words]
            distances[words] = count * abs(bits - np.clip(bits, *bounds))
            steps += count * (len(words) + 1)
    if not distances:
        return
    distance, worst = sum(distances.values()), max(distances, key=distances.__getitem__)
    check.notes.append(
        f"Over {steps:,} of its {cases.steps:,} words, whole sentences are off by "
        f"{distance / steps:.2g} bits a word; it states {stated:.2g}."
    )
    check.tried += len(distances) - 1
    fault = (
        f"it is off by {distance / steps:.2g} bits a word, but states an error of {stated:.2g}; "
        f'"{" ".join(worst)}" is off by {distances[worst] / cases.sentences[worst]:.2g} bits'
    )
    allowed = (_slack(file) * stated + _ROUNDING_BITS) * cases.steps
    check.record(None if distance <= allowed else fault)


def _check_verdicts(check: Check, judge: Judge, file: ExportedFile, cases: Trial) -> None:
    stated, known = file.arrays["wrong_verdicts"], set(file.arrays["vocabulary"])
    # Sorting mixes the sentences with their neighbours, and puts the quick ones first.
    strings = sorted((words for words, _ in cases.verdicts if known.issuperset(words)), key=len)
    judged = list(_probabilities(judge, strings, WORK_FOR_VERDICTS))
    wrong = [words for words, own in judged if file.read_words(words)[1] != (own > 0)]
    check.notes.append(f"It misjudges {len(wrong):,} of {len(judged):,} strings.")
    is_within = len(wrong) < _slack(file) * stated * len(cases.verdicts) + 0.5
    fault = f"it misjudges {len(wrong):,} of {len(judged):,} strings, but states {stated:.1%}"
    check.record(None if is_within else f'{fault}; one is "{" ".join(next(iter(wrong), ()))}"')


def _slack(file: ExportedFile) -> int:
    """Another release may have drawn other sentences."""
    return 1 if is_of_this_release(file) else 2


def _probabilities(
    judge: Judge, sentences: Iterable[Words], work: int
) -> Iterator[tuple[Words, float]]:
    for words in track(sentences, "Running the recurrent network"):
        try:
            # A feature grammar's probabilities are those of its expanded rules, which the plain
            # judge's chart has.
            forest = Judge.parse(judge, words, _WORK_A_SENTENCE)
            work -= forest.work
            yield words, forest.probability(judge.chances)
        except GaveUpError:
            work -= _WORK_A_SENTENCE
        if work < 0:
            return
