"""Programs of car, cdr and cons run as networks (Legendre, Miyata and Smolensky, 1990)."""

from hgcompile.programs.program import TreeProgram

__all__ = ["TreeProgram"]
