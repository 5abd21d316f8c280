"""Compile context-free grammars to neural network weights."""
