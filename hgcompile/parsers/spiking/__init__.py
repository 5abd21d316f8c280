"""The settling parser in Nengo's spiking neurons."""
