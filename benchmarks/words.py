"""Word-by-word prediction is timed beside genlm-grammar and llguidance.

The peers are no part of any extra. Install them apart, and name their folder:

    pip install --target .venv-peers genlm-grammar llguidance
    HGCOMPILE_PEERS=.venv-peers python -m benchmarks words
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import nltk

import hgcompile
from benchmarks import chart, measuring
from benchmarks.measuring import Row, seconds, speedup
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.model import Kind

MEGABYTES_FOR_100_WORDS = 1_000
TREEBANK_LENGTHS = (10, 15, 20, 25, 30)
# genlm-grammar sets up the grammar of so many trees within a minute, and that of all in nine.
TREES_FOR_GENLM = 1_000


def rows() -> Iterator[Row]:
    # The peers go last on the path, so that their copies of NumPy and the like hide none of ours.
    sys.path += filter(None, [os.environ.get("HGCOMPILE_PEERS")])
    for module, peer_rows in [("genlm", genlm_rows), ("llguidance", llguidance_rows)]:
        if find_spec(module):
            yield from peer_rows()
        else:
            yield Row("next words", "not run: see HGCOMPILE_PEERS", module, met=False)
    yield long_sentence_row()
    yield from own_rows()


def read_all(network: hgcompile.Network, sentences: list[list[str]], use: Callable) -> list:
    """Gives each prefix's next words, as `use` takes them, and whether it may end."""
    found = []
    for words in sentences:
        prefix = network.prefix()
        for word in [*words, None]:
            found.append((use(prefix.next_words), prefix.end_probability > 0))
            prefix = word and prefix.advance(word)
    return found


def treebank_sample() -> list[list[str]]:
    return [chart.treebank_sentences(length, length)[0] for length in TREEBANK_LENGTHS]


def genlm_rows() -> Iterator[Row]:
    from genlm.grammar import CFG, Float
    from genlm.grammar.parse.earley import EarleyLM

    def name(symbol):
        # genlm-grammar takes a word and a category of the same name for one symbol.
        return symbol if isinstance(symbol, str) else ("category", symbol.symbol())

    trees = measuring.treebank()[0][:TREES_FOR_GENLM]
    source = nltk.induce_pcfg(nltk.Nonterminal("S"), [r for t in trees for r in t.productions()])
    whole = [tree.leaves() for tree in trees if tree.label() == "S"]
    sentences = [min(whole, key=lambda one: abs(len(one) - n)) for n in TREEBANK_LENGTHS]
    words = {item for rule in source.productions() for item in rule.rhs() if isinstance(item, str)}
    grammar = CFG(Float, name(source.start()), words)
    for rule in source.productions():
        grammar.add(rule.prob(), name(rule.lhs()), *map(name, rule.rhs()))
    began = time.process_time()
    model = EarleyLM(grammar)
    their_setup = time.process_time() - began

    def read(words: list[str]) -> None:
        for length in range(len(words) + 1):
            model.p_next(tuple(words[:length]))
        model.clear_cache()

    network = hgcompile.compile(source)
    network.prefix(sentences[0])
    fresh = hgcompile.compile(source)
    setup = seconds(fresh.prefix, 1)
    # They take turns by sentence, so that a change in the machine's load meets both alike.
    theirs = ours = as_dicts = 0.0
    for words in sentences:
        theirs += seconds(partial(read, words), 1)
        ours += seconds(partial(read_all, network, [words], len), 5)
        as_dicts += seconds(partial(read_all, network, [words], dict))
    peer = "genlm-grammar's `EarleyLM`"
    work = f"PCFG of {len(trees):,} trees, each next word's probability"
    yield speedup(work, ours, peer, theirs, 500)
    for row in (
        speedup(f"{work}, copied into dicts", as_dicts, peer, theirs, 0),
        speedup("setting up for that", setup, peer, their_setup, 0),
    ):
        yield row._replace(target="", met=None)


def llguidance_rows() -> Iterator[Row]:
    network = hgcompile.compile(measuring.large_grammar("commandtalk"))
    sentences = chart.grammatical_sentences("commandtalk")
    words = network.grammar.names(Kind.WORD)
    numbers = {word: number for number, word in enumerate(words)}
    matcher, masks = llguidance_matcher(network.grammar, numbers), []

    def read() -> None:
        for sentence in sentences:
            matcher.reset()
            masks.append(matcher.compute_bitmask())
            for word in sentence:
                matcher.consume_token(numbers[word])
                masks.append(matcher.compute_bitmask())

    theirs = seconds(read)
    for (allowed, may_end), mask in zip(read_all(network, sentences, set), masks, strict=False):
        bits = sum(1 << numbers[word] for word in allowed) | may_end << len(words)
        if bits != int.from_bytes(mask, "little"):
            raise RuntimeError("llguidance allows other next words")
    ours = seconds(partial(read_all, network, sentences, set))
    yield speedup("CommandTalk, each set of next words", ours, "llguidance", theirs, 3)


def llguidance_matcher(grammar: hgcompile.Grammar, numbers: dict[str, int]):
    """Builds llguidance with each word as one special token, which spares it matching text."""
    import llguidance

    class Tokenizer:
        tokens = tuple(b"\xff<%d>" % number for number in range(len(numbers) + 1))
        special_token_ids = tuple(range(len(tokens)))
        eos_token_id, bos_token_id = len(numbers), None

        def __call__(self, _: bytes) -> list[int]:
            return []

    def name(symbol: int) -> str:
        is_word = grammar.is_word[symbol]
        return f"<[{numbers[grammar.symbols[symbol].name]}]>" if is_word else f"c{symbol}"

    # llguidance refuses categories without rules, so those that derive nothing are left out.
    derives, lines = RuleGraph.of(grammar).productive(), [f"start: {name(grammar.start)}"]
    for category, rules in enumerate(grammar.rules_of):
        sides = [rule.children for rule in rules if all(derives[c] for c in rule.children)]
        if sides:
            lines.append(f"{name(category)}: {' | '.join(' '.join(map(name, s)) for s in sides)}")
    room = llguidance.LLParserLimits(max_items_in_row=10**6, step_max_items=10**8)
    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Tokenizer()))
    lark = llguidance.LLMatcher.grammar_from_lark("\n".join(lines))
    return llguidance.LLMatcher(tokenizer, lark, limits=room)


def long_sentence_row() -> Row:
    network, words = chart.treebank_network(), chart.joined_sentence(100)
    if not network.prefix(words):
        raise RuntimeError("the chart stops short of the 100 words")
    with tempfile.TemporaryDirectory() as folder:
        artifact, path = network.save(Path(folder, "treebank")), Path(folder, "sentence.txt")
        path.write_text(" ".join(words), "utf-8")
        run = measuring.process(["-m", "hgcompile", "surprisal", artifact, "--sentences", path], 2)
    return Row(
        "treebank, the `surprisal` command on 100 words",
        f"{run.megabytes:,.0f} MB, {run.seconds:.3g} s",
        target=f"under {MEGABYTES_FOR_100_WORDS:,} MB",
        met=run.megabytes < MEGABYTES_FOR_100_WORDS,
    )


def own_rows() -> Iterator[Row]:
    network, sentences = chart.treebank_network(), treebank_sample()
    spent = seconds(lambda: list(map(network.surprisal, sentences)))
    a_word = 1000 * spent / sum(TREEBANK_LENGTHS)
    yield Row("treebank, `surprisal` with entropy and reanalyses", f"{a_word:.2g} ms a word")
    spent = seconds(partial(network.generate, 1000, max_words=40))
    yield Row("treebank, drawing 1,000 trees of up to 40 words", f"{spent:.2g} s")
