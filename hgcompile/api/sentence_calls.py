"""The calls of a Network that take or give sentences.

The word-by-word calls import their module when they run, since it needs Numba.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

from hgcompile.api import treebanks
from hgcompile.api.batches import run_batch
from hgcompile.api.given import Trees, Words, as_sentences
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, WrongTypeError, warn
from hgcompile.learning.reading_times import TimeColumns, read_times
from hgcompile.support.choices import FIGURES, Figure, Method, check_choice
from hgcompile.support.files import PathLike
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.sentences import Sentence
from hgcompile.treebank.evalb import Scores

if TYPE_CHECKING:
    from hgcompile.learning.regression import Effect
    from hgcompile.parsers.incremental.prefix import Prefix
    from hgcompile.parsers.incremental.steps import Steps
    from hgcompile.parsers.results import Parse as Parse


class SentenceCalls:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    def parse(
        self,
        sentence: Words,
        method: Method = "chart",
        *,
        loose: bool = False,
        steps: int | None = None,
        trajectory: bool = False,
        on_units: Callable[[int], object] | None = None,
    ) -> "Parse":
        """Parse a text or a list of words, with an exact chart or with a network that settles.

        `loose` matches words in any case, and parts punctuation from them. Settling takes at most
        `steps` steps, keeps its `trajectory` on request, and first tells `on_units` its size.

        >>> print(net.parse("dogs chase cats").best)
        (S (NP dogs) (VP chase (NP cats)))
        """
        return self.artifact.parser.parse(
            sentence, method, loose=loose, steps=steps, trajectory=trajectory, on_units=on_units
        )

    def parse_all(
        self,
        sentences: Path | Iterable[Words],
        *,
        jobs: int | None = None,
        figures: Figure | Iterable[Figure] = FIGURES,
        trees: int = 1,
        column: str | None = None,
        encoding: str | None = None,
        method: Method = "chart",
        loose: bool = False,
        steps: int | None = None,
        trajectory: bool = False,
        on_units: Callable[[int], object] | None = None,
    ) -> Iterator["Parse"]:
        """Parse a stream or a file of sentences in order, on `jobs` processes or joblib's back end.

        The workers find the `figures`, of which "best" stands for the first `trees` trees. To read
        any other field, this process parses that sentence again. `column` names a table's column
        of sentences. The options from `method` on are those of `parse`.

        >>> [result.count for result in net.parse_all(["dogs bark", "bark dogs"])]
        [1, 0]
        """
        if isinstance(sentences, str):
            raise WrongTypeError(
                "parse_all takes a list of sentences, or a Path; for one, use parse"
            )
        lines = as_sentences(sentences, encoding, self.artifact.surface.knows, column)
        figures = [figures] if isinstance(figures, str) else list(figures)
        for figure in figures:
            check_choice("figure", figure, Figure)
        parse = partial(
            SentenceCalls.parse,
            method=method,
            loose=loose,
            steps=steps,
            trajectory=trajectory,
            on_units=on_units,
        )
        job = partial(_detached_parse, parse, figures, max(trees, 1))
        return (
            self._attached(result) for _, result in run_batch(job, self, lines, jobs, "Parsing")
        )

    def evaluate(
        self,
        gold: Trees,
        method: Method = "chart",
        *,
        steps: int | None = None,
        max_words: int | None = None,
        jobs: int | None = 1,
        encoding: str | None = None,
    ) -> Scores:
        """Parse the words of some trees, or of their files or folders, and score as evalb does.

        With `max_words`, only the trees of at most that many words count.

        >>> net.evaluate(["(S (NP dogs) (VP chase (NP cats)))"]).f1
        100.0
        """
        golds = treebanks.gold_bracketings(self.artifact, gold, encoding)
        compared = list(treebanks.compare_parses(self, golds, method, steps, jobs))
        for one in compared:
            if one.error:
                warn(one.complaint)
        return treebanks.total_scores(compared, max_words)

    def surprisal(
        self, sentence: Words, *, likeliest: int = 0, as_written: bool = False, loose: bool = False
    ) -> "Steps":
        """Give a step for each word and one for the end, with its surprisal and entropy in bits.

        Each step lists its `likeliest` words, up to that number. With `as_written`, probability
        that the grammar loses stays lost.

        >>> [round(step.surprisal, 2) for step in net.surprisal("dogs chase cats")]
        [1.0, 2.0, 1.0, 0.0]
        """
        from hgcompile.api import word_by_word

        return word_by_word.surprisal(self.artifact, sentence, as_written, loose, likeliest)

    def regress(
        self,
        times: PathLike,
        sentences: PathLike | None = None,
        *,
        column: str = "sentence",
        region_column: str = "region",
        time_column: str = "ms",
        controls: Sequence[str] = (),
        loose: bool = False,
        encoding: str | None = None,
    ) -> "Effect":
        """Fit the effect of surprisal on a table of reading `times`, a row for a region.

        If that table lacks the text, `sentences` is a table that has it and shares other columns
        with it. `controls` name columns of numbers, such as log frequency.

        >>> little = hgcompile.compile(hgcompile.induce("grammars/little_treebank.mrg"))
        >>> round(little.regress("examples/synthetic-reading-times.csv").slope)
        3
        """
        from hgcompile.api import word_by_word

        names = [controls] if isinstance(controls, str) else controls
        columns = TimeColumns(column, region_column, time_column, names)
        read = read_times(times, sentences, columns, encoding, self.artifact.surface.knows)
        return word_by_word.regress(self.artifact, read, loose)

    def prefix(
        self, words: Words = (), *, as_written: bool = False, loose: bool = False
    ) -> "Prefix":
        """Give the state after a sentence's first words, which can be advanced and branched.

        >>> list(net.prefix("dogs").next_words)
        ['bark', 'chase']
        """
        from hgcompile.api import word_by_word

        return word_by_word.prefix(self.artifact, words, as_written, loose)

    @overload
    def generate(
        self,
        count: int | None = 10,
        *,
        seed: int = 0,
        max_words: int | None = None,
        pairs: Literal[False] = False,
    ) -> list[NltkTree]: ...
    @overload
    def generate(
        self,
        count: int | None = 10,
        *,
        seed: int = 0,
        max_words: int | None = None,
        pairs: Literal[True],
    ) -> list[tuple[NltkTree, list[str] | None]]: ...
    def generate(
        self,
        count: int | None = 10,
        *,
        seed: int = 0,
        max_words: int | None = None,
        pairs: bool = False,
    ) -> object:
        """Draw `count` trees by the grammar's probabilities. None gives each sentence's best tree.

        With `pairs`, each tree comes with the words of an ungrammatical sentence an edit away.

        >>> [tree.leaves() for tree in net.generate(None, max_words=2)]
        [['cats', 'bark'], ['dogs', 'bark']]
        """
        from hgcompile.api import word_by_word

        return word_by_word.generate(self.artifact, count, seed, max_words, pairs)

    def _attached(self, result: "Parse | HgcompileError") -> "Parse":
        if isinstance(result, HgcompileError):
            raise result
        return result.attached(self.artifact.parser)


def _detached_parse(
    parse: Callable[[SentenceCalls, Words], "Parse"],
    figures: list[Figure],
    trees: int,
    net: SentenceCalls,
    sentence: Sentence | Words,
) -> "Parse":
    if isinstance(sentence, Sentence):
        result = parse(net, sentence.sound_text())
        result.sentence, result.expectation = sentence, result.judged(sentence)
    else:
        result = parse(net, sentence)
    return result.detached(figures, trees)
