"""A blended state holds a mixture of two words in the place of one."""

from numbers import Real

import numpy as np

from hgcompile.binding.protocol import Binding, State
from hgcompile.errors import HgcompileError, UnreadableStateError
from hgcompile.harmony.constraints import Constraints, Filler
from hgcompile.text.decoding import composed


def blend_word(binding: Binding, state: State, word: str, other: str, share: float) -> State:
    """Puts `(1 - share) word + share other` wherever a tree's state has `word`."""
    if not isinstance(share, Real) or not 0 <= share <= 1:
        raise HgcompileError(f"a share is a number from 0 to 1, not {share!r}")
    old, new = (_filler_of(binding.constraints, name) for name in (word, other))
    reading = binding.read(state)
    if not reading.complete:
        raise UnreadableStateError(f"this state is not that of one tree: {reading.advice}")
    constituents = sorted(reading.structure)
    fillers = np.array([filler for _, filler in constituents], int)
    if old not in fillers:
        raise HgcompileError(f"this tree does not have the word {word!r}")
    activations = np.zeros((len(fillers), binding.constraints.filler_count))
    activations[np.arange(len(fillers)), fillers] = 1
    activations[fillers == old, old] -= share
    activations[fillers == old, new] += share
    return binding.superpose([position for position, _ in constituents], activations, state)


def _filler_of(constraints: Constraints, word: str) -> Filler:
    category = constraints.words.get(word, constraints.words.get(composed(str(word))))
    if category is None:
        raise HgcompileError(f"the grammar lacks the word {word!r}")
    return constraints.fillers_of[category][0]
