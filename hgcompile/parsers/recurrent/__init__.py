"""Compiles a grammar to a recurrent network of fixed size; see docs/internals/recurrent.md.

`corners`, `automaton` and `compression` make the matrices. `network` and `brackets` run them, and
use nothing else.
"""
