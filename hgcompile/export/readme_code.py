"""An export's readme has Python code, by which the file is used without hgcompile.

Every kind of export has the same names: `load`, `tree_nodes`, `tree_energy` and, where it has a
flat form, `tree_state` and `state_energy`. The tests run each of them.
"""

from collections.abc import Collection, Iterator

_IMPORTS = """\
import re

import numpy as np"""

_LOAD_MAT = """\
def load(path):
    import scipy.io

    file = {{}}
    for name, value in scipy.io.loadmat(path).items():
        if name in {tables}:
            file[name] = value
        elif not name.startswith("__"):
            is_text = value.dtype == object
            file[name] = ["".join(cell) for cell in value.ravel()] if is_text else value.ravel()
    return file"""

_LOAD_MTX = """\
def load(path):
    import pathlib, scipy.io

    path, file = pathlib.Path(path), {{}}
    for name in {texts}:
        file[name] = path.with_suffix(f".{{name}}.txt").read_text("utf-8").split("\\n")[:-1]
    for name in {numbers}:
        value = scipy.io.mmread(path if name == {first!r} else path.with_suffix(f".{{name}}.mtx"))
        value = value.tocsr() if name in ("W", "factors") else value.toarray()
        file[name] = value if name in {tables} else value.ravel()
    return file"""

_OPEN_ONNX = """\
    import json, onnxruntime

    session = onnxruntime.InferenceSession(path)
    stored = session.get_modelmeta().custom_metadata_map
    names = [entry.name for entry in session.get_inputs()]
    file = {{"model": lambda *inputs: session.run(["energy"], dict(zip(names, inputs)))[0]}}"""

_OPEN_PT2 = """\
    import json, torch

    stored = {{"readme": ""}}
    module = torch.export.load(path, extra_files=stored).module()
    file = {{"model": lambda *inputs: module(*map(torch.tensor, inputs))}}"""

_LOAD_MODEL = '''\
def load(path):
    """The stored entries, and under "model" a function that runs it on NumPy arrays."""
{opening}
    for name in set(stored) - {{"readme"}}:
        value = json.loads(stored[name])
        if name.endswith("phases"):
            value = [np.frombuffer(bytes.fromhex(row), np.uint8) for row in value]
        file[name] = value if name in {texts} else np.array(value)
    return file'''

_LOADERS = {
    ".npz": "",
    ".mat": _LOAD_MAT,
    ".mtx": _LOAD_MTX,
    ".onnx": _LOAD_MODEL.replace("{opening}", _OPEN_ONNX),
    ".pt2": _LOAD_MODEL.replace("{opening}", _OPEN_PT2),
}

_TREE_NODES = '''\
def tree_nodes(file, tree):
    """The filler, left and right of each node of a tree such as "(S (A a) (B b))", root first."""
    numbers = {str(name): number for number, name in enumerate(file["category_names"])}
    nodes, unclosed = [], [[]]

    def add(name, children=(), is_helper=False):
        if name not in numbers and not is_helper:
            raise ValueError(f"the grammar lacks {name}; give this tree to --trees")
        rows = [row for row, _ in children] + [-1, -1]
        below = [file["is"][nodes[row][0]] if row >= 0 else -1 for row in rows[:2]]
        category = numbers.get(f"<{name}>" if is_helper else name, -1)
        nodes.append((choose_filler(file, category, *below), *rows[:2]))
        return len(nodes) - 1, name

    for token in re.findall(r"[()]|(?:\\\\.|[^\\s()])+", tree):
        if token == "(":
            unclosed.append([])
        elif token != ")":
            unclosed[-1].append(re.sub(r"\\\\([()\\\\ ])", r"\\1", token))
        else:
            label, *given = unclosed.pop()
            children = [add(repr(c)) if isinstance(c, str) else c for c in given]
            for at, child in enumerate(children):
                if isinstance(given[at], str) and len(given) > 1:
                    children[at] = add(child[1], [child], True)
            while len(children) > 2:
                children[:2] = [add(f"{children[0][1]} {children[1][1]}", children[:2], True)]
            unclosed[-1].append(add(label, children))
    if len(unclosed) > 1 or len(unclosed[0]) != 1:
        raise ValueError("this text is not one tree")
{root_test}    filler, *children = np.array(nodes[::-1], np.int64).T.copy()
    return filler, *(np.where(child < 0, -1, len(nodes) - 1 - child) for child in children)'''

