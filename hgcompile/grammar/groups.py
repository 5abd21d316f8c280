"""Matches a node's children against the helper symbols that stand for EBNF groups."""

from collections import defaultdict
from functools import cached_property

from hgcompile.grammar.model import NONE, Grammar, Kind, Rule


class Groups:
    """Finds which groups derive a node's children, since a user's tree does not show them.

    A group stands only first in a rule, so a category's groups form a finite automaton.
    """

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._automata: dict[int, dict[int, list[Rule]]] = {}

    def used_by(self, category: int) -> bool:
        return category in self._owners

    @cached_property
    def _owners(self) -> frozenset[int]:
        symbols = self._grammar.symbols
        firsts = ((owner, children[0]) for owner, children in self._grammar.rules if children)
        return frozenset(owner for owner, first in firsts if symbols[first].kind is Kind.GROUP)

    def over(self, category: int, children: list[int]) -> list[tuple[int, int]]:
        """Return the nested groups over these children, innermost first.

        Each group starts at the first child, and comes with the index at which it ends.
        """
        if not self.used_by(category):
            return []
        origin, goal = (NONE, 0), (category, len(children))
        came_from, reached = {origin: origin}, [origin]
        for group, begin in reached:
            for owner, rest in self._automaton(category).get(group, ()):
                step = (owner, begin + len(rest))
                if step not in came_from and tuple(children[begin : step[1]]) == rest:
                    came_from[step] = (group, begin)
                    reached.append(step)
        steps = [came_from.get(goal, origin)]
        while steps[-1] != origin:
            steps.append(came_from[steps[-1]])
        return steps[-2::-1]

    def _automaton(self, category: int) -> dict[int, list[Rule]]:
        """Index the rules of a category and of its groups by the group that they start with.

        That group is cut off the rule. Rules that start with no group are listed under NONE.
        """
        if category not in self._automata:
            automaton = self._automata[category] = defaultdict(list)
            owners = [category]
            for owner in owners:
                for _, children in self._grammar.rules_of[owner]:
                    if children and self._grammar.symbols[children[0]].kind is Kind.GROUP:
                        if children[0] not in automaton:
                            owners.append(children[0])
                        automaton[children[0]].append(Rule(owner, children[1:]))
                    else:
                        automaton[NONE].append(Rule(owner, children))
        return self._automata[category]
