"""The surface of a feature grammar.

It puts full labels back on the trees that the network finds, and checks the features that users
write in theirs.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self, cast

from hgcompile.errors import HgcompileError, LimitError, listing, shortened
from hgcompile.grammar.model import (
    NONE,
    Chosen,
    Grammar,
    Kind,
    Narrowed,
    Rule,
    Symbol,
    is_feature,
)
from hgcompile.support import limits
from hgcompile.surfaces.features.replay import Disagreement, outcomes, start_clashes
from hgcompile.surfaces.features.structures import LEFT, Graph
from hgcompile.surfaces.features.tables import Features
from hgcompile.surfaces.features.values import as_label, show_production
from hgcompile.surfaces.plain import Surface
from hgcompile.text.decoding import composed
from hgcompile.text.feature_labels import Facts, Path, read_label, says_no_more
from hgcompile.text.trees import (
    LabelValue,
    Node,
    Site,
    Tree,
    children_of,
    fold,
    is_mark,
    leaves,
    subtrees,
)

_MAX_REMEMBERED = 20_000


@dataclass(frozen=True)
class _Label:
    """One feature structure in three forms: as text, as a graph, and as NLTK's object."""

    text: str
    graph: Graph = field(compare=False)
    value: object = field(compare=False)

    @classmethod
    def of(cls, graph: Graph) -> Self:
        value = as_label(graph)
        return cls(repr(value), graph, value)

    @property
    def facts(self) -> Facts:
        return read_label(self.text)[1]


# A reading of a node is the number of its category or word, and its full label. `_Readings` maps
# each to the rules, and the children's readings, that give it.
_Reading = tuple[int, _Label | None]
_Readings = dict[_Reading, list[tuple[int, tuple[_Reading, ...]]]]


class _ReadNode(NamedTuple):
    """A node of a user's tree, with all its readings, or None if there are too many.

    `refuted` has the rules that fit the children but contradict the written label, each with the
    label that it gives.
    """

    tree: Tree
    children: list["_ReadNode"]
    readings: _Readings | None
    refuted: dict[int, _Label]


# A node, and the readings that the labels above it allow, or None if they allow any.
_Restricted = tuple[_ReadNode, set[_Reading] | None]


