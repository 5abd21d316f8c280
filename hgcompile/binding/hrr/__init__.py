"""A holographic reduced representation (HRR) holds a whole tree in one vector of D numbers."""

from hgcompile.binding.hrr.circulant import Circulant
from hgcompile.binding.hrr.holographic import Holographic

__all__ = ["Circulant", "Holographic"]
