import math

import pytest
from hypothesis import given
from support import EXAMPLES, GRAMMARS, grammars, licensed

import hgcompile
from hgcompile import Grammar, GrammarWarning
from hgcompile.grammar.analysis import graph_warnings
from hgcompile.grammar.graph import RuleGraph
from hgcompile.grammar.sampling import covering_trees
from hgcompile.reading.sources import to_grammar
from hgcompile.text.trees import to_nltk


def test_warnings_name_each_kind_of_useless_category():
    text = "S -> 'a' | Typo | Loop\nLoop -> Loop 'b'\nIsland -> 'c'"
    with pytest.warns(GrammarWarning) as caught:
        hgcompile.compile(Grammar.fromstring(text))
    found = {str(w.message).split()[0]: str(w.message).split(": ")[-1] for w in caught}
    assert "'Typo' has no rule" in found.pop("<string>:1:")
    assert found == {"undefined": "Typo", "unproductive": "Loop", "unreachable": "Island"}


@pytest.mark.parametrize(
    ("text", "cause"), [("S -> 'a' End", "no rule is given for End"), ("S -> 'a' S", "never ends")]
)
def test_a_grammar_that_derives_nothing_gives_the_cause(text, cause):
    [warning] = [w for w in graph_warnings(Grammar.fromstring(text)) if "derives nothing" in w]
    assert cause in warning


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_have_no_warnings(path):
    assert graph_warnings(to_grammar(path)) == []


def useful_productions(grammar):
    rules, finished, reached = grammar.productions(), set(), {grammar.start()}

    def finishes(rule):
        return all(isinstance(symbol, str) or symbol in finished for symbol in rule.rhs())

    for _ in rules:
        finished |= {rule.lhs() for rule in rules if finishes(rule)}
    for _ in rules:
        reached |= {s for r in rules if finishes(r) and r.lhs() in reached for s in r.rhs()}
    return {rule for rule in rules if finishes(rule) and rule.lhs() in reached}


@given(grammars(longest=3))
def test_generated_trees_are_grammatical_and_cover_every_useful_rule(grammar):
    trees = [to_nltk(tree) for tree in covering_trees(to_grammar(grammar), seed=0)]
    assert all(licensed(grammar, tree) for tree in trees)
    assert {rule for tree in trees for rule in tree.productions()} == useful_productions(grammar)


@pytest.mark.parametrize("bottom", ["'a'", ""])
def test_generating_ends_when_the_smallest_tree_is_astronomical(bottom):
    doubling = "\n".join(f"C{n} -> C{n + 1} C{n + 1}" for n in range(1200))
    assert list(covering_trees(Grammar.fromstring(f"{doubling}\nC1200 -> {bottom}"), 0)) == []


def test_the_default_depth_holds_the_shallowest_tree():
    chain = "\n".join(f"C{n} -> C{n + 1}" for n in range(6)) + "\nC6 -> 'a'"
    assert hgcompile.compile(Grammar.fromstring(chain)).options.depth == 7
    assert hgcompile.compile(GRAMMARS / "brackets.cfg").options.depth == 4


@given(grammars(longest=3))
def test_the_rule_graph_agrees_with_plain_iteration(grammar):
    ours = to_grammar(grammar)

    def iterated(better, rounds):
        sizes = [1 if is_word else None for is_word in ours.is_word]
        for _ in range(rounds):
            for category, children in ours.rules:
                if None not in (below := [sizes[child] for child in children]):
                    sizes[category] = better(1 + sum(below), sizes[category] or 1 + sum(below))
        return sizes

    graph, most = RuleGraph.of(ours), iterated(max, 12)
    assert graph.best_trees(1, 1).weight == [size or math.inf for size in iterated(min, 6)]
    pairs = zip(most, iterated(max, 18), strict=True)
    assert graph.heaviest_trees(1, 1) == [(a or 0) if a == b else math.inf for a, b in pairs]
