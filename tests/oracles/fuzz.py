"""Feed damaged files to the readers and the artifact loader: `python -m tests.oracles.fuzz`.

Input may be read or refused. Any other exception is a finding. A hang ends the run with a
traceback, and leaves its input in a temporary folder named hgcompile-fuzz-*.
"""

import argparse
import faulthandler
import hashlib
import json
import os
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import hgcompile
from hgcompile.errors import HgcompileError
from hgcompile.reading import read_file
from hgcompile.reading.sources import numbered_trees_in, sentences_in
from hgcompile.surfaces import surface_of
from hgcompile.text.lattice import UnsplittableError
from hgcompile.text.tree_text import NumberedTree

HANG_SECONDS = 60
LARGEST_SAMPLE = 5_000

WEIGHTED = "S -> NP 'runs' [0.7] | S S [0.2] | [0.1]\nNP -> 'Ada' [0.5] | \"it's\" [0.5]\n"
LARK = """start: pair{NAME}+ "end"i? | /[0-9]+/ ~ 1..3
pair{item}: item ["=" (item | "a".."f")] -> alias
%import common.CNAME -> NAME
%ignore " "
"""
FEATURES = """% start S
S[SEM=<?v(?s)>] -> NP[AGR=?a, SEM=?s] V[AGR=?a, SEM=?v] | NP[-WH, SEM=?s] 'runs' | S/NP
S[T=(?a + b), U={c}]/?x -> V[L=[1, ?y], SEM=?a] \\
  NP/?x
NP[AGR=(1)[NUM=sg], ALSO->(1), SEM=<ada>] -> 'Ada'
NP/NP ->
V[AGR=[NUM=pl], SEM=<\\x.run(x)>] -> 'run'
"""
STRENGTHS = "constraint,strength\n[NUM],0.25\nNP,2\n'runs',3\n\"S -> V[AGR=?a] NP\",0.5\n"
GRAMMARS = [
    WEIGHTED,
    LARK,
    '/* lists */ <list> ::= "[" [ <item> { "," <item> } ] "]" ;\n<item> ::= [0-9]+\n | <list> ;\n',
    "% start E\nE → T E' // terms\nE' → + T E' | ε\nT → ( E ) \\\n | <a name> ;\n",
    "TOP ; 1.0\nTOP -> 'S # ; 1.0\n'S -> 's ; 1.0 # note\n",
    "2 ROOT S !\n0.5\tS\tit 's S # note\n1 S\n",
    "0.5 S --> # S (* note *)\n.5 S --> NP|<-NONE-> ,\n1 # --> #\n1 NP|<-NONE-> --> a\n",
    "Grammar with 2 productions (start state = S)\n    \" -> '1\\\\/2'\n    S -> \" $\n",
    "S -> S+VP ''\nS+VP -> “a” | ‘b’\n'' -> \"''\"\n",
]
TREES = [
    "1\t(ROOT (S\n(NP Ada) runs)) (p=0.5)\n( (S (S) (S)) (ID a,.1))\n",
    "(S (NP Ada) runs)\n( (S (S) (S (NP it's) runs)) )\n",
    '["S", ["NP", "Ada"], "runs"]\n',
]
LABELS = "(S[SEM=<run(ada)>] (NP[AGR=(1)[NUM='sg'], ALSO->(1)] Ada) (V[SEM=<\\x.run(x)>] run))\n"
SENTENCES = ["# note\n1 : Ada runs\nTrue : a = b END\nFalse : 12\n1 :\nit's runs\n"]
FRAGMENTS = [
    *"'\"“”‘’()[]{}<>|*+?;:#%\\/~.,-=_ \t\n\r\0εé\u0301\u200b\ufeff",
    *("->", "::=", "/*", "*/", "//", "''", "[0.5]", "; 0.5", "[a-z]", "1e999", "9" * 30, "-1"),
    *("%start ", "%ignore ", "%import ", "%extend ", "%override ", "\\x", "\\ud800", "(?", "null"),
]
JSON_VALUES: list[Any] = [None, True, -1, 0, 1, 3, 10**30, 0.5, "", "(", "word", [], [0], {}]


