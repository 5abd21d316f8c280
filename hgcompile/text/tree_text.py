"""Trees as text: bracketed, as treebanks write them, or JSON lists."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from hgcompile.errors import InputError, Problem
from hgcompile.support import limits
from hgcompile.text.feature_labels import label_end
from hgcompile.text.trees import Node, Tree, without_outer_bracket

# Any other backslash is itself, since treebanks write words such as 1\/2.
_ESCAPE = re.compile(r"\\([()\\ ])|\\u\{((?:10|[0-9a-f])?[0-9a-f]{0,4})\}")
_BRACKET_TOKEN = re.compile(r"[()]|(?:\\[()\\ ]|[^()\s])++")
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*+"|\S')
_COMMENT = r"(?:#|;;|%%|\*x\*).*"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+")
# What other tools write before a tree: its number, its score, or its name and a tab.
_LEAD = re.compile(r"(?:(?:[-+.:\de]++\)?|\(\d+\))[ \t]++|[^\s()\[\]]++\t[ \t]*+)*+(?=[(\[])")
# And after it, on its line: NLTK's (p=0.25), or a column of numbers.
_TRAIL = re.compile(r"(?:[ \t]*+[(\[]\w+=[-+.\w]+[)\]]|(?:[ \t]++[-+.\de]++)+(?![^\n]))?")
_OPENING = re.compile(r"""[(\[]\s*+"?([^\s()\[\]",]*)""")
_SPACES = re.compile(r"\s*")
_REST_OF_LINE = re.compile(".*")
# A line without brackets is one fault, and takes no trees below it along.
_TITLE = re.compile(r"[^()\[\]\n]*+(?![^\n])")
ROOT_LABELS = ("ROOT", "TOP", "VROOT", "S1")
_GOES_ON = "the tree has ended, but the text goes on"
_SURROGATE = re.compile("[\ud800-\udfff]")


class NumberedTree(NamedTuple):
    line: int
    tree: Tree


class _MalformedError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


_Entries = list[tuple[int, Tree | _MalformedError]]


def escape(text: str) -> str:
    def written(letter: str) -> str:
        if letter in "()\\ ":
            return "\\" + letter
        return letter if letter.isprintable() else f"\\u{{{ord(letter):x}}}"

    return "".join(map(written, text)) or "\\u{}"


def to_brackets(tree: Tree) -> str:
    return _write(tree, escape, _escape_label, "(", " ", ")")


def _escape_label(label: str) -> str:
    """One with features reads back as it is, which is also how NLTK prints it."""
    is_safe = label_end(label, 0) == len(label) and not _ESCAPE.search(label)
    return label if is_safe and label.isprintable() and label[0] != "(" else escape(label)


def to_json(tree: Tree) -> str:
    """JSON text; the json module would recurse once a level."""
    quote = partial(json.dumps, ensure_ascii=False)
    return _write(tree, quote, quote, "[", ", ", "]")


_Quote = Callable[[str], str]


def _write(tree: Tree, quote: _Quote, label: _Quote, opening: str, gap: str, closing: str) -> str:
    pieces: list[str] = []
    pending: list[Tree | None] = [tree]
    while pending:
        item = pending.pop()
        if item is None:
            pieces.append(closing)
        elif isinstance(item, str):
            pieces += gap, quote(item)
        else:
            pieces += gap, opening, label(item.label)
            pending += None, *reversed(item.children)
    return "".join(pieces[1:])


def read_tree(text: str, name: str = "<tree>") -> Tree:
    """The one tree that a text holds."""
    try:
        tree, end = _read_from(text, _past(_GAP, text, 0), len(text))
        if (rest := _past(_GAP, text, end)) < len(text):
            raise _MalformedError(_GOES_ON, rest)
    except _MalformedError as fault:
        raise InputError([Problem.at(fault.message, name, text, fault.offset)]) from None
    return tree


def read_trees(text: str, name: str) -> Iterator[NumberedTree | Problem]:
    """A file's trees, and one Problem in the place of each faulty one."""
    line, counted = 1, 0
    for offset, found in _TreeFile(text).entries():
        line, counted = line + text.count("\n", counted, offset), offset
        if isinstance(found, _MalformedError):
            # Only the fault's own line is searched, or many faults would take quadratic time.
            begin, end = text.rfind("\n", 0, offset) + 1, _past(_REST_OF_LINE, text, offset)
            yield Problem(found.message, name, line, offset - begin + 1, text[begin:end])
        else:
            yield NumberedTree(line, found)


