"""The cancelling circulant, a filter that passes the band and nothing else.

    E(a) = mean over the band of |a - c[start]|^2 = 1 - bias.a - a.W.a

With B frequencies in the band and g = D / 2B, W's eigenvalues there are -g, and the bias is
2 g c[start].
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hgcompile.binding.hrr.band import Band
from hgcompile.binding.hrr.circulant import Circulant, symmetric_column
from hgcompile.binding.protocol import ErrorBar, Tensors
from hgcompile.harmony.constraints import Floats
from hgcompile.harmony.structure import Structure
from hgcompile.harmony.weights import Weights

# With a narrower band, two categories of a large grammar may lie so close that 2 reads below 0.5.
LEAST_DIM_FOR_A_VERDICT = 256


@dataclass(frozen=True, eq=False)
class CancellingReadout:
    band: Band
    column: Floats
    bias: Floats

    @classmethod
    def build(cls, band: Band) -> Self:
        gain = band.dim / (2 * len(band))
        gains, bias = np.zeros(band.dim // 2 + 1), np.zeros(band.dim // 2 + 1, complex)
        gains[band.frequencies] = -gain
        bias[band.frequencies] = 2 * gain * band.categories([band.constraints.start])[0]
        return cls(band, symmetric_column(gains, band.dim), np.fft.irfft(bias, band.dim))

    def __post_init__(self) -> None:
        self.column.flags.writeable = self.bias.flags.writeable = False

    @cached_property
    def weights(self) -> Weights:
        caveat = "" if self._gives_verdicts else self._too_narrow
        return Weights(
            Circulant(self.column), self.bias, 1.0, "; ".join(self.description()), caveat
        )

    def at_depth(self, depth: int) -> Self:
        return self

    def tensors(self) -> Tensors:
        return {"column": self.column, "bias": self.bias}

    def error_bar(self, structure: Structure, value: float) -> ErrorBar:
        """At one frequency, n terms of random phase have a power of mean n and variance n^2 - n."""
        spread = math.sqrt(max(value * (value - 1), 0) / len(self.band)) if value > 0.5 else 0.0
        doubtful = value < 0.5 and not self._gives_verdicts
        return ErrorBar(spread, self._too_narrow if doubtful else "", exact_at_zero=True)

    def description(self) -> list[str]:
        lines = [
            "one cancelling circulant: exactly 0 for every grammatical tree, at any depth",
            f"n violations score n, with standard deviation sqrt(n (n - 1) / {len(self.band)})",
        ]
        return lines if self._gives_verdicts else [*lines, self._too_narrow]

    @property
    def _gives_verdicts(self) -> bool:
        return self.band.dim >= LEAST_DIM_FOR_A_VERDICT

    @property
    def _too_narrow(self) -> str:
        return (
            f"below D = {LEAST_DIM_FOR_A_VERDICT} the circulant is not exact enough for a verdict, "
            "since an ungrammatical tree may score low too"
        )