class Target(NamedTuple):
    samples: Callable[[], Sequence[bytes]]
    damage: Callable[[bytes, random.Random], bytes]
    use: Callable[[Path], None]


class Findings(NamedTuple):
    """How often input was read or refused, and one input for each place that failed."""

    outcomes: Counter[str]
    failures: dict[str, bytes]


def damage_text(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 3, 8])):
        begin = chance.randint(0, len(data))
        end = begin + chance.choice([0, 0, 1, 1, 3, 20])
        source = chance.randint(0, len(data))
        fragment = chance.choice(FRAGMENTS).encode()
        patches = [b"", fragment, fragment, fragment, data[source : source + chance.randrange(40)]]
        rare = [chance.randbytes(2), fragment * 2_000, data[begin:end] * 200]
        data = data[:begin] + chance.choice(patches * 5 + rare) + data[end:]
    return data.decode(errors="replace").encode("utf-16") if chance.random() < 0.03 else data


def damage_artifact(data: bytes, chance: random.Random) -> bytes:
    """Mostly keep the container sound, or the loader would never look inside."""
    tensors_begin = 8 + int.from_bytes(data[:8], "little")
    if (roll := chance.random()) < 0.1:
        return damage_text(data, chance)
    if roll < 0.4:
        at = chance.randrange(tensors_begin, len(data))
        return _sealed(data[:at] + bytes([chance.choice([0, 1, 2, 3, 127, 255])]) + data[at + 1 :])
    header = json.loads(data[8:tensors_begin])
    for key, text in header["__metadata__"].items():
        damaged = _damage_json(json.loads(text), chance)
        header["__metadata__"][key] = json.dumps(damaged, separators=(",", ":"))
    encoded = json.dumps(header).encode()
    return _sealed(len(encoded).to_bytes(8, "little") + encoded + data[tensors_begin:])


def _sealed(data: bytes) -> bytes:
    """With a checksum that fits, as another program would write it."""
    checksum = re.compile(rb'(?<=\\"checksum\\":\\")[0-9a-f]{64}')
    blank = checksum.sub(b"0" * 64, data, 1)
    return checksum.sub(hashlib.sha256(blank).hexdigest().encode(), blank, 1)


