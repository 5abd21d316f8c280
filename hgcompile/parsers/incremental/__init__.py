"""Reading word by word, on the exact parser's chart.

`probabilities` has what a grammar's prefixes share, with sums over chains of rules from `paths`.
`forward` takes the chart one word on, and `analyses` finds the best tree so far. `prefix` and
`surprisal` are what callers get.
"""
