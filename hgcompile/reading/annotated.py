"""Reads the labels, helpers and escaped words of a grammar that is marked %annotated."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.draft import Draft
from hgcompile.reading.request import Finding
from hgcompile.surfaces.annotated.names import DIRECTIVE, HELPER_MARK, label_of
from hgcompile.text.decoding import composed


def annotated_symbol(symbol: Symbol) -> Symbol:
    if symbol.kind is Kind.WORD:
        return symbol._replace(name=composed(unquote(symbol.name)))
    return symbol._replace(kind=Kind.GROUP) if _is_helper(symbol) else symbol


def with_labels(grammar: Grammar) -> Grammar:
    labels = (name if kind is Kind.WORD else label_of(name) for kind, name, _ in grammar.symbols)
    return replace(grammar, labels=tuple(labels), surface_name="annotated")


def helper_faults(draft: Draft) -> Iterator[Finding]:
    """Check that the number of a node's children determines its helpers, which trees hide."""
    if not draft.is_annotated:
        return
    if draft.has_ebnf:
        offset = next(each.offset for each in draft.alternatives if each.has_ebnf)
        yield offset, f"a grammar that is marked {DIRECTIVE} takes no EBNF"
        return
    # The lengths of the rules that start with no helper, each with the offset of its first rule.
    # The key is the left side's label, and whether the left side is a helper.
    lengths: dict[tuple[str, bool], dict[int, int]] = defaultdict(dict)
    for statement in draft.statements:
        name = draft.labels[statement.head]
        for offset, items, _, _ in statement.alternatives:
            right = (
                [] if draft.is_empty(items) else [s for i in items for s in draft.meanings[str(i)]]
            )
            if not (helpers := list(filter(_is_helper, right))):
                lengths[label_of(name), name.startswith(HELPER_MARK)].setdefault(len(right), offset)
            elif helpers != right[:-1] or len(right) != 2:
                yield offset, "a helper stands first in a rule, with one child after it"
            elif label_of(helpers[0].name) != label_of(name):
                yield offset, f"{helpers[0].name} is no helper of {label_of(name)}"
    for (label, is_helper), found in lengths.items():
        if (fewest := next(iter(lengths.get((label, True), ())), None)) is not None:
            for length, offset in found.items():
                if length > fewest or (is_helper and (length < fewest or not length)):
                    why = f"the helpers of {label} begin with {max(fewest, 1)} of its children"
                    yield offset, f"{why}, and add one at a time; this rule has {length}"
    first = draft.statements[:1]
    for offset, start in (draft.starts or {s.offset: draft.labels[s.head] for s in first}).items():
        if start.startswith(HELPER_MARK):
            yield offset, "a helper cannot be the start"


def _is_helper(symbol: Symbol) -> bool:
    return symbol.kind is Kind.CATEGORY and symbol.name.startswith(HELPER_MARK)
