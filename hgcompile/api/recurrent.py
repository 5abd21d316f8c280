"""The recurrent network as users have it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hgcompile.api.given import Words
from hgcompile.api.recurrent_compiler import compiled
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, whole_number
from hgcompile.parsers.incremental.steps import Steps, why_impossible
from hgcompile.parsers.recurrent.brackets import Bracketer
from hgcompile.parsers.recurrent.network import Measured
from hgcompile.parsers.recurrent.reader import Heard, Reader
from hgcompile.support.arrays import Floats
from hgcompile.text.lattice import UnsplittableError

if TYPE_CHECKING:
    from hgcompile.export.recurrent.torch_module import TorchRecurrent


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
