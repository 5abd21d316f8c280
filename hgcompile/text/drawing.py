"""A tree as an SVG picture, for reports and notebooks."""

from collections.abc import Iterable
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

from hgcompile.grammar.transforms.tree_map import Site
from hgcompile.text.trees import Tree, fold

_LETTER, _GAP, _LEVEL = 7.9, 14, 44
_LONGEST_LABEL = 40


class _Box(NamedTuple):
    """A subtree's width, its root's place in it, and where each child's box begins."""

    site: Site
    width: float
    centre: float
    children: list[tuple[float, "_Box"]]


def to_svg(tree: Tree, marked: Iterable[tuple[int, ...] | None] = ()) -> str:
    """The nodes at the `marked` paths get a red box. Labels and words are escaped."""
    paths = set(marked)
    root = fold(Site(tree), Site.children, _lay_out)
    shapes, height = [], 0
    pending = [(0.0, 18, root)]
    for left, y, box in pending:
        x, height, label = left + box.centre, max(height, y + 10), _label(box.site.tree)
        if paths and box.site.path() in paths:
            shapes.append(
                f'<rect x="{x - _width(label) / 2 + 2:.0f}" y="{y - 15}" height="21" rx="4" '
                f'width="{_width(label) - 4:.0f}" fill="#d1242f33" stroke="#d1242f"/>'
            )
        style = ' font-style="italic" fill="#2a7ab8"' if isinstance(box.site.tree, str) else ""
        shapes.append(f'<text x="{x:.0f}" y="{y}"{style}>{escape(label)}</text>')
        for offset, child in box.children:
            pending.append((left + offset, y + _LEVEL, child))
            end = f"{left + offset + child.centre:.0f} {y + _LEVEL - 15}"
            shapes.append(f'<path d="M{x:.0f} {y + 6}L{end}" stroke="#8a929b"/>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{root.width:.0f}" '
        f'height="{height}" font-family="monospace" font-size="13" text-anchor="middle" '
        f'fill="currentColor">{"".join(shapes)}</svg>'
    )


def _label(tree: Tree) -> str:
    text = tree if isinstance(tree, str) else tree.label
    text = text if text.strip() and text.isprintable() else repr(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"


def _width(label: str) -> float:
    return _GAP + _LETTER * sum(1 + (east_asian_width(letter) in "WF") for letter in label)


def _lay_out(site: Site, boxes: list[_Box]) -> _Box:
    own, total = _width(_label(site.tree)), sum(box.width for box in boxes)
    offset, children = max(0, own - total) / 2, []
    for box in boxes:
        children.append((offset, box))
        offset += box.width
    width = max(own, total)
    centres = [begin + box.centre for begin, box in children] or [width / 2]
    centre = min(max((centres[0] + centres[-1]) / 2, own / 2), width - own / 2)
    return _Box(site, width, centre, children)
