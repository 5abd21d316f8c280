"""Feature grammars, which are expanded to context-free rules.

`structures` unifies feature structures. `liveness` finds the features that can make a unification
fail, and `closure` finds the categories that those features tell apart. `expansion` makes a grammar
of these categories, and `surface` puts all the features back on its trees, with the help of
`replay`. NLTK only reads and prints feature structures, in `values`.
"""
