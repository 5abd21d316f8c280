"""The PyTorch parser is timed beside torch-struct, counts ATIS's parses, and learns a grammar.

`python -m benchmarks.parser --device cuda` times the modules on a device, without NLTK or Numba.
torch-struct is no dependency: `pip install --no-deps torch-struct` adds its rows.
"""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

import hgcompile
from benchmarks import measuring
from benchmarks.measuring import GRAMMARS, Row, speedup
from hgcompile.reading.sources import trees_of_all
from hgcompile.treebank.evalb import Bracketing

ENGLISH = GRAMMARS / "english.pcfg"
WORDS, SPEEDUP, LEARNING_ERROR, SEEDS = 20, 3, 0.02, 10


def seconds(work: Callable[[], object], device: str) -> float:
    """Gives the least time of some warm runs: processor time, or for a GPU wall time."""
    if device == "cpu":
        return measuring.seconds(work, 5)
    times = []
    for _ in range(10):
        torch.accelerator.synchronize()
        began = time.perf_counter()
        work()
        torch.accelerator.synchronize()
        times.append(time.perf_counter() - began)
    return min(times)


def sentences_of(net: hgcompile.Network, count: int) -> list[list[str]]:
    """Makes sentences of just WORDS words, as the best ones under random scores for all words."""
    parser = net.to_torch(kind="parser", words=WORDS, temperature=0, quiet=True)
    scores = 3 * np.random.default_rng(0).normal(size=(count, WORDS, len(parser.vocabulary)))
    with torch.no_grad():
        chosen = parser(scores, [WORDS] * count).words.argmax(2)
    return [[parser.vocabulary[word] for word in row] for row in chosen.tolist()]


def torch_struct_of(strict: hgcompile.Network, device: str) -> Callable:
    """Builds torch-struct's CKY for the strict form, from word scores to log probabilities.

    It keeps categories of one word apart from those of several, and each is given no more.
    """
    from torch_struct import CKY, LogSemiring

    constraints = strict.artifact.constraints
    rules = list(enumerate(constraints.columns))[constraints.first_rule :]
    children = {child for _, (_, *both) in rules if both[1] >= 0 for child in both}
    phrases = sorted({parent for _, (parent, _, right) in rules if right >= 0})
    tags = sorted({parent for _, (parent, _, right) in rules if right < 0} & children)
    symbols, words = np.array(phrases + tags), list(constraints.words.values())
    impossible = -1e5  # This stands for -inf in torch-struct.
    lexicon = torch.full((len(words), len(tags)), impossible)
    table = torch.full((len(phrases), len(symbols), len(symbols)), impossible)
    for filler, (parent, left, right) in rules:
        if right >= 0:
            cells = np.ix_(symbols == left, symbols == right)
            table[phrases.index(parent)][cells] = -constraints.cost[filler]
        elif parent in tags:
            lexicon[words.index(left), tags.index(parent)] = -constraints.cost[filler]
    roots = torch.where(torch.tensor(phrases) == constraints.start, 0, impossible).to(device)
    lexicon, table = lexicon.to(device).requires_grad_(), table.to(device).requires_grad_()

    def log_probability(scores: torch.Tensor) -> torch.Tensor:
        terms = (scores.unsqueeze(3) + lexicon).logsumexp(2)
        batch = len(scores)
        potentials = terms, table.expand(batch, -1, -1, -1).contiguous(), roots.expand(batch, -1)
        return CKY(LogSemiring).sum(potentials, [WORDS] * batch)

    return log_probability


def speed_rows(device: str, batches: list[int]) -> Iterator[Row]:
    """Times forward and backward passes in float32, to the word scores and the rule weights."""
    net = hgcompile.compile(ENGLISH)
    strict, sentences = (
        hgcompile.compile(ENGLISH, normal_form="strict"),
        sentences_of(net, max(batches)),
    )
    parser = net.to_torch(kind="parser", words=WORDS, quiet=True)
    with torch.no_grad():
        exact = parser(*parser.inputs(sentences)).harmony.float()
    parser.float().to(device)
    for batch in batches:
        scores, lengths = parser.inputs(sentences[:batch])
        scores = scores.clamp(min=-1e5).requires_grad_()
        contenders = [lambda scores, lengths=lengths: parser(scores, lengths).harmony]
        if find_spec("torch_struct"):
            contenders.append(torch_struct_of(strict, device))
        times = []
        for harmony in contenders:
            if not torch.allclose(harmony(scores).cpu(), exact[:batch], atol=1e-3):
                raise RuntimeError("a log probability is not that of the processor in float64")
            times.append(seconds(lambda f=harmony, x=scores: f(x).sum().backward(), device))
        work = f"PyTorch parser on {device}, forward and backward, {batch:,} × {WORDS} words"
        if len(times) == 1:
            yield Row(work, f"{times[0]:.3g} s; torch-struct is not installed")
        else:
            yield speedup(work, times[0], "torch-struct's CKY", times[1], SPEEDUP)


