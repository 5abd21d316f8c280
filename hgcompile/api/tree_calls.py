"""The calls of a Network that take trees and states.

Each has an overload for one item, one for a batch, and, if it takes trees, one for a tree as nested
lists. That comes last, since a batch is a list too.
"""

# A string is also a sequence of strings, so the overloads for one and for many must overlap.
# mypy: disable-error-code="overload-overlap"

import math
from collections.abc import Iterator, Sequence
from functools import partial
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
    as_state,
    as_tree,
    one_or_many,
)
from hgcompile.api.makers import check_maker, made_by, maker_of
from hgcompile.api.scoring import Score, score
from hgcompile.artifact.file import Artifact
from hgcompile.binding import blend_word
from hgcompile.binding.protocol import Binding, Reading
from hgcompile.errors import UnreadableStateError
from hgcompile.harmony.mismatch import structure_cost, structure_energy
from hgcompile.harmony.structure import Constituent
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.harmony.violations import Violation, find_violations, tidy
from hgcompile.support.choices import Readout, check_choice
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.trees import to_nltk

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
        return one_or_many(state, partial(map, self._reading))

    @overload
    def decode(self, state: StateLike | Reading) -> NltkTree: ...
    @overload
    def decode(self, state: ManyStates | Sequence[Reading]) -> list[NltkTree]: ...
    def decode(self, state: object) -> object:
        """Give the tree that a state holds. A Reading gives what was found, even if incomplete.

        >>> print(net.decode(net.encode(["S", ["NP", "dogs"], ["VP", "bark"]])))
        (S (NP dogs) (VP bark))
        """
        return one_or_many(state, partial(map, self._decoded))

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
        return one_or_many(tree, partial(map, partial(self._score, readout)))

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
        return one_or_many(tree, partial(map, self._cost))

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
            for binding, state in map(self._state, items):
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

        return one_or_many(state, lambda items: (self._own(repair(*self._state(s))) for s in items))

    def _encoded(self, depth: int | None, flat: bool, trees: list[object]) -> Iterator[object]:
        binding = self.artifact.binding
        form = binding.flat() if flat else binding
        self._warn_of_lost_words(trees)
        for structure in map(self._constituents, trees):
            if depth is None:
                yield self._own(form.encode(structure))
            else:
                yield self._own(binding.flatten(frozenset(structure), depth))

    def _warn_of_lost_words(self, items: list[object]) -> None:
        trees = (as_tree(item) for item in items if item is not None and as_state(item) is None)
        self.artifact.surface.warn_of_lost_words(trees)

    def _stacked(self, states: list[Any]) -> object:
        is_dense = all(isinstance(state, np.ndarray) for state in states)
        if is_dense and len({state.shape for state in states}) == 1:
            return made_by(maker_of(states[0]) or b"", np.array(states))
        return states

    def _reading(self, item: object) -> Reading:
        binding, state = self._state(item)
        reading = binding.read(state)
        # The empty structure means the same to every network.
        maker = self.artifact.constraints.digest if reading.structure else None
        return reading._replace(maker=maker)

    def _whole_reading(self, item: object) -> Reading:
        reading = self._reading(item)
        if not reading.complete:
            message = f"this state leaves a residual of {reading.residual:.3g}: {reading.advice}"
            raise UnreadableStateError(message)
        return reading

    def _decoded(self, item: object) -> object:
        reading = item if isinstance(item, Reading) else self._whole_reading(item)
        check_maker(reading.maker, self.artifact.constraints.digest)
        return to_nltk(self.artifact.trees.tree(Derivation.of_structure(reading.structure)))

    def _energies(self, readout: Readout, items: list[object]) -> list[float]:
        return [binding.energy(state, readout) for binding, state in map(self._state, items)]

    def _score(self, readout: Readout, item: object) -> Score:
        if as_state(item) is not None:
            return score(*self._state(item), readout)
        binding, structure = self.artifact.binding, self._constituents(item)
        return score(binding, binding.encode(structure), readout, structure)

    def _cost(self, item: object) -> float | None:
        constraints, is_tree = self.artifact.constraints, as_state(item) is None
        structure = self._constituents(item) if is_tree else self._whole_reading(item).structure
        if not constraints.weighted or structure_energy(constraints, structure):
            return None
        spelling = self.artifact.surface.spelling_cost_of(as_tree(item)) if is_tree else 0
        return structure_cost(constraints, structure) + spelling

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
        reading = self._whole_reading(state)
        violations = self._violations(self._decoded(reading) if reading.structure else None)
        (energy,) = self._energies("cleanup", [state])
        listed = sum(violation.energy for violation in violations)
        if not math.isclose(energy, listed, rel_tol=1e-6, abs_tol=1e-4):
            raise UnreadableStateError(
                f"this state has energy {energy:.6g}, but the tree that it decodes to has "
                f"{listed:.6g}; pass the tree that you encoded, or net.decode(state)"
            )
        return violations

    def _constituents(self, tree: object) -> list[Constituent]:
        return [] if tree is None else self.artifact.placer.constituents(as_tree(tree))

    def _state(self, item: object) -> tuple[Binding, State]:
        """Give a state, or a tree's state, with the binding that reads it."""
        binding, state = self.artifact.binding, as_state(item)
        if state is None or not binding.is_state(state):
            return binding, binding.encode(self._constituents(item))
        check_maker(maker_of(state), self._maker(state))
        return binding.reader_of(state), state

    def _own(self, state: State) -> object:
        return made_by(self._maker(state), state)

    def _maker(self, state: State) -> bytes:
        return self.artifact.binding.reader_of(state).units_digest
