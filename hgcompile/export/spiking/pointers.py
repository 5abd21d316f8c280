"""The vectors get names that nengo-spa accepts: a capital, and then letters, digits and _."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.binding.hrr.named import VectorTables
from hgcompile.errors import HgcompileError
from hgcompile.harmony.structure import depth_of
from hgcompile.reading.sources import trees_in
from hgcompile.support.arrays import Floats
from hgcompile.support.files import PathLike
from hgcompile.text.tree_text import read_tree
from hgcompile.text.trees import Tree, from_nested, is_tree_object

Trees = PathLike | Iterable[object]
_PART = re.compile("[A-Za-z0-9]+")


class SemanticPointers(NamedTuple):
    """The `vectors` go by name, and `meanings` says what each is, such as `filler: A -> 'a'`."""

    vectors: dict[str, Floats]
    meanings: dict[str, str]


def holographic(artifact: Artifact) -> Holographic:
    """Gives a network's HRR, and refuses a network that has another binding."""
    if not isinstance(artifact.binding, Holographic):
        raise HgcompileError('a spiking network takes HRR vectors: compile with binding="hrr"')
    return artifact.binding


def semantic_pointers(artifact: Artifact, trees: Trees | None = None) -> SemanticPointers:
    """Names the vectors that an HRR's states are made of. This needs no Nengo.

    With some `trees`, or their file, it gives only what their states need, under the same names.
    """
    every = holographic(artifact).circulant.tables()
    wanted = every if trees is None else _needed(artifact, every, _read(trees))
    names, uses = {}, Counter[str]()
    for meaning in dict.fromkeys(every.names() + wanted.names()):
        kind, _, rest = meaning.partition(": ")
        stem = "_".join([kind.upper(), *_PART.findall(rest.replace(" ->", " to", 1))])
        uses[stem] += 1
        # No stem holds two underscores in a row, so a numbered name cannot clash with one.
        names[meaning] = stem if uses[stem] == 1 else f"{stem}__{uses[stem]}"
    vectors = wanted.by_name()
    return SemanticPointers(
        {names[meaning]: vector for meaning, vector in vectors.items()},
        {names[meaning]: meaning for meaning in vectors},
    )


def _read(trees: Trees) -> list[Tree]:
    if isinstance(trees, str | os.PathLike):
        return trees_in(trees)
    listed = [trees] if is_tree_object(trees) else trees
    return [read_tree(tree) if isinstance(tree, str) else from_nested(tree) for tree in listed]


def _needed(artifact: Artifact, tables: VectorTables, trees: list[Tree]) -> VectorTables:
    if not trees:
        raise HgcompileError("there is no tree to give the vectors of")
    artifact.surface.warn_of_lost_words(trees)
    placed = frozenset().union(*map(artifact.placer.structure, trees))
    fillers, constraints = sorted({filler for _, filler in placed}), artifact.constraints
    categories = {constraints.start, *(c for f in fillers for c in constraints.columns[f])}
    # In the band, a filler also needs its children, one level down.
    depth = 1 + max(depth_of(position) for position, _ in placed)
    return VectorTables(
        tables.codebook, sorted(c for c in categories if c in tables.categories), depth, fillers
    )
