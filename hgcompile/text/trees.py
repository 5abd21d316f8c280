"""Trees in the user's labels. Nothing here recurses, so depth is bounded by the limit alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from hgcompile.errors import HgcompileError, LimitError
from hgcompile.support import limits
from hgcompile.text.nltk_types import NltkTree

Item = TypeVar("Item")
Result = TypeVar("Result")

# The labels of notes that treebanks put beside a tree, within its outer bracket. CODE and META may
# also be all that the bracket holds.
_NOTES = ("ID", "METADATA", "CODE", "META")


class Node(NamedTuple):
    """A node of a tree. Its `note` is a record that one stage leaves for another, like a `Mark`."""

    label: str
    children: tuple["Tree", ...]
    note: object = None


Tree = Node | str
_BRANCHES = (list, Node)


class LabelValue(NamedTuple):
    """A note that holds the object to use as an nltk.Tree's label, such as a feature structure."""

    value: object


@dataclass(frozen=True)
class Mark:
    """A note on a node that is not a constituent, but marks a fault, such as `<missing NP>`."""


class Site:
    """A subtree of a user's tree that knows its parent, so that messages can give its place."""

    __slots__ = ("index", "parent", "tree")

    def __init__(self, tree: Tree, parent: "Site | None" = None, index: int = 0) -> None:
        self.tree, self.parent, self.index = tree, parent, index

    def children(self) -> list["Site"]:
        return [Site(child, self, index) for index, child in enumerate(children_of(self.tree))]

    def path(self) -> tuple[int, ...]:
        """Return the child numbers that lead here from the root. They index an `nltk.Tree`."""
        steps, site = [], self
        while site.parent:
            steps.append(site.index)
            site = site.parent
        return tuple(reversed(steps))


def fold(
    root: Item,
    children_of: Callable[[Item], Sequence[Item]],
    combine: Callable[[Item, list[Result]], Result],
    depth_limit: int | None = None,
) -> Result:
    """Combine each item with its children's results, bottom up and from left to right."""
    stack: list[tuple[Item, Iterator[Item], list[Result]]] = []
    results: list[Result] = []
    item, waiting = root, iter(children_of(root))
    while True:
        for child in waiting:
            if depth_limit is not None and len(stack) >= depth_limit:
                raise too_deep(depth_limit)
            if below := children_of(child):
                stack.append((item, waiting, results))
                item, waiting, results = child, iter(below), []
                break
            results.append(combine(child, []))
        else:
            result = combine(item, results)
            if not stack:
                return result
            item, waiting, results = stack.pop()
            results.append(result)


def too_deep(limit: int) -> LimitError:
    return LimitError(f"this tree is deeper than the limit of {limit:,} levels")


def children_of(tree: Tree) -> tuple[Tree, ...]:
    return () if isinstance(tree, str) else tree.children


def is_tree_object(value: object) -> bool:
    """Tell an nltk.Tree, which is also a list, or a Node by its label, without importing NLTK."""
    return hasattr(value, "label")


def is_tag(tree: Tree) -> bool:
    """Tell whether a node is a preterminal, whose only child is a word."""
    return isinstance(tree, Node) and len(tree.children) == 1 and isinstance(tree.children[0], str)


def is_mark(tree: Tree) -> bool:
    return isinstance(tree, Node) and isinstance(tree.note, Mark)


def subtrees(tree: Tree) -> Iterator[Tree]:
    """Yield every node and word, parents first and from left to right."""
    pending = [tree]
    while pending:
        subtree = pending.pop()
        yield subtree
        if not isinstance(subtree, str):
            pending += subtree.children[::-1]


def leaves(tree: Tree) -> list[str]:
    return [subtree for subtree in subtrees(tree) if isinstance(subtree, str)]


def opened(item: Any) -> tuple[str, Sequence[Any] | None]:
    """Return the label and children of an nltk.Tree, a list or a Node; or a word and None."""
    if not isinstance(item, _BRANCHES):
        return str(item), None
    children: Sequence[Any]
    if isinstance(item, Node):
        label, children = item.label, item.children
    elif hasattr(item, "label"):
        label, children = item.label(), item
    elif any(type(child) is tuple for child in item):
        raise HgcompileError("a tree's nodes are lists, [label, child, ...], and not tuples")
    elif item and not isinstance(item[0], _BRANCHES):
        label, children = item[0], item[1:]
    else:
        raise HgcompileError("a tree given as a list starts with its label: [label, child, ...]")
    # A feature structure is a dict. Its repr is one line, while its str takes several.
    return repr(label) if isinstance(label, dict) else str(label), children


def from_nested(tree: Any) -> Tree:
    """Convert an `nltk.Tree`, or nested lists `[label, child, ...]`. Labels become strings."""
    stack: list[tuple[str, Iterator[Any], list[Tree]]] = []
    label, waiting, converted = "", iter([tree]), list[Tree]()
    while True:
        for item in waiting:
            if len(stack) > limits.TREE_DEPTH:
                raise too_deep(limits.TREE_DEPTH)
            name, children = opened(item)
            if children is not None:
                stack.append((label, waiting, converted))
                label, waiting, converted = name, iter(children), []
                break
            converted.append(name)
        else:
            if not stack:
                return without_outer_bracket(converted[0])
            node = Node(label, tuple(converted))
            label, waiting, converted = stack.pop()
            converted.append(node)


def without_outer_bracket(tree: Tree) -> Tree:
    """Remove the unlabelled bracket that treebanks put round a tree, and notes such as its ID.

    The bracket stays if it holds several parts, such as a clause and its full stop.
    """
    if isinstance(tree, str) or tree.label:
        return tree
    inside = tree.children
    for note in _NOTES:
        inside = tuple(c for c in inside if isinstance(c, str) or c.label != note) or inside
    if len(inside) == 1 and isinstance(inside[0], Node):
        return inside[0]
    return tree._replace(children=inside)


def to_nltk(tree: Tree) -> NltkTree:
    import nltk

    def convert(item: Tree, children: list[Any]) -> Any:
        if isinstance(item, str):
            return item
        label = item.note.value if isinstance(item.note, LabelValue) else item.label
        return nltk.Tree(label, children)

    converted: NltkTree = fold(tree, children_of, convert)
    return converted
