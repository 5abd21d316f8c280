"""This times the way from grammar text to a saved artifact, and the start of the command."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import nltk

import hgcompile
from benchmarks.measuring import (
    GRAMMARS,
    Curve,
    Row,
    large_grammar,
    nltk_grammar,
    process,
    published_sentences,
    pyformlang_grammar,
    seconds,
    sentence_file,
    share,
    speedup,
    treebank,
)
from hgcompile.grammar.printing import to_text
from hgcompile.normal_forms.strict import to_strict
from hgcompile.reading.sources import to_grammar

NLTK_SCRIPT = (
    "import nltk, sys;"
    "nltk.CFG.fromstring(open(sys.argv[1], encoding='latin-1').read()).chomsky_normal_form()"
)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        yield from _in_process(Path(scratch))
        yield from _scoring()
        yield from _as_processes(Path(scratch))
        yield from _at_ten_times_the_size(Path(scratch))


def curves() -> Iterator[Curve]:
    series = {"hgcompile, to a saved artifact": [], "NLTK, reading only": []}
    with tempfile.TemporaryDirectory() as scratch:
        for copies in (1, 2, 4, 8, 16):
            path = _copies("atis", copies, Path(scratch))
            size = len(to_grammar(path).rules)
            ours, theirs = series.values()
            ours.append((size, seconds(lambda path=path: hgcompile.compile(path).save(scratch))))
            theirs.append((size, seconds(lambda path=path: _nltk_reads(path), repeats=1)))
    yield Curve("Compiling copies of ATIS", "rules", series)


def _nltk_reads(path: Path) -> nltk.CFG:
    return nltk.CFG.fromstring(path.read_text("latin-1"))


def _in_process(scratch: Path) -> Iterator[Row]:
    atis, commandtalk = large_grammar("atis"), large_grammar("commandtalk")
    yield speedup(
        "ATIS, text to saved artifact",
        seconds(lambda: hgcompile.compile(atis).save(scratch)),
        "NLTK reading and converting it",
        seconds(lambda: _nltk_reads(atis).chomsky_normal_form()),
        5,
    )
    ours = seconds(lambda: hgcompile.compile(commandtalk).save(scratch))
    theirs = seconds(lambda: _nltk_reads(commandtalk))
    yield share("CommandTalk, text to saved artifact", ours, "NLTK only reading it", theirs, 1.5)
    # Both keep what they work out on the grammar object, so each run gets a new one.
    our_grammars = [to_grammar(atis) for _ in range(3)]
    their_grammars = [pyformlang_grammar("atis") for _ in range(3)]
    yield speedup(
        "ATIS, grammar object to strict normal form",
        seconds(lambda: to_strict(our_grammars.pop())),
        "pyformlang `to_normal_form`",
        seconds(lambda: their_grammars.pop().to_normal_form()),
        3,
    )


def _scoring() -> Iterator[Row]:
    net, rules = hgcompile.compile(large_grammar("atis")), set(nltk_grammar("atis").productions())
    results = (net.parse(one.text) for one in published_sentences("atis") if one.parses)
    trees = [tree for result in results for tree in islice(result, 40)][:1400]
    yield share(
        f"`net.energy` on {len(trees):,} ATIS parses",
        seconds(lambda: net.energy(trees), repeats=9),
        "`set(tree.productions()) <= rules`",
        seconds(lambda: [set(tree.productions()) <= rules for tree in trees], repeats=9),
        0.6,
    )
    hrr = hgcompile.compile(net.grammar, binding="hrr")
    # An HRR keeps its last batch, so each list is timed once, after the tables have been made.
    hrr.energy(trees)
    for name, energy, many in (("tpr", net.energy, 10 * trees), ("hrr", hrr.energy, trees)):
        one, ten = (seconds(partial(energy, some), repeats=1) for some in (many[::10], many))
        work = f"`net.energy` on {len(many):,} ATIS parses, {name}"
        yield share(work, ten, "a tenth of them", one, 12)


def _command(*arguments: object, repeats: int = 1, **environment: str):
    return process(["-m", "hgcompile", *arguments], repeats, **environment)


def _as_processes(scratch: Path) -> Iterator[Row]:
    atis = large_grammar("atis")
    yield speedup(
        "`hgcompile --help`",
        _command("--help", repeats=5).seconds,
        '`python -c "import nltk"`',
        process(["-c", "import nltk"], repeats=5).seconds,
        5,
    )
    yield speedup(
        "`compile --no-verify` on ATIS, whole process",
        _command("compile", atis, "--no-verify", "-o", scratch, repeats=3).seconds,
        "a script in which NLTK reads and converts it",
        process(["-c", NLTK_SCRIPT, atis], repeats=3).seconds,
        2,
    )
    demo = ("compile", GRAMMARS / "english.pcfg", "-o", scratch)
    cold, warm = (_command(*demo, NUMBA_CACHE_DIR=str(scratch / "cache")) for _ in range(2))
    measured = f"{cold.seconds:.1f} s the first time, then {warm.seconds:.1f} s"
    yield Row("`compile` with checks on the English example, whole process", measured)
    for binding in ("tpr", "hrr"):
        compiling = _command(
            "compile", atis, "--binding", binding, "--no-verify", "-o", scratch, repeats=3
        )
        run = _command("export", scratch, "-o", scratch / "atis.npz", repeats=3)
        ratio = run.seconds / compiling.seconds
        measured = f"{ratio:.2f} times its time ({run.seconds:.2f} s), {run.megabytes:,.0f} MB"
        work, met = f"the default `export` of ATIS, {binding}", ratio <= 2 and run.megabytes < 500
        yield Row(work, measured, "`compile --no-verify`", "at most 2; 500 MB", met)
    (scratch / "treebank.pcfg").write_text(to_text(to_grammar(treebank()[1])), "utf-8")
    for title in ("ATIS", "CommandTalk", "treebank"):
        name = title.lower()
        path = scratch / "treebank.pcfg" if name == "treebank" else large_grammar(name)
        for binding in ("tpr", "hrr"):
            run = _command("compile", path, "--binding", binding, "-o", scratch)
            size = (scratch / "network.safetensors").stat().st_size / 1e6
            share = json.loads((scratch / "report.json").read_bytes())["sentences"]["rule_share"]
            yield Row(
                f"`compile` with checks, {title}, {binding}",
                f"{run.megabytes:,.0f} MB, {run.seconds:.0f} s; {share:.1%} of usable rules "
                f"touched; artifact {size:.1f} MB",
                target="1 GB; 100%; 50 MB",
                met=run.megabytes < 1000 and share == 1 and size < 50,
            )
            if name != "treebank":
                run = _command("verify", scratch, "--sentences", sentence_file(name))
                measured = f"{run.megabytes:,.0f} MB, {run.seconds:.0f} s"
                work = f"`verify` on its test sentences, {title}, {binding}"
                yield Row(work, measured, "", "1 GB", run.megabytes < 1000)


def _at_ten_times_the_size(scratch: Path) -> Iterator[Row]:
    one, ten = (
        _command("compile", _copies("commandtalk", n, scratch), "--no-verify", "-o", scratch)
        for n in (1, 10)
    )
    time, memory = ten.seconds / one.seconds, ten.megabytes / one.megabytes
    yield Row(
        "`compile --no-verify` on ten copies of CommandTalk",
        f"{time:.1f} times the time ({ten.seconds:.1f} s), "
        f"{memory:.1f} times the memory ({ten.megabytes:,.0f} MB)",
        "one copy",
        "at most 12",
        max(time, memory) <= 12,
    )


def _copies(name: str, count: int, folder: Path) -> Path:
    """Makes one large grammar of copies that share no category and no word."""
    grammar = nltk_grammar(name)

    def written(symbol, copy):
        return repr(f"{symbol}{copy}") if isinstance(symbol, str) else f"{symbol}_{copy}"

    lines = [f"TOP -> {written(grammar.start(), copy)}" for copy in range(count)]
    lines += [
        f"{written(rule.lhs(), copy)} -> {' '.join(written(s, copy) for s in rule.rhs())}"
        for copy in range(count)
        for rule in grammar.productions()
    ]
    path = folder / f"{name}-{count}.cfg"
    path.write_text("\n".join(lines), "latin-1")
    return path
