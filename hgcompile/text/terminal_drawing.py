"""Trees as lines of text, in the plainest form that fits the terminal."""

from itertools import accumulate
from typing import NamedTuple

from rich.cells import cell_len

from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Node, Tree, children_of, fold

_GAP = 2
_MOST_LEVELS = 60
# A line's joints, by whether it goes on to the left, to the right, up and down.
_JOINTS = {"ud": "│", "rud": "├", "lud": "┤", "rd": "┌", "ld": "┐", "lrd": "┬", "lru": "┴"}
_JOINTS |= {"lrud": "┼", "lr": "─"}


class _Box(NamedTuple):
    """A subtree's size, the column of its root's stem, and where its children's boxes begin."""

    label: str
    width: int
    levels: int
    stem: int
    children: list[tuple[int, "_Box"]]


def draw(tree: Tree, width: int) -> list[str]:
    """A picture from the root down; an outline if that is too wide; brackets if too deep."""
    box = fold(tree, _shown_children, _lay_out)
    if box.width <= width and box.levels <= _MOST_LEVELS:
        return _picture(box)
    return _outline(box, width) or [to_brackets(tree)]


def _shown_children(tree: Tree) -> tuple[Tree, ...]:
    return children_of(tree) or (("ε",) if isinstance(tree, Node) else ())


def _lay_out(tree: Tree, boxes: list[_Box]) -> _Box:
    text = tree if isinstance(tree, str) else tree.label
    # Control characters would move the cursor, and spaces would hide where a word ends.
    label = text if text.isprintable() and cell_len(text) and " " not in text else repr(text)
    size, before = cell_len(label), (cell_len(label) - 1) // 2
    if not boxes:
        return _Box(label, size, 1, before, [])
    *offsets, total = accumulate((box.width + _GAP for box in boxes), initial=0)
    stems = [offset + box.stem for offset, box in zip(offsets, boxes, strict=True)]
    middle = (stems[0] + stems[-1]) // 2
    stem = next((stem for stem in stems if abs(stem - middle) <= 1 and len(stems) > 2), middle)
    shift = max(0, before - stem)
    width = shift + max(total - _GAP, stem - before + size)
    children = [(shift + offset, box) for offset, box in zip(offsets, boxes, strict=True)]
    return _Box(label, width, 1 + max(box.levels for box in boxes), shift + stem, children)


def _picture(root: _Box) -> list[str]:
    lines, level = [], [(0, root)]
    while level:
        labels = [(at + box.stem - (cell_len(box.label) - 1) // 2, box.label) for at, box in level]
        lines += [_line(labels), _line([_branches(at, box) for at, box in level if box.children])]
        level = [(at + offset, child) for at, box in level for offset, child in box.children]
    return lines[:-1]


def _branches(left: int, box: _Box) -> tuple[int, str]:
    stems = {offset + child.stem for offset, child in box.children}
    first, last = min(stems), max(stems)
    ways = (
        "l" * (at > first) + "r" * (at < last) + "u" * (at == box.stem) + "d" * (at in stems)
        for at in range(first, last + 1)
    )
    return left + first, "".join(_JOINTS[way] for way in ways)


def _line(pieces: list[tuple[int, str]]) -> str:
    line, column = "", 0
    for begin, text in pieces:
        line += " " * (begin - column) + text
        column = begin + cell_len(text)
    return line


def _outline(root: _Box, width: int) -> list[str] | None:
    """One line for each run of only children; None if the indentation alone fills the width."""
    lines, pending = [], [(root, "", "")]
    while pending:
        box, lead, indentation = pending.pop()
        if len(indentation) > width:
            return None
        labels = [box.label]
        while len(box.children) == 1:
            box = box.children[0][1]
            labels.append(box.label)
        lines.append(lead + " ─ ".join(labels))
        for number, (_, child) in enumerate(reversed(box.children)):
            joint, onward = ("├ ", "│ ") if number else ("└ ", "  ")
            pending.append((child, indentation + joint, indentation + onward))
    return lines
