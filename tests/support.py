"""Random grammars and trees, and the plain judges that tests compare with."""

import hashlib
import importlib
import json
import re
import zipfile
from pathlib import Path

import nltk
import numpy as np
import safetensors
import safetensors.numpy
import scipy.io
from hypothesis import strategies as st

ROOT = Path(__file__).parent.parent
GRAMMARS = ROOT / "grammars"
# Release 0.2.0 wrote this for blouw2015.cfg, with D = 512.
STORED_FIT = ROOT / "tests/artifacts/format2-fitted-to-13-bindings.safetensors"
EXAMPLES = sorted(path for path in GRAMMARS.iterdir() if path.suffix != ".mrg")
CATEGORIES = ["S", "A", "B", "C"]
WORDS = ["a", "b", "c"]


@st.composite
def grammars(draw, weighted=False, longest=4):
    """NLTK grammars with empty rules, unit cycles, long and mixed rules, and useless parts."""
    categories = [nltk.Nonterminal(name) for name in CATEGORIES[: draw(st.integers(1, 4))]]
    symbols = st.sampled_from(categories + WORDS)
    sides = st.one_of(
        st.sampled_from(WORDS).map(lambda word: (word,)),
        st.lists(st.sampled_from(categories), max_size=2).map(tuple),
        st.lists(symbols, max_size=longest).map(tuple),
    )
    productions = []
    for category in categories:
        fewest = 1 if category == categories[0] else draw(st.sampled_from([1, 1, 1, 0]))
        rights = draw(st.lists(sides, min_size=fewest, max_size=4, unique=True))
        weights = [draw(st.integers(1, 5)) for _ in rights]
        productions += [
            nltk.ProbabilisticProduction(category, right, prob=weight / sum(weights))
            if weighted
            else nltk.Production(category, right)
            for right, weight in zip(rights, weights, strict=True)
        ]
    return (nltk.PCFG if weighted else nltk.CFG)(categories[0], productions)


@st.composite
def trees(draw, grammar, depth=4, faults=True):
    """Trees that mostly follow the grammar. Without `faults`, only the depth cuts them short."""

    def grow(category, levels):
        rights = [rule.rhs() for rule in grammar.productions(lhs=category)]
        if levels <= 1:
            rights = [rhs for rhs in rights if all(isinstance(item, str) for item in rhs)]
        if faults and draw(st.integers(0, 9)) == 9:
            symbols = [*WORDS, "z"] + [
                nltk.Nonterminal(n) for n in [*CATEGORIES, "Z"] if levels > 1
            ]
            right = draw(st.lists(st.sampled_from(symbols), max_size=4))
        else:
            right = draw(st.sampled_from(rights)) if rights else []
        children = [item if isinstance(item, str) else grow(item, levels - 1) for item in right]
        return nltk.Tree(category.symbol(), children)

    wrong_root = faults and draw(st.integers(0, 9)) == 9
    return grow(nltk.Nonterminal("A") if wrong_root else grammar.start(), depth)


def licensed(grammar, tree):
    rules = {(rule.lhs(), rule.rhs()) for rule in grammar.productions()}
    return tree.label() == grammar.start().symbol() and all(
        (rule.lhs(), rule.rhs()) in rules for rule in tree.productions()
    )


def stored_parts(path):
    """An artifact's metadata and tensors, read without hgcompile."""
    with safetensors.safe_open(path, "numpy") as stored:
        tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        return json.loads(stored.metadata()["hgcompile"]), tensors


def write_parts(path, metadata, tensors):
    """Write an artifact with a valid checksum, as the format's description says."""
    text = json.dumps(metadata | {"checksum": "0" * 64}, separators=(",", ":"))
    data = safetensors.numpy.save(tensors, {"hgcompile": text})
    path.write_bytes(data.replace(b"0" * 64, hashlib.sha256(data).hexdigest().encode(), 1))


def opened(path):
    """An export's entries and its readme's functions, as someone without hgcompile gets them."""
    if path.suffix == ".npz":
        readme = str(np.load(path)["readme"])
    elif path.suffix == ".mat":
        readme = scipy.io.loadmat(path)["readme"][0]
    elif path.suffix == ".mtx":
        readme = path.with_suffix(".readme.txt").read_text("utf-8")
    elif path.suffix == ".onnx":
        readme = importlib.import_module("onnx").load(path).doc_string
    else:
        with zipfile.ZipFile(path) as archive:
            (name,) = (name for name in archive.namelist() if name.endswith("/readme"))
            readme = archive.read(name).decode()
    code = {}
    exec(re.split(r"^In Python, with file = .*:$", readme, flags=re.MULTILINE)[1], code)
    return (dict(np.load(path)) if path.suffix == ".npz" else code["load"](path)), code
