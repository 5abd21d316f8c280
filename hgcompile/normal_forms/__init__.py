"""The normal forms, by name."""

from collections.abc import Sequence

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Grammar, Symbol
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strict import Strict

NORMAL_FORMS: dict[str, type[Transform]] = {"flexible": Transform, "strict": Strict}


def to_normal_form(
    grammar: Grammar, name: str, symbols: Sequence[Symbol] | None = None
) -> Transform:
    if name not in NORMAL_FORMS:
        raise HgcompileError(f"the normal form is 'flexible' or 'strict', not {name!r}")
    return NORMAL_FORMS[name](grammar, symbols)
