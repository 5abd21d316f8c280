"""What a file of the recurrent network holds beside its matrices, with a readme that runs it."""

import numpy as np

from hgcompile.export.readme import CODE_HEADING
from hgcompile.parsers.recurrent.network import Measured, rejection_bits
from hgcompile.support.arrays import Arrays
from hgcompile.support.version import __version__

_INTRODUCTION = """\
A recurrent network, compiled by hgcompile from a grammar's probabilities. It reads a sentence word
by word and then its end, and keeps only a state of D numbers. It approximates the grammar: see
error and wrong_verdicts. Words are numbered from 0, and the end comes after the last of them. A tag
is a category with word rules, and the last tag is the end's. After the end it starts afresh.

emission        (words + 1, tags): each word's probability, given its tag
transition      (tags, D, D): how each tag changes the state
readout         (D, tags): from the state to the probability of each tag coming next
floor           (tags): the least probability of each tag
fallback        (tags, D): the state after a tag that was not expected
initial         (D): the state before the first word
vocabulary      the words, in the order of their numbers. Those of a Lark grammar are its terminals,
                and an induced grammar has classes for the words that it lacks
rejection       (words + 1): a sentence is rejected if a word or the end has this surprisal or more
error           the mean distance of its surprisals from the exact ones, in bits a word, on
                sentences drawn from the grammar
wrong_verdicts  the share that it misjudges of such sentences and their ungrammatical neighbours
seed            the seed that drew those sentences
version         the release of hgcompile that wrote this file"""

_OF_ONNX = """\
The first six are the model's initializers, and the others are in its metadata, each as JSON. It
takes words (batch, length) in int64, and gives surprisal (batch, length) in bits, and the states
(batch, length, D) before the words. Pad a short sentence with more ends, and ignore those."""

_OF_PT2 = """\
The first six are in the program's state_dict, and the others are stored beside this text, each as
JSON. The program reads one word. It takes states (batch, D) in float64 and words (batch) in int64,
and gives the next states, the words' surprisals in bits, and the given states as it scaled them."""

_LOAD_MAT = """\
def load(path):
    import scipy.io

    file = scipy.io.loadmat(path)
    for name in ("floor", "initial", "rejection", "error", "wrong_verdicts", "seed"):
        file[name] = file[name].ravel()
    file["vocabulary"] = ["".join(cell) for cell in file["vocabulary"].ravel()]
    return file"""

_RUN_ARRAYS = '''\
def run(file, rows):
    """The surprisal of each word, in bits, and the state before it."""
    state, surprisals, states = file["initial"], [], []
    for word in file["emission"][rows]:
        tags = state @ file["readout"]
        state, tags = state / tags.sum(), tags / tags.sum()
        raised = np.maximum(file["floor"] - tags, 0)
        surprisals.append(-np.log2((tags + raised) @ word / (1 + raised.sum())))
        states.append(state)
        state = sum(
            word[tag] * (state @ file["transition"][tag] + raised[tag] * file["fallback"][tag])
            for tag in np.flatnonzero(word)
        )
    return np.array(surprisals), np.array(states)'''

_RUN_ONNX = '''\
def load(path):
    import json, onnxruntime

    session = onnxruntime.InferenceSession(path)
    stored = session.get_modelmeta().custom_metadata_map
    return {name: json.loads(stored[name]) for name in stored if name != "readme"} | {
        "model": session
    }

def run(file, rows):
    """The surprisal of each word, in bits, and the state before it."""
    surprisals, states = file["model"].run(None, {"words": np.array([rows], np.int64)})
    return surprisals[0], states[0]'''

_RUN_PT2 = '''\
def load(path):
    import json, torch

    stored = {"readme": ""}
    module = torch.export.load(path, extra_files=stored).module()
    return {name: json.loads(stored[name]) for name in stored if name != "readme"} | {
        "model": module
    }

def run(file, rows):
    """The surprisal of each word, in bits, and the state before it."""
    import torch

    state, surprisals, states = file["model"].initial[None], [], []
    for row in rows:
        state, bits, scaled = file["model"](state, torch.tensor([row]))
        surprisals.append(bits.item())
        states.append(scaled[0].numpy())
    return np.array(surprisals), np.array(states)'''

_SENTENCES = '''\
def rows_of(file, words):
    """The number of each word in a list, and then the end's."""
    numbers = {str(word): number for number, word in enumerate(file["vocabulary"])}
    return [numbers[word] for word in words] + [len(numbers)]

def surprisal(file, words):
    return run(file, rows_of(file, words))[0]

def accepts(file, words):
    if not set(words) <= set(file["vocabulary"]):
        return False
    rows = rows_of(file, words)
    return bool(np.all(run(file, rows)[0] < np.take(file["rejection"], rows)))'''

# For each format, what is particular to it in words, and in code.
_PARTS = {
    ".npz": ("", _RUN_ARRAYS),
    ".mat": ("", f"{_LOAD_MAT}\n\n{_RUN_ARRAYS}"),
    ".onnx": (_OF_ONNX, _RUN_ONNX),
    ".pt2": (_OF_PT2, _RUN_PT2),
}
SUFFIXES = tuple(_PARTS)


def entries(network: Measured) -> Arrays:
    return {
        "vocabulary": network.vocabulary,
        "rejection": rejection_bits(network.matrices.emission),
        "error": np.array(network.error),
        "wrong_verdicts": np.array(network.wrong_verdicts),
        "seed": np.array(network.seed),
        "version": [__version__],
    }


def readme(suffix: str) -> str:
    words, code = _PARTS[suffix]
    opened = "dict(numpy.load(path))" if suffix == ".npz" else "load(path)"
    heading = f"{CODE_HEADING} {opened}:"
    parts = _INTRODUCTION, words, heading, "import numpy as np", code, _SENTENCES
    return "\n\n".join(filter(None, parts)) + "\n"
