"""What every layer shares: files, limits, progress, arrays and Numba."""
