import math
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import grammars, licensed, trees

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.harmony.mismatch import down_to, entry_count, flat_energy
from hgcompile.harmony.structure import deepest
from hgcompile.harmony.table import constraint_rows, row_count
from hgcompile.support import limits
from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import from_nested

FORMS = ["flexible", "strict"]
CROSSED = "S -> A B | C D\nA -> 'a'\nB -> 'b'\nC -> 'c'\nD -> 'd'"


def network(text, **options):
    return hgcompile.compile(Grammar.fromstring(text), **options)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@given(grammars(), st.data())
def test_energy_is_zero_exactly_for_the_trees_that_nltk_licenses(form, grammar, data):
    net = hgcompile.compile(grammar, normal_form=form)
    weights = net.weights(depth=6)
    for tree in data.draw(st.lists(trees(grammar), min_size=4, max_size=4)):
        energy = net.energy(tree)
        assert energy == 0 if licensed(grammar, tree) else energy >= 1
        assert energy == net.energy(tree, readout="linear")
        assert energy == sum(violation.energy for violation in net.violations(tree))
        if deepest(net.artifact.placer.structure(from_nested(tree))) <= 6:
            vector = net.encode(tree, depth=6)
            assert weights.energy(vector) == net.energy(vector) == energy


@given(grammars(weighted=True), st.data())
def test_a_grammatical_tree_decodes_to_itself_and_keeps_its_probability(grammar, data):
    net, tree = hgcompile.compile(grammar), data.draw(trees(grammar, faults=False))
    if licensed(grammar, tree):
        probability = {(rule.lhs(), rule.rhs()): rule.prob() for rule in grammar.productions()}
        expected = math.prod(probability[rule.lhs(), rule.rhs()] for rule in tree.productions())
        assert net.decode(net.encode(tree)) == tree
        assert net.cost(tree) == pytest.approx(-math.log(expected))
    else:
        assert net.cost(tree) is None


@given(grammars(), st.data())
def test_the_energy_is_the_negative_harmony_of_the_constraint_table(grammar, data):
    net = hgcompile.compile(grammar)
    constraints = net.artifact.constraints
    filler_at = dict(net.artifact.placer.structure(from_nested(data.draw(trees(grammar)))))
    category_at = {
        p: constraints.show_category(constraints.category[f]) for p, f in filler_at.items()
    }

    def times_met(row):
        holders = [position for position, filler in filler_at.items() if filler == row.number]
        if row.place.endswith("child"):
            side = row.place == "right child"
            return sum(category_at.get(2 * p + side) == row.category for p in holders)
        return {"always": 1, "root": category_at[1] == row.category}.get(row.place, len(holders))

    rows = list(constraint_rows(constraints))
    state = net.artifact.binding.encode(frozenset(filler_at.items()))
    assert net.energy(state) == -sum(row.harmony * times_met(row) for row in rows)
    assert len(rows) == row_count(constraints)


@given(grammars(), st.integers(0, 3))
def test_w_is_symmetric_and_right_for_any_real_vector(grammar, depth):
    net = hgcompile.compile(grammar)
    weights = net.weights(depth)
    vector = np.random.default_rng(0).normal(size=len(weights.bias))
    assert (weights.W != weights.W.T).nnz == 0
    assert weights.W.nnz <= entry_count(net.artifact.constraints, depth)
    assert weights.energy(vector) == pytest.approx(net.energy(vector))
    assert net.energy(vector, readout="linear") == pytest.approx(net.energy(vector))


@given(grammars(longest=3), st.randoms())
def test_strengths_and_penalties_reach_every_form_of_the_mismatch(grammar, chance):
    constraints = hgcompile.compile(grammar).artifact.constraints
    generator, count = np.random.default_rng(chance.getrandbits(32)), constraints.filler_count
    strength, penalty = generator.random(len(constraints.symbols)), generator.random(count)
    vars(constraints).update(strength=strength, penalty=penalty)
    x = np.vstack([generator.random((3, count)), np.zeros((4, count))])
    supplies, *needs = (matrix.toarray() for matrix in constraints.matrices)
    expected = strength @ (supplies @ x[0] - np.eye(len(strength))[constraints.start]) ** 2
    for parent, side in product(range(3), (0, 1)):
        expected += strength @ (supplies @ x[2 * parent + 1 + side] - needs[side] @ x[parent]) ** 2
    expected += (penalty * x**2).sum()
    mismatch, state = down_to(constraints, 1), x[:3].ravel()
    forms = (
        mismatch.energy(state),
        mismatch.weights().energy(state),
        flat_energy(constraints, state),
    )
    assert forms == pytest.approx((expected,) * 3)


