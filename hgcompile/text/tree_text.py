"""Trees as text: bracketed, as treebanks write them, or JSON lists."""

import json
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from unicodedata import normalize

from hgcompile.errors import InputError, Problem
from hgcompile.support import limits
from hgcompile.text.trees import Node, Tree

# Any other backslash is itself, since treebanks write words such as 1\/2.
_ESCAPE = re.compile(r"\\([()\\ ])|\\u\{((?:10|[0-9a-f])?[0-9a-f]{0,4})\}")
_BRACKET_TOKEN = re.compile(r"[()]|(?:\\[()\\ ]|[^()\s])++")
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*+"|\S')
_TREE_START = re.compile(r"(?:\s+|#.*)*+")
_NEXT_TREE = re.compile(r"^[(\[]|\Z", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class NumberedTree(NamedTuple):
    line: int
    tree: Tree


class _MalformedError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


def escape(text: str) -> str:
    def written(letter: str) -> str:
        if letter in "()\\ ":
            return "\\" + letter
        return letter if letter.isprintable() else f"\\u{{{ord(letter):x}}}"

    return "".join(map(written, text)) or "\\u{}"


def to_brackets(tree: Tree) -> str:
    return _write(tree, escape, "(", " ", ")")


def to_json(tree: Tree) -> str:
    """JSON text; the json module would recurse once a level."""
    return _write(tree, lambda text: json.dumps(text, ensure_ascii=False), "[", ", ", "]")


def _write(tree: Tree, quote: Callable[[str], str], opening: str, gap: str, closing: str) -> str:
    pieces: list[str] = []
    pending: list[Tree | None] = [tree]
    while pending:
        item = pending.pop()
        if item is None:
            pieces.append(closing)
        elif isinstance(item, str):
            pieces += gap, quote(item)
        else:
            pieces += gap, opening, quote(item.label)
            pending += None, *reversed(item.children)
    return "".join(pieces[1:])


def read_tree(text: str, name: str = "<tree>") -> Tree:
    """The one tree that a text holds."""
    try:
        tree, end = _read_from(text, _skip(text, 0))
        if (rest := _skip(text, end)) < len(text):
            raise _MalformedError("the tree has ended, but the text goes on", rest)
    except _MalformedError as fault:
        raise InputError([Problem.at(fault.message, name, text, fault.offset)]) from None
    return tree


def read_trees(text: str, name: str) -> Iterator[NumberedTree | Problem]:
    """A file's trees, or a Problem for each faulty one. A tree may run over several lines."""
    end = counted = 0
    line, unclosed = 1, False
    while (begin := _skip(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, begin), begin
        try:
            # After one unclosed tree, reading each further one to the end would be quadratic.
            tree, end = _read_from(text, begin, _next_tree(text, begin) if unclosed else len(text))
            yield NumberedTree(line, tree)
        except _MalformedError as fault:
            end = _next_tree(text, begin)
            unclosed = unclosed or (fault.offset == begin and text[begin] in "([")
            first = text.rfind("\n", 0, begin) + 1
            excerpt = text[first : _next_tree(text, fault.offset)]
            problem = Problem.at(fault.message, name, excerpt, fault.offset - first)
            yield problem._replace(line=problem.line + line - 1)


def _skip(text: str, offset: int) -> int:
    match = _TREE_START.match(text, offset)
    return match.end() if match else offset


def _next_tree(text: str, offset: int) -> int:
    match = _NEXT_TREE.search(text, offset + 1)
    return match.start() if match else len(text)


def _read_from(text: str, begin: int, end: int | None = None) -> tuple[Tree, int]:
    """The tree that starts at `begin`, and where it stops."""
    if text[begin : begin + 1] not in ("(", "["):
        raise _MalformedError('a tree starts with a bracket: (S (A a)) or ["S", ["A", "a"]]', begin)
    tokens = _json_tokens if text[begin] == "[" else _bracket_tokens
    open_nodes: list[tuple[int, list[Tree]]] = []
    for kind, word, offset in tokens(text, begin, len(text) if end is None else end):
        if kind == "open":
            if len(open_nodes) >= limits.TREE_DEPTH:
                message = f"this tree is deeper than the limit of {limits.TREE_DEPTH:,} levels"
                raise _MalformedError(message, offset)
            open_nodes.append((offset, []))
        elif kind == "word":
            if _SURROGATE.search(word):
                raise _MalformedError("this is not valid Unicode text", offset)
            open_nodes[-1][1].append(normalize("NFC", word))
        else:
            opened, items = open_nodes.pop()
            if items and isinstance(items[0], str):
                node: Tree = Node(items[0], tuple(items[1:]))
            elif len(items) == 1 and not open_nodes:
                node = items[0]  # Treebanks put each tree in a bracket with no label.
            else:
                raise _MalformedError("this node has no label", opened)
            if not open_nodes:
                return node, offset + 1
            open_nodes[-1][1].append(node)
    raise _MalformedError("this bracket is never closed", begin)


def _unescape(match: re.Match[str]) -> str:
    return match[1] or (chr(int(match[2], 16)) if match[2] else "")


def _bracket_tokens(text: str, begin: int, end: int) -> Iterator[tuple[str, str, int]]:
    for match in _BRACKET_TOKEN.finditer(text, begin, end):
        kind = {"(": "open", ")": "close"}.get(match[0], "word")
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
