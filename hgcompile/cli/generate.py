from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import complain, say
from hgcompile.errors import HgcompileError, plural
from hgcompile.support.progress import track

if TYPE_CHECKING:
    from hgcompile.artifact.file import Artifact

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
    from hgcompile.api.word_by_word import caveats, generated_sentences, generated_trees
    from hgcompile.text.sentences import expectation_lines
    from hgcompile.text.tree_text import to_brackets

    artifact = arguments.open_network(net, start, normalize, encoding).artifact
    count = _USUAL_COUNT if count is None and not every else count
    if as_trees:
        lines: Iterable[str] = map(to_brackets, generated_trees(artifact, count, seed, max_words))
    else:
        sentences = generated_sentences(artifact, count, seed, max_words)
        lines = expectation_lines(
            _paired(artifact, sentences, seed) if pairs else ((True, words) for words in sentences)
        )
    for caveat in () if every else caveats(artifact):
        complain(f"note: {caveat}")
    line = None
    for line in track(lines, "Generating"):
        say(line)
    if every and line is None:
        within = "" if max_words is None else f" of up to {max_words:,} {plural('word', max_words)}"
        complain(f"note: this grammar has no sentence{within}")


def _paired(
    artifact: "Artifact", sentences: Iterable[Sequence[str]], seed: int
) -> Iterator[tuple[bool, Sequence[str]]]:
    from hgcompile.generation.neighbours import Neighbours

    neighbours, alone = Neighbours(artifact.parser, seed), 0
    for words in sentences:
        yield True, words
        if (neighbour := neighbours.of(words)) is None:
            alone += 1
        else:
            yield False, neighbour
    if alone:
        complain(
            f"warning: no ungrammatical neighbour was found for {alone:,} "
            f"{plural('sentence', alone)}: each edit that was tried is grammatical too"
        )
