"""Ways to bind fillers to positions, and so to make one vector of a structure."""

from hgcompile.binding.protocol import Binding, Options, Tensors, Vectors
from hgcompile.binding.tpr import LocalTensorProduct
from hgcompile.errors import HgcompileError
from hgcompile.harmony.constraints import Constraints


def create(constraints: Constraints, options: Options, vectors: Vectors | None = None) -> Binding:
    if (options.binding, options.basis, options.dim, vectors) != ("tpr", "local", None, None):
        raise HgcompileError("the binding is 'tpr' with a local basis, which has no dimension")
    return LocalTensorProduct(constraints, options)


def restore(constraints: Constraints, options: Options, tensors: Tensors) -> Binding:
    """The binding whose `tensors()` these are. Raises ValueError if they cannot be."""
    if tensors:
        raise ValueError(f"it holds the unexpected tensor {min(tensors)!r}")
    return create(constraints, options)
