"""Grammars in every notation but Lark's: the passes from an outline to a grammar, in order."""

import re
from collections.abc import Sequence

from lark import Token

from hgcompile.grammar.model import Grammar, Kind
from hgcompile.grammar.reading import faults
from hgcompile.grammar.reading.builder import Builder
from hgcompile.grammar.reading.doubts import warn_of_doubts
from hgcompile.grammar.reading.ebnf import Group
from hgcompile.grammar.reading.names import label, shown, with_names_hidden
from hgcompile.grammar.reading.nltk_subset import reads_alike
from hgcompile.grammar.reading.outline import Outline
from hgcompile.grammar.reading.remarks import Remarks
from hgcompile.grammar.reading.symbols import Numbering, Vocabulary
from hgcompile.grammar.reading.syntax import Statement, offset_of, parse
from hgcompile.grammar.reading.weights import refuse_foreign_weights

_START_DIRECTIVE = re.compile(r"%\s*start\s+(<[^<>]+>|\S+?)(?:\s*;)?")
_GR_STARTS = ("ROOT", "START")


def read_rules(
    outline: Outline, remarks: Remarks, start: str | None, normalize: bool
) -> tuple[Grammar, str]:
    """The grammar, and the name of its notation."""
    faults.refuse_features(outline, remarks)
    vocabulary, declared = _parse(outline, remarks)
    weighted = any(other.weight is not None for other in vocabulary.alternatives())
    normalize = normalize or outline.notation == "gr"
    _check(vocabulary, outline, remarks, weighted)
    builder = _build(vocabulary, remarks)
    if weighted:
        _check_sums(builder, vocabulary, remarks, normalize)
    remarks.raise_faults()
    warn_of_doubts(vocabulary, outline, remarks)
    if start is not None:
        first = builder.chosen_start(start)
    elif declared is not None:
        first = builder.number(Kind.CATEGORY, declared)
    else:
        first = _implied_start(builder, vocabulary, remarks)
    is_nltk = (not weighted or builder.keeps_weights(normalize)) and reads_alike(
        remarks.text, outline, vocabulary, builder.totals.values() if weighted else ()
    )
    return builder.grammar(first, weighted, normalize), "nltk" if is_nltk else outline.notation


def _parse(outline: Outline, remarks: Remarks) -> tuple[Vocabulary, str | None]:
    """The file's rules, and the start that it declares."""
    code = with_names_hidden(outline)
    lines = parse(code, outline.notation)
    statements = [line for line in lines if isinstance(line, Statement)]
    others = [line for line in lines if isinstance(line, Token)]
    declared = _declared_start(others, outline.notation, remarks)
    for offset, comment in outline.trailing_comments():
        if re.match(r"#x[0-9A-Fa-f]+\b", comment):
            remarks.fault(offset, "character codes are not read; write the character in quotes")
    for offset, comment in outline.comments[-1:]:
        if comment.startswith("/*") and not comment[2:].endswith("*/"):
            remarks.fault(offset, "this comment is never closed")
    if not statements and not remarks.has_faults:
        remarks.fault(0, "there are no rules here; a rule reads like S -> NP VP")
    if outline.notation == "bare":
        _drop_closing_semicolons(statements)
    return Vocabulary(statements, outline.notation, code), declared


def _declared_start(lines: Sequence[Token], notation: str, remarks: Remarks) -> str | None:
    declared = None
    for token in lines:
        line, offset = shown(token.strip()), offset_of(token)
        if token.type == "STRAY_LINE":
            remarks.fault(offset, faults.stray_line_cause(line, notation))
            continue
        if token.type == "START_LINE":
            name, _, weight = line.rpartition(";")
            if float(weight.strip()) != 1:
                remarks.fault(offset, "a grammar has one start, so its weight is 1.0")
        elif directive := _START_DIRECTIVE.fullmatch(line):
            name = directive[1]
        else:
            remarks.fault(offset, "the only directive is %start NAME; comments start with #")
            continue
        if declared not in (None, label(name.strip())):
            remarks.fault(offset, f"the start is already {declared}")
        declared = declared or label(name.strip())
    return declared


def _drop_closing_semicolons(statements: Sequence[Statement]) -> None:
    """Without quotes, a semicolon is a word unless it ends every rule."""
    endings = [statement.alternatives[-1].items for statement in statements]
    if all(items and str(items[-1]).endswith(";") for items in endings):
        for items in endings:
            if rest := str(items.pop()).removesuffix(";"):
                items.append(rest)


def _check(vocabulary: Vocabulary, outline: Outline, remarks: Remarks, weighted: bool) -> None:
    if not weighted:
        refuse_foreign_weights(vocabulary, outline, remarks)
    faults.check_heads(vocabulary, remarks)
    faults.check_symbols(vocabulary, outline, remarks)
    for statement in vocabulary.statements:
        if statement.faults:
            faults.check_statement(statement, vocabulary, remarks)
        elif weighted:
            for alternative in statement.alternatives:
                faults.check_weight(alternative, vocabulary.notation, remarks)


def _build(vocabulary: Vocabulary, remarks: Remarks) -> Builder:
    builder = Builder(remarks.file)
    numbering = Numbering(vocabulary, builder)
    labels = {head: label(head) for head in vocabulary.heads}
    with_ebnf: dict[str, list[list[int | Group[int]]]] = {
        labels[statement.head]: []
        for statement in vocabulary.statements
        if any(alternative.has_ebnf for alternative in statement.alternatives)
    }
    for statement in vocabulary.statements:
        name = labels[statement.head]
        category = builder.number(Kind.CATEGORY, name)
        for _, items, weight, _ in statement.alternatives:
            if name in with_ebnf:
                with_ebnf[name].append(numbering.sequence(items))
            else:
                builder.add(category, numbering.children(items), weight or 0.0)
    if not remarks.has_faults:
        for name, alternatives in with_ebnf.items():
            builder.add_ebnf(name, Group(alternatives))
    return builder


def _check_sums(
    builder: Builder, vocabulary: Vocabulary, remarks: Remarks, normalize: bool
) -> None:
    # A weight that is missing has been reported, and its sum would only say so again.
    incomplete = {
        label(statement.head)
        for statement in vocabulary.statements
        if any(other.weight is None or other.weight < 0 for other in statement.alternatives)
    }
    places = {label(head): offset for head, offset in vocabulary.heads.items()}
    for name, message in builder.weight_faults(normalize).items():
        if name not in incomplete:
            remarks.fault(places[name], message)


def _implied_start(builder: Builder, vocabulary: Vocabulary, remarks: Remarks) -> int:
    first = vocabulary.statements[0]
    if first.arrow == "::=":
        heads = sorted(vocabulary.heads, key=vocabulary.heads.__getitem__)
        return builder.widest_start([builder.number(Kind.CATEGORY, label(head)) for head in heads])
    if vocabulary.notation == "gr":
        named = [name for name in _GR_STARTS if name in vocabulary.categories]
        if named:
            return builder.widest_start([builder.number(Kind.CATEGORY, name) for name in named])
        remarks.warn(first.offset, f"there is no ROOT or START, so {first.head} is the start")
    return builder.number(Kind.CATEGORY, label(first.head))