def _damage_json(value: Any, chance: random.Random) -> Any:
    if not value or not isinstance(value, dict | list) or chance.random() < 0.05:
        return chance.choice(JSON_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = _damage_json(value[key], chance)
    return value


def use_grammar(path: Path) -> None:
    grammar = read_file(path)
    "".join([*grammar.warnings, *(symbol.name for symbol in grammar.symbols)]).encode()
    surface_of(grammar).split("a = b end")


def use_features(path: Path) -> None:
    net = hgcompile.compile(path)
    for result in map(net.parse, ("Ada run", "Ada runs", "run run")):
        str(result.best or result.analysis)


def use_strengths(path: Path) -> None:
    str(hgcompile.compile(_network(FEATURES).grammar, strengths=path).parse("run Ada").analysis)


def use_labels(path: Path) -> None:
    for entry in numbered_trees_in(path, None):
        if isinstance(entry, NumberedTree):
            _network(FEATURES).violations(entry.tree)


def use_trees(path: Path) -> None:
    for entry in numbered_trees_in(path, None):
        if isinstance(entry, NumberedTree):
            _network(WEIGHTED).violations(entry.tree)


def use_sentences(path: Path) -> None:
    for sentence in sentences_in(path):
        for source in (WEIGHTED, LARK):
            with suppress(UnsplittableError):
                _network(source).artifact.surface.split(sentence.text)


def use_artifact(path: Path) -> None:
    net = hgcompile.load(path)
    tree = ["S", ["NP", "Ada"], "runs"]
    uses: list[Callable[[], object]] = [
        lambda: (net.fillers, repr(net), net.weights(depth=1)),
        lambda: (net.cost(tree), net.violations(tree), net.decode(net.encode(tree))),
        lambda: net.energy(net.encode(tree)),
        lambda: net.parse("Ada runs").best,
        lambda: net.parse("Ada runs", method="settle").best,
        lambda: net.verify(samples=2),
    ]
    for use in uses:
        with suppress(HgcompileError):
            use()


@cache
def _network(source: str, **options: Any) -> hgcompile.Network:
    return hgcompile.compile(hgcompile.Grammar.fromstring(source), **options)


def _grammar_samples() -> list[bytes]:
    folder = os.environ.get("HGCOMPILE_GRAMMARS")
    paths = sorted(Path(folder).glob("*/*.*")) if folder else []
    real = [path.read_bytes()[:LARGEST_SAMPLE] for path in paths if path.suffix != ".tsv"]
    return [text.encode() for text in GRAMMARS] * (1 + len(real) // len(GRAMMARS)) + real


def _artifact_samples() -> list[bytes]:
    networks = [
        _network(WEIGHTED),
        _network(WEIGHTED, normal_form="strict"),
        _network(WEIGHTED, basis="distributed"),
        _network(WEIGHTED, binding="hrr", dim=128),
        _network(LARK),
        _network(FEATURES),
    ]
    return [net.artifact.to_bytes() for net in networks]


TARGETS = {
    "grammars": Target(_grammar_samples, damage_text, use_grammar),
    "trees": Target(lambda: [text.encode() for text in TREES], damage_text, use_trees),
    "features": Target(lambda: [FEATURES.encode()], damage_text, use_features),
    "strengths": Target(lambda: [STRENGTHS.encode()], damage_text, use_strengths),
    "labels": Target(lambda: [LABELS.encode()], damage_text, use_labels),
    "sentences": Target(lambda: [text.encode() for text in SENTENCES], damage_text, use_sentences),
    "artifacts": Target(_artifact_samples, damage_artifact, use_artifact),
}


def fuzz(name: str, seed: int, seconds: float, cases: int = sys.maxsize) -> Findings:
    """Try one target until the time or the cases run out. The seed fixes the inputs."""
    target, chance = TARGETS[name], random.Random(seed)
    findings = Findings(Counter(), {})
    with (
        tempfile.TemporaryDirectory(prefix="hgcompile-fuzz-") as folder,
        warnings.catch_warnings(action="ignore"),
    ):
        samples, path = target.samples(), Path(folder) / "input"
        deadline = time.monotonic() + seconds
        while findings.outcomes.total() < cases and time.monotonic() < deadline:
            path.write_bytes(target.damage(chance.choice(samples), chance))
            findings.outcomes[_outcome(target, path, findings.failures)] += 1
    return findings


def _outcome(target: Target, path: Path, failures: dict[str, bytes]) -> str:
    try:
        with _watchdog():
            try:
                target.use(path)
            except HgcompileError as refusal:
                str(refusal).encode()
                return "refused"
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = [frame for frame in frames if "hgcompile" in Path(frame.filename).parts] or frames
        place = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
        failures.setdefault(place, path.read_bytes())
        return "failed"
    return "read"


@contextmanager
def _watchdog() -> Iterator[None]:
    """A thread of Python's could not step in while a regular expression runs; this one can."""
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="shared among the targets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=TARGETS, action="append", help="a target to try")
    parser.add_argument("--keep", type=Path, default=Path("out/fuzz"), help="for failing inputs")
    arguments = parser.parse_args()
    names, failed = arguments.only or list(TARGETS), False
    for name in names:
        outcomes, failures = fuzz(name, arguments.seed, arguments.seconds / len(names))
        print(name, ", ".join(f"{n:,} {outcome}" for outcome, n in sorted(outcomes.items())))
        for number, (place, data) in enumerate(failures.items()):
            arguments.keep.mkdir(parents=True, exist_ok=True)
            (kept := arguments.keep / f"{name}-{number}").write_bytes(data)
            print(f"  {place}: {kept}")
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
