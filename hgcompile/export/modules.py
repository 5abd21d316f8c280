"""The network as a live object of PyTorch or Nengo, by kind."""

import warnings
from collections.abc import Callable
from typing import Any

from hgcompile.artifact import Artifact
from hgcompile.errors import WeightsWarning
from hgcompile.export.formats import check_kind
from hgcompile.harmony.structure import Structure


def to_torch(
    artifact: Artifact, place: Callable[[Any], list[Structure]], depth: int | None, kind: str
) -> Any:
    """`place` turns whatever trees a caller has into structures."""
    from hgcompile.export.torch_module import TreeEnergy, flat_module

    check_kind(kind, depth)
    if kind == "tree":
        return TreeEnergy(artifact.constraints, place)
    form = artifact.binding.energy_form(artifact.options.depth if depth is None else depth)
    if form.caveat:
        warnings.warn(form.caveat, WeightsWarning, stacklevel=3)
    return flat_module(form)


def to_nengo(artifact: Artifact, **options: Any) -> Any:
    from hgcompile.export.spiking import model

    return model.to_nengo(artifact, **options)
