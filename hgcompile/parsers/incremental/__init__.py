"""Parses word by word, on the exact parser's chart.

`probabilities` has the tables that all prefixes of a grammar share, and `paths` sums over chains of
rules for it. `forward` extends the chart by a word, and `analyses` finds the best tree so far.
`surprisal` measures each word, and `reanalysis` finds what it undoes. `prefix` and `steps` have the
results that callers get.
"""