class FeatureSurface(Surface):
    changes_trees = True

    def __init__(self, grammar: Grammar) -> None:
        super().__init__(grammar)
        self.features = cast(Features, grammar.surface_data)
        self._replayed: dict[tuple[object, ...], _Label] = {}

    def shown(self, tree: Tree) -> Tree:
        """Give each node its full label, by applying its production again.

        A node with a missing child gets only its live features.
        """

        def replay(item: Tree, below: list[tuple[Tree, _Reading]]) -> tuple[Tree, _Reading]:
            if isinstance(item, str):
                return item, (NONE, None)
            children, chosen = tuple(child for child, _ in below), item.note
            if not isinstance(chosen, Chosen):
                return item._replace(children=children), (NONE, None)
            if chosen.rule == NONE:
                label = self._index.of_category(chosen.category)
            else:
                readings = [reading for child, reading in below if not is_mark(child)]
                needs = self.grammar.all_rules[chosen.rule].children
                needed = [NONE if self.grammar.is_word[c] else c for c in needs]
                is_whole = needed == [category for category, _ in readings]
                label = self._label(chosen.rule, readings if is_whole else None)
            return Node(label.text, children, LabelValue(label.value)), (chosen.category, label)

        return fold(tree, children_of, replay)[0]

    def fitted(self, tree: Tree) -> Site:
        """Reduce each label to its name, and note on the node which rules its features allow.

        A label may leave features out, but those that it has must agree with the rules.
        """
        tree = self.rooted(tree)
        if not any(isinstance(node, Node) and _has_features(node.label) for node in subtrees(tree)):
            return Site(tree)

        def children(item: _Restricted) -> list[_Restricted]:
            read, kept = item
            if kept is None and self._has_dead_features(read.tree):
                kept = set(read.readings or ())
            ways = [way for key in kept or () for _, way in (read.readings or {})[key]]
            return [
                (child, {way[at] for way in ways} or None) for at, child in enumerate(read.children)
            ]

        def narrow(item: _Restricted, below: list[Tree]) -> Tree:
            read, kept = item
            if isinstance(read.tree, str):
                return read.tree
            name, note = self._narrowed(read.tree.label, read, kept)
            return Node(name, tuple(below), note)

        top: _Restricted = fold(tree, children_of, self._read), None
        return Site(fold(top, children, narrow))

    def bare(self, tree: Tree) -> Tree:
        def rename(item: Tree, below: list[Tree]) -> Tree:
            return item if isinstance(item, str) else Node(read_label(item.label)[0], tuple(below))

        return fold(tree, children_of, rename)

    def faults(self, rule: int, children: Sequence[Tree]) -> list[str]:
        number, made = self.features.made[rule]
        production, needs = self.features.productions[number], self.grammar.all_rules[rule].children
        sides = [production.name_at(LEFT), *(self.grammar.shown(need).name for need in needs)]
        for place, child in enumerate(children if len(children) == len(needs) else (), 1):
            sides[place] += _quoted(leaves(child))
        index, broken = self._index, self.grammar.broken_by(rule)
        graphs = [index.of_category(need).graph for need in needs if not self.grammar.is_word[need]]
        messages: dict[str, list[str]] = defaultdict(list)
        for label, clashes in outcomes(production, graphs, clashing=True):
            if self._is_outcome(rule, _Label.of(label), clashes):
                for clash in clashes:
                    messages[f"[{clash.feature}]"].append(_describe_clash(clash, sides))
                break
        whole = sides[LEFT] + _quoted([word for child in children for word in leaves(child)])
        for clash in start_clashes(self.features.start, self.features.graphs[made]) or ():
            messages[f"[{clash.feature}]"].append(_describe_clash(clash, ["the start", whole]))
        messages[production.breaks].append(f"soft rule {production.breaks}")
        return [(messages[name] or [f"{name[1:-1]} clashes in {whole}"]).pop(0) for name in broken]

    def summary(self) -> dict[str, str]:
        written = sum(not production.breaks for production in self.features.productions)
        names, words = (len(self.grammar.looks(kind)) for kind in (Kind.CATEGORY, Kind.WORD))
        origin = f"{self.grammar.source.name}: " if self.grammar.source else ""
        carried = [name for name in self.features.names if name not in self.features.live_names]
        clashing = sum(any(map(is_feature, soft.broken)) for soft in self.grammar.soft)
        categories = len({rule.category for rule in self.grammar.rules})
        lines = [
            f"in the weights: {listing(self.features.live_names) or 'none'}",
            *([f"only passed up, into the labels: {listing(carried)}"] if carried else []),
            f"expanded to {len(self.grammar.rules):,} rules of {categories:,} categories, "
            f"and {clashing:,} with a clash",
        ]
        sizes = f"{written:,} rules with features, {names:,} categories, {words:,} words"
        return {"grammar": origin + sizes, "features": "\n".join(lines)}

    def written_rules(self) -> list[str]:
        return [show_production(rule) for rule in self.features.productions if not rule.breaks]

    def warnings(self) -> list[str]:
        """Return the reader's warnings, which use the names that the user wrote."""
        return list(self.grammar.warnings)

    def reweighted(self, probabilities: tuple[float, ...]) -> Grammar:
        raise HgcompileError(
            "a feature grammar's rules take no probabilities, so these weights cannot be given "
            "back to them; parser.rules names each weight"
        )

    def to_json(self) -> dict[str, Any]:
        return {"features": self.features.to_json()}

    @staticmethod
    def data_from_json(tables: Mapping[str, Any], rules: Sequence[Rule]) -> Features:
        if not tables.get("labels"):
            raise ValueError("its categories have no labels")
        return Features.from_json(tables["features"], rules)

    def misfit(self, local_tree: str) -> str:
        return f"{local_tree} has the wrong features here"

    @cached_property
    def _index(self) -> "_RuleIndex":
        return _RuleIndex(self.grammar, self.features)

    def _label(self, rule: int, below: Sequence[_Reading] | None) -> _Label:
        """Return the label that a rule gives these children; for None, only its live features."""
        if below is None:
            return self._index.label(self.features.made[rule].label)
        labels = [label for _, label in below if label is not None]
        if (key := (rule, *labels)) not in self._replayed:
            if len(self._replayed) > _MAX_REMEMBERED:
                self._replayed.clear()
            production = self.features.productions[self.features.made[rule].production]
            graphs = [label.graph for label in labels]
            found = outcomes(production, graphs, clashing=bool(self.grammar.broken_by(rule)))
            made = ((_Label.of(label), clashes) for label, clashes in found)
            fitting = (
                a for a, clashes in made if not clashes or self._is_outcome(rule, a, clashes)
            )
            self._replayed[key] = next(fitting, None) or self._label(rule, None)
        return self._replayed[key]

    def _is_outcome(self, rule: int, label: _Label, clashes: Sequence[Disagreement]) -> bool:
        """Tell whether this way of resolving clashes is the one that a soft rule stands for."""
        found = Counter(f"[{clash.feature}]" for clash in clashes)
        are_admitted = found <= Counter(self.grammar.broken_by(rule))
        return are_admitted and says_no_more(self._label(rule, None).facts, label.facts)

    def _has_dead_features(self, tree: Tree) -> bool:
        name, facts = read_label(composed(tree.label)) if isinstance(tree, Node) else ("", {})
        return not facts.keys() <= self._index.paths(name)

    def _read(self, tree: Tree, below: list[_ReadNode]) -> _ReadNode:
        if isinstance(tree, str):
            word = self.grammar.numbers.get(Symbol(Kind.WORD, composed(tree)), NONE)
            return _ReadNode(tree, [], {(word, None): []}, {})
        options = [math.inf if read.readings is None else len(read.readings) for read in below]
        if all(options) and math.prod(options) > limits.LABEL_READINGS:
            if self._has_dead_features(tree):
                raise LimitError(
                    f"the labels beneath {tree.label:.60} leave over {limits.LABEL_READINGS:,} "
                    "readings to check it against; give their features too, or fewer of its own"
                )
            return _ReadNode(tree, below, None, {})
        (name, facts), refuted = read_label(composed(tree.label)), {}
        readings: _Readings = defaultdict(list)
        for way in product(*(read.readings or () for read in below)):
            for rule in self._index.rules.get((name, *(c for c, _ in way)), ()):
                if says_no_more(facts, (label := self._label(rule, way)).facts):
                    readings[self.grammar.all_rules[rule].category, label].append((rule, way))
                else:
                    refuted[rule] = label
        return _ReadNode(tree, below, dict(readings), refuted)

    def _narrowed(
        self, written: str, read: _ReadNode, kept: set[_Reading] | None
    ) -> tuple[str, Narrowed | None]:
        """Return a label's name, and a note of the rules that it allows if it restricts them.

        `kept` has the node's readings that agree with the dead features of the labels above it.
        """
        (name, facts), index = read_label(composed(written)), self._index
        if kept is None and not _has_features(written):
            return name, None
        readings = read.readings or {}
        rules = {key: {rule for rule, _ in ways} for key, ways in readings.items()}
        sound = set().union(*(rules[key] for key in kept or readings))
        allowed = index.allowed_by(written).difference(read.refuted, *rules.values()) | sound
        exact = (rules[key] for key in rules if key[1] and key[1].facts == facts)
        fault = "" if allowed or not index.named[name] else f"no rule gives {written}"
        if read.refuted and not sound:
            # Allow no rule, since any other would shift the blame to children that are right.
            allowed = frozenset()
            fault = f"the rules give {read.refuted[min(read.refuted)].text} here, and not {written}"
        return name, Narrowed(allowed, frozenset().union(*exact), fault)


