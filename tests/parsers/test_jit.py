"""The parsers where Numba cannot keep its machine code, or is switched off."""

import os
import subprocess
import sys

import pytest
from support import GRAMMARS

KERNELS = """
from hgcompile.support.jit import kernel
@kernel
def twice(x):
    return 2 * x
@kernel
def thrice(x):
    return 3 * x
"""
# Numba picks its folder here, and compiles on the first call.
PREPARE = "kernels.twice._compile(); kernels.thrice._compile()"
EVERY_KERNEL = f"""
import itertools, numba, hgcompile
english = hgcompile.compile({str(GRAMMARS / "english.pcfg")!r})
knotted = hgcompile.compile(hgcompile.Grammar.fromstring(
    "S -> S S [0.3] | A [0.3] | 'a' [0.4]\\nA -> S [0.5] | 'b' E [0.5]\\nE -> [0.9] | 'c' [0.1]"
))
for net, words in [(english, "she saw the dog near Robin".split()), (knotted, ["a", "b", "c"])]:
    result, wrong = net.parse(words), net.parse(words[::-1])
    print(repr(result.count), f"{{result.probability:.9g}}", *itertools.islice(result, 2))
    print(repr(wrong.energy), wrong.analysis)
    print(net.parse(words, method="settle").best, net.parse(words[::-1], method="settle").status)
    print(f"{{net.surprisal(words).total:.9g}}", net.prefix(words[:2]).best)
    print(*net.generate(3, max_words=5))
print(hgcompile.compile(hgcompile.Grammar.fromstring("S -> S S | 'a'")).parse(["a"] * 36).count)
"""


def python(program, folder, **variables):
    command, environment = [sys.executable, "-c", program], os.environ | variables
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("", "", None),
        ("block('cache'); block('__pycache__'); block('home')", "", "no folder that it may write"),
        ("", f"{PREPARE}; shutil.rmtree('cache'); block('cache')", "cache"),
    ],
    ids=["writable", "no folder", "failed write"],
)
def test_a_cache_that_cannot_be_written_is_warned_of_once(tmp_path, before, after, cause):
    """A file in a folder's place stops even the superuser."""
    (tmp_path / "kernels.py").write_text(KERNELS)
    lines = ["import pathlib, shutil", "def block(name): pathlib.Path(name).touch()", before]
    lines += ["import kernels", after, "print(kernels.twice(2), kernels.thrice(2))"]
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(tmp_path / "home"))
    done = python("\n".join(lines), tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"), **homes)
    assert done.stdout == "4 6\n"
    assert done.stderr.count("set NUMBA_CACHE_DIR") == bool(cause)
    assert cause in done.stderr if cause else not done.stderr


@pytest.mark.slow
def test_without_numbas_compiler_the_parsers_give_the_same_results(tmp_path):
    compiled, interpreted = (python(EVERY_KERNEL, tmp_path, NUMBA_DISABLE_JIT=it) for it in "01")
    assert (interpreted.stdout, interpreted.stderr) == (compiled.stdout, compiled.stderr)
    assert interpreted.stdout.split()[-1] == "3116285494907301262"  # The 35th Catalan number.


def test_a_damaged_or_unwritable_numba_cache_costs_only_time(tmp_path):
    (tmp_path / "twice.py").write_text(
        "from hgcompile.support.jit import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"
    )
    program = """
import importlib, pathlib, twice
def fresh():
    function = importlib.reload(twice).twice
    assert function(2) == 4
    return bool(function._compiled.stats.cache_hits)
assert [fresh(), fresh()] == [False, True]
for ending in ("nbi", "nbc"):
    (path,) = pathlib.Path().rglob("*." + ending)
    path.write_bytes(path.read_bytes()[:40])
    assert [fresh(), fresh()] == [False, True]
path.unlink()
path.mkdir()
assert not fresh()
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)


def test_a_short_sentence_is_parsed_without_numba_and_a_long_one_with_it(tmp_path):
    program = f"""
import sys, hgcompile
net = hgcompile.compile({str(GRAMMARS / "english.pcfg")!r})
for phrases in (1, 60):
    count = net.parse("she saw the dog" + " with a telescope" * phrases).count
    print(count > 1, "numba" in sys.modules)
"""
    assert python(program, tmp_path).stdout == "True False\nTrue True\n"


def test_the_command_imports_nltk_without_scipys_statistics_and_leaves_them_usable(tmp_path):
    program = """
import importlib.util, sys
from hgcompile.support.extras import import_nltk_quickly
import_nltk_quickly()
print("nltk" in sys.modules, "scipy.stats" in sys.modules, end=" ")
print(bool(importlib.util.find_spec("scipy.stats")))
"""
    assert python(program, tmp_path).stdout == "True False True\n"