_ROOT_TEST = """\
    if file["is"][nodes[-1][0]] != file["start"][0]:
        raise ValueError("its root is not the start; give this tree to --trees")
"""

_NEAREST_FILLER = '''\
def choose_filler(file, category, left, right):
    """The category's filler that fits these children best, or else <unknown>."""
    fillers, strength = np.flatnonzero(file["is"] == category), np.append(file["strength"], 0)
    misfit = 0
    for needs, child in ((file["need_left"][fillers], left), (file["need_right"][fillers], right)):
        misfit = misfit + (needs != child) * (strength[needs] + strength[child])
    return fillers[misfit.argmin()] if len(fillers) else 0'''

_EXACT_FILLER = '''\
def choose_filler(file, category, left, right):
    """The category's filler that needs just these children."""
    fits = (file["is"] == category) & (file["need_left"] == left) & (file["need_right"] == right)
    for filler in np.flatnonzero(fits & (file["penalty"] == 0)):
        return filler
    raise ValueError("a node is no rule of the normal form; give this tree to --trees")'''

_TREE_ENERGY = '''\
def tree_energy(file, filler, left, right, root=0):
    """The exact energy of one tree, at any depth, from the three factors."""
    def mismatch(node, needed):
        supplied = file["is"][filler[node]] if node >= 0 else -1
        if supplied == needed:
            return 0
        return sum(file["strength"][category] for category in (supplied, needed) if category >= 0)

    energy, nodes = mismatch(root, file["start"][0]), [root]
    for node in nodes:
        energy += file["penalty"][filler[node]]
        for child, needs in ((left[node], "need_left"), (right[node], "need_right")):
            energy += mismatch(child, file[needs][filler[node]])
            if child >= 0:
                nodes.append(child)
    return energy'''

_FOLD = '''\
def fold(file, filler, left, right, root=0):
    """The table A of shape (fillers, d), in which each node adds its role to its filler's row."""
    A, nodes = np.zeros((len(file["is"]), len(file["role_root"]))), [(root, file["role_root"])]
    for node, role in nodes:
        A[filler[node]] += role
        for child, step in ((left[node], "role_left"), (right[node], "role_right")):
            if child >= 0:
                nodes.append((child, file[step] @ role))
    return A

def folded_energy(file, A):
    """What the folded W gives, computed from its five factors."""
    used = np.flatnonzero(A.any(axis=1))
    M = np.zeros((len(file["strength"]) + 1, A.shape[1]))  # The last row takes the needs of -1.
    M[file["start"][0]] -= file["role_root"]
    np.add.at(M, file["is"][used], A[used])
    np.add.at(M, file["need_left"][used], -A[used] @ file["role_left"].T)
    np.add.at(M, file["need_right"][used], -A[used] @ file["role_right"].T)
    penalties = file["penalty"][used] @ (A[used] ** 2).sum(1)
    return file["strength"] @ np.einsum("ck,ck->c", M[:-1], M[:-1]) + penalties'''

_FOLDED_STATE = """\
def tree_state(file, filler, left, right, root=0):
    return ({mixing}fold(file, filler, left, right, root)).ravel()"""

_FOLDED_STATE_ENERGY = """\
def state_energy(file, a):
    return folded_energy(file, {unmixing}a.reshape(-1, len(file["role_root"])))"""

_EXPLICIT_STATE = '''\
def tree_state(file, filler, left, right, root=0):
    """One block for each depth, with a row for each position at that depth."""
    vectors = file["vectors"] if "vectors" in file else None
    roles = file["roles"] if "roles" in file else np.eye(2)
    width = len(file["is"]) if vectors is None else vectors.shape[1]
    a, nodes = np.zeros((2 ** (file["depth"][0] + 1) - 1, width)), [(root, np.ones(1))]
    for node, role in nodes:
        if len(role) > len(a):
            raise ValueError("this tree is deeper than W")
        vector = np.arange(width) == filler[node] if vectors is None else vectors[filler[node]]
        a[len(role) - 1 : 2 * len(role) - 1] += np.outer(role, vector)
        for side, child in enumerate((left[node], right[node])):
            if child >= 0:
                nodes.append((child, np.kron(role, roles[side])))
    return a.ravel()'''

