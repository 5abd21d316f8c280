"""The parser as one fixed network of two sweeps, for PyTorch."""
