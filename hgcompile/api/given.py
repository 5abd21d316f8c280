"""Telling apart what a Python caller may pass: trees, sentences, a state, or a batch."""

import io
import os
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from hgcompile.binding.protocol import LARGEST_NUMBER, Binding, State
from hgcompile.errors import HgcompileError, WrongTypeError
from hgcompile.reading.sources import sentences_in, trees_in
from hgcompile.support.arrays import from_tensor
from hgcompile.text.decoding import clean
from hgcompile.text.sentences import Knows, Sentence, read_sentences
from hgcompile.text.tree_text import read_tree
from hgcompile.text.trees import Node, Tree, from_nested

_makers: dict[int, object] = {}
_TREE_TEXT = re.compile(r"\s*[(\[].*[)\]]\s*", re.DOTALL)


def is_tree_text(text: str) -> bool:
    return bool(_TREE_TEXT.fullmatch(text)) and not os.path.exists(text)


def as_tree(value: Any) -> Tree:
    if isinstance(value, str):
        return read_tree(value)
    if not isinstance(value, list | Node):
        raise WrongTypeError(f"expected a tree or a state of this network, not {value!r:.60}")
    return from_nested(value)


def as_trees(value: Any, encoding: str | None) -> list[Tree] | None:
    """The trees of a file, of a list, or one nltk.Tree, which would iterate over its children."""
    if isinstance(value, str | os.PathLike):
        return trees_in(value, encoding)
    return (
        None if value is None else list(map(as_tree, [value] if hasattr(value, "label") else value))
    )


def as_sentences(
    value: Any, encoding: str | None, knows: Knows, column: str | None = None
) -> Iterable[Sentence | Sequence[str]]:
    """A file's lines may carry expectations, or be a table, whether it comes as a path or open."""
    if isinstance(value, str | os.PathLike):
        return sentences_in(value, encoding, knows, column)
    if isinstance(value, io.TextIOBase):
        lines = (clean(line).removesuffix("\n") for line in value)
        return read_sentences(lines, str(getattr(value, "name", "<file>")), knows, column)
    if (
        isinstance(value, io.IOBase | Mapping)
        or hasattr(value, "columns")
        or not isinstance(value, Iterable)
    ):
        raise WrongTypeError(
            f"sentences are a list, a path or an open text file, not {value!r:.60}"
        )
    return iter(value)


def mark(thing: Any, maker: object) -> None:
    """Remember which kind of network made a state or a structure, for as long as that lives.

    Arrays are handed out as plain NumPy arrays, so they cannot carry this themselves.
    """
    if id(thing) not in _makers:
        weakref.finalize(thing, _makers.pop, id(thing), None).atexit = False
    _makers[id(thing)] = maker


def check_maker(thing: Any, maker: object) -> None:
    # A row of a batch is a view of it.
    for one in (thing, getattr(thing, "base", None)):
        if _makers.get(id(one), maker) != maker:
            raise HgcompileError(
                "this state was made by another network, whose units mean other things"
            )


def as_state(binding: Binding, value: Any) -> State | None:
    """None if the value is not meant as a state."""
    value = from_tensor(value)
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
    if hasattr(value, "ndim"):
        return bool(value.ndim > 1)
    if isinstance(value, Node) or hasattr(value, "label") or binding.is_state(value):
        return False
    # A list that starts with a label is one tree, and a list of numbers one state.
    if _is_plain_list(value) and isinstance(value[0], str | Real):
        return bool(_TREE_TEXT.fullmatch(str(value[0])))
    return isinstance(value, list | tuple | Iterator)


def _is_plain_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and not hasattr(value, "label")