_MATRIX_ENERGY = """\
def state_energy(file, a):
{matrix}
    return file["constant"].item() - file["bias"] @ a - a @ (W @ a)"""

_MATRIX_OF_NPZ = """\
    import scipy.sparse

    W = scipy.sparse.csr_array((file["data"], file["indices"], file["indptr"]), (len(a), len(a)))"""

_CIRCULANT_ENERGY = """\
def state_energy(file, a):
    W_a = np.fft.irfft(np.fft.rfft(file["column"]) * np.fft.rfft(a), len(a))
    return file["constant"].item() - file["bias"] @ a - a @ W_a"""

_SPECTRUM_OF_VECTORS = """\
def spectrum(file, kind, row):
    return np.fft.rfft(file[kind + "vectors"][row])"""

_SPECTRUM_OF_PHASES = """\
def spectrum(file, kind, row):
    terms = np.zeros(len(file["bias"]) // 2 + 1, complex)
    every, band = np.arange(len(terms)), file.get("band", [])
    at = {"category_": band, "role_": every}.get(kind, np.delete(every, band))
    terms[at] = np.exp(2j * np.pi * file[kind + "phases"][row] / 256)
    if kind == "category_":
        terms *= np.sqrt(file["strength"][row])
    if kind in ("filler_", "") and row in file.get("own_rows", ()):
        terms = np.fft.rfft(file["own_vectors"][list(file["own_rows"]).index(row)])
    if kind == "filler_" and file["penalty"][row]:
        phases = file["penalty_phases"][np.count_nonzero(file["penalty"][:row])]
        terms[band] = np.sqrt(file["penalty"][row]) * np.exp(2j * np.pi * phases / 256)
    return terms"""

_CANCELLING_STATE = '''\
def tree_state(file, filler, left, right, root=0):
    """The sum, over the nodes, of position (*) (own vector + what it is - what it needs)."""
    total, nodes = 0, [(root, 0, 1)]
    for node, depth, position in nodes:
        f = filler[node]
        vector = spectrum(file, "filler_", f) + spectrum(file, "category_", file["is"][f])
        for side, child, needs in ((0, left[node], "need_left"), (1, right[node], "need_right")):
            role = spectrum(file, "role_", 2 * depth + side)
            if file[needs][f] >= 0:
                vector = vector - role * spectrum(file, "category_", file[needs][f])
            if child >= 0:
                nodes.append((child, depth + 1, position * role))
        total = total + position * vector
    return np.fft.irfft(total, len(file["bias"]))'''

_SUMMED_STATE = '''\
def tree_state(file, filler, left, right, root=0):
    """The sum, over the nodes, of position (*) the filler's vector for even or odd depths."""
    total, nodes, count = 0, [(root, 0, 1)], len(file["is"])
    for node, depth, position in nodes:
        total = total + position * spectrum(file, "", depth % 2 * count + filler[node])
        for side, child in enumerate((left[node], right[node])):
            if child >= 0 and depth == file["depth"][0]:
                raise ValueError("this tree is deeper than W")
            if child >= 0:
                role = spectrum(file, "", 2 * (count + depth) + side)
                nodes.append((child, depth + 1, position * role))
    return np.fft.irfft(total, len(file["bias"]))'''

_MODEL_ENERGY = '''\
def model_energy(file, filler, left, right):
    """What the model gives one tree, as a batch of one."""
    return float(file["model"]({inputs})[0])'''

_MODEL_INPUTS = {
    "states": "tree_state(file, filler, left, right)[None]",
    "filler": "filler[None], left[None], right[None]",
    "activations": '1.0 * (filler[None, :, None] == np.arange(len(file["is"]))), left[None], '
    "right[None]",
}

