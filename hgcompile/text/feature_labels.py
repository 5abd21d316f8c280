"""Reads labels with features, as NLTK prints them and people type them: `NP[NUM=sg, -WH]/NP`.

A label is read into *facts*, which map each path of features to its value. One label then subsumes
another exactly if its facts are among the other's. NLTK's own reader will not do, since it cannot
read all that NLTK prints.
"""

import re
from ast import literal_eval
from contextlib import suppress
from functools import lru_cache

from hgcompile.support import limits

Path = tuple[str, ...]
Facts = dict[Path, str]

# The features under which a structure keeps its name and its slash.
NAME, SLASH = "*type*", "*slash*"
STRUCTURE = "[]"

_HEAD = re.compile(r"(?:\((\d+)\))?(\??[\w-]*)(\[ *)?")
_OPENS = re.compile(r"(?:\(\d+\))?\??[\w-]*\[")
_SIGNED = re.compile(r"([+-])([^\W\d][^\s()<>\"'=\[\],\\-]*)")
_KEY = re.compile(r"([^\s()<>\"'=\[\],\\-]+) *(?:= *|(?=->))")
_POINTER = re.compile(r"-> *\((\d+)\)")
_QUOTED = re.compile(r"'(?:\\.|[^'\\\n])*'|\"(?:\\.|[^\"\\\n])*\"")
_FORMULA = re.compile(r"<.*?(?<!-)>")
_PIECE = re.compile(r"[^()\[\]{},\n]*+([()\[\]{},])")
_AFTER_VALUE = re.compile(r" *(?:, *|(?=\]))")
_VARIABLE = re.compile(r"[?@]\w+|\b[A-Za-z]\d*\b")
_TOKEN = re.compile(r"[?@]?\w+|\(\[|\S")
_BINDERS, _AFTER_BINDING = ("\\", "all", "exists", "iota", "(["), (".", "]")
_TRUTHS = {"+": "1", "True": "1", "-": "0", "False": "0"}


def label_end(text: str, begin: int) -> int | None:
    """Return the end of the label with features that starts at `begin`, or None if none does.

    Such a label may hold spaces and round brackets.
    """
    if _OPENS.match(text, begin):
        with suppress(ValueError):
            reader = _LabelReader(text, begin)
            reader.structure(())
            return reader.at if reader.has_features else None
    return None


@lru_cache(maxsize=10_000)
def read_label(text: str) -> tuple[str, Facts]:
    """Return a label's category name and its facts.

    Features that cannot be read become one fact, which matches only the same text.
    """
    with suppress(ValueError):
        reader = _LabelReader(text, 0)
        reader.structure(())
        if reader.at == len(text):
            return reader.facts.pop((NAME,), "''")[1:-1], reader.facts
    return text.partition("[")[0], {(): up_to_renaming(text)} if "[" in text else {}


def says_no_more(label: Facts, other: Facts) -> bool:
    return label.items() <= other.items()


def up_to_renaming(formula: str) -> str:
    """Number a formula's variables, so that formulas which differ only in their names are equal.

    Each binder starts a new variable.
    """
    numbers: dict[str, int] = {}
    tokens, is_binding = _TOKEN.findall(formula), False
    for at, token in enumerate(tokens):
        is_binding = token in _BINDERS or (is_binding and token not in _AFTER_BINDING)
        if _VARIABLE.fullmatch(token):
            numbers[token] = at if is_binding else numbers.get(token, at)
            tokens[at] = f"#{numbers[token]}"
    return " ".join(tokens)


def without_variables(formula: str) -> str:
    return _VARIABLE.sub("", formula)


class _LabelReader:
    """Reads one label into `facts`, by recursive descent. It raises ValueError if there is none."""

    def __init__(self, text: str, at: int) -> None:
        self._text, self.at, self.has_features = text, at, False
        self.facts: Facts = {}
        self._tagged: dict[str, Path] = {}

    def structure(self, path: Path) -> None:
        if len(path) > limits.NESTING_DEPTH:
            raise ValueError
        tag, name, bracket = self._take(_HEAD).groups()
        self._tagged[tag] = path
        if path:
            self.facts[path] = STRUCTURE
        if name and name[0] != "?":
            self.facts[(*path, NAME)] = f"'{name}'"
        place = 0
        while bracket and not self._skips("]"):
            self._item(path, str(place))
            self._take(_AFTER_VALUE)
            place += 1
        if self._skips("/"):
            self.structure((*path, SLASH))

    def _item(self, path: Path, place: str) -> None:
        """Read one feature, or one member of a list, whose `place` then serves as its name."""
        if match := self._try(_SIGNED):
            self.facts[(*path, match[2])], self.has_features = _TRUTHS[match[1]], True
            return
        key = self._try(_KEY)
        path, self.has_features = (*path, key[1] if key else place), self.has_features or bool(key)
        if match := self._try(_POINTER):
            if (shared := self._tagged.get(match[1])) is None:
                raise ValueError
            copied = {p: value for p, value in self.facts.items() if p[: len(shared)] == shared}
            self.facts |= {(*path, *p[len(shared) :]): value for p, value in copied.items()}
        elif _OPENS.match(self._text, self.at):
            self.structure(path)
        elif match := self._try(_QUOTED):
            try:
                self.facts[path] = repr(literal_eval(match[0]))
            except SyntaxError:
                raise ValueError from None
        elif match := self._try(_FORMULA):
            self.facts[path] = up_to_renaming(match[0])
        else:
            pieces = self._unquoted()
            if not pieces[0].startswith("?"):
                self.facts[path] = _value(pieces)

    def _unquoted(self) -> list[str]:
        """Read an unquoted value, and split it at the commas within its outermost brackets."""
        pieces, depth, begin = list[str](), 0, self.at
        while True:
            sign = self._take(_PIECE)[1]
            if not depth and sign in ",]":
                self.at -= 1
                return [*pieces, self._text[begin : self.at].rstrip()]
            depth += (sign in "([{") - (sign in ")]}")
            if depth < 0:
                raise ValueError
            if depth == 1 and sign == ",":
                pieces.append(self._text[begin : self.at])
                begin = self.at

    def _try(self, form: re.Pattern[str]) -> re.Match[str] | None:
        if match := form.match(self._text, self.at):
            self.at = match.end()
        return match

    def _take(self, form: re.Pattern[str]) -> re.Match[str]:
        if (match := self._try(form)) is None:
            raise ValueError
        return match

    def _skips(self, sign: str) -> bool:
        is_there = self._text.startswith(sign, self.at)
        self.at += is_there
        return is_there


def _value(pieces: list[str]) -> str:
    if (text := "".join(pieces)).startswith("{"):
        # NLTK prints a set in the order of its variables' names, which are arbitrary.
        members = (piece.strip("{}, ") for piece in pieces)
        return up_to_renaming(",".join(sorted(members, key=without_variables)))
    if re.fullmatch(r"-?\d+|None|True|False", text):
        return _TRUTHS.get(text, text)
    return repr(text) if re.fullmatch(r"[\w-]*", text) else up_to_renaming(text)
