"""The exact parser: a chart filled from the constraint matrices alone.

`filling` finds which categories cover which spans. Each question is then one pass over that
chart: `counting`, `sums` and `enumeration`. `least_energy` has a chart of its own, for
sentences with no parse, and `diagnosis` puts what it finds into words.
"""
