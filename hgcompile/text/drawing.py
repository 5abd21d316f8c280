"""Draws trees, as SVG or as lines of text. Both use one layout, measured in character cells."""

import math
from collections.abc import Iterable
from functools import partial
from html import escape
from itertools import accumulate, compress
from typing import NamedTuple

from rich.cells import cell_len

from hgcompile.text.tree_text import to_brackets
from hgcompile.text.trees import Node, Site, Tree, fold, is_mark

_GAP = 2
# The width of a letter and the height of a level in SVG, in pixels.
_LETTER, _LEVEL = 7.9, 44
_LONGEST_SVG_LABEL = 40
MAX_TEXT_LEVELS = 60
# Box-drawing characters, by the directions in which the line goes on: left, right, up, down.
_JOINTS = {"ud": "│", "rud": "├", "lud": "┤", "rd": "┌", "ld": "┐", "lrd": "┬", "lru": "┴"}
_JOINTS |= {"lrud": "┼", "lr": "─"}


class _Box(NamedTuple):
    """The layout of a subtree. `stem` is the column of its root, and each child has its offset."""

    site: Site
    label: str
    width: int
    levels: int
    stem: int
    children: list[tuple[int, "_Box"]]

    @property
    def label_start(self) -> int:
        return self.stem - (cell_len(self.label) - 1) // 2


def to_svg(tree: Tree, marked: Iterable[tuple[int, ...] | None] = ()) -> str:
    """Draw a tree as SVG, with a red box round each `Mark` and each node at a `marked` path.

    Labels and words are escaped.
    """
    paths, root = set(marked), _laid_out(tree, _LONGEST_SVG_LABEL)

    def middle(left: int, box: _Box) -> float:
        return _LETTER * (1 + left + box.label_start + cell_len(box.label) / 2)

    shapes, pending = [], [(0, 18, root)]
    for left, y, box in pending:
        x, width = middle(left, box), _LETTER * (cell_len(box.label) + 1)
        if is_mark(box.site.tree) or (paths and box.site.path() in paths):
            shapes.append(
                f'<rect x="{x - width / 2:.0f}" y="{y - 15}" height="21" rx="4" '
                f'width="{width:.0f}" fill="#d1242f33" stroke="#d1242f"/>'
            )
        style = ' font-style="italic" fill="#2a7ab8"' if isinstance(box.site.tree, str) else ""
        shapes.append(f'<text x="{x:.0f}" y="{y}"{style}>{escape(box.label)}</text>')
        for offset, child in box.children:
            pending.append((left + offset, y + _LEVEL, child))
            end = f"{middle(left + offset, child):.0f} {y + _LEVEL - 15}"
            shapes.append(f'<path d="M{x:.0f} {y + 6}L{end}" stroke="#8a929b"/>')
    width = _LETTER * (root.width + 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" '
        f'height="{_LEVEL * root.levels - 16}" font-family="monospace" font-size="13" '
        f'text-anchor="middle" fill="currentColor">{"".join(shapes)}</svg>'
    )


def draw(tree: Tree, width: int) -> list[str]:
    """Draw a tree as lines of text, from the root down.

    A tree that is too large for that becomes an indented outline or, if too deep, brackets.
    """
    box = _laid_out(tree)
    if box.width <= width and box.levels <= MAX_TEXT_LEVELS:
        return _picture(box)
    return _outline(box, width) or [to_brackets(tree)]


def _laid_out(tree: Tree, longest_label: float = math.inf) -> _Box:
    def shown_children(site: Site) -> list[Site]:
        is_leaf = isinstance(site.tree, str) or is_mark(site.tree)
        return site.children() or ([] if is_leaf else [Site("ε", site)])

    root: _Box = fold(Site(tree), shown_children, partial(_lay_out, longest_label))
    return root


def _lay_out(longest_label: float, site: Site, boxes: list[_Box]) -> _Box:
    text = site.tree if isinstance(site.tree, str) else site.tree.label
    # Control characters would move the cursor, and spaces would hide where a word ends.
    is_one = " " not in text or (isinstance(site.tree, Node) and text.endswith(("]", ">")))
    label = text if text.isprintable() and cell_len(text) and is_one else repr(text)
    label = label if len(label) <= longest_label else label[: int(longest_label) - 1] + "…"
    size, before = cell_len(label), (cell_len(label) - 1) // 2
    if not boxes:
        return _Box(site, label, size, 1, before, [])
    *offsets, total = accumulate((box.width + _GAP for box in boxes), initial=0)
    stems = [offset + box.stem for offset, box in zip(offsets, boxes, strict=True)]
    middle = (stems[0] + stems[-1]) // 2
    stem = next((stem for stem in stems if abs(stem - middle) <= 1 and len(stems) > 2), middle)
    shift = max(0, before - stem)
    width = shift + max(total - _GAP, stem - before + size)
    children = [(shift + offset, box) for offset, box in zip(offsets, boxes, strict=True)]
    return _Box(site, label, width, 1 + max(box.levels for box in boxes), shift + stem, children)


def _picture(root: _Box) -> list[str]:
    lines, level = [], [(0, root)]
    while level:
        labels = [(at + box.label_start, box.label) for at, box in level]
        lines += [_line(labels), _line([_branches(at, box) for at, box in level if box.children])]
        level = [(at + offset, child) for at, box in level for offset, child in box.children]
    return lines[:-1]


def _branches(left: int, box: _Box) -> tuple[int, str]:
    stems = {offset + child.stem for offset, child in box.children}
    first, last = min(stems), max(stems)
    ways = (
        "".join(compress("lrud", (at > first, at < last, at == box.stem, at in stems)))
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
    """Draw an indented outline, with a chain of only children on one line.

    Returns None if the indentation alone fills the width.
    """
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
