"""The flexible Chomsky normal form: at most two children, with unit and empty rules kept."""

from hgcompile.grammar.model import Grammar, Kind, Rule, Symbol


def to_flexible(grammar: Grammar) -> Grammar:
    """Wrap words that have siblings, and split long rules from the left.

    Symbols and rules keep their numbers, and helpers follow them. A helper has one rule, of
    probability 1, so trees map one to one and keep their probabilities.
    """
    symbols, is_word = list(grammar.symbols), grammar.is_word
    helpers: dict[tuple[int, ...], int] = {}

    def helper_for(parts: tuple[int, ...]) -> int:
        number = helpers.get(parts)
        if number is None:
            number = helpers[parts] = len(symbols)
            if len(parts) == 1:
                symbols.append(Symbol(Kind.WRAPPER, symbols[parts[0]].name))
            else:
                symbols.append(Symbol(Kind.PREFIX, "", parts))
        return number

    rules = []
    for rule in grammar.rules:
        if len(rule.children) > 1:
            children = [helper_for((c,)) if is_word[c] else c for c in rule.children]
            left = children[0]
            for child in children[1:-1]:
                left = helper_for((left, child))
            rule = Rule(rule.category, (left, children[-1]))
        rules.append(rule)
    rules += [Rule(number, parts) for parts, number in helpers.items()]
    probabilities = grammar.probabilities and grammar.probabilities + (1.0,) * len(helpers)
    return Grammar(tuple(symbols), tuple(rules), grammar.start, probabilities)
