"""Gets grammars, sentences and trees from whatever the user has: files or Python objects."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hgcompile import reading
from hgcompile.errors import MAX_SHOWN, HgcompileError, InputError, Problem, listing, unshown
from hgcompile.grammar.model import Grammar, Kind, Symbol
from hgcompile.reading.refused import refuse_other_tree_formats
from hgcompile.reading.strengths import Strengths, with_strengths
from hgcompile.support.files import PathLike
from hgcompile.support.progress import track
from hgcompile.text.decoding import clean, composed, display_name, read_lines, read_plain
from hgcompile.text.sentences import Knows, Sentence, read_sentences
from hgcompile.text.tree_text import NumberedTree, read_trees
from hgcompile.text.trees import Tree

_TREE_SUFFIXES = {".mrg", ".ptb", ".penn", ".psd", ".tree", ".trees", ".parse", ".fid"}
# Files to skip: notes, which may hold a line in brackets, and backups, which would count twice.
_NO_TREES = re.compile(r"(?i)^(?:readme|licen[cs]e|copying)|\.(?:md|bak|orig)$|~$")
_FIRST_ENTRIES = 3


def to_grammar(
    source: Any,
    *,
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
    strengths: Strengths | None = None,
) -> Grammar:
    grammar = _read(source, start, normalize, encoding)
    return grammar if strengths is None else with_strengths(grammar, strengths, encoding)


def _read(source: Any, start: str | None, normalize: bool, encoding: str | None) -> Grammar:
    if start is not None:
        # It may be an nltk.Nonterminal, or a feature structure, which is a dict.
        start = repr(start) if isinstance(start, dict) else str(start)
    if _is_rule_text(source):
        raise HgcompileError("a string names a grammar file; for text, use Grammar.fromstring")
    if isinstance(source, str | os.PathLike):
        return reading.read_file(source, start=start, normalize=normalize, encoding=encoding)
    if not isinstance(source, Grammar):
        return reading.from_nltk(source, start=start, normalize=normalize)
    if normalize:
        raise HgcompileError("a Grammar is normalized as it is read: use Grammar.fromstring")
    return source if start is None else _restarted(source, start)


def _is_rule_text(source: Any) -> bool:
    return (
        isinstance(source, str)
        and ("->" in source or "\n" in source)
        and not os.path.exists(source)
    )


def _restarted(grammar: Grammar, start: str) -> Grammar:
    source = grammar.source and grammar.source._replace(start_given=True)
    if grammar.surface_name == "features":
        from hgcompile.reading.features import with_start

        restarted = replace(with_start(grammar, start), source=source)
        # Which strengths can still be broken depends on the start.
        return with_strengths(restarted, grammar.strengths) if grammar.strengths else restarted
    spellings = (start, composed(start), composed(start).removeprefix("<").removesuffix(">"))
    numbers = (grammar.numbers.get(Symbol(Kind.CATEGORY, name)) for name in spellings)
    number = next((number for number in numbers if number is not None), None)
    if number is None:
        raise HgcompileError(f"the start {start} is not a category of this grammar")
    return replace(grammar, start=number, source=source)


def sentences_in(
    path: PathLike,
    encoding: str | None = None,
    knows: Knows = lambda _: False,
    column: str | None = None,
) -> Iterator[Sentence]:
    return read_sentences(read_lines(path, encoding), display_name(path), knows, column)


class _NoTreeError(HgcompileError):
    """A file is empty, or has only comments."""


def numbered_trees_in(path: PathLike, encoding: str | None) -> Iterator[NumberedTree | Problem]:
    name, text = display_name(path), clean(read_plain(path, encoding))
    refuse_other_tree_formats(name, text)
    entries = read_trees(text, name)
    if (first := next(entries, None)) is None:
        raise _NoTreeError(f"{name} holds no tree")
    return chain([first], entries)


def trees_in(path: PathLike, encoding: str | None = None) -> list[Tree]:
    """Read all the trees of a file, or raise one error with its faults."""
    entries = list(numbered_trees_in(path, encoding))
    problems = [entry for entry in entries if isinstance(entry, Problem)]
    if len(problems) > MAX_SHOWN:
        rest = f"from here on, {unshown(len(problems))}"
        problems[MAX_SHOWN:] = [problems[MAX_SHOWN]._replace(message=rest)]
    if problems:
        raise InputError(problems)
    return [entry.tree for entry in entries if isinstance(entry, NumberedTree)]


def trees_of_all(files: Sequence[PathLike], encoding: str | None) -> list[Tree]:
    """Read the trees of several files. An empty file among them gives only a warning."""
    trees: list[Tree] = []
    problems: list[Problem] = []
    for file in track(files, "Reading tree files"):
        try:
            trees += trees_in(file, encoding)
        except InputError as error:
            problems += error.problems
        except _NoTreeError as error:
            warnings.warn(str(error), stacklevel=2)
    if problems:
        raise InputError(problems)
    return trees


def tree_files(paths: Iterable[PathLike], encoding: str | None) -> list[PathLike]:
    """List the given files, and for each folder the tree files in it, at any depth."""
    files: list[PathLike] = []
    for path in paths:
        if not os.path.isdir(path):
            files.append(path)
            continue
        found = [
            file
            for file in sorted(Path(path).rglob("*"))
            if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
        ]
        taken = dict.fromkeys(file for file in found if _holds_trees(file, encoding))
        if not taken:
            raise HgcompileError(f"{path}: this folder has no file of trees")
        if others := [str(file.relative_to(path)) for file in found if file not in taken]:
            warnings.warn(f"{path}: these are not read as trees: {listing(others)}", stacklevel=2)
        files += taken
    # A file that is named twice would count twice.
    return list({os.path.realpath(file): file for file in files}.values())


def _holds_trees(file: Path, encoding: str | None) -> bool:
    if file.suffix.lower() in _TREE_SUFFIXES:
        return True
    if _NO_TREES.search(file.name):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            entries = islice(numbered_trees_in(file, encoding), _FIRST_ENTRIES)
            return any(isinstance(entry, NumberedTree) for entry in entries)
    except HgcompileError:
        return False
