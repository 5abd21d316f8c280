"""Reads and writes trees as text: in brackets, as treebanks have them, or as JSON lists."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from hgcompile.errors import InputError, Problem
from hgcompile.support import limits
from hgcompile.text.decoding import SURROGATE
from hgcompile.text.feature_labels import label_end
from hgcompile.text.trees import Node, Tree, is_tag, without_outer_bracket

# Any other backslash stands for itself, since treebanks write words such as 1\/2.
_ESCAPE = re.compile(r"\\([()\\ ])|\\u\{((?:10|[0-9a-f])?[0-9a-f]{0,4})\}")
_BRACKET_TOKEN = re.compile(r"[()]|(?:\\[()\\ ]|[^()\s])++")
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*+"|\S')
# What must be escaped: brackets, spaces, and a backslash that would seem to start an escape.
_NEEDS_ESCAPE = re.compile(r"\\(?=[()\\ ]|u\{|\Z)|[() ]")
_ID = r"(?=[^\s()\[\]\d]*+\d)[^\s()\[\]]++"
_BETWEEN_TREES = [
    r"\s+",
    r"(?:#|;;|%%|\*x\*).*",
    # CorpusSearch's comments, and its copy of each sentence.
    r"/\*(?s:(?!/\*|\*/).)*+\*/",
    r"/~\*(?s:(?!/~\*|\*~/).)*+\*~/",
    # SGML, as in <S ID=1> and <DATE>1996-11-14</DATE>.
    r"<[/!?]?[A-Za-z-][^<>\n]*+>(?:[^<>()\[\]\n]++(?=</))?",
    rf"(?<![^\n]){_ID}[ \t]*+\n(?=\s*+[(\[])",
]
_GAP = re.compile(f"(?:{'|'.join(_BETWEEN_TREES)})*+")
# What other tools write before a tree: its number, its score, its ID, or its name and a tab.
_BEFORE_TREE = re.compile(
    rf"(?:(?:[-+.:\de]++\)?|\(\d+\)|{_ID})[ \t]++|[^\s()\[\]]++\t[ \t]*+)*+(?=[(\[])"
)
# What they write after a tree, on its line: NLTK's (p=0.25), or columns of numbers.
_AFTER_TREE = re.compile(r"(?:[ \t]*+[(\[]\w+=[-+.\w]+[)\]]|(?:[ \t]++[-+.\de]++)+(?![^\n]))?")
_OPENING = re.compile(r"""\(\s*+([^\s()\[\]]*)|\[\s*+"?([^\s()\[\]",]*)""")
_SPACES = re.compile(r"\s*")
_REST_OF_LINE = re.compile(".*")
# A line without brackets is reported by itself, so that the trees below it are still read.
_TITLE = re.compile(r"[^()\[\]\n]*+(?![^\n])")
# Labels that stand over a whole tree but are no constituent. "" is a treebank's outer bracket.
ROOT_LABELS = ("ROOT", "TOP", "VROOT", "S1", "")
# The labels at the root of the Penn Treebank's trees, inside their outer bracket.
_SENTENCE_LABEL = re.compile(r"(?:S|SINV|SQ|SBARQ|FRAG)(?:-.*)?|NP-HLN")
_TEXT_AFTER_TREE = "the tree has ended, but the text goes on"


class NumberedTree(NamedTuple):
    line: int
    tree: Tree


class _MalformedError(Exception):
    def __init__(self, message: str, offset: int) -> None:
        self.message, self.offset = message, offset


class _UnclosedError(_MalformedError):
    """`opened` has the offsets of the brackets that are still open, from the outermost on."""

    def __init__(self, opened: list[int], has_escape: bool) -> None:
        hint = r"; a backslash before ) makes it a word, so write a word's last backslash as \\"
        super().__init__(f"this bracket is never closed{hint if has_escape else ''}", opened[0])
        self.opened = opened


_Entries = list[tuple[int, Tree | _MalformedError]]


def escape(text: str) -> str:
    r"""Escape a word or a label for use in a bracketed tree.

    A backslash is left as it is wherever it reads back, as in the treebank's word 1\/2.
    """
    if text.isprintable():
        return _NEEDS_ESCAPE.sub(r"\\\g<0>", text) or "\\u{}"
    signs = ("\\" + letter if letter in "()\\ " else letter for letter in text)
    return "".join(sign if sign.isprintable() else f"\\u{{{ord(sign):x}}}" for sign in signs)


def to_brackets(tree: Tree) -> str:
    return _write(tree, escape, _escape_label, "(", " ", ")")


def _escape_label(label: str) -> str:
    """Escape a label, unless it has features and reads back as it is, the way NLTK prints it."""
    is_safe = label_end(label, 0) == len(label) and not _ESCAPE.search(label)
    return label if is_safe and label.isprintable() and label[0] != "(" else escape(label)


def to_json(tree: Tree) -> str:
    """Write a tree as JSON lists. `json.dumps` would overflow the stack on a deep tree."""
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
    """Read a text that holds exactly one tree."""
    try:
        tree, end = _read_from(text, _skip(_GAP, text, 0), len(text))
        if (rest := _skip(_GAP, text, end)) < len(text):
            raise _MalformedError(_TEXT_AFTER_TREE, rest)
    except _MalformedError as fault:
        raise InputError([Problem.at(fault.message, name, text, fault.offset)]) from None
    return tree


def read_trees(text: str, name: str) -> Iterator[NumberedTree | Problem]:
    """Yield a file's trees, with a Problem in the place of each faulty one."""
    line, counted = 1, 0
    for offset, found in _TreeFile(text).entries():
        line, counted = line + text.count("\n", counted, offset), offset
        if isinstance(found, _MalformedError):
            # Only the fault's own line is searched, or many faults would take quadratic time.
            begin, end = text.rfind("\n", 0, offset) + 1, _skip(_REST_OF_LINE, text, offset)
            yield Problem(found.message, name, line, offset - begin + 1, text[begin:end])
        else:
            yield NumberedTree(line, found)


