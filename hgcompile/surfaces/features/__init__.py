"""Feature grammars, expanded to context-free rules.

`structures` unifies feature structures, `liveness` finds the features that can make that fail, and
`closure` the categories that they tell apart. `expansion` makes a grammar of those, whose `labels`
put all the features back on a tree. NLTK only reads and prints them, in `values`.
"""
