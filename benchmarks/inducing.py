"""This measures how fast a grammar is induced from the treebank, and how well it parses."""

import math
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import nltk

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import Row, seconds, share, speedup
from hgcompile.reading.sources import trees_of_all
from hgcompile.treebank.evalb import Bracketing

# The method was tuned on the files before this one, and never on the rest.
FIRST_TEST_FILE = 79


def files() -> list[Path]:
    return sorted(Path(os.environ["NLTK_DATA"], "corpora/treebank/combined").glob("*.mrg"))


def rows() -> Iterator[Row]:
    ours, theirs = seconds(partial(compiled, files())), seconds(nltk_induction)
    peer = "NLTK: read, binarise, `induce_pcfg`"
    yield share("treebank, induce and compile", ours, peer, theirs, 3)
    yield memory_row()
    yield growth_row()
    yield best_parse_row()
    yield from accuracy_rows()


def compiled(trees: object, plain: bool = False) -> hgcompile.Network:
    return hgcompile.compile(hgcompile.induce(trees, plain=plain))


def nltk_induction() -> nltk.PCFG:
    reader = nltk.corpus.reader.BracketParseCorpusReader(str(files()[0].parent), r".*\.mrg")
    productions = []
    for tree in reader.parsed_sents():
        tree.chomsky_normal_form(horzMarkov=1, vertMarkov=1)
        productions += tree.productions()
    return nltk.induce_pcfg(nltk.Nonterminal("S"), productions)


def memory_row() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        grammar = Path(folder, "wsj.pcfg")
        steps = [["induce", *files(), "-o", grammar], ["compile", grammar, "-o", Path(folder, "n")]]
        induced, checked = (measuring.process(["-m", "hgcompile", *step]) for step in steps)
    return Row(
        "treebank, `induce`, then `compile` with its checks",
        ", then ".join(
            f"{run.megabytes:.0f} MB in {run.seconds:.3g} s" for run in (induced, checked)
        ),
        target="under 1,000 MB",
        met=max(induced.megabytes, checked.megabytes) < 1000,
    )


def growth_row() -> Row:
    trees = trees_of_all(files(), None)[:1920]
    few, many = (seconds(partial(compiled, some)) for some in (trees[::10], trees))
    measured = f"{many / few:.1f}x the time ({many:.3g} s against {few:.3g} s)"
    return Row("induce and compile 1,920 trees", measured, "192", "at most 12x", many <= 12 * few)


def best_parse_row() -> Row:
    net = compiled(files())
    golds = map(Bracketing.of, trees_of_all(files(), None))
    sentences = [gold.words for gold in golds if len(gold.words) == 10][:3]
    grammar = net.grammar
    items = [
        name if kind == "word" else nltk.Nonterminal(name) for kind, name, _ in grammar.symbols
    ]
    productions = [
        nltk.ProbabilisticProduction(items[left], [items[child] for child in right], prob=share)
        for (left, right), share in zip(grammar.rules, grammar.probabilities, strict=True)
    ]
    pcfg = nltk.PCFG(items[grammar.start], productions, calculate_leftcorners=False)
    parser, theirs = nltk.ViterbiParser(pcfg, max_time=None), []
    costs = [net.parse(words).cost for words in sentences]
    their_time = seconds(lambda: theirs.extend(map(parser.parse_one, sentences)), 1)
    assert all(abs(math.log(t.prob()) + c) < 1e-9 for t, c in zip(theirs, costs, strict=True))
    ours = seconds(lambda: [net.parse(words).best for words in sentences], 5)
    work = "induced grammar, best parse, 10 words"
    return speedup(work, ours, "NLTK's ViterbiParser", their_time, 1000)


def accuracy_rows() -> Iterator[Row]:
    trees = trees_of_all(files()[FIRST_TEST_FILE:], None)
    unseen = [tree for tree in trees if len(Bracketing.of(tree).words) <= 40]
    for plain in (False, True):
        scores = compiled(files()[:FIRST_TEST_FILE], plain).evaluate(unseen)
        yield Row(
            f"{'plain' if plain else 'induced'} grammar, {scores.sentences} unseen sentences",
            f"F1 {scores.f1:.1f}, {scores.unparsed} unparsed, {scores.exact_match:.1f}% exact, "
            f"{scores.tagging_accuracy:.1f}% of tags",
            target="" if plain else "F1 75, none unparsed",
            met=None if plain else scores.f1 >= 75 and not scores.unparsed,
        )
