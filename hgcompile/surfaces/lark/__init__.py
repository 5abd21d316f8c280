"""Lark grammars, whose sentences are raw text that their own terminals split."""
