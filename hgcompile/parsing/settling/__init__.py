"""Parsing by a network that settles. It has a unit for each rule on each span, and no chart."""

from hgcompile.parsing.settling.network import Settled, Settler, SpanNetwork
from hgcompile.parsing.settling.trajectory import Trajectory

__all__ = ["Settled", "Settler", "SpanNetwork", "Trajectory"]
