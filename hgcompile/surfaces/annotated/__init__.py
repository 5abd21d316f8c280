"""Grammars that are induced from a treebank, whose names carry annotation."""
