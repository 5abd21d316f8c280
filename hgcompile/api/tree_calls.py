"""The calls of a Network that take trees and states.

Each has an overload for one item, one for a batch, and, if it takes trees, one for a tree as nested
lists. That comes last, since a batch is a list too.
"""

# A string is also a sequence of strings, so the overloads for one and for many must overlap.
# mypy: disable-error-code="overload-overlap"

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Literal, overload

import numpy as np

from hgcompile.api.given import (
    Many,
    ManyStates,
    NestedList,
    Rows,
    State,
    StateLike,
    TreeLike,
    Vector,
    as_depth,
    as_placeable,
    as_state,
    as_tree,
    one_or_many,
)
from hgcompile.api.makers import check_maker, made_by, maker_of
from hgcompile.api.scoring import Score, exact_score, score
from hgcompile.artifact.file import Artifact
from hgcompile.binding import blend_word
from hgcompile.binding.protocol import Binding, Reading
from hgcompile.errors import UnreadableStateError
from hgcompile.harmony.mismatch import structure_cost, structure_energy
from hgcompile.harmony.placement import Placement
from hgcompile.harmony.structure import Constituent
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation, find_violations, tidy
from hgcompile.support.arrays import in_batches
from hgcompile.support.choices import Readout, check_choice
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.trees import is_tree_object, to_nltk

One = TreeLike | StateLike
Batch = Many[One] | ManyStates


