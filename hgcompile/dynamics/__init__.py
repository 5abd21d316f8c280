"""Parsing by a network that settles. It has a unit for each rule on each span, and no chart."""

from hgcompile.dynamics.network import Settled, Settler, SpanNetwork
from hgcompile.dynamics.trajectory import Trajectory

__all__ = ["Settled", "Settler", "SpanNetwork", "Trajectory"]
