"""The recurrent network as users have it, and how its size is chosen and its error measured."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hgcompile.api.given import Words
from hgcompile.api.word_by_word import caveats, check_measurable
from hgcompile.artifact.file import Artifact
from hgcompile.errors import GrammarWarning, HgcompileError, LimitError, option, warn, whole_number
from hgcompile.generation.trial import Trial, trial
from hgcompile.parsers.incremental.forward import ForwardChart
from hgcompile.parsers.incremental.probabilities import Probabilities, probabilities_of
from hgcompile.parsers.incremental.steps import Steps, why_impossible
from hgcompile.parsers.recurrent.automaton import automaton
from hgcompile.parsers.recurrent.brackets import Bracketer
from hgcompile.parsers.recurrent.compression import Compression, bracketer
from hgcompile.parsers.recurrent.corners import tagged
from hgcompile.parsers.recurrent.network import Matrices, Measured, run
from hgcompile.parsers.recurrent.reader import Heard, Reader
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.progress import announce, track
from hgcompile.text.lattice import Token, UnsplittableError

if TYPE_CHECKING:
    from hgcompile.export.recurrent.torch_module import TorchRecurrent

DIMS, GOOD_ERROR = (32, 64, 128, 256), 0.01


class RecurrentNetwork:
    """A network that reads a sentence word by word, and keeps only `dim` numbers.

    It is an approximation. On sentences drawn from the grammar, `error` is the mean distance of its
    surprisals from the exact ones, in bits a word. `wrong_verdicts` is the share that it misjudges
    of such sentences and their ungrammatical neighbours.

    >>> rnn = net.recurrent()
    >>> rnn.dim, rnn.error < 0.001, rnn.wrong_verdicts
    (32, True, 0.0)
    """

    dim: int
    error: float
    wrong_verdicts: float
    vocabulary: list[str]

    def __init__(self, reader: Reader, measured: Measured, bracketer: Bracketer | None) -> None:
        self._reader, self._measured, self._bracketer = reader, measured, bracketer
        self.dim, self.vocabulary = len(measured.matrices.initial), measured.vocabulary
        self.error, self.wrong_verdicts = measured.error, measured.wrong_verdicts

    def surprisal(self, sentence: Words, *, loose: bool = False, likeliest: int = 0) -> Steps:
        """Measure each word and the end, as `Network.surprisal` does, but without analyses.

        Only a word that the grammar lacks is impossible. Others that cannot come are very unlikely.

        >>> [round(step.surprisal, 2) for step in net.recurrent().surprisal("dogs chase cats")]
        [1.0, 2.0, 1.0, 0.0]
        """
        return self._reader.steps(sentence, loose, whole_number("likeliest", likeliest))

    def accepts(self, sentence: Words, *, loose: bool = False) -> bool:
        """Tell whether the network expects each word, and then the end.

        >>> rnn = net.recurrent()
        >>> rnn.accepts("dogs bark"), rnn.accepts("bark dogs")
        (True, False)
        """
        return bool(self._accepted(sentence, loose))

    def states(self, sentence: Words, *, loose: bool = False) -> Floats:
        """Give the state before the first word and after each one, as (words + 1, dim).

        >>> net.recurrent().states("dogs bark").shape
        (3, 32)
        """
        return np.array([one.before.state for one in self._known(sentence, loose)])

    def brackets(self, sentence: Words, *, loose: bool = False) -> list[tuple[int, int]] | None:
        """Give the begin and end of each phrase of a binary tree; None if the sentence is rejected.

        This keeps a vector for each word, so its memory is not of fixed size.

        >>> net.recurrent(brackets=True).brackets("dogs chase cats")
        [(0, 3), (1, 3)]
        """
        if self._bracketer is None:
            raise HgcompileError("brackets need a network from net.recurrent(brackets=True)")
        heard = self._accepted(sentence, loose)
        return self._bracketer.brackets([one.word for one in heard[:-1]]) if heard else None

    def to_torch(self) -> "TorchRecurrent":
        """Give a torch.nn.Module that reads a batch of sentences, and can be trained further.

        >>> module = net.recurrent().to_torch()
        >>> module(module.rows(["dogs bark", "cats chase dogs"])).surprisal.shape
        torch.Size([2, 4])
        """
        from hgcompile.export.recurrent.torch_module import TorchRecurrent

        return TorchRecurrent(self._measured.matrices, self._rows)

    def __repr__(self) -> str:
        return f"<RecurrentNetwork: {self._measured}>"

    def __str__(self) -> str:
        return f"a recurrent network of {self._measured}"

    def _read(self, sentence: Words, loose: bool) -> Iterator[Heard]:
        return self._reader.read(self._reader.context.words_of(sentence, loose).lattice)

    def _known(self, sentence: Words, loose: bool) -> Iterator[Heard]:
        for place, heard in enumerate(self._read(sentence, loose)):
            if heard.token and not heard.word.any():
                context = self._reader.context
                raise HgcompileError(why_impossible(context, heard.token, place, loose))
            yield heard

    def _accepted(self, sentence: Words, loose: bool) -> list[Heard]:
        """Give what was heard, the end included, or nothing if the sentence is rejected."""
        try:
            heard = list(self._read(sentence, loose))
        except UnsplittableError:
            return []
        return heard if all(one.is_accepted for one in heard) else []

    def _rows(self, sentence: Words) -> list[int]:
        tokens = (one.token for one in self._known(sentence, False))
        return [self._reader.rows[token.word] for token in tokens if token]


def recurrent(artifact: Artifact, dim: int | None, brackets: bool = False) -> RecurrentNetwork:
    measured, bracketing = compiled(artifact, dim, brackets)
    reader = Reader(artifact.parser, measured.vocabulary, measured.matrices)
    return RecurrentNetwork(reader, measured, bracketing)


def compiled(
    artifact: Artifact, dim: int | None, brackets: bool = False
) -> tuple[Measured, Bracketer | None]:
    """Compile a network of `dim` units, or else the least of `DIMS` whose error is good."""
    check_measurable(artifact)
    dims = DIMS if dim is None else (whole_number("dim", dim, least=1),)
    if dims[0] > limits.RECURRENT_DIM:
        raise LimitError(f"a recurrent network has at most {limits.RECURRENT_DIM:,} units")
    for caveat in caveats(artifact):
        warn(caveat, GrammarWarning)
    announce("Compiling the recurrent network")
    probabilities, seed = probabilities_of(artifact.parser), artifact.options.seed
    grammar = tagged(probabilities)
    # A network for brackets has four more matrices for each tag.
    matrix_count = (len(grammar.tags) + 1) * (5 if brackets else 1)
    most = math.isqrt(limits.RECURRENT_WEIGHTS // matrix_count)
    if not (dims := tuple(size for size in dims if size <= most)):
        raise LimitError(
            f"this network would have over {limits.RECURRENT_WEIGHTS:,} weights; for this grammar, "
            f"{option('dim', most)} is the most"
        )
    table = automaton(grammar)
    compression, cases = Compression(grammar, table, dims[-1]), trial(artifact.parser, seed)
    exact, errors = _exact_logs(probabilities, cases), []
    for size in dims:
        announce(f"Measuring the network of {size} units")
        matrices = compression.matrices(size, seed)
        error, wrong_verdicts = _errors(matrices, grammar.vocabulary, cases, exact)
        measured = Measured(matrices, grammar.vocabulary, error, wrong_verdicts, seed)
        if dim is not None or error < GOOD_ERROR:
            return measured, bracketer(table, size, seed) if brackets else None
        errors.append(f"{error:.2g} at {size}")
    raise HgcompileError(
        f"no recurrent network of up to {dims[-1]} units is within {GOOD_ERROR} bits a word of "
        f"this grammar; the errors are {', '.join(errors)}. To take one all the same, name its "
        f"size, as in {option('dim', dims[-1])}"
    )


def _exact_logs(probabilities: Probabilities, cases: Trial) -> dict[Sequence[str], list[float]]:
    """Give the chart's log-probability of each word and the end. Sentences share their prefixes."""
    charts, logs, earlier = [ForwardChart(probabilities)], {}, tuple[str, ...]()
    for words in track(sorted(cases.sentences), "Measuring on the chart"):
        while words[: len(charts) - 1] != earlier[: len(charts) - 1]:
            charts.pop()
        for word in words[len(charts) - 1 :]:
            charts += filter(None, [charts[-1].after([Token(0, 1, word, word)])])
        logs[words] = [*map(ForwardChart.word_log, charts, words), charts[-1].end_log]
        earlier = words
    return logs


def _errors(
    matrices: Matrices, vocabulary: list[str], cases: Trial, exact: dict[Sequence[str], list[float]]
) -> tuple[float, float]:
    """Give the mean error in bits a word, and the share of wrong verdicts."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    nats = sum(
        count * np.abs(np.log(run(matrices, map(rows.__getitem__, words))[0]) - exact[words]).sum()
        for words, count in cases.sentences.items()
    )
    wrong = [
        (rows.keys() >= set(words) and run(matrices, map(rows.__getitem__, words))[1]) != verdict
        for words, verdict in cases.verdicts
    ]
    return float(nats / math.log(2) / cases.steps), float(np.mean(wrong))
