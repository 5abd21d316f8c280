"""Grammars from treebanks, and parses held against them. docs/guides/treebanks.md explains both."""
