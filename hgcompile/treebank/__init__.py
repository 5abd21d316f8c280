"""Induces grammars from treebanks, and scores parses. See docs/guides/induce-a-grammar.md."""
