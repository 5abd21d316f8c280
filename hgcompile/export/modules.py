"""The network as a live object of PyTorch or Nengo, by kind."""

import warnings
from collections.abc import Callable
from typing import Any

from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, WeightsWarning, listing
from hgcompile.export.formats import check_kind
from hgcompile.harmony.structure import Structure
from hgcompile.parsers.options import checked_temperature, tell

_PARSER_OPTIONS = ("words", "temperature", "normalize", "max_units", "quiet")


def to_torch(
    artifact: Artifact,
    place: Callable[[Any], list[Structure]],
    depth: int | None,
    kind: str,
    **options: Any,
) -> Any:
    """`place` turns whatever trees a caller has into structures."""
    from hgcompile.export.torch_module import TreeEnergy, flat_module

    check_kind(kind, depth)
    for name in options:
        if name not in _PARSER_OPTIONS or kind != "parser":
            raise HgcompileError(
                f"the kind {kind!r} has no option {name!r}; the kind 'parser' has "
                f"{listing(_PARSER_OPTIONS)}"
            )
    if kind == "parser":
        return _torch_parser(artifact, **options)
    if kind == "tree":
        return TreeEnergy(artifact.constraints, place)
    form = artifact.binding.flat(depth)
    if form.caveat:
        warnings.warn(form.caveat, WeightsWarning, stacklevel=3)
    return flat_module(form)


def _torch_parser(
    artifact: Artifact,
    temperature: float = 1.0,
    normalize: bool = False,
    quiet: bool = False,
    **sizes: int,
) -> Any:
    from hgcompile.parsers.torch.module import TorchParser
    from hgcompile.parsers.torch.wiring import SweepWiring

    temperature, wiring = checked_temperature(temperature), SweepWiring(artifact.parser, **sizes)
    tell(str(wiring), quiet)
    return TorchParser(artifact.parser, wiring, temperature, normalize)


def to_nengo(artifact: Artifact, kind: str = "energy", **options: Any) -> Any:
    if kind == "parser":
        from hgcompile.parsers.spiking.parser import SpikingParser

        return SpikingParser(artifact.parser, artifact.options.seed, **options)
    if kind != "energy":
        raise HgcompileError(f"the kind is 'energy' or 'parser', not {kind!r}")
    from hgcompile.export.spiking import model

    return model.to_nengo(artifact, **options)
