"""The two normal forms, by name."""

from collections.abc import Callable

from hgcompile.errors import HgcompileError
from hgcompile.grammar.model import Grammar
from hgcompile.grammar.transforms.flexible import to_flexible
from hgcompile.grammar.transforms.strict import to_strict
from hgcompile.grammar.transforms.tree_map import StrictTreeMap, TreeMap

NORMAL_FORMS: dict[str, Callable[[Grammar], Grammar]] = {
    "flexible": to_flexible,
    "strict": to_strict,
}


TREE_MAPS = {"flexible": TreeMap, "strict": StrictTreeMap}


def to_normal_form(grammar: Grammar, name: str) -> Grammar:
    if name not in NORMAL_FORMS:
        raise HgcompileError(f"the normal form is 'flexible' or 'strict', not {name!r}")
    return NORMAL_FORMS[name](grammar)