def module_rows(device: str) -> Iterator[Row]:
    """Times the other modules, and checks each against what it gives on the processor."""
    net, batch = hgcompile.compile(ENGLISH), 256
    hrr = hgcompile.compile(ENGLISH, binding="hrr", dim=1024)
    trees = ["(S (NP (Pro she)) (VP (V slept)))", "(S (NP (Det the)) (VP (V slept)))"] * (
        batch // 2
    )
    best = net.to_torch(kind="parser", words=WORDS, temperature=0, quiet=True)
    knotted = hgcompile.Grammar.fromstring("S -> S S [0.2] | 'a' S [0.3] | S [0.1] | [0.4]")
    cyclic = hgcompile.compile(knotted).to_torch(kind="parser", words=WORDS, quiet=True)
    tree_energy, words = net.to_torch(kind="tree"), best.inputs(sentences_of(net, batch))
    with tempfile.TemporaryDirectory() as folder:
        program = torch.export.load(*net.export(Path(folder, "p.pt2"), kind="parser", words=WORDS))
    for name, module, inputs in [
        ("the parser at temperature 0", best, words),
        ("a parser with empty rules and cycles", cyclic, cyclic.inputs(["a " * WORDS] * batch)),
        ("the parser's .pt2", program, words),
        ("the energy of trees", tree_energy, tree_energy.inputs(trees)),
        ("the energy of HRR vectors", hrr.to_torch(), [torch.tensor(hrr.encode(trees))]),
    ]:
        with torch.no_grad():
            expected = _outputs(_on("cpu", module)(*inputs))
            module, inputs = _on(device, module), [tensor.to(device) for tensor in inputs]
            pairs = zip(_outputs(module(*inputs)), expected, strict=True)
            if not all(torch.allclose(a.cpu().double(), b.double()) for a, b in pairs):
                raise RuntimeError(f"on {device}, {name} gives other values")
            taken = seconds(lambda module=module, inputs=inputs: module(*inputs), device)
        yield Row(f"{name} on {device}, forward, a batch of {batch}", f"{taken:.3g} s")


def _on(device: str, module):
    if isinstance(module, torch.nn.Module):
        return module.to(device)
    from torch.export.passes import move_to_device_pass

    return move_to_device_pass(module, device).module()


def _outputs(result) -> list[torch.Tensor]:
    """Lists a module's outputs, but none of a parser's that depend on how it breaks a tie."""
    if isinstance(result, torch.Tensor):
        return [result]
    named = result if isinstance(result, dict) else result._asdict()
    return [named["harmony"], named["words"]]


def atis_row(device: str) -> Row:
    net = hgcompile.compile(measuring.large_grammar("atis"))
    lines = [(s.text.split(), s.parses) for s in measuring.published_sentences("atis")]
    cases = [case for case in lines if net.artifact.constraints.words.keys() >= set(case[0])]
    longest = max(len(words) for words, _ in cases)
    parser = net.to_torch(kind="parser", words=longest, normalize=False, quiet=True).to(device)
    right, began = 0, time.process_time() if device == "cpu" else time.perf_counter()
    with torch.no_grad():
        for words, count in cases:
            right += parser(*parser.inputs([words])).harmony.exp().round().item() == count
    taken = (time.process_time() if device == "cpu" else time.perf_counter()) - began
    return Row(
        f"PyTorch parser on {device}, ATIS's published counts, {parser.units:,} units",
        f"{right} of {len(cases)}, in {taken / len(cases):.2g} s each",
        target="all",
        met=right == len(cases),
    )


def learning_row() -> Row:
    from tests.oracles.learning import TRUTH, largest_error, learn

    errors = [largest_error(TRUTH, learn(TRUTH, 2000, seed)) for seed in range(SEEDS)]
    return Row(
        f"rule probabilities learned from 2,000 raw sentences, {SEEDS} samples",
        f"largest error {np.median(errors):.3f} as a median, and {max(errors):.3f} at most; "
        f"{sum(error < LEARNING_ERROR for error in errors)} samples within {LEARNING_ERROR}",
        target=str(LEARNING_ERROR),
        met=max(errors) < LEARNING_ERROR,
    )


def train_on_long_sentences() -> None:
    """Takes one step on 32 trees of up to 40 words, with their negative log probability."""
    from benchmarks import inducing

    trees = trees_of_all(inducing.files(), None)
    parser = inducing.compiled(trees).to_torch(kind="parser", words=40, quiet=True)
    fitting = [tree for tree in trees if len(Bracketing.of(tree).words) <= 40]
    golds = sorted(fitting, key=lambda tree: len(Bracketing.of(tree).words))[-32:]
    inputs = parser.inputs(golds)
    span_scores = torch.randn(32, 41, 41, len(parser.labels), requires_grad=True)
    loss = -parser.log_prob(golds, *inputs, span_scores=span_scores).mean()
    loss.backward()
    if not (loss.isfinite() and span_scores.grad.any() and parser.weight.grad.isfinite().all()):
        raise RuntimeError("the step gave no usable gradient")


def memory_row() -> Row:
    code = "from benchmarks.parser import train_on_long_sentences as step; step()"
    run = measuring.process(["-c", code])
    return Row(
        "PyTorch parser, induced grammar, one training step on 32 trees of 40 words",
        f"{run.megabytes:,.0f} MB, in {run.seconds:.3g} s for the whole process",
        target="under 4,000 MB",
        met=run.megabytes < 4000,
    )


def rows() -> Iterator[Row]:
    yield from speed_rows("cpu", [8, 64])
    yield atis_row("cpu")
    yield learning_row()
    yield memory_row()


def main() -> None:
    options = argparse.ArgumentParser("python -m benchmarks.parser")
    options.add_argument("--device", default="cpu", help="such as cuda; default: cpu")
    options.add_argument("--batches", type=int, nargs="+", default=[64, 1024], metavar="N")
    arguments = options.parse_args()
    warnings.simplefilter("ignore", hgcompile.GrammarWarning)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads")
    parts = [speed_rows(arguments.device, arguments.batches), module_rows(arguments.device)]
    if "NLTK_DATA" in os.environ:
        parts.append(map(atis_row, [arguments.device]))
    for row in (row for part in parts for row in part):
        print(f"{row.work}: {row.measured}{row.peer and ', beside ' + row.peer}", flush=True)


if __name__ == "__main__":
    main()
