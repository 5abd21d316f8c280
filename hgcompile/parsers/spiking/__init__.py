"""The settling parser runs here in Nengo's spiking neurons."""
