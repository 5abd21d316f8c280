"""Both spiking networks check their options, and the simulator's time step, alike."""

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from hgcompile.errors import HgcompileError
from hgcompile.support.extras import require

if TYPE_CHECKING:
    import nengo
else:
    nengo = require("nengo")

# A step may last as many seconds as the refractory period of Nengo's LIF neuron.
MAX_STEP = 0.002


def checked_seed(seed: object, default: int) -> int:
    seed = default % 2**32 if seed is None else seed
    if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
        raise HgcompileError(f"seed is a whole number from 0 up and below 2^32, not {seed!r}")
    return int(seed)


def checked_time(name: str, seconds: object) -> float:
    if not (isinstance(seconds, Real) and 0 < float(seconds) < math.inf):
        raise HgcompileError(f"{name} is a time above 0, in seconds, not {seconds!r}")
    return float(seconds)


class StepCheck(nengo.Process):  # type: ignore[misc]
    """This process refuses too long a time step, which Nengo tells only to a process."""

    def __init__(self) -> None:
        super().__init__(default_size_in=0, default_size_out=0)

    def make_step(self, shape_in: Any, shape_out: Any, dt: float, *_: Any, **__: Any) -> Any:
        if dt > MAX_STEP:
            raise HgcompileError(
                f"these neurons fire at up to {1 / MAX_STEP:g} Hz, and a neuron can spike only "
                f"once a step; give the simulator a dt of at most {MAX_STEP:g}, not {dt:g}"
            )
        return lambda _: None
