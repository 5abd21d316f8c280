"""A binding joins fillers to positions, and so makes one vector of a structure."""

from hgcompile.binding.blending import blend_word
from hgcompile.binding.distributed import DistributedTensorProduct
from hgcompile.binding.hrr import Holographic
from hgcompile.binding.own_vectors import OwnVectors, load_vectors
from hgcompile.binding.protocol import Options, StoredBinding, Tensors, Vectors
from hgcompile.binding.role_vectors import check_dim
from hgcompile.binding.tpr import LocalTensorProduct
from hgcompile.errors import HgcompileError, option
from hgcompile.harmony.constraints import Constraints
from hgcompile.support.choices import Basis, BindingName, check_choice

__all__ = ["blend_word", "create", "load_vectors", "restore"]

_Kind = type[LocalTensorProduct | DistributedTensorProduct | Holographic]


def create(
    constraints: Constraints, options: Options, vectors: Vectors | None = None
) -> StoredBinding:
    """Makes the binding that the options name, with the user's own vectors if there are any."""
    return _kind(options).create(constraints, options, OwnVectors.given(constraints, vectors))


def restore(constraints: Constraints, options: Options, tensors: Tensors) -> StoredBinding:
    """Rebuilds a binding from its stored tensors, and raises ValueError if they are unsound."""
    left = dict(tensors)
    try:
        binding = _kind(options).restore(constraints, options, left)
    except HgcompileError as error:
        raise ValueError(str(error)) from error
    if left:
        raise ValueError(f"it holds the unexpected tensor {min(left)!r}")
    return binding


def _kind(options: Options) -> _Kind:
    """Picks the binding's class, and refuses options that do not go with it."""
    check_choice("binding", options.binding, BindingName)
    check_choice("basis", options.basis, Basis)
    if options.binding == "hrr":
        if options.basis != Options.basis:
            raise HgcompileError(
                f"{option('basis')} applies to tensor products; an HRR is always distributed"
            )
        return Holographic
    if options.circulant is not None:
        raise HgcompileError(f"{option('circulant')} applies to {option('binding', 'hrr')}")
    if options.dim is not None:
        check_dim(options.dim)
    return LocalTensorProduct if options.basis == "local" else DistributedTensorProduct
