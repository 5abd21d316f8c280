"""The tables, the read-out and the trajectory: that the dynamics, and nothing else, do the work."""

from itertools import combinations
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, WORDS, grammars

import hgcompile
from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import NONE
from hgcompile.harmony.mismatch import NO_SLOT
from hgcompile.parsers.settling.descent import Descent
from hgcompile.parsers.settling.network import Settler
from hgcompile.parsers.settling.run import read_out
from hgcompile.parsers.settling.spans import lay_out
from hgcompile.text.lattice import Lattice, Token

ENGLISH = GRAMMARS / "english.pcfg"
LIMIT = "hgcompile.parsers.settling.spans.MAX_UNPRUNED_UNITS"


def network(source, sentence):
    grammar = hgcompile.Grammar.fromstring(source) if isinstance(source, str) else source
    settler = Settler(hgcompile.compile(grammar).artifact.constraints)
    return settler.network(Lattice.of_words(sentence.split()))


def unit_numbers(net):
    return {str(net.describe(unit)): unit for unit in range(net.unit_count)}


@pytest.fixture
def pruned(monkeypatch):
    monkeypatch.setattr(LIMIT, -1)


@given(grammars(), st.lists(st.sampled_from(WORDS), max_size=6), st.sampled_from([-1, 10**9]))
def test_every_rule_whose_slots_exist_has_a_unit(grammar, words, limit):
    settler = Settler(hgcompile.compile(grammar).artifact.constraints)
    with mock.patch(LIMIT, limit):
        layout = lay_out(settler.constraints, settler.tables, Lattice.of_words(words))
    find, points, expected = layout.slots.find, range(len(words) + 1), []
    for rule, (parent, first, second) in enumerate(zip(*settler.tables.rules[:3], strict=True)):
        for i, *middle, j in combinations(points, 2 if second == NONE else 3):
            k = middle[0] if middle else j
            slots = [find(parent, i, j), find(first, i, k), *(find(second, k, j) for _ in middle)]
            if NO_SLOT not in slots:
                expected.append((rule, *slots, NO_SLOT)[:4])
    assert sorted(zip(layout.rule, *layout.wiring.units, strict=True)) == sorted(expected)


def test_a_small_network_has_the_same_units_whatever_the_words():
    one, other = network(ENGLISH, "the duck saw her"), network(ENGLISH, "in in Kim and")
    assert np.array_equal(one.wiring.units, other.wiring.units)
    assert {"V -> 'duck'  1:2", "N -> 'telescope'  0:1"} <= unit_numbers(one).keys()


def test_a_large_network_is_pruned():
    assert network(ENGLISH, "she saw her" + " near the park" * 12).unit_count < 1000


def test_the_tables_do_not_look_inside_a_span(pruned):
    palindromes = "S -> 'a' S 'a' | 'b' S 'b' | 'a' 'a' | 'b' 'b'"
    for sentence, status in [("a b a a b a", "grammatical"), ("a b a b b a", "ungrammatical")]:
        net = network(palindromes, sentence)
        assert "S -> <'a' S> <'a'>  0:5:6" in unit_numbers(net)
        assert net.settle().status == status


def test_the_tables_leave_out_what_a_neighbour_forbids(pruned):
    names = unit_numbers(network(ENGLISH, "the duck saw her"))
    assert "N -> 'duck'  1:2" in names
    assert "V -> 'duck'  1:2" not in names


def test_the_read_out_follows_the_activations():
    net = network("S -> S S | 'a'", "a a a")
    numbers = unit_numbers(net)
    splits = [numbers["S -> S S  0:1:3"], numbers["S -> S S  0:2:3"]]
    assert read_out(net.wiring, np.zeros(net.unit_count)) is None
    for winner, loser in (splits, splits[::-1]):
        activations = np.full(net.unit_count, 0.1)
        activations[winner] = 0.2
        chosen = read_out(net.wiring, activations).values()
        assert winner in chosen and loser not in chosen


def test_the_read_out_does_not_take_a_split_back():
    net = network("S -> S S | 'a'", "a a a")
    numbers, activations = unit_numbers(net), np.full(net.unit_count, 0.1)
    activations[numbers["S -> S S  0:1:3"]] = 0.2
    activations[numbers["S -> S S  1:2:3"]] = 0
    assert read_out(net.wiring, activations) is None


def test_descent_reaches_zero_energy_and_reports_it_truly():
    wiring = network(ENGLISH, "she saw the dog with a telescope in the park").wiring
    descent = Descent(wiring)
    for _ in range(400):
        descent.step()
        assert wiring.energy(descent.activations) == pytest.approx(
            np.square(wiring.matrix @ descent.activations - wiring.target).sum()
        )
        assert not descent.proves_no_parse()
    assert wiring.energy(descent.activations) < 1e-12


def test_trajectory():
    net = network(ENGLISH, "she saw the dog with a telescope")
    settled = net.settle(keep_trajectory=True)
    trajectory = settled.trajectory
    assert settled._replace(trajectory=None) == net.settle()
    assert trajectory.activations.shape == (settled.steps + 1, len(trajectory.units))
    # At rest, the root and each of the seven words is a mismatch.
    assert (trajectory.energy[0], trajectory.leading(0)) == (8, [])
    assert trajectory.energy[-1] < 0.05
    last = {str(unit): level for unit, level in trajectory.leading(settled.steps, count=100)}
    assert last["VP -> VP PP  1:4:7"] > 0.5 > last.get("NP -> NP PP  2:4:7", 0)
    assert "NP -> NP PP  2:4:7" in map(str, trajectory.units[trajectory.parse_units :])


def test_a_trajectory_names_the_tokens_that_compete():
    settler = Settler(hgcompile.compile(ENGLISH).artifact.constraints)
    spans = [(0, 1, "she"), (0, 1, "they"), (1, 2, "slept")]
    lattice = Lattice(2, tuple(Token(*span, span[2]) for span in spans))
    units = settler.network(lattice).settle(keep_trajectory=True).trajectory.units
    assert {"'she'  0:1", "'they'  0:1"} <= set(map(str, units))


@pytest.mark.parametrize("sentence", ["she slept", "the dog saw the", "", "unheard"])
def test_every_outcome_can_be_drawn(tmp_path, sentence):
    network(ENGLISH, sentence).settle(keep_trajectory=True).trajectory.plot(tmp_path / "run.png")
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("error::UserWarning")
def test_labels_are_drawn_as_text(tmp_path):
    settled = network("S -> '$x^{$' '<犬>'", "$x^{$ <犬>").settle(keep_trajectory=True)
    settled.trajectory.plot(tmp_path / "run.svg")
    text = "".join(ElementTree.parse(tmp_path / "run.svg").getroot().itertext())
    assert "0 $x^{$ 1 <犬> 2" in text
    assert "S -> <'$x^{$'> <'<犬>'>  0:1:2" in text


def test_a_plot_in_an_unknown_format_is_refused(tmp_path):
    trajectory = network(ENGLISH, "she slept").settle(keep_trajectory=True).trajectory
    with pytest.raises(HgcompileError, match=r"ends in one of \.png"):
        trajectory.plot(tmp_path / "run.doc")
    assert not list(tmp_path.iterdir())
