"""Learning a small grammar's probabilities from its raw sentences."""

from collections import Counter
from itertools import islice

import nltk
import torch

import hgcompile

from .sentences import drawn

# A prepositional phrase attaches to a noun or a verb, and "saw" is either.
TRUTH = nltk.PCFG.fromstring("""
S  -> NP VP [1.0]
NP -> 'she' [0.3] | 'the' N [0.55] | NP 'in' NP [0.15]
VP -> 'ran' [0.15] | 'saw' NP [0.65] | VP 'in' NP [0.2]
N  -> 'dog' [0.7] | 'park' [0.2] | 'saw' [0.1]
""")


def learn(truth: nltk.PCFG, sentences: int, seed: int) -> hgcompile.Grammar:
    """From equal probabilities, by the gradient of the harmony alone."""
    counts = Counter(map(tuple, islice(drawn(truth, 0, 1000, seed), sentences)))
    rules = [nltk.Production(rule.lhs(), rule.rhs()) for rule in truth.productions()]
    net, batches = hgcompile.compile(nltk.CFG(truth.start(), rules)), []
    parser = net.to_torch(kind="parser", words=max(map(len, counts)), normalize=True, quiet=True)
    # Batches of like lengths, since the longest sentence sets a batch's work.
    for bits in {len(words).bit_length() for words in counts}:
        group = [words for words in counts if len(words).bit_length() == bits]
        scores, lengths = parser.inputs(group)
        batches.append((scores[:, : 2**bits], lengths, torch.tensor([counts[w] for w in group])))
    optimizer = torch.optim.LBFGS(
        parser.parameters(), max_iter=40, tolerance_change=1e-6, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = -sum((parser(*inputs).harmony * times).sum() for *inputs, times in batches)
        (total / sentences).backward()
        return total / sentences

    optimizer.step(loss)
    return parser.to_grammar()


def largest_error(truth: nltk.PCFG, learned: hgcompile.Grammar) -> float:
    pairs = zip(truth.productions(), learned.probabilities, strict=True)
    return max(abs(rule.prob() - probability) for rule, probability in pairs)
