"""Learned weights, one for each filler, are kept in a state_dict, or become rules' probabilities.

With Z[A] the sum over A's trees of exp(harmony), the probability exp(w) Z[B] Z[C] / Z[A] for each
rule A -> B C gives every tree exp(harmony) / Z[start]. A helper has one rule, which so gets 1.
"""

import hashlib

import numpy as np
import torch
from torch import Tensor

from hgcompile.errors import GrammarWarning, HgcompileError, listing, warn
from hgcompile.grammar.model import Grammar
from hgcompile.grammar.totals import log_totals
from hgcompile.harmony.constraints import Constraints
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.arrays import Floats

# Sums within this of 1 are those of probabilities, even in float32.
_ROUNDING = 1e-5
# Each word is weighted by these in turn, until the sum over all sentences is finite.
_WORD_FACTORS = 0.1 ** np.arange(9)
_LARGEST_WEIGHT = 300


def rule_keys(constraints: Constraints) -> Tensor:
    """Hashes each filler's name, and whether it has probability 0, so that a tensor holds them."""
    named = zip(constraints.filler_names, np.isinf(constraints.cost).tolist(), strict=True)
    digests = b"".join(hashlib.sha256(ascii(one).encode()).digest()[:8] for one in named)
    return torch.tensor(np.frombuffer(digests, "<i8"))


def match_rules(
    state: dict[str, Tensor], prefix: str, keys: Tensor, names: list[str], errors: list[str]
) -> bool:
    """Puts a state's weights in the order of these rules' `keys`, if it has just those rules.

    Weights that come without keys are taken to be in that order.
    """
    stored, weight = state.get(f"{prefix}rule_keys", keys), f"{prefix}weight"
    places, own = {key: place for place, key in enumerate(stored.tolist())}, keys.tolist()
    if places.keys() != set(own):
        lacking = [name for name, key in zip(names, own, strict=True) if key not in places]
        why = f"lack {listing(lacking)}" if lacking else "have more rules"
        errors.append(f"the stored weights are for another grammar: they {why}")
        return False
    if weight in state and state[weight].shape == keys.shape:
        state[weight] = state[weight][[places[key] for key in own]]
    state[f"{prefix}rule_keys"] = keys
    return True


def learned_grammar(context: Parser, wiring: SweepWiring, weights: Floats) -> Grammar:
    source, constraints, rules = context.transform.source, context.constraints, wiring.rules
    if not context.transform.keeps_trees:
        raise HgcompileError(
            "a weight of the strict normal form stands for many of your rules at once, so it "
            'cannot be given back to them; learn under normal_form="flexible"'
        )
    if not (weights < _LARGEST_WEIGHT).all():
        raise HgcompileError(
            f"a weight is not a number, or is above {_LARGEST_WEIGHT}; to learn probabilities from "
            "sentences, leave normalize=True"
        )
    shares = np.zeros(len(weights))
    shares[rules] = np.exp(weights[rules])
    category = constraints.category
    sums = np.bincount(category, shares)[category]
    # A critical grammar whose probabilities sum to just over 1 would have no finite total.
    weights = weights - np.log(np.where(np.abs(sums - 1) < _ROUNDING, sums, 1))
    totals = np.append(_totals(wiring, weights), 1)
    below = totals[constraints.need_left] * totals[constraints.need_right]
    # A category without a tree has no say in any tree's probability.
    shares *= np.where(totals[category] > 0, below, 1)
    shares[rules[np.bincount(category, shares)[category[rules]] == 0]] = 1
    shares[rules] /= np.bincount(category, shares)[category[rules]]
    probabilities = tuple(shares[constraints.first_rule :][: len(source.rules)].tolist())
    return context.surface.reweighted(probabilities)


def _totals(wiring: SweepWiring, weights: Floats) -> Floats:
    """Computes each category's Z, as its weight of being empty if words were empty rules."""
    constraints = wiring.constraints
    fillers = [*wiring.word_fillers.tolist(), *wiring.usable.tolist()]
    rules, given = list(map(constraints.rule, fillers)), [False] * len(constraints.symbols)
    for factor in _WORD_FACTORS:
        logs = weights[fillers].astype(float)
        logs[: len(wiring.word_fillers)] += np.log(factor)
        with np.errstate(over="ignore"):
            totals = np.exp(log_totals(rules, logs.tolist(), given))
        if np.isinf(totals).any():
            continue
        if factor < 1:
            warn(
                f"these weights have no finite sum over all sentences, so each word was weighted "
                f"by {factor:g}; sentences of one length, and their trees, keep their odds",
                GrammarWarning,
            )
        return totals
    raise HgcompileError(
        "under these weights a cycle of unary or empty rules never fades, so no probabilities "
        "match them; make the parser with normalize=True"
    )
