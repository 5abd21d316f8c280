"""Programs of car, cdr and cons as networks (Legendre, Miyata and Smolensky, 1990)."""

from hgcompile.binding.programs.program import TreeProgram

__all__ = ["TreeProgram"]
