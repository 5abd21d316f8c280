"""The textbook Chomsky normal form: `A -> B C`, `A -> 'w'`, and at most an empty new start."""

from collections import defaultdict

from hgcompile.errors import LimitError
from hgcompile.grammar import analysis
from hgcompile.grammar.model import Grammar, Kind, Rule, Symbol
from hgcompile.grammar.transforms.flexible import to_flexible
from hgcompile.grammar.transforms.probability import UnitChains, empty_probabilities, unbounded
from hgcompile.support import limits

WeightedRules = dict[Rule, float]


def to_strict(grammar: Grammar) -> Grammar:
    """Remove the flexible form's empty rules, unit rules and useless rules.

    The language is kept, and so is each sentence's total probability. Symbols keep their numbers.
    """
    flexible = to_flexible(grammar)
    weighted = flexible.probabilities is not None
    nullable = analysis.nullable(flexible)
    empty = empty_probabilities(flexible, nullable) if weighted else [0.0] * len(nullable)
    rules = _without_empty_rules(flexible, nullable, empty)
    symbols, start = flexible.symbols, flexible.start
    if nullable[start]:
        new_start = len(symbols)
        rules[Rule(new_start, (start,))] = max(0.0, 1 - empty[start])
        rules[Rule(new_start, ())] = empty[start]
        symbols, start = (*symbols, Symbol(Kind.START, symbols[start].name)), new_start
    is_word = [symbol.kind is Kind.WORD for symbol in symbols]
    derives = analysis.derivable(list(rules), is_word)
    if not all(derives):
        rules = {r: p for r, p in rules.items() if all(derives[child] for child in r.children)}
    rules = _without_unit_rules(rules, is_word, start, weighted)
    return Grammar(symbols, tuple(rules), start, tuple(rules.values()) if weighted else None)


def _without_empty_rules(
    flexible: Grammar, nullable: list[bool], empty: list[float]
) -> WeightedRules:
    """Each rule with and without its nullable children, given that its category is not empty."""
    probabilities = flexible.probabilities or (1.0,) * len(flexible.rules)
    if not any(nullable):
        return dict(zip(flexible.rules, probabilities, strict=True))
    filled = [max(0.0, 1 - probability) for probability in empty]
    rules: WeightedRules = defaultdict(float)
    for (category, children), probability in zip(flexible.rules, probabilities, strict=True):
        variants = [(children, probability)] if children else []
        if len(children) == 2:
            for kept, dropped in (children, children[::-1]):
                if nullable[dropped]:
                    variants.append(((kept,), probability * empty[dropped]))
        for remaining, weight in variants:
            for child in remaining:
                weight *= filled[child]
            if not filled[category] and weight > 1e-12:
                raise unbounded("empty")
            rules[Rule(category, remaining)] += weight / (filled[category] or 1)
    return rules


def _without_unit_rules(
    rules: WeightedRules, is_word: list[bool], start: int, weighted: bool
) -> WeightedRules:
    """Give each category in use the other rules of all that its unit rules lead to."""
    units: WeightedRules = {}
    others: list[list[tuple[tuple[int, ...], float]]] = [[] for _ in is_word]
    for rule, probability in rules.items():
        if len(rule.children) == 1 and not is_word[rule.children[0]]:
            units[rule] = probability
        else:
            others[rule.category].append((rule.children, probability))
    chains = UnitChains(units, weighted)
    strict: WeightedRules = {}
    in_use, seen, work = [start], {start}, 0
    for category in in_use:
        for end, chain_probability in chains.ends(category):
            work += len(others[end]) or 1
            if work > limits.STRICT_RULES:
                raise LimitError(
                    f"the strict normal form grows past the limit of {limits.STRICT_RULES:,} "
                    "rules; use --normal-form flexible, which stays linear"
                )
            for children, probability in others[end]:
                rule = Rule(category, children)
                strict[rule] = strict.get(rule, 0.0) + chain_probability * probability
                for child in children:
                    if child not in seen:
                        seen.add(child)
                        in_use.append(child)
    return strict
