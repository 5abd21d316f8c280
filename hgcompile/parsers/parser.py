"""From a sentence to its parse, by either method."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import islice
from typing import Any

import numpy as np

from hgcompile.errors import HgcompileError, WrongTypeError
from hgcompile.parsers.results import Context, Parse, SettledParse, UnsplitParse
from hgcompile.support.limits import SENTENCE_WORDS
from hgcompile.surfaces.lexer import UnsplittableError
from hgcompile.text.lattice import Lattice
from hgcompile.text.sentences import to_lattice, within_limit
from hgcompile.text.vocabulary import Loose


class Parser(Context):
    def parse(
        self,
        sentence: str | Sequence[str] | Lattice,
        method: str = "chart",
        *,
        loose: bool = False,
        steps: int | None = None,
        trajectory: bool = False,
        on_units: Callable[[int], object] | None = None,
    ) -> Parse:
        """Parse a text, a list of words or a lattice, by "chart" or by "settle".

        `loose` matches words in any case, and parts punctuation from them. Settling takes at most
        `steps` steps, and keeps its `trajectory` on request. Before it runs, it tells `on_units`
        how many units its network has.
        """
        _check_options(method, steps, trajectory)
        try:
            lattice, ignored = self.words_of(sentence, loose)
        except UnsplittableError as error:
            return UnsplitParse(self, method, error)
        if method == "chart":
            from hgcompile.parsers.chart.result import ChartParse

            result: Parse = ChartParse(self, lattice)
        else:
            from hgcompile.parsers.settling.network import Settler

            network = self.part(Settler).network(lattice)
            if on_units:
                on_units(network.unit_count)
            result = SettledParse(
                self, lattice, network.unit_count, network.settle(steps, trajectory)
            )
        result.ignored = ignored
        return result

    def words_of(self, sentence: Any, loose: bool = False) -> Loose:
        """What a caller gave, as a lattice. Raises UnsplittableError for a Lark grammar's text."""
        lattice = self._lattice(sentence)
        classes = self.transform.annotation.classes if self.transform.annotation else None
        if classes and isinstance(sentence, str):
            lattice = self._lattice(classes.parted([token.text for token in lattice.tokens]))
        if not loose:
            return Loose(lattice if isinstance(sentence, Lattice) else self._classed(lattice), [])
        if self.transform.source.lexer or isinstance(sentence, Lattice):
            raise HgcompileError("--loose is for words; a Lark grammar's terminals split its text")
        words = [token.text for token in lattice.tokens]
        if classes:
            matched = self.vocabulary.in_any_case(classes.parted(words))
        else:
            matched = self.vocabulary.loosely(words)
        within_limit(matched.lattice)
        return matched._replace(lattice=self._classed(matched.lattice))

    def knows(self, text: str) -> bool:
        """Whether a text has words, and only the grammar's."""
        try:
            lattice = self._lattice(text)
        except HgcompileError:
            return False
        return bool(lattice.length) and not self.vocabulary.unknown_words(lattice)

    def _classed(self, lattice: Lattice) -> Lattice:
        annotation = self.transform.annotation
        return annotation.classes.applied_to(lattice) if annotation else lattice

    def _word_list(self, sentence: Any) -> list[Any]:
        """NLTK's grammars may have words of any type, so another type is right if it names one."""
        if type(sentence) is list and set(map(type, sentence)) == {str}:
            return sentence
        is_other = isinstance(sentence, bytes | Set | Mapping | io.IOBase) or hasattr(
            sentence, "label"
        )
        if not is_other and isinstance(sentence, Iterable):
            words = list(islice(sentence, 100 * SENTENCE_WORDS))
            others = [word for word in words if not isinstance(word, str)]
            lacking = [word for word in others if str(word) not in self.constraints.words]
            if not lacking or (len(lacking) < len(others) and all(map(np.isscalar, lacking))):
                return words
        advice = "; of tagged words, give only the words" if isinstance(sentence, list) else ""
        raise WrongTypeError(
            f"a sentence is a string or a list of words, not {sentence!r:.60}{advice}"
        )

    def _lattice(self, sentence: Any) -> Lattice:
        if not isinstance(sentence, Lattice):
            words = sentence if isinstance(sentence, str) else self._word_list(sentence)
            return to_lattice(words, self.transform.source.lexer)
        length, tokens = sentence
        if not 0 <= length <= SENTENCE_WORDS or not all(
            0 <= b < e <= length for b, e, *_ in tokens
        ):
            raise HgcompileError(
                f"a lattice's tokens run forward between its points, at most {SENTENCE_WORDS:,}"
            )
        return sentence


def _check_options(method: str, steps: int | None, trajectory: bool) -> None:
    if method not in ("chart", "settle"):
        raise HgcompileError(f"the method is 'chart' or 'settle', not {method!r}")
    if method == "chart" and (steps is not None or trajectory):
        raise HgcompileError("steps and a trajectory belong to the method 'settle'")
