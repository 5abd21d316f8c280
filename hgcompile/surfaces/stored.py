"""Converts a grammar to JSON tables and back. Malformed tables raise ValueError or TypeError."""

import math
from typing import Any

from hgcompile.grammar.model import Grammar, Kind, Rule, SoftRule, Source, Symbol
from hgcompile.support import limits
from hgcompile.support.json_types import typed
from hgcompile.surfaces import surface_class, surface_of
from hgcompile.surfaces.annotated.names import NOTATION


def to_json(grammar: Grammar) -> dict[str, Any]:
    return {
        "symbols": grammar.symbols,
        "rules": grammar.rules,
        "start": grammar.start,
        "probabilities": grammar.probabilities,
        "source": grammar.source and grammar.source._asdict(),
        "lexer": None,
        "warnings": grammar.warnings,
        **({"labels": grammar.labels} if grammar.labels else {}),
        **({"soft": [(*rule, broken) for rule, broken, _ in grammar.soft]} if grammar.soft else {}),
        **({"strengths": dict(grammar.strengths)} if grammar.strengths else {}),
        **surface_of(grammar).to_json(),
    }


def symbols_from_json(entries: Any, after: tuple[Symbol, ...] = ()) -> tuple[Symbol, ...]:
    symbols = list(after)
    for kind, name, parts in entries:
        symbol = Symbol(Kind(kind), typed(name, str), tuple(typed(part, int) for part in parts))
        if len(symbol.parts) != (2 if symbol.kind is Kind.PREFIX else 0) or (
            parts and (min(parts) < 0 or max(parts) >= len(symbols) or symbols[parts[1]].parts)
        ):
            raise ValueError(f"symbol {len(symbols)} has parts that it cannot have")
        symbols.append(symbol)
    if len(set(symbols)) < len(symbols):
        raise ValueError("a symbol is listed twice")
    return tuple(symbols)


def from_json(tables: dict[str, Any]) -> Grammar:
    symbols = symbols_from_json(tables["symbols"])
    rules = tuple(Rule(category, tuple(children)) for category, children in tables["rules"])
    start, probabilities, source = tables["start"], tables["probabilities"], tables["source"]
    soft = tuple(
        SoftRule(Rule(category, tuple(children)), tuple(typed(name, str) for name in broken))
        for category, children, broken in tables.get("soft", ())
    )
    every = [*rules, *(one.rule for one in soft)]
    left_sides = [start, *(rule.category for rule in every)]
    used = left_sides + [child for rule in every for child in rule.children]
    if set(map(type, used)) != {int} or min(used) < 0 or max(used) >= len(symbols):
        raise ValueError("a rule names a symbol that does not exist")
    if not rules or any(symbols[number].kind is Kind.WORD for number in left_sides):
        raise ValueError("its rules are not those of a grammar")
    if probabilities is not None:
        probabilities = tuple(float(typed(p, float | int)) for p in probabilities)
        if len(probabilities) != len(rules) or not all(0 <= p < math.inf for p in probabilities):
            raise ValueError("the probabilities do not fit the rules")
    if source is not None:
        source = Source(**source)
        for value, expected in zip(source, Source.__annotations__.values(), strict=True):
            typed(value, expected)
    warnings = tuple(typed(warning, str) for warning in tables["warnings"])
    labels = tuple(typed(label, str) for label in tables.get("labels", ())) or None
    if labels and len(labels) != len(symbols):
        raise ValueError("the labels do not fit the symbols")
    given = typed(tables.get("strengths", {}), dict)
    strengths = {
        typed(name, str): float(typed(value, float | int)) for name, value in given.items()
    }
    if not all(
        limits.LEAST_STRENGTH <= value <= limits.GREATEST_STRENGTH for value in strengths.values()
    ):
        raise ValueError("a strength is past its limits")
    name = _surface_name(tables, source)
    data = surface_class(name).data_from_json(tables, every)
    return Grammar(
        symbols, rules, start, probabilities, source, warnings, labels, soft, strengths, name, data
    )


def _surface_name(tables: dict[str, Any], source: Source | None) -> str:
    """Infer the kind of grammar from its tables, since the file format does not name it."""
    if "features" in tables:
        return "features"
    if tables["lexer"] is not None:
        return "lark"
    return "annotated" if source and source.notation == NOTATION else "plain"
