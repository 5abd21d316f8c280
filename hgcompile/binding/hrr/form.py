"""An HRR's flat form is a circulant W. Each kind of circulant also lays out the vectors."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from hgcompile.binding.flat import FlatForm, Formulas, Model, check_depth
from hgcompile.binding.hrr.band import Band
from hgcompile.binding.hrr.circulant import Circulant
from hgcompile.binding.hrr.codebook import Codebook
from hgcompile.binding.hrr.named import VectorTables
from hgcompile.binding.protocol import ErrorBar, Tensors, take_floats
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.mismatch import Weights
from hgcompile.harmony.structure import Constituents
from hgcompile.support.arrays import Arrays, Floats


class CirculantForm(FlatForm):
    """A circulant made for a `depth` is kept as W's first `column` and the `bias`."""

    # A filler has one vector for each of these seeds' uses, and successive depths take turns.
    filler_uses: ClassVar[tuple[str, ...]]

    def __init__(self, codebook: Codebook, depth: int, column: Floats, bias: Floats) -> None:
        column.flags.writeable = bias.flags.writeable = False
        self.codebook, self.constraints, self.depth = codebook, codebook.constraints, depth
        self.column, self.matrix, self.bias = column, Circulant(column), bias

    @staticmethod
    def band_for(constraints: Constraints, dim: int, seed: int) -> Band:
        """Gives the frequencies that this kind of circulant keeps from clean-up."""
        return Band(constraints, dim, seed, np.arange(0))

    @staticmethod
    def dim_leaving(numbers: int) -> int:
        """Gives the least D that leaves so many numbers outside the band."""
        return numbers

    @classmethod
    @abstractmethod
    def build(cls, codebook: Codebook, depth: int) -> "CirculantForm":
        """Works out the circulant from the grammar and the vectors."""

    @classmethod
    def restore(cls, codebook: Codebook, depth: int, tensors: Tensors) -> Self:
        """Takes what `tensors()` gave out of an artifact's tensors."""
        shape = (codebook.band.dim,)
        return cls(codebook, depth, *(take_floats(tensors, n, shape) for n in ("column", "bias")))

    def tensors(self) -> Tensors:
        return {"column": self.column, "bias": self.bias}

    def at_depth(self, depth: int) -> "CirculantForm":
        """Gives the same W as the circulant for another depth."""
        return type(self)(self.codebook, depth, self.column, self.bias)

    @abstractmethod
    def error_bar(self, structure: Constituents, value: float) -> ErrorBar:
        """Says how far the `value` that W gives a structure may be from its energy."""

    @abstractmethod
    def tables(self) -> VectorTables:
        """Gives the vectors that states are made of."""

    def scales(self) -> list[Floats]:
        """Gives the strengths and penalties by which the vectors are scaled."""
        return []

    @property
    def width(self) -> int:
        return len(self.column)

    def vector(self, structure: Constituents) -> Floats:
        return np.asarray(self.codebook.states([structure])[0])

    def states(self, structures: Sequence[Constituents]) -> list[Floats]:
        if self.depth_held is not None:
            for structure in structures:
                check_depth(structure, self.depth_held)
        return list(self.codebook.states(structures))

    def weights(self) -> Weights:
        return Weights(self.matrix, self.bias, self.constraints.constant, self.note, self.caveat)

    def weight_count(self) -> int:
        return self.width

    def energy_by(self, formulas: Formulas[Model]) -> Model:
        return formulas.circulant(self.weights(), self.column)

    def weight_arrays(self) -> Arrays:
        return {
            "column": self.column,
            "bias": self.bias,
            "constant": np.array(self.constraints.constant),
            "note": [self.note],
        }

    def model_arrays(self) -> Arrays:
        return self.vector_arrays(compact=True) | self.weight_arrays()
