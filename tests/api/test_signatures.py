"""What an editor shows of each public name: its parameters, its types and its example."""

import ast
import collections.abc
import inspect
import sys
import typing
from functools import cache, cached_property
from typing import Any, get_args, get_origin

import numpy as np
import pytest
from support import ROOT

import hgcompile

HOMES = hgcompile._NAMES | hgcompile._NAMES_OF_EXTRAS
EXPORTED = [name for names in HOMES.values() for name in names]
# These members are for hgcompile's own use, or hold its own tables.
INTERNAL = {
    "Check": {"record", "absorb", "to_json"},
    "Grammar": {"of"},
    "Lengths": {"lattices", "of"},
    "Parse": {"plain_analysis", "plain_trees", "judged", "detached", "attached"},
    "Parsed": {"lattices"},
    "Prefix": {"of"},
    "ProgramNetwork": {"space", "gates", "layers"},
    "Reading": {"besides"},
    "Report": {"artifact", "sentences", "examples", "mutants", "files"},
    "Sentence": {"sound_text", "contradicts"},
    "SparseState": {"pairs", "units_of"},
    "Trajectory": {"lattice"},
}
# The manual documents the calls of these types, so each call has an example of its own.
WITH_CALLS = [
    "Fit",
    "Grammar",
    "Network",
    "Parse",
    "Prefix",
    "RecurrentNetwork",
    "Report",
    "Scores",
    "Steps",
    "TreeProgram",
    "Weights",
]


def exported(name):
    try:
        return getattr(hgcompile, name)
    except ImportError as error:
        pytest.skip(str(error))


def members(name):
    """The public functions of a class, with those of its bases in api/, or a function itself."""
    thing = exported(name)
    if not inspect.isclass(thing):
        return {name: thing} if inspect.isfunction(thing) else {}
    owners = [
        thing,
        *(base for base in thing.__mro__ if base.__module__.startswith("hgcompile.api")),
    ]
    owners += thing.__bases__ if name == "TorchParser" else ()
    found = {}
    for key, member in (item for owner in reversed(owners) for item in vars(owner).items()):
        is_public = not key.startswith("_") or key in ("__call__", "__iter__", "__getitem__")
        if is_public and key not in INTERNAL.get(name, ()):
            function = member.func if isinstance(member, cached_property) else member
            function = getattr(function, "fget", getattr(function, "__func__", function))
            if inspect.isfunction(function):
                found[key] = function
    return found | ({"__init__": thing.__init__} if name == "TreeProgram" else {})


@cache
def scope_of(module):
    """A module's names, with those that it imports only for type checkers."""
    names = dict(vars(sys.modules[module]))
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            try:
                exec("\n".join(map(ast.unparse, node.body)), names)
            except ImportError as error:
                pytest.skip(str(error))
    return names


def signatures(name):
    """The types of each form of each call, by parameter; and a class's fields as results."""
    for key, function in members(name).items():
        for form in typing.get_overloads(function) or [function]:
            hints = typing.get_type_hints(form, scope_of(function.__module__))
            yield f"{name}.{key}", inspect.signature(form).parameters.values(), hints
    if inspect.isclass(thing := exported(name)):
        for key, hint in typing.get_type_hints(thing, localns=scope_of(thing.__module__)).items():
            is_own = any(key in vars(c).get("__annotations__", ()) for c in thing.__mro__[:1])
            if is_own and not key.startswith("_") and key not in INTERNAL.get(name, ()):
                yield f"{name}.{key}", (), {"return": hint}


def parts(hint):
    """Every type within a type. NumPy's own aliases use Any for the shape, so they stay whole."""
    yield get_origin(hint) or hint
    if get_origin(hint) not in (np.ndarray, typing.Literal):
        for argument in hint if isinstance(hint, list) else get_args(hint):
            if not getattr(argument, "__module__", "").startswith("numpy._typing"):
                yield from parts(argument)


def is_vague(hint):
    bare = (list, dict, tuple, collections.abc.Callable)
    return hint in bare or any(part is Any for part in parts(hint))


def test_the_check_finds_any_at_any_depth():
    assert all(map(is_vague, [Any, dict, list[Any] | None, collections.abc.Callable[[Any], int]]))
    assert not is_vague(np.typing.NDArray[np.float64] | np.typing.ArrayLike)


@pytest.mark.parametrize("name", EXPORTED)
def test_every_parameter_is_named_and_typed(name):
    for call, parameters, hints in signatures(name):
        wanted = {p.name for p in parameters if p.name not in ("self", "cls")} | {"return"}
        assert set(hints) == wanted, call
        assert not [p for p in parameters if p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL)], call
        assert not [key for key, hint in hints.items() if is_vague(hint)], call


@pytest.mark.parametrize("name", EXPORTED)
def test_every_result_has_a_type_that_is_exported(name):
    for call, _, hints in signatures(name):
        for part in parts(hints["return"]):
            if inspect.isclass(part) and part.__module__.startswith("hgcompile"):
                assert part is getattr(hgcompile, part.__name__, None), call


@pytest.mark.parametrize("name", [*WITH_CALLS, *filter(str.islower, EXPORTED), "Reading", "Score"])
def test_every_call_has_a_docstring_with_an_example(name):
    thing = exported(name)
    assert ">>> " in thing.__doc__
    for key, function in members(name).items():
        if not key.startswith("_"):
            is_call = callable(getattr(thing, key, thing))
            assert function.__doc__ and (">>> " in function.__doc__ or not is_call), key


def test_type_checkers_see_the_names_that_python_does():
    imports = ast.walk(ast.parse(inspect.getsource(hgcompile)))
    seen = {
        (node.module, alias.asname)
        for node in imports
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
        if alias.asname
    }
    homes = {(f"hgcompile.{module}", name) for module, names in HOMES.items() for name in names}
    assert seen == homes | {("hgcompile.support.version", "__version__")}
    assert (ROOT / "hgcompile/py.typed").exists()


def test_nltks_trees_have_all_that_their_type_says():
    import nltk

    for key, method in members("NltkTree").items():
        theirs = inspect.signature(getattr(nltk.Tree, key)).parameters
        ours = inspect.signature(method).parameters.values()
        named = {p.name for p in ours if p.kind is not p.POSITIONAL_ONLY}
        assert "kwargs" in theirs or named <= set(theirs), key
