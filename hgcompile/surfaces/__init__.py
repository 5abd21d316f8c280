"""A surface is all that lies between a user's words and trees and a grammar's numbered rules.

Each kind of grammar has one. The reader names it in `Grammar.surface_name`, and the rest of the
package calls the methods of `Surface` without asking which it is.
"""

from hgcompile.grammar.model import Grammar
from hgcompile.surfaces.annotated.surface import AnnotatedSurface
from hgcompile.surfaces.lark.surface import LarkSurface
from hgcompile.surfaces.plain import Surface

__all__ = ["Surface", "surface_class", "surface_of"]


def surface_of(grammar: Grammar) -> Surface:
    return surface_class(grammar.surface_name)(grammar)


def surface_class(name: str) -> type[Surface]:
    if name == "features":
        # It imports NLTK, for which the other kinds need not wait.
        from hgcompile.surfaces.features.surface import FeatureSurface

        return FeatureSurface
    return {"plain": Surface, "lark": LarkSurface, "annotated": AnnotatedSurface}[name]
