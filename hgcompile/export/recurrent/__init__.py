"""The recurrent network as a file that runs without hgcompile, and as a PyTorch module."""
