"""The vectors under names that nengo-spa accepts: a capital, then letters, digits and _."""

import re
from typing import NamedTuple

from hgcompile.artifact import Artifact
from hgcompile.export.spiking.circuit import holographic
from hgcompile.harmony.constraints import Floats

_PART = re.compile("[A-Za-z0-9]+")


class SemanticPointers(NamedTuple):
    """`meanings` maps each name back to hgcompile's own, such as `odd: A -> 'a'`."""

    vectors: dict[str, Floats]
    meanings: dict[str, str]


def semantic_pointers(artifact: Artifact) -> SemanticPointers:
    """Each filler for even and for odd depths, and each depth's two roles."""
    pointers = SemanticPointers({}, {})
    uses: dict[str, int] = {}
    for meaning, vector in holographic(artifact).named_vectors(artifact.options.depth).items():
        kind, _, rest = meaning.partition(": ")
        stem = "_".join([kind.upper(), *_PART.findall(rest.replace(" ->", " to", 1))])
        uses[stem] = uses.get(stem, 0) + 1
        # No stem holds two underscores in a row, so a numbered name cannot clash with one.
        name = stem if uses[stem] == 1 else f"{stem}__{uses[stem]}"
        pointers.vectors[name], pointers.meanings[name] = vector, meaning
    return pointers
