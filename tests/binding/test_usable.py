from functools import cache
from itertools import islice, product

from hypothesis import given
from hypothesis import strategies as st
from support import GRAMMARS, grammars

import hgcompile
from hgcompile.binding.usable import usable_constituents


def every_tree(constraints, depth):
    @cache
    def below(position, category, room):
        if category < 0:
            return [frozenset()]
        return [
            left | right | {(position, filler)}
            for filler in (constraints.fillers_of[category] if room >= 0 else ())
            for left, right in product(
                below(2 * position, constraints.columns[filler][1], room - 1),
                below(2 * position + 1, constraints.columns[filler][2], room - 1),
            )
        ]

    return below(1, constraints.start, depth)


@given(grammars(), st.integers(0, 3))
def test_they_are_those_of_all_the_grammatical_trees(grammar, depth):
    constraints = hgcompile.compile(grammar).artifact.constraints
    expected = sorted(frozenset().union(*every_tree(constraints, depth)))
    assert list(usable_constituents(constraints, depth)) == expected


def test_the_paper_s_grammar_has_13():
    constraints = hgcompile.compile(GRAMMARS / "blouw2015.cfg").artifact.constraints
    assert len(list(usable_constituents(constraints, 4))) == 13


def test_the_first_ones_come_at_once_where_there_are_exponentially_many():
    constraints = hgcompile.compile(GRAMMARS / "english.pcfg").artifact.constraints
    assert len(list(islice(usable_constituents(constraints, 500), 1_000))) == 1_000
