"""Compiles a recurrent network, measures it against the chart, and chooses its size."""

import math
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from hgcompile.api.word_by_word import check_and_warn
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, LimitError, option, whole_number
from hgcompile.generation.trial import Trial, Words, trial
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.probabilities import probabilities_of
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.recurrent.automaton import automaton
from hgcompile.parsers.recurrent.brackets import Bracketer
from hgcompile.parsers.recurrent.compression import Compression, bracketer
from hgcompile.parsers.recurrent.corners import tagged
from hgcompile.parsers.recurrent.network import Measured, run
from hgcompile.support import limits
from hgcompile.support.progress import announce, track
from hgcompile.text.lattice import Token

DIMS, GOOD_ERROR = (32, 64, 128, 256), 0.01


class _Compiler:
    """The work that networks of all sizes share, which is kept for users who try several."""

    def __init__(self, parser: Parser, seed: int) -> None:
        self._parser, self._seed = parser, seed
        self.grammar = tagged(probabilities_of(parser))
        self.automaton = automaton(self.grammar)
        self._compressions: dict[int, Compression] = {}

    def measured(self, dim: int) -> Measured:
        if (most := max(dim, DIMS[-1])) not in self._compressions:
            self._compressions[most] = Compression(self.grammar, self.automaton, most)
        matrices = self._compressions[most].matrices(dim, self._seed)
        rows = {word: row for row, word in enumerate(self.grammar.vocabulary)}
        nats = 0.0
        for words, exact in track(self._exact_logs.items(), f"Measuring {dim:,} units"):
            own, _ = run(matrices, [rows[word] for word in words])
            nats += self._trial.sentences[words] * float(np.abs(np.log(own) - exact).sum())
        wrong = [
            (rows.keys() >= set(words) and run(matrices, [rows[w] for w in words])[1]) != verdict
            for words, verdict in self._trial.verdicts
        ]
        error = nats / math.log(2) / self._trial.steps
        return Measured(matrices, list(rows), error, sum(wrong) / len(wrong), self._seed)

    @cached_property
    def _trial(self) -> Trial:
        return trial(self._parser, self._seed)

    @cached_property
    def _exact_logs(self) -> dict[Words, list[float]]:
        """The chart's log-probability of each word and the end. Sentences share their prefixes."""
        charts, logs, earlier = [ForwardChart(probabilities_of(self._parser))], {}, Words()
        for words in track(sorted(self._trial.sentences), "Measuring on the chart"):
            while words[: len(charts) - 1] != earlier[: len(charts) - 1]:
                charts.pop()
            for word in words[len(charts) - 1 :]:
                charts += filter(None, [charts[-1].after([Token(0, 1, word, word)])])
            logs[words] = [*map(ForwardChart.word_log, charts, words), charts[-1].end_log]
            earlier = words
        return logs


_made: WeakKeyDictionary[Artifact, _Compiler] = WeakKeyDictionary()


def compiled(
    artifact: Artifact, dim: int | None, brackets: bool = False
) -> tuple[Measured, Bracketer | None]:
    """Compile a network of `dim` units, or else the least of `DIMS` whose error is good."""
    dims = DIMS if dim is None else (whole_number("dim", dim, least=1),)
    if dims[0] > limits.RECURRENT_DIM:
        raise LimitError(
            f"the limit for a recurrent network is {limits.RECURRENT_DIM:,} units, not {dim:,}"
        )
    check_and_warn(artifact)
    announce("Compiling the recurrent network")
    if artifact not in _made:
        _made[artifact] = _Compiler(artifact.parser, artifact.options.seed)
    compiler, errors = _made[artifact], {}
    for size in _within_limit(dims, len(compiler.grammar.tags), brackets):
        network = compiler.measured(size)
        if dim is not None or network.error < GOOD_ERROR:
            return network, bracketer(compiler.automaton, size, network.seed) if brackets else None
        errors[size] = network.error
    shown = ", ".join(f"{error:.2g} at {size}" for size, error in errors.items())
    raise HgcompileError(
        f"no recurrent network of up to {max(errors)} units is within {GOOD_ERROR} bits a word of "
        f"this grammar; the errors are {shown}. To take one all the same, name its size, as in "
        f"{option('dim', min(errors, key=errors.__getitem__))}"
    )


def _within_limit(dims: tuple[int, ...], tags: int, brackets: bool) -> list[int]:
    # Each tag has a matrix, and for brackets four more.
    most = math.isqrt(limits.RECURRENT_WEIGHTS // ((tags + 1) * (5 if brackets else 1)))
    if dims[0] > most:
        raise LimitError(
            f"this network would have over {limits.RECURRENT_WEIGHTS:,} weights; for this grammar, "
            f"{option('dim', most)} is the most"
        )
    return [dim for dim in dims if dim <= most]