_RUN_PARSER = '''\
def run_parser(file, words):
    """The parser's outputs for one list of words."""
    if len(words) > file["words"]:
        raise ValueError(f"this parser takes at most {file['words']} words")
    scores = np.full(file["scores_shape"], -np.inf)
    for place, word in enumerate(words):
        scores[place].reshape(-1, scores.shape[-1])[0, file["vocabulary"].index(word)] = 0
    outputs = file["model"](scores[None], np.array([len(words)]))
    return {name: tensor[0].numpy() for name, tensor in outputs.items()}

def phrases(file, words):
    """Each phrase that a tree of the words can have, as (category, begin, end, probability)."""
    spans, names = run_parser(file, words)["spans"], file["category_names"]
    return [
        (names[file["span_categories"][column]], begin, end, float(spans[begin, end, column]))
        for begin, end, column in np.argwhere(spans > 1e-12).tolist()
    ]'''

_BEST_TREE = '''\
def best_tree(file, words):
    """The best tree of a list of words, as nested lists in the normal form, or None."""
    out, columns = run_parser(file, words), list(file["span_categories"])

    def tree(category, begin, end):
        if category not in columns:
            return words[begin]
        slot = begin, end, columns.index(category)
        filler, split = out["fillers"][slot], out["splits"][slot]
        left, right = file["need_left"][filler], file["need_right"][filler]
        below = [(left, begin, split), (right, split, end)]
        return [file["category_names"][category], *(tree(*c) for c in below if c[0] >= 0)]

    return tree(file["start"][0], 0, len(words)) if np.isfinite(out["harmony"]) else None'''

TEXTS = (
    "version",
    "filler_names",
    "category_names",
    "note",
    "units",
    "names",
    "trees",
    "vocabulary",
    "span_labels",
)
_TABLES = ("W", "factors", "roles", "role_left", "role_right", "duals", "states")
# A parser's `takes` is the first of these at temperature 0, and the second above it.
BEST_TREE, ALL_TREES = "best tree", "all trees"


def is_table(name: str) -> bool:
    """Tells whether the array of this name has two axes."""
    return name in _TABLES or name.endswith(("vectors", "phases"))


def code_for(names: Collection[str], suffix: str, takes: str, any_tree: bool) -> str:
    """Writes the code for a file with these arrays. `takes` is a model's first input, or empty.

    With `any_tree`, a tree that breaks rules is placed as hgcompile places it.
    """
    parts = list(filter(None, [_IMPORTS, _loading(names, suffix)]))
    if takes in (BEST_TREE, ALL_TREES):
        return "\n\n".join([*parts, _RUN_PARSER, *([_BEST_TREE] if takes == BEST_TREE else [])])
    parts += [
        _TREE_NODES.replace("{root_test}", "" if any_tree else _ROOT_TEST),
        _NEAREST_FILLER if any_tree else _EXACT_FILLER,
        _TREE_ENERGY,
        *(_circulant_code(names) if "column" in names else _tensor_product_code(names, suffix)),
    ]
    if takes:
        parts.append(_MODEL_ENERGY.format(inputs=_MODEL_INPUTS[takes]))
    return "\n\n".join(parts)


def _loading(names: Collection[str], suffix: str) -> str:
    """Writes the function `load` for a file with these arrays; NumPy needs none."""
    numbers = [name for name in names if name not in TEXTS]
    return _LOADERS[suffix].format(
        texts=[name for name in names if name in TEXTS],
        tables=list(filter(is_table, names)),
        numbers=numbers,
        first=numbers[0],
    )


def _circulant_code(names: Collection[str]) -> Iterator[str]:
    has_phases = "phases" in names or "role_phases" in names
    yield _CIRCULANT_ENERGY
    yield _SPECTRUM_OF_PHASES if has_phases else _SPECTRUM_OF_VECTORS
    yield _CANCELLING_STATE if "band" in names else _SUMMED_STATE


def _tensor_product_code(names: Collection[str], suffix: str) -> Iterator[str]:
    is_mixed = "vectors" in names
    if "role_root" in names:
        yield _FOLD
    if "depth" in names:
        yield _EXPLICIT_STATE
    elif "role_root" in names:
        yield _FOLDED_STATE.format(mixing='file["vectors"].T @ ' if is_mixed else "")
    if "W" in names:
        yield _MATRIX_ENERGY.format(
            matrix=_MATRIX_OF_NPZ if suffix == ".npz" else '    W = file["W"]'
        )
    elif "role_root" in names and "depth" not in names:
        yield _FOLDED_STATE_ENERGY.format(unmixing='file["duals"] @ ' if is_mixed else "")
