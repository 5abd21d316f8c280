"""The exact parser, whose chart is filled from the constraint matrices alone.

`filling` finds which categories cover which spans. `counting`, `sums` and `enumeration` each make
one pass over that chart. For sentences with no parse, `least_energy` has a chart of its own, and
`diagnosis` puts what it finds into words.
"""
