"""Parsers that find the structure of least energy over a sentence."""