class TreeCalls:
    artifact: Artifact

    @overload
    def encode(
        self, tree: TreeLike, depth: None = None, *, flat: Literal[False] = False
    ) -> State: ...
    @overload
    def encode(self, tree: TreeLike, depth: int | None = None, *, flat: bool = False) -> Vector: ...
    @overload
    def encode(
        self, tree: Many[TreeLike], depth: None = None, *, flat: Literal[False] = False
    ) -> list[State] | Rows: ...
    @overload
    def encode(
        self, tree: Many[TreeLike], depth: int | None = None, *, flat: bool = False
    ) -> Rows: ...
    @overload
    def encode(
        self, tree: NestedList, depth: None = None, *, flat: Literal[False] = False
    ) -> State: ...
    @overload
    def encode(
        self, tree: NestedList, depth: int | None = None, *, flat: bool = False
    ) -> Vector: ...
    def encode(self, tree: object, depth: int | None = None, *, flat: bool = False) -> object:
        """Give a tree's state. With `flat` or a `depth`, that is the vector that `weights` scores.

        A batch gives an array with one state a row, if the states are vectors of one length.

        >>> net.encode(["(S (NP dogs) (VP bark))", "(S (NP dogs))"], flat=True).shape
        (2, 1408)
        """
        return one_or_many(tree, partial(self._encoded, as_depth(depth), flat), self._stacked)

    @overload
    def read(self, state: StateLike) -> Reading: ...
    @overload
    def read(self, state: ManyStates) -> list[Reading]: ...
    def read(self, state: object) -> object:
        """Find whatever structure a state holds, and how much of the state that leaves over.

        >>> net.read(0.6 * net.encode("(S (NP dogs) (VP bark))", depth=2)).complete
        False
        """
        return one_or_many(state, self._readings)

    @overload
    def decode(self, state: StateLike | Reading) -> NltkTree: ...
    @overload
    def decode(self, state: ManyStates | Sequence[Reading]) -> list[NltkTree]: ...
    def decode(self, state: object) -> object:
        """Give the tree that a state holds. A Reading gives what was found, even if incomplete.

        >>> print(net.decode(net.encode(["S", ["NP", "dogs"], ["VP", "bark"]])))
        (S (NP dogs) (VP bark))
        """
        return one_or_many(state, self._decoded)

    @overload
    def energy(self, tree_or_state: One, readout: Readout = "cleanup") -> float: ...
    @overload
    def energy(self, tree_or_state: Batch, readout: Readout = "cleanup") -> Vector: ...
    @overload
    def energy(self, tree_or_state: NestedList, readout: Readout = "cleanup") -> float: ...
    def energy(self, tree_or_state: object, readout: Readout = "cleanup") -> object:
        """Give the energy, which is 0 exactly for a grammatical tree. A batch gives an array.

        >>> net.energy(["(S (NP dogs) (VP bark))", "(S (NP dogs))"])
        array([0., 1.])
        """
        check_choice("read-out", readout, Readout)
        return one_or_many(tree_or_state, partial(self._energies, readout), np.array)

    @overload
    def score(self, tree: One, readout: Readout = "cleanup") -> Score: ...
    @overload
    def score(self, tree: Batch, readout: Readout = "cleanup") -> list[Score]: ...
    @overload
    def score(self, tree: NestedList, readout: Readout = "cleanup") -> Score: ...
    def score(self, tree: object, readout: Readout = "cleanup") -> object:
        """Give the energy of a tree or a state, with the verdict that this read-out allows.

        >>> net.score("(S (NP dogs))").grammatical
        False
        """
        check_choice("read-out", readout, Readout)
        return one_or_many(tree, partial(self._scores, readout))

    @overload
    def cost(self, tree: One) -> float | None: ...
    @overload
    def cost(self, tree: Batch) -> list[float | None]: ...
    @overload
    def cost(self, tree: NestedList) -> float | None: ...
    def cost(self, tree: object) -> object:
        """Give -ln p for a grammatical tree of a weighted grammar, and otherwise None.

        >>> net.cost(["(S (NP dogs) (VP bark))", "(S (NP dogs))"])
        [0.98..., None]
        """
        return one_or_many(tree, self._costs)

    @overload
    def violations(self, tree: One) -> list[Violation]: ...
    @overload
    def violations(self, tree: Batch) -> list[list[Violation]]: ...
    @overload
    def violations(self, tree: NestedList) -> list[Violation]: ...
    def violations(self, tree: object) -> object:
        """List what is wrong with a tree, in its own labels. The energies add up to the tree's.

        >>> print(*net.violations("(S (NP dogs))"))
        no rule S -> NP: missing VP (the nearest is S -> NP VP)
        """
        return one_or_many(tree, partial(map, self._violations))

    @overload
    def blend(self, tree_or_state: One, word: str, other: str, share: float) -> State: ...
    @overload
    def blend(self, tree_or_state: Batch, word: str, other: str, share: float) -> list[State]: ...
    @overload
    def blend(self, tree_or_state: NestedList, word: str, other: str, share: float) -> State: ...
    def blend(self, tree_or_state: object, word: str, other: str, share: float) -> object:
        """Give the state with `(1 - share) word + share other` wherever it has `word`.

        >>> net.energy(net.blend("(S (NP dogs) (VP bark))", "dogs", "bark", 0.5))
        0.5
        """

        def blended(items: list[object]) -> Iterator[object]:
            self._warn_of_lost_words(items)
            for binding, state in self._states(items):
                yield self._own(blend_word(binding, state, word, other, share))

        return one_or_many(tree_or_state, blended)

    @overload
    def repair(self, state: StateLike) -> State: ...
    @overload
    def repair(self, state: ManyStates) -> list[State]: ...
    def repair(self, state: object) -> object:
        """Give the state of a grammatical tree that is near a damaged or partial one.

        >>> print(net.decode(net.repair(net.encode("(S (NP dogs))"))))
        (S (NP dogs) (VP bark))
        """
        from hgcompile.parsers.settling.repair import repair

        return one_or_many(
            state, lambda items: (self._own(repair(*s)) for s in self._states(items))
        )

    def _encoded(self, depth: int | None, flat: bool, trees: list[object]) -> Iterator[object]:
        binding = self.artifact.binding
        form = binding.flat() if flat else binding
        self._warn_of_lost_words(trees)
        structures = self._structures(trees)
        if depth is not None:
            return (self._own(binding.flatten(frozenset(one), depth)) for one in structures)
        batches = in_batches(structures, binding.batch_size)
        return (self._own(state) for batch in batches for state in form.states(batch))

    def _warn_of_lost_words(self, items: list[object]) -> None:
        trees = (as_tree(item) for item in items if _is_tree(item))
        self.artifact.surface.warn_of_lost_words(trees)

    def _stacked(self, states: list[Any]) -> object:
        is_dense = all(isinstance(state, np.ndarray) for state in states)
        if is_dense and len({state.shape for state in states}) == 1:
            return made_by(maker_of(states[0]) or b"", np.array(states))
        return states

    def _readings(self, items: list[object]) -> Iterator[Reading]:
        digest = self.artifact.constraints.digest
        for binding, states in self._batches(items):
            for reading in binding.readings(states):
                # The empty structure means the same to every network.
                yield reading._replace(maker=digest if reading.structure else None)

    def _decoded(self, items: list[object]) -> Iterator[object]:
        read = map(_whole, self._readings([one for one in items if not isinstance(one, Reading)]))
        for item in items:
            reading = item if isinstance(item, Reading) else next(read)
            check_maker(reading.maker, self.artifact.constraints.digest)
            yield to_nltk(self.artifact.trees.tree(Derivation.of_structure(reading.structure)))

    def _energies(self, readout: Readout, items: list[object]) -> list[float]:
        if self._scores_nodes(readout, items):
            return [e for placed in self._placed(items) for e in placed.energies().tolist()]
        batches = self._batches(items)
        return [e for binding, states in batches for e in binding.energies(states, readout)]

    def _scores(self, readout: Readout, items: list[object]) -> Iterator[Score]:
        if self._scores_nodes(readout, items):
            yield from map(exact_score, self._energies(readout, items))
            return
        structures = self._structures([item for item in items if as_state(item) is None])
        given = iter(items)
        for binding, states in self._batches(items):
            if readout == "cleanup" and not self.artifact.binding.is_exact:
                # An HRR cleans a batch up faster than its states one by one, and keeps the results.
                binding.readings(states)
            for state, item in zip(states, given, strict=False):
                structure = next(structures) if as_state(item) is None else None
                yield score(binding, state, readout, structure)

    def _costs(self, items: list[object]) -> Iterator[float | None]:
        constraints, surface = self.artifact.constraints, self.artifact.surface
        for are_trees, alike in groupby(items, _is_tree):
            run = list(alike)
            if are_trees:
                batches = self._placed(run)
                pairs = (p for at in batches for p in zip(at.energies(), at.costs(), strict=True))
            else:
                found = (_whole(reading).structure for reading in self._readings(run))
                pairs = (
                    (structure_energy(constraints, s), structure_cost(constraints, s))
                    for s in found
                )
            for item, (energy, cost) in zip(run, pairs, strict=True):
                if energy or not constraints.weighted:
                    yield None
                else:
                    yield cost + (surface.spelling_cost_of(as_tree(item)) if are_trees else 0)

    def _violations(self, item: object) -> list[Violation]:
        if as_state(item) is not None:
            return self._violations_of_state(item)
        if item is None:
            grammar = self.artifact.grammar
            message = f"missing {grammar.shown(grammar.start).name}"
            return [Violation(message, tidy(self.artifact.constraints.constant), ())]
        return find_violations(self.artifact.placer, as_tree(item))

    def _violations_of_state(self, state: object) -> list[Violation]:
        """Give the violations of the state's tree, if they account for the state's energy."""
        (reading,) = map(_whole, self._readings([state]))
        violations = self._violations(next(self._decoded([reading])) if reading.structure else None)
        (energy,) = self._energies("cleanup", [state])
        listed = sum(violation.energy for violation in violations)
        if not math.isclose(energy, listed, rel_tol=1e-6, abs_tol=1e-4):
            raise UnreadableStateError(
                f"this state has energy {energy:.6g}, but the tree that it decodes to has "
                f"{listed:.6g}; pass the tree that you encoded, or net.decode(state)"
            )
        return violations

    def _scores_nodes(self, readout: Readout, items: list[object]) -> bool:
        """Tell whether these are trees whose energies take no states."""
        is_direct = self.artifact.binding.lists_nodes and readout == "cleanup"
        return is_direct and all(map(_is_tree, items))

    def _placed(self, trees: list[object]) -> Iterator[Placement]:
        return self.artifact.placer.batches(map(as_placeable, trees))

    def _structures(self, trees: list[object]) -> Iterator[list[Constituent]]:
        batches = self._placed([tree for tree in trees if tree is not None])
        found = (structure for placed in batches for structure in placed.structures)
        return ([] if tree is None else next(found) for tree in trees)

    def _states(self, items: list[object]) -> Iterator[tuple[Binding, State]]:
        """Give each state, or each tree's state, with the binding that reads it."""
        binding = self.artifact.binding
        states = [
            s if s is not None and binding.is_state(s) else None for s in map(as_state, items)
        ]
        structures = self._structures([i for i, s in zip(items, states, strict=True) if s is None])
        batches = in_batches(structures, binding.batch_size)
        encoded = chain.from_iterable(map(binding.states, batches))
        for state in states:
            if state is None:
                yield binding, next(encoded)
            else:
                check_maker(maker_of(state), self._maker(state))
                yield binding.reader_of(state), state

    def _batches(self, items: list[object]) -> Iterator[tuple[Binding, list[State]]]:
        """Give the states in order, as many at a time as their binding takes."""
        for binding, run in groupby(self._states(items), itemgetter(0)):
            for states in in_batches((state for _, state in run), binding.batch_size):
                yield binding, states

    def _own(self, state: State) -> object:
        return made_by(self._maker(state), state)

    def _maker(self, state: State) -> bytes:
        return self.artifact.binding.reader_of(state).units_digest


def _is_tree(item: object) -> bool:
    return is_tree_object(item) or (item is not None and as_state(item) is None)


def _whole(reading: Reading) -> Reading:
    if not reading.complete:
        message = f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
        raise UnreadableStateError(message)
    return reading
