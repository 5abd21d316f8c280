"""A state names its maker, which is a digest of what its units mean, so that others refuse it."""

import numpy as np

from hgcompile.api.given import Rows, State
from hgcompile.binding.sparse_state import SparseState
from hgcompile.errors import HgcompileError


class _Holder:
    """Lends its memory to a plain NumPy array, which then keeps this object as its `.base`."""

    def __init__(self, array: State | Rows, maker: bytes) -> None:
        self.array, self.maker = np.asarray(array), maker
        self.__array_interface__ = self.array.__array_interface__


def made_by(maker: bytes, state: State | Rows) -> State | Rows:
    if isinstance(state, SparseState):
        state.maker = maker
        return state
    return np.asarray(_Holder(state, maker))


def maker_of(state: State) -> bytes | None:
    """A copy of an array is only numbers, and has no maker. A view, such as a row, keeps it."""
    owner: object = state
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner.maker if isinstance(owner, _Holder | SparseState) else None


def check_maker(maker: bytes | None, expected: bytes) -> None:
    if maker not in (None, expected):
        raise HgcompileError(
            "this state was made by another network, whose units mean other things"
        )
