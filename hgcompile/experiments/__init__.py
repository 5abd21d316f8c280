"""Measurements: the two papers, and the capacity of HRRs."""