class _TreeFile:
    """Where one tree ends and the next begins.

    Brackets alone cannot tell: one that is lost and one too many would make one tree of all
    between them. So a tree has a block of lines, its first and those that are indented further.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        # The labels that trees have opened with; a treebank's have none.
        self._roots = {""}
        # Up to here, no tree goes on over lines that are not indented.
        self._tried_until = 0

    def entries(self) -> Iterator[tuple[int, Tree | _MalformedError]]:
        end = 0
        while (begin := _past(_GAP, self._text, end)) < len(self._text):
            indent = begin - self._text.rfind("\n", 0, begin) - 1
            title = _TITLE.match(self._text, begin)
            end = title.end() if title else self._next_block(begin, indent)
            if (label := self._label(begin)) is not None:
                self._roots.add(label)
            entries = self._block(begin, end)
            if isinstance(entries[-1][1], _MalformedError) and label is not None:
                entries, end = self._unindented(begin, end, indent) or (entries, end)
            yield from entries

    def _block(self, begin: int, end: int) -> _Entries:
        """Mostly one tree. If other text follows, the tree ended early, and all this is one."""
        entries: _Entries = []
        try:
            while begin < end:
                if entries and self._label(begin) is None:
                    return [(begin, _MalformedError(_GOES_ON, begin))]
                tree, after = _read_from(self._text, begin, end)
                entries.append((begin, tree))
                begin = _past(_GAP, self._text, after)
        except _MalformedError as fault:
            entries.append((fault.offset, fault))
        return entries

    def _unindented(self, begin: int, end: int, indent: int) -> tuple[_Entries, int] | None:
        """A tree that goes on past its block, but not over a line that opens as trees do."""
        if begin < self._tried_until:
            return None
        limit = end
        while limit < len(self._text) and not self._starts_anew(_past(_SPACES, self._text, limit)):
            limit = self._next_block(_past(_SPACES, self._text, limit), indent)
        with suppress(_MalformedError):
            tree, after = _read_from(self._text, begin, limit)
            line_end = _past(_REST_OF_LINE, self._text, after)
            if after > end and _past(_GAP, self._text, after) >= line_end:
                return [(begin, tree)], after
        self._tried_until = limit
        return None

    def _starts_anew(self, offset: int) -> bool:
        is_set_off = any(_past(form, self._text, offset) > offset for form in (_LEAD, _GAP))
        return is_set_off or self._label(offset) in self._roots

    def _next_block(self, offset: int, indent: int) -> int:
        """The end of the line before the next that is no further indented, and closes nothing."""
        match = re.compile(rf"\n[^\S\n]{{0,{indent}}}[^\s)\]]").search(self._text, offset)
        return match.start() if match else len(self._text)

    def _label(self, offset: int) -> str | None:
        opening = _OPENING.match(self._text, _past(_LEAD, self._text, offset))
        return opening[1] if opening else None


def _past(form: re.Pattern[str], text: str, offset: int) -> int:
    match = form.match(text, offset)
    return match.end() if match else offset


def _read_from(text: str, offset: int, end: int) -> tuple[Tree, int]:
    """The tree that stands at an offset, and where it stops."""
    begin = _past(_LEAD, text, offset)
    if text[begin : begin + 1] not in ("(", "["):
        raise _MalformedError('a tree starts with a bracket: (S (A a)) or ["S", ["A", "a"]]', begin)
    tokens = _json_tokens if text[begin] == "[" else _bracket_tokens
    open_nodes: list[tuple[int, list[Tree]]] = []
    for kind, word, offset in tokens(text, begin, end):
        if kind == "open":
            if len(open_nodes) >= limits.TREE_DEPTH:
                message = f"this tree is deeper than the limit of {limits.TREE_DEPTH:,} levels"
                raise _MalformedError(message, offset)
            open_nodes.append((offset, []))
        elif kind == "word":
            if _SURROGATE.search(word):
                raise _MalformedError("this is not valid Unicode text", offset)
            open_nodes[-1][1].append(word)
        else:
            opened, items = open_nodes.pop()
            label = items.pop(0) if items and isinstance(items[0], str) else None
            node = Node(str(label or ""), tuple(items))
            tree = node if open_nodes else without_outer_bracket(node)
            if label is None and tree is node:
                raise _MalformedError("this node has no label", opened)
            if not open_nodes:
                return tree, _past(_TRAIL, text, offset + 1)
            open_nodes[-1][1].append(node)
    raise _MalformedError("this bracket is never closed", begin)


def _unescape(match: re.Match[str]) -> str:
    return match[1] or (chr(int(match[2], 16)) if match[2] else "")


def _bracket_tokens(text: str, begin: int, end: int) -> Iterator[tuple[str, str, int]]:
    kind = ""
    while match := _BRACKET_TOKEN.search(text, begin, end):
        is_label, begin = kind == "open", match.end()
        kind = {"(": "open", ")": "close"}.get(match[0], "word")
        stop = label_end(text, match.start()) if is_label and "[" in match[0] else None
        if stop and begin < stop < end:
            yield kind, text[match.start() : (begin := stop)], match.start()
        else:
            yield kind, _ESCAPE.sub(_unescape, match[0]), match.start()


def _json_tokens(text: str, begin: int, end: int) -> Iterator[tuple[str, str, int]]:
    after_item = False
    for match in _JSON_TOKEN.finditer(text, begin, end):
        token, offset = match[0], match.start()
        if after_item != (token in ",]"):
            wanted = "a comma or ]" if after_item else "a quoted label or word, or ["
            raise _MalformedError(f"a JSON tree needs {wanted} here", offset)
        after_item = token not in "[,"
        if token in "[]":
            yield "open" if token == "[" else "close", token, offset
        elif token != ",":
            try:
                word = json.loads(token)
            except ValueError:
                word = None
            if not isinstance(word, str):
                raise _MalformedError("a JSON tree's labels and words are in double quotes", offset)
            yield "word", word, offset


def under_own_root(tree: Tree, start: str, is_category: Callable[[str], bool]) -> Tree:
    """Parsers put ROOT or the like over each tree. It is no part of it, unless the grammar has it.

    A grammar that was induced from trees in their outer brackets starts with a nameless category.
    """
    while isinstance(tree, Node) and tree.label in ROOT_LABELS and not is_category(tree.label):
        if (inner := without_outer_bracket(bare := tree._replace(label=""))) is bare:
            break
        tree = inner
    return Node("", (tree,)) if not start and isinstance(tree, Node) and tree.label else tree
