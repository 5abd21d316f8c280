"""A structure of least energy, read from left to right and put into the user's words."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from hgcompile.grammar.model import HELPERS, NONE
from hgcompile.harmony.violations import Violation
from hgcompile.parsing.chart.least_energy import LeastEnergy
from hgcompile.parsing.vocabulary import quoted
from hgcompile.text.lattice import Lattice, Token

MAX_SHOWN = 8

Step = Callable[[], None]


def find_violations(
    search: LeastEnergy, lattice: Lattice, unknown: Callable[[str, int], Violation | None]
) -> list[Violation]:
    """One violation of energy 1 for each missing or stray constituent, from left to right.

    `unknown` gives the violation of a word at a place, if the grammar lacks that word.
    """
    reading = _Reading(search, lattice)
    texts = [token.text for token in reading.words]
    violations = [
        Violation(f"missing {_show_missing(search, category)}{where}", 1, span=(place, place))
        for (category, place), where in zip(
            reading.missing, _whereabouts(texts, reading.missing), strict=True
        )
    ]
    for begin, end in reading.strays:
        if end == begin + 1 and (violation := unknown(texts[begin], begin)):
            violations.append(violation)
        else:
            place = f"word {end}" if end == begin + 1 else f"words {begin + 1} to {end}"
            shown = quoted(" ".join(_shortened(texts[begin:end])))
            violations.append(Violation(f"stray {shown} at {place}", 1, span=(begin, end)))
    return sorted(violations, key=lambda violation: violation.span or ())


class _Reading:
    """The `words` on the chosen path, with the places among them of what is stray or missing."""

    def __init__(self, search: LeastEnergy, lattice: Lattice) -> None:
        self._search = search
        self._nearest = nearest = search.nearest(lattice)
        self.words: list[Token] = []
        self.strays: list[tuple[int, int]] = []
        self.missing: list[tuple[int, int]] = []
        # What is missing belongs right after this many words, and before any strays there.
        self._place = 0
        self._steps: list[Step] = []
        root = partial(self._entry, nearest.root)
        if nearest.root == NONE:
            root = partial(self._gap, search.constraints.start)
        self._then(partial(self._strays, 0, nearest.begin), self._catch_up, root)
        while self._steps:
            self._steps.pop()()

    def _then(self, *steps: Step) -> None:
        self._steps += reversed(steps)

    def _catch_up(self) -> None:
        self._place = len(self.words)

    def _entry(self, number: int) -> None:
        entry = self._nearest.entries[number]
        if entry["link"] == NONE:
            token = self._nearest.tokens[entry["child"]]
            self.words.append(token)
            self._catch_up()
            self._then(partial(self._strays, token.end, int(entry["end"])))
            return
        link, child = self._search.links[entry["link"]], partial(self._entry, entry["child"])
        gap = partial(self._gap, int(link["sibling"]))
        if link["need"] != NONE:
            self._then(child, partial(self._entry, entry["right"]))
        else:
            self._then(*((gap, child) if link["sibling_first"] else (child, gap)))

    def _gap(self, category: int) -> None:
        if category != NONE and not self._search.is_nullable[category]:
            self.missing.append((category, self._place))

    def _strays(self, begin: int, end: int) -> None:
        if begin == end:
            return
        cell = self._nearest.cells[begin, end]
        if (split := int(cell["split"])) != NONE:
            self._then(partial(self._strays, begin, split), partial(self._strays, split, end))
        else:
            note = partial(self._note_stray, len(self.words), self._place)
            self._then(self._catch_up, partial(self._entry, cell["stray_entry"]), note)

    def _note_stray(self, first_word: int, place: int) -> None:
        self.strays.append((first_word, len(self.words)))
        self._place = place


def _whereabouts(texts: list[str], missing: list[tuple[int, int]]) -> Iterator[str]:
    """Each place by its neighbour, which is numbered if the sentence repeats it."""
    occurrences = Counter(texts)
    for _, place in missing:
        if not texts:
            yield ""
            continue
        side, number = ("after", place) if place else ("before", 1)
        text = texts[number - 1]
        yield f" {side} {quoted(text)}" + f" at word {number}" * (occurrences[text] > 1)


def _show_missing(search: LeastEnergy, category: int) -> str:
    """A helper shows as the fewest of the user's symbols that it stands for."""
    constraints, pending = search.constraints, [category]
    shown: list[str] = []
    while pending and len(shown) <= MAX_SHOWN:
        symbol = constraints.symbols[number := pending.pop()]
        filler = search.shortest.rule[number]
        if search.is_nullable[number]:
            continue
        if symbol.kind in HELPERS and filler != NONE:
            pending += reversed(constraints.rule(filler).children)
        elif symbol.parts:
            pending += reversed(symbol.parts)
        else:
            shown.append(constraints.show_category(number))
    return " ".join([*shown, "…"] if pending else shown)


def _shortened(texts: list[str]) -> list[str]:
    half = MAX_SHOWN // 2
    return texts if len(texts) <= MAX_SHOWN else [*texts[:half], "…", *texts[-half:]]
