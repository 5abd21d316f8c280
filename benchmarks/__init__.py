"""`python -m benchmarks` measures speed, memory and accuracy, each beside a peer in one run."""
