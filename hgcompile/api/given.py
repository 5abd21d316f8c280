"""What a Python caller may pass as a tree, a state, a sentence, or many of them."""

import io
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, Protocol, TypeGuard, TypeVar

import numpy as np

from hgcompile.binding.protocol import LARGEST_NUMBER, Reading
from hgcompile.binding.sparse_state import SparseState
from hgcompile.errors import HgcompileError, WrongTypeError, whole_number
from hgcompile.reading.sources import sentences_in, trees_in
from hgcompile.support.arrays import from_tensor
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import clean
from hgcompile.text.nltk_types import Labelled
from hgcompile.text.sentences import Knows, Sentence, read_sentences
from hgcompile.text.tree_text import read_tree
from hgcompile.text.trees import Node, Tree, from_nested, is_tree_object, without_outer_bracket

Item = TypeVar("Item")

_TREE_TEXT = re.compile(r"\s*[(\[].*[)\]]\s*", re.DOTALL)


class NestedList(Protocol):
    """A tree as `[label, child, ...]`. Any list fits this type, but no string does."""

    def reverse(self) -> None: ...


class Tensor(Protocol):
    """A PyTorch tensor. PyTorch itself need not be installed."""

    def detach(self) -> object: ...


Vector = np.ndarray[tuple[int], np.dtype[np.float64]]
Rows = np.ndarray[tuple[int, int], np.dtype[np.float64]]
State = SparseState | Vector

Words = str | Sequence[str]
# None is the empty structure.
TreeLike = str | Labelled | None
StateLike = SparseState | np.ndarray[tuple[int], np.dtype[np.generic]] | Tensor | list[float]
# A file of trees is a batch too. A string is one tree, so the file comes as a Path.
Many = (
    Sequence[Item] | Iterator[Item] | Sequence[NestedList] | Iterator[NestedList] | os.PathLike[str]
)
ManyStates = Many[StateLike] | np.ndarray[tuple[int, int], np.dtype[np.generic]]
# Where a call takes no single tree as text, a string may name a file.
Trees = PathLike | Labelled | Iterable[PathLike | Labelled | NestedList]


def one_or_many(
    given: object,
    work: Callable[[list[Any]], Iterable[Any]],
    gather: Callable[[list[Any]], object] = list,
) -> Any:
    """Hand `work` a list of the caller's items, and give its answers in the shape of `given`.

    One item gets its one answer. A batch gets what `gather` makes of the list of answers.
    """
    if not _is_batch(given):
        (answer,) = work([given])
        return answer
    items = trees_in(given) if isinstance(given, os.PathLike) else list(given)  # type: ignore[call-overload]
    if any(map(_is_batch, items)):
        return gather([one_or_many(item, work, gather) for item in items])
    return gather(list(work(items)))


def is_tree_text(text: str) -> bool:
    return bool(_TREE_TEXT.fullmatch(text)) and not os.path.exists(text)


def as_tree(value: object) -> Tree:
    if isinstance(value, str):
        return read_tree(value)
    if not isinstance(value, list | Node):
        raise WrongTypeError(f"expected a tree or a state of this network, not {value!r:.60}")
    return without_outer_bracket(value) if isinstance(value, Node) else from_nested(value)


def as_placeable(value: object) -> object:
    """Give a Tree, or an nltk.Tree as it is, since the placer reads that without a copy."""
    return value if isinstance(value, list) and is_tree_object(value) else as_tree(value)


def as_trees(value: Any, encoding: str | None = None) -> list[Tree] | None:
    """Give the trees of a file or of a list, or one tree object as a list of one."""
    if value is None:
        return None
    if isinstance(value, str | os.PathLike):
        return trees_in(value, encoding)
    return list(map(as_tree, [value] if is_tree_object(value) else value))


def as_sentences(
    value: object, encoding: str | None, knows: Knows, column: str | None = None
) -> Iterable[Sentence | Words]:
    """Give the sentences of a list, or the lines or rows of a file, which may be open already."""
    if isinstance(value, str | os.PathLike):
        return sentences_in(value, encoding, knows, column)
    if isinstance(value, io.TextIOBase):
        lines = (clean(line).removesuffix("\n") for line in value)
        return read_sentences(lines, str(getattr(value, "name", "<file>")), knows, column)
    # A mapping or a data frame would iterate over its keys.
    is_keyed = isinstance(value, Mapping) or hasattr(value, "columns")
    if is_keyed or isinstance(value, io.IOBase) or not isinstance(value, Iterable):
        raise WrongTypeError(
            f"sentences are a list, a path or an open text file, not {value!r:.60}"
        )
    return iter(value)


def as_state(value: object) -> State | None:
    """Give the state that a value is, or None if it is not meant as one."""
    value = from_tensor(value)
    if _is_plain_list(value) and all(isinstance(item, Real) for item in value):
        value = np.array(value)
    if isinstance(value, SparseState):
        return value
    if not isinstance(value, np.ndarray) or value.ndim != 1:
        return None
    if value.dtype.kind not in "biuf" or not (np.abs(value, dtype=float) < LARGEST_NUMBER).all():
        raise HgcompileError(f"a state's activations are real numbers below {LARGEST_NUMBER:g}")
    return value


def as_depth(depth: int | None) -> int | None:
    return None if depth is None else whole_number("depth", depth)


def _is_batch(value: Any) -> bool:
    if hasattr(value, "ndim"):
        return bool(value.ndim > 1)
    if is_tree_object(value) or isinstance(value, Reading):
        return False
    # A list that starts with a label is one tree, and a list of numbers is one state.
    if _is_plain_list(value) and isinstance(value[0], str | Real):
        return bool(_TREE_TEXT.fullmatch(str(value[0])))
    return isinstance(value, list | tuple | Iterator | os.PathLike)


def _is_plain_list(value: object) -> TypeGuard[list[object]]:
    return isinstance(value, list) and bool(value) and not is_tree_object(value)
