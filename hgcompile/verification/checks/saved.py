"""An artifact as its file gives it back, and what was lost on the way."""

from collections.abc import Iterator
from dataclasses import fields

import numpy as np

from hgcompile.artifact.file import Artifact, from_bytes
from hgcompile.errors import ArtifactError, listing


def reopened(artifact: Artifact) -> tuple[Artifact, str | None]:
    """What a user will load, and a fault if that is not what was compiled."""
    if artifact.file_digest:
        return artifact, None
    try:
        loaded = from_bytes(artifact.to_bytes(), "its file")
    except ArtifactError as error:
        return artifact, str(error)
    lost = listing(_differences(artifact, loaded))
    return loaded, f"saving and loading the network changes its {lost}" if lost else None


def _differences(compiled: Artifact, loaded: Artifact) -> Iterator[str]:
    """Nothing here goes through the code that saves, which could drop a part from both sides."""
    # The surface's data is tested by use, since every check runs on the loaded network.
    for name in (field.name for field in fields(compiled.grammar) if field.name != "surface_data"):
        if getattr(compiled.grammar, name) != getattr(loaded.grammar, name):
            yield f"grammar's {name}"
    if compiled.options != loaded.options:
        yield "options"
    for field in fields(compiled.constraints):
        first, second = (getattr(one.constraints, field.name) for one in (compiled, loaded))
        if not (
            np.array_equal(first, second) if isinstance(first, np.ndarray) else first == second
        ):
            yield f"weights' {field.name}"
    first, second = compiled.binding.tensors(), loaded.binding.tensors()
    same = first.keys() == second.keys() and all(np.array_equal(first[n], second[n]) for n in first)
    # The description counts the user's own vectors without asking for the tensors.
    if not same or compiled.binding.describe() != loaded.binding.describe():
        yield "vectors"