class _RuleIndex:
    """Looks up an expanded grammar's rules by the labels that they show."""

    def __init__(self, grammar: Grammar, features: Features) -> None:
        self._features, self._labels = features, dict[int, _Label]()
        self._paths: dict[str, set[Path]] = {}
        self._allowed: dict[tuple[object, ...], frozenset[int]] = {}
        self._label_of = {
            r.category: made.label for r, made in zip(grammar.all_rules, features.made, strict=True)
        }
        self.rules: dict[tuple[object, ...], list[int]] = defaultdict(list)
        self.named: dict[str, dict[int, list[int]]] = defaultdict(dict)
        names = grammar.labels or ()
        for number, (category, children) in enumerate(grammar.all_rules):
            self.rules[names[category], *children].append(number)
            self.named[names[category]].setdefault(features.made[number].label, []).append(number)

    def label(self, number: int) -> _Label:
        if number not in self._labels:
            features = self._features
            self._labels[number] = _Label.of(
                features.start if number == NONE else features.graphs[number]
            )
        return self._labels[number]

    def of_category(self, category: int) -> _Label:
        return self.label(self._label_of.get(category, NONE))

    def allowed_by(self, written: str) -> frozenset[int]:
        """Return the rules whose left side has the live features of a written label."""
        name, facts = read_label(composed(written))
        live = {path: value for path, value in facts.items() if path in self.paths(name)}
        if (key := (name, *live.items())) not in self._allowed:
            fitting = (n for n in self.named[name] if says_no_more(live, self.label(n).facts))
            self._allowed[key] = frozenset(rule for n in fitting for rule in self.named[name][n])
        return self._allowed[key]

    def paths(self, name: str) -> set[Path]:
        """Return the paths of live features that any category of this name has."""
        if name not in self._paths:
            self._paths[name] = {path for n in self.named[name] for path in self.label(n).facts}
        return self._paths[name]


def _has_features(label: str) -> bool:
    return "[" in label or "/" in label


def _quoted(words: list[str]) -> str:
    return f" {' '.join(shortened(words))!r}" if words else ""


def _describe_clash(clash: Disagreement, sides: list[str]) -> str:
    """Describe a clash. If one side is the production's own demand, it comes last."""
    parts = [
        f"{sides[place]} {'needs' if place == LEFT else 'is'} {value}"
        + (clash.feature if value in ("+", "-") else "")
        for place, value in sorted(clash.sides, key=lambda side: side[0] == LEFT)
    ]
    return f"{clash.feature}: {', '.join(parts)}"
