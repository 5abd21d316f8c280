"""The outcomes of any number of sentences, added up in bounded memory."""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from hgcompile.verification.check import Check
from hgcompile.verification.judge import Production
from hgcompile.verification.sentences import Outcome, expectations_check, parser_check
from hgcompile.verification.trees import parses_check

_MOST_EXAMPLES = 200
_MOST_LISTED = 1_000


@dataclass
class Tally:
    chance: random.Random
    generated: bool
    rule_count: int
    parses: Check = field(default_factory=parses_check)
    parser: Check = field(default_factory=parser_check)
    expectations: Check = field(default_factory=expectations_check)
    counts: Counter[str] = field(default_factory=Counter)
    touched: set[Production] = field(default_factory=set)
    energies: Counter[int] = field(default_factory=Counter)
    # One tree each from a uniform sample of the grammatical sentences.
    examples: list[str] = field(default_factory=list)
    with_unknown_words: list[dict[str, Any]] = field(default_factory=list)
    unjudged: list[dict[str, Any]] = field(default_factory=list)

    def add(self, outcome: Outcome) -> None:
        self.parses.absorb(outcome.parses)
        self.parser.absorb(outcome.parser)
        self.expectations.absorb(outcome.expectations)
        self.touched |= outcome.productions
        self.energies.update(map(round, outcome.energies))
        self.counts["all"] += 1
        place = {"line": outcome.sentence.line or None, "sentence": outcome.sentence.text.strip()}
        if outcome.unknown_words:
            self.counts["unknown"] += 1
            self.with_unknown_words.append(place | {"unknown_words": outcome.unknown_words})
        if outcome.unjudged:
            self.counts["unjudged"] += 1
            self.unjudged.append(place | {"reason": outcome.unjudged})
        del self.with_unknown_words[_MOST_LISTED:], self.unjudged[_MOST_LISTED:]
        if outcome.example:
            self.counts["grammatical"] += 1
            if len(self.examples) < _MOST_EXAMPLES:
                self.examples.append(outcome.example)
            elif (slot := int(self.chance.random() * self.counts["grammatical"])) < _MOST_EXAMPLES:
                self.examples[slot] = outcome.example

    def describe(self) -> str:
        origin = "generated" if self.generated else "given"
        return f"{self.counts['all']:,} {origin}, {self.counts['grammatical']:,} with a parse"

    def describe_rules(self) -> str:
        # Rounded down, so that 100% means all.
        share = math.floor(1000 * self.rule_share) / 10
        rules = f"{len(self.touched):,} of {self.rule_count:,} usable rules"
        return f"checked trees touch {rules} ({share:g}%)"

    @property
    def rule_share(self) -> float:
        return len(self.touched) / (self.rule_count or 1)

    def to_json(self) -> dict[str, Any]:
        return {
            "generated": self.generated,
            "count": self.counts["all"],
            "grammatical": self.counts["grammatical"],
            "rules_touched": len(self.touched),
            "rule_share": self.rule_share,
            "usable_rules": self.rule_count,
            "unknown_word_count": self.counts["unknown"],
            "with_unknown_words": self.with_unknown_words,
            "unjudged_count": self.counts["unjudged"],
            "unjudged": self.unjudged,
        }
