"""The sizes past which input is refused. docs/limits.md gives the reasons."""

FILE_BYTES = 50_000_000
RULE_LENGTH = 1_000
NESTING = 100
EBNF_RULES = 200_000
STRICT_RULES = 3_000_000
TREE_DEPTH = 10_000
SENTENCE_WORDS = 1_000
WEIGHT_ENTRIES = 200_000_000
