"""Slow, plain twins and fuzzers, which the tests and the benchmarks share."""
