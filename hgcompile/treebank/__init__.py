"""Grammars from treebanks, and parses held against them. See docs/guides/induce-a-grammar.md."""