@pytest.mark.parametrize("form", FORMS)
def test_halves_of_two_rules_do_not_make_a_rule(form):
    net = network(CROSSED, normal_form=form)
    assert net.energy("(S (A a) (B b))") == net.energy("(S (C c) (D d))") == 0
    assert net.energy("(S (A a) (D d))") >= 2


def test_the_empty_structure_scores_one():
    net = network(CROSSED)
    assert net.energy(None) == net.energy(np.zeros_like(net.weights(2).bias)) == 1


def test_the_strict_form_checks_the_unit_chains_that_it_forgets():
    net = network("S -> A\nA -> 'a'\nB -> 'a'", normal_form="strict")
    assert net.energy("(S (A a))") == 0
    assert net.energy("(S (B a))") > 0
    assert net.energy("(S a)") > 0


@pytest.mark.parametrize(
    ("tree", "path", "message"),
    [
        ("(S (A a) (D d))", (), "no rule S -> A D: missing B, stray D (the nearest is S -> A B)"),
        ("(S (A a))", (), "no rule S -> A: missing B (the nearest is S -> A B)"),
        ("(S (A a) (B x))", (1,), "no rule B -> 'x': the grammar lacks 'x'"),
        ("(S (A a) (X b))", (1,), "the grammar has no category X"),
        ("(A a)", (), "the root is A, but the start category is S"),
    ],
)
def test_violations_are_in_the_users_labels(tree, path, message):
    (violation,) = network(CROSSED).violations(tree)
    assert (violation.path, violation.message) == (path, message)


def test_a_tree_cannot_name_a_helper_or_pass_a_word_off_as_a_category():
    net = network("S -> A 'b' A\nA -> 'a'")
    assert net.energy("(S (A a) b (A a))") == 0
    for label in ("b", "<'b'>", "'b'", "\\u{}"):
        assert net.energy(f"(S (A a) ({label} b) (A a))") > 0
    assert net.energy("(S A b A)") > 0


@pytest.mark.parametrize("form", FORMS)
def test_ebnf_groups_do_not_show_in_trees(form):
    net = network("S -> '(' (A (',' A)*)? ')'\nA -> 'a'+", normal_form=form)
    for tree in (r"(S \( \))", r"(S \( (A a a) , (A a) , (A a a a) \))"):
        assert net.energy(tree) == 0
        if form == "flexible":
            assert to_brackets(from_nested(net.decode(net.encode(tree)))) == tree
    assert net.energy(r"(S \( (A a) , \))") > 0


@pytest.mark.slow
def test_the_deepest_tree_allowed_needs_no_recursion():
    net, levels = network("S -> 'a' S |"), limits.TREE_DEPTH - 1
    text = "(S a " * levels + "(S)" + ")" * levels
    assert to_brackets(from_nested(net.decode(net.encode(text)))) == text
    assert [len(v.path) for v in net.violations(text.replace("(S)", "(S b)"))] == [levels]


def test_a_node_too_wide_for_the_normal_form_is_refused():
    with pytest.raises(HgcompileError, match="limit"):
        network(CROSSED).energy(["S"] + ["a"] * (limits.NORMAL_FORM_DEPTH + 2))


def test_a_tree_is_never_cut_to_fit_a_vector():
    with pytest.raises(HgcompileError, match="depth 2"):
        network(CROSSED).encode("(S (A a) (B b))", depth=1)


@pytest.mark.parametrize(
    "state", [np.zeros(7), np.full(11, np.nan), 3, {"S": 1}, ["S", ("A", "a")]], ids=repr
)
def test_what_is_not_a_state_is_refused(state):
    with pytest.raises(HgcompileError):
        network(CROSSED).energy(state)


def test_a_blurred_state_does_not_decode():
    net = network(CROSSED)
    with pytest.raises(HgcompileError, match="residual"):
        net.decode(0.6 * net.encode("(S (A a) (B b))", depth=2))


def test_trees_may_be_nltk_trees_lists_or_text():
    net, text = network(CROSSED), "(S (A a) (D d))"
    forms = [nltk.Tree.fromstring(text), ["S", ["A", "a"], ["D", "d"]], text]
    assert [net.energy(tree) for tree in forms] == list(net.energy(forms)) == [2, 2, 2]


def test_each_treebank_tree_rooted_in_the_start_scores_zero(treebank_trees, treebank_pcfg):
    energies = hgcompile.compile(treebank_pcfg).energy(treebank_trees)
    assert list(energies) == [0 if tree.label() == "S" else 2 for tree in treebank_trees]
