"""The normal forms, by name."""

from collections.abc import Sequence

from hgcompile.grammar.model import Grammar, Symbol
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strict import Strict
from hgcompile.support.choices import NormalForm, check_choice

NORMAL_FORMS: dict[str, type[Transform]] = {"flexible": Transform, "strict": Strict}


def to_normal_form(
    grammar: Grammar, name: str, symbols: Sequence[Symbol] | None = None
) -> Transform:
    check_choice("normal form", name, NormalForm)
    return NORMAL_FORMS[name](grammar, symbols)
