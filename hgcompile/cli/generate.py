from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say
from hgcompile.errors import HgcompileError, plural
from hgcompile.support.progress import track

_USUAL_COUNT = 10


def generate(
    net: arguments.Net,
    count: Annotated[
        int | None,
        Option("-n", min=0, metavar="N", help=f"Sentences to draw; {_USUAL_COUNT} if not given."),
    ] = None,
    every: Annotated[
        bool, Option("--all", help="List each sentence once, shortest first.")
    ] = False,
    max_words: Annotated[
        int | None, Option(min=0, metavar="N", help="The greatest length of a sentence.")
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Follow each with an ungrammatical one, an edit away.")
    ] = False,
    as_trees: Annotated[bool, Option("--as-trees", help="Print trees, in brackets.")] = False,
    seed: arguments.Seed = 0,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
) -> None:
    """Draw sentences by the grammar's probabilities, or list them all."""
    if every and count is not None:
        raise HgcompileError("give -n or --all, not both")
    if pairs and as_trees:
        raise HgcompileError("give --pairs or --as-trees: an ungrammatical sentence has no tree")
    from hgcompile.api import word_by_word
    from hgcompile.api.commands import open_network
    from hgcompile.text.sentences import expectation_lines
    from hgcompile.text.tree_text import to_brackets

    artifact = open_network(net, start, normalize, encoding).artifact
    count = _USUAL_COUNT if count is None and not every else count
    lines: Iterable[str]
    if as_trees:
        lines = map(to_brackets, word_by_word.generated_trees(artifact, count, seed, max_words))
    else:
        sentences = word_by_word.generated_sentences(artifact, count, seed, max_words)
        if pairs:
            lines = expectation_lines(
                _both(word_by_word.with_neighbours(artifact, sentences, seed))
            )
        else:
            lines = expectation_lines((True, words) for words in sentences)
    for caveat in () if every else word_by_word.caveats(artifact):
        complain(f"note: {caveat}")
    line = None
    for line in track(lines, "Generating"):
        say(line)
    if every and line is None:
        within = "" if max_words is None else f" of up to {max_words:,} {plural('word', max_words)}"
        complain(f"note: this grammar has no sentence{within}")


def _both(
    pairs: Iterable[tuple[Sequence[str], Sequence[str] | None]],
) -> Iterator[tuple[bool, Sequence[str]]]:
    """Give each sentence and then its neighbour, each with whether it is grammatical."""
    alone = 0
    for words, neighbour in pairs:
        yield True, words
        if neighbour is None:
            alone += 1
        else:
            yield False, neighbour
    if alone:
        complain(
            f"warning: no ungrammatical neighbour was found for {alone:,} "
            f"{plural('sentence', alone)}: each edit that was tried is grammatical too"
        )
