"""Every layer shares these helpers for files, limits, progress, arrays and Numba."""
