"""The grammar model, and algorithms on its rules that need no weights or parser."""
