"""The vectors get names that nengo-spa accepts: a capital, and then letters, digits and _."""

import re
from typing import NamedTuple

from hgcompile.artifact.file import Artifact
from hgcompile.binding.hrr.holographic import Holographic
from hgcompile.errors import HgcompileError
from hgcompile.support.arrays import Floats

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


def semantic_pointers(artifact: Artifact) -> SemanticPointers:
    """Names the vectors that an HRR's states are made of. This needs no Nengo."""
    pointers = SemanticPointers({}, {})
    uses: dict[str, int] = {}
    for meaning, vector in holographic(artifact).circulant.tables().by_name().items():
        kind, _, rest = meaning.partition(": ")
        stem = "_".join([kind.upper(), *_PART.findall(rest.replace(" ->", " to", 1))])
        uses[stem] = uses.get(stem, 0) + 1
        # No stem holds two underscores in a row, so a numbered name cannot clash with one.
        name = stem if uses[stem] == 1 else f"{stem}__{uses[stem]}"
        pointers.vectors[name], pointers.meanings[name] = vector, meaning
    return pointers