class _TreeFile:
    """Splits a file into trees, and recovers from faults.

    Where the brackets balance, they decide. Where they do not, the faulty tree must not swallow the
    trees below it. It is then taken to end with its *block*: its first line, and the following
    lines that are indented further.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        # The labels that this file's trees start with. A treebank's outer bracket has none.
        self._roots = {""}
        # Once a tree has run past its block, we know that this file does not indent its trees.
        self._has_unindented = False
        # Failed readings are remembered, so that many faults do not take quadratic time. These are
        # the brackets that never close, and the offset up to which no tree runs past its block.
        self._unclosed: set[int] = set()
        self._tried_until = 0

    def entries(self) -> Iterator[tuple[int, Tree | _MalformedError]]:
        end = 0
        while (begin := _skip(_GAP, self._text, end)) < len(self._text):
            if begin >= self._tried_until and (label := self._label(begin)) is not None:
                self._roots.add(label)
            entries, end = self._block(begin)
            yield from entries

    def _block(self, begin: int) -> tuple[_Entries, int]:
        """Read one block, which usually holds one tree, and return its entries and its end.

        If other text follows a tree, the tree closed too early, and the whole block is one fault.
        """
        indent = begin - self._text.rfind("\n", 0, begin) - 1
        title = _TITLE.match(self._text, begin)
        end = title.end() if title else self._next_block(begin, indent)
        entries: _Entries = []
        try:
            while begin < end:
                if entries and self._label(begin) is None:
                    return [(begin, _MalformedError(_TEXT_AFTER_TREE, begin))], end
                tree, after = self._tree(begin, end, indent)
                entries.append((begin, tree))
                end = end if after <= end else self._next_block(after, indent)
                begin = _skip(_GAP, self._text, after)
        except _MalformedError as fault:
            return [*entries, (fault.offset, fault)], end
        return entries, begin

    def _tree(self, begin: int, end: int, indent: int) -> tuple[Tree, int]:
        """Read the tree at `begin`. If it does not close within its block, try reading further."""
        try:
            return _read_from(self._text, begin, end)
        except _UnclosedError as fault:
            if begin < self._tried_until or fault.offset in self._unclosed:
                raise
            in_block = fault
        try:
            tree, after = _read_from(self._text, begin, len(self._text))
        except _UnclosedError as fault:
            self._unclosed.update(fault.opened)
        except _MalformedError as fault:
            self._tried_until = fault.offset
        else:
            may_be_several = len(in_block.opened) == 1 and not self._has_unindented
            if not (may_be_several and self._are_several_trees(begin, end, after, indent)):
                self._has_unindented = True
                return tree, after
            self._tried_until = after
            in_block.message += "; if the lines below belong to its tree, indent them"
        raise in_block

    def _are_several_trees(self, begin: int, end: int, after: int, indent: int) -> bool:
        """Tell whether what reads as one long tree is really several, with two faults.

        That happens if one tree lacks a closing bracket and a later one has one too many. It is
        assumed if the first block closes any bracket, and most of the others start as trees do.
        """
        if not any(self._text.find(closing, begin, end) > 0 for closing in ")]"):
            return False
        votes, is_sentence = 0, _SENTENCE_LABEL.fullmatch(self._label(begin) or "")
        while (start := _skip(_SPACES, self._text, end)) < after:
            is_set_off = any(
                _skip(form, self._text, start) > start for form in (_BEFORE_TREE, _GAP)
            )
            label = self._label(start) or ""
            is_alike = label in self._roots or (is_sentence and _SENTENCE_LABEL.fullmatch(label))
            votes += 1 if is_set_off or is_alike else -1
            end = self._next_block(start, indent)
        return votes > 0

    def _next_block(self, offset: int, indent: int) -> int:
        """Find where a block ends: before the next line that is indented by at most `indent`.

        A line that starts with a closing bracket still belongs to the block.
        """
        match = re.compile(rf"\n[^\S\n]{{0,{indent}}}[^\s)\]]").search(self._text, offset)
        return match.start() if match else len(self._text)

    def _label(self, offset: int) -> str | None:
        opening = _OPENING.match(self._text, _skip(_BEFORE_TREE, self._text, offset))
        return opening and (opening[1] or opening[2] or "")


def _skip(form: re.Pattern[str], text: str, offset: int) -> int:
    match = form.match(text, offset)
    return match.end() if match else offset


def _read_from(text: str, offset: int, end: int) -> tuple[Tree, int]:
    """Read the tree at an offset, and return it with the offset at which it ends."""
    begin = _skip(_BEFORE_TREE, text, offset)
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
            if SURROGATE.search(word):
                raise _MalformedError("this is not valid Unicode text", offset)
            open_nodes[-1][1].append(word)
        else:
            opened, items = open_nodes.pop()
            label = items.pop(0) if items and isinstance(items[0], str) else None
            node = Node(str(label or ""), tuple(items))
            tree = node if open_nodes else without_outer_bracket(node)
            if label is None and (open_nodes or not _is_outer_bracket(tree)):
                raise _MalformedError("this node has no label", opened)
            if not open_nodes:
                return tree, _skip(_AFTER_TREE, text, offset + 1)
            open_nodes[-1][1].append(node)
    raise _UnclosedError([opened for opened, _ in open_nodes], text.find("\\)", begin, end) > 0)


def _is_outer_bracket(tree: Tree) -> bool:
    """Tell a treebank's outer bracket from a node that has lost its label. True for the first."""
    if isinstance(tree, str) or tree.label:
        return True
    parts = tree.children
    return all(isinstance(part, Node) for part in parts) and not all(map(is_tag, parts))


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
    """Make the top of a tree match a grammar whose start has the label `start`.

    Parsers put ROOT or the like over each tree, and that is removed unless the grammar has such a
    category. A grammar that was induced from trees in their outer brackets has a nameless start,
    and a tree then gets that bracket.
    """
    while isinstance(tree, Node) and tree.label in ROOT_LABELS and not is_category(tree.label):
        inner = without_outer_bracket(tree._replace(label=""))
        if isinstance(inner, Node) and not inner.label:
            break
        tree = inner
    if start and isinstance(tree, Node) and not tree.label and not is_category(""):
        # An outer bracket over several parts is the root, and messages need a name for it.
        return tree._replace(label=start if start in ROOT_LABELS else ROOT_LABELS[0])
    return Node("", (tree,)) if not start and isinstance(tree, Node) and tree.label else tree
