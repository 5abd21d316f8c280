"""An HRR network's energy in spiking neurons, for Nengo."""

from hgcompile.export.spiking.circuit import count_neurons
from hgcompile.export.spiking.model import to_nengo
from hgcompile.export.spiking.pointers import semantic_pointers

__all__ = ["count_neurons", "semantic_pointers", "to_nengo"]
