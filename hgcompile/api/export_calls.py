"""The calls of a Network that hand its weights to other tools: as a matrix, a file or a module.

Each imports its writer when it runs, since PyTorch and Nengo are optional and slow to load.
"""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from hgcompile.api.given import Trees, as_depth, as_trees
from hgcompile.artifact.file import Artifact
from hgcompile.errors import HgcompileError, WeightsWarning, listing, warn
from hgcompile.harmony.mismatch import Weights
from hgcompile.harmony.structure import Structure
from hgcompile.support.choices import ModelKind, SpikingKind, check_choice
from hgcompile.support.files import PathLike

if TYPE_CHECKING:
    from hgcompile.api.recurrent import RecurrentNetwork
    from hgcompile.api.torch_parser import TorchParser
    from hgcompile.export.recurrent.torch_module import TorchRecurrent
    from hgcompile.export.spiking.model import EnergyNetwork
    from hgcompile.export.torch_module import Energy, TreeEnergy
    from hgcompile.parsers.spiking.parser import SpikingParser


class Written(list[Path]):
    """The paths that an export wrote. Its `notes` say what the files hold.

    >>> net.export("dogs.npz").notes[0]
    'the three factors give every tree its exact energy, at any depth'
    """

    notes: Sequence[str] = ()


class ExportCalls:
    artifact: Artifact

    def weights(self, depth: int | None = None) -> Weights:
        """Give the one matrix that scores `encode(tree, flat=True)`, or `encode(tree, depth)`.

        >>> round(net.weights().energy(net.encode("(S (NP dogs))", flat=True)), 6)
        1.0
        """
        weights = self.artifact.binding.flat(as_depth(depth)).weights()
        if weights.caveat:
            warn(weights.caveat, WeightsWarning)
        return weights

    def recurrent(self, dim: int | None = None, brackets: bool = False) -> "RecurrentNetwork":
        """Compile a network that reads word by word, and keeps only `dim` numbers.

        The default is the least of 32, 64, 128 and 256 whose error is under 0.01 bits a word. With
        `brackets`, it can bracket a sentence too.

        >>> net.recurrent(8).accepts("dogs chase cats")
        True
        """
        from hgcompile.api.recurrent import recurrent

        return recurrent(self.artifact, dim, brackets)

    def export(
        self,
        path: PathLike,
        depth: int | None = None,
        *,
        trees: Trees | None = None,
        kind: ModelKind | None = None,
        soft: bool = False,
        words: int | None = None,
        temperature: float | None = None,
        dim: int | None = None,
        encoding: str | None = None,
    ) -> Written:
        """Write the weights as .npz, .mat, .mtx, .onnx or .pt2, with the inputs for some `trees`.

        `kind` and `soft` choose what a model file takes. `words` and `temperature` are a parser's.
        The kind "recurrent" writes `recurrent(dim)`, in any format but .mtx.

        >>> [path.name for path in net.export("dogs.npz", trees=["(S (NP dogs) (VP bark))"])]
        ['dogs.npz']
        """
        from hgcompile.export.formats import ExportRequest, export, export_recurrent

        request = ExportRequest(
            as_depth(depth), kind, soft, as_trees(trees, encoding), words, temperature, dim
        )
        if kind == "recurrent":
            from hgcompile.api.recurrent_compiler import compiled

            exported = export_recurrent(lambda: compiled(self.artifact, dim)[0], path, request)
        else:
            exported = export(self.artifact, path, request)
        self.artifact.surface.warn_of_lost_words(request.trees or ())
        for warning in exported.warnings:
            warn(warning, WeightsWarning)
        written = Written(exported.paths)
        written.notes = exported.notes
        return written

    @overload
    def to_torch(self, depth: int | None = None, *, kind: Literal["flat"] = "flat") -> "Energy": ...
    @overload
    def to_torch(self, *, kind: Literal["tree"]) -> "TreeEnergy": ...
    @overload
    def to_torch(
        self,
        *,
        kind: Literal["parser"],
        words: int = 20,
        temperature: float = 1.0,
        normalize: bool = True,
        max_units: int = ...,
        quiet: bool = False,
    ) -> "TorchParser": ...
    @overload
    def to_torch(
        self, *, kind: Literal["recurrent"], dim: int | None = None
    ) -> "TorchRecurrent": ...
    def to_torch(
        self,
        depth: int | None = None,
        *,
        kind: ModelKind = "flat",
        dim: int | None = None,
        words: int | None = None,
        temperature: float | None = None,
        normalize: bool | None = None,
        max_units: int | None = None,
        quiet: bool | None = None,
    ) -> object:
        """Give a torch.nn.Module: the energy of "flat" states or of each "tree", or a "parser".

        A parser takes sentences of up to `words` words. It finds the best tree at `temperature` 0,
        and sums all trees at 1. With `normalize`, its weights stay probabilities as they learn.
        The kind "recurrent" gives `recurrent(dim).to_torch()`.

        >>> net.to_torch()(net.encode("(S (NP dogs))")).round().item()
        1.0
        """
        from hgcompile.export.formats import check_kind
        from hgcompile.export.torch_module import TreeEnergy, flat_module

        check_kind(kind, depth := as_depth(depth))
        options = _given(
            words=words,
            temperature=temperature,
            normalize=normalize,
            max_units=max_units,
            quiet=quiet,
        )
        if kind == "recurrent":
            _refuse(kind, options)
            return self.recurrent(dim).to_torch()
        _refuse(kind, _given(dim=dim))
        if kind == "parser":
            from hgcompile.api.torch_parser import torch_parser

            return torch_parser(self.artifact, **options)
        _refuse(kind, options)
        if kind == "tree":
            return TreeEnergy(self.artifact.constraints, partial(_structures, self.artifact))
        form = self.artifact.binding.flat(depth)
        if form.caveat:
            warn(form.caveat, WeightsWarning)
        return flat_module(form)

    @overload
    def to_nengo(
        self,
        *,
        kind: Literal["energy"] = "energy",
        synapse: float = 0.01,
        seed: int | None = None,
        max_neurons: int = ...,
        quiet: bool = False,
    ) -> "EnergyNetwork": ...
    @overload
    def to_nengo(
        self,
        *,
        kind: Literal["parser"],
        words: int = 8,
        seed: int | None = None,
        max_neurons: int = ...,
        quiet: bool = False,
    ) -> "SpikingParser": ...
    def to_nengo(
        self,
        *,
        kind: SpikingKind = "energy",
        synapse: float | None = None,
        words: int | None = None,
        seed: int | None = None,
        max_neurons: int | None = None,
        quiet: bool = False,
    ) -> object:
        """Give a nengo.Network of spiking neurons: the "energy" of an HRR, or a "parser".

        `synapse` is the time constant of the energy's output, in seconds. A parser hears up to
        `words` words. `seed` draws the neurons, whose number goes to stderr unless `quiet`.

        >>> net.to_nengo(kind="parser", words=2, quiet=True).vocabulary
        ['dogs', 'cats', 'bark', 'chase']
        """
        check_choice("kind", kind, SpikingKind)
        _refuse(kind, _given(synapse=synapse) if kind == "parser" else _given(words=words))
        options = _given(
            synapse=synapse, words=words, seed=seed, max_neurons=max_neurons, quiet=quiet
        )
        if kind == "parser":
            from hgcompile.parsers.spiking.parser import SpikingParser

            return SpikingParser(self.artifact.parser, self.artifact.options.seed, **options)
        from hgcompile.export.spiking.model import to_nengo

        return to_nengo(self.artifact, **options)


def _given(**options: object) -> dict[str, Any]:
    """Keep the options that the caller set. The module that takes them has their defaults."""
    return {name: value for name, value in options.items() if value is not None}


def _refuse(kind: str, options: Collection[str]) -> None:
    if options:
        raise HgcompileError(f"the kind {kind!r} has no option {listing(map(repr, options))}")


def _structures(artifact: Artifact, trees: object) -> list[Structure]:
    return list(map(artifact.placer.structure, as_trees(trees) or ()))
