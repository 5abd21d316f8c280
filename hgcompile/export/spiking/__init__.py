"""An HRR's energy is computed in spiking neurons, for Nengo."""

from hgcompile.export.spiking.detectors import count_neurons
from hgcompile.export.spiking.pointers import semantic_pointers

__all__ = ["count_neurons", "semantic_pointers"]
