"""Telling apart what a Python caller may pass: a tree, a state, or a batch of either."""

import re
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from hgcompile.binding.protocol import LARGEST_NUMBER, Binding, State
from hgcompile.errors import HgcompileError
from hgcompile.grammar.tree_text import read_tree
from hgcompile.grammar.trees import Node, Tree, from_nested

_TREE_TEXT = re.compile(r"\s*[(\[].*[)\]]\s*", re.DOTALL)


def as_tree(value: Any) -> Tree:
    if isinstance(value, str):
        return read_tree(value)
    if not isinstance(value, list | Node):
        raise HgcompileError(f"expected a tree or a state of this network, not {value!r:.60}")
    return from_nested(value)


def as_state(binding: Binding, value: Any) -> State | None:
    """None if the value is not meant as a state."""
    if _is_plain_list(value) and all(isinstance(item, Real) for item in value):
        value = np.array(value)
    if not binding.is_state(value):
        return None
    if isinstance(value, np.ndarray) and not (
        value.dtype.kind in "biuf" and (np.abs(value, dtype=float) < LARGEST_NUMBER).all()
    ):
        raise HgcompileError(f"a state's activations are real numbers below {LARGEST_NUMBER:g}")
    return value


def is_batch(binding: Binding, value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 1
    if isinstance(value, Node) or hasattr(value, "label") or binding.is_state(value):
        return False
    # A list that starts with a label is one tree, and a list of numbers one state.
    if _is_plain_list(value) and isinstance(value[0], str | Real):
        return bool(_TREE_TEXT.fullmatch(str(value[0])))
    return isinstance(value, list | tuple | Iterator)


def _is_plain_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not hasattr(value, "label")
