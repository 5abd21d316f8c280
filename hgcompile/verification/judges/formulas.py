"""Computes the energies and states that an export's arrays define, from those arrays alone."""

import numpy as np

from hgcompile.support.arrays import Arrays, Floats, Integers, Longs

_SIDES = ("left", "right")


def tree_energies(arrays: Arrays, nodes: Arrays) -> Floats:
    """Score trees by the three factors.

    `nodes` has the nodes of all trees, one tree after another.
    """
    filler, strength = nodes["filler"], np.append(arrays["strength"], 0)
    category = np.append(np.append(arrays["is"], -1)[filler], -1)

    def mismatch(supplied: Integers, needed: Integers) -> Floats:
        return np.where(supplied == needed, 0, strength[supplied] + strength[needed])

    terms = np.append(arrays["penalty"], 0)[filler]
    for side in _SIDES:
        terms += mismatch(category[nodes[side]], np.append(arrays[f"need_{side}"], -1)[filler])
    at_root = mismatch(category[nodes["root"]], arrays["start"])
    return np.add.reduceat(terms, nodes["root"]) + at_root


def violation_counts(arrays: Arrays, nodes: Arrays) -> Floats:
    ones = {name: np.sign(arrays[name]) for name in ("strength", "penalty")}
    return tree_energies(arrays | ones, nodes)


def soft_energy(arrays: Arrays, activations: Floats, left: Longs, right: Longs) -> float:
    """Score one tree from activations of shape (nodes, fillers). Its root is node 0."""
    supplied = np.vstack([_by_category(arrays, "is", activations.T).T, 0 * arrays["strength"]])
    squares = (supplied[0] - (np.arange(supplied.shape[1]) == arrays["start"][0])) ** 2
    for side, child in zip(_SIDES, (left, right), strict=True):
        needed = _by_category(arrays, f"need_{side}", activations.T).T
        squares += ((supplied[child] - needed) ** 2).sum(0)
    return float(squares @ arrays["strength"] + (activations**2).sum(0) @ arrays["penalty"])


def folded_energy(arrays: Arrays, table: Floats) -> float:
    """Score a folded state, given as a table of shape (fillers, d), by the five factors."""
    mismatch = _by_category(arrays, "is", table)
    mismatch[arrays["start"][0]] -= arrays["role_root"]
    for side in _SIDES:
        mismatch -= _by_category(arrays, f"need_{side}", table) @ arrays[f"role_{side}"].T
    return float(arrays["strength"] @ (mismatch**2).sum(1) + arrays["penalty"] @ (table**2).sum(1))


def folded_energies(arrays: Arrays, nodes: Arrays) -> Floats:
    """Score trees as `folded_energy` does, but from only the rows that each of them uses."""
    roles, filler, roots = node_roles(arrays, nodes), nodes["filler"], nodes["root"]
    tree = np.searchsorted(roots, np.arange(len(filler)), "right") - 1
    owners, categories = [np.arange(len(roots))], [np.repeat(arrays["start"], len(roots))]
    terms = [np.tile(-arrays["role_root"], (len(roots), 1))]
    for name, side in (("is", None), ("need_left", "left"), ("need_right", "right")):
        rows = np.flatnonzero(np.append(arrays[name], -1)[filler] >= 0)
        owners.append(tree[rows])
        categories.append(arrays[name][filler[rows]])
        terms.append(roles[rows] @ -arrays[f"role_{side}"].T if side else roles[rows])
    mismatches = _weighed_squares(
        np.concatenate(owners), np.concatenate(categories), np.vstack(terms), arrays["strength"]
    )
    if not arrays["penalty"].any():
        return mismatches
    return mismatches + _weighed_squares(tree, filler, roles, arrays["penalty"])


def node_roles(arrays: Arrays, nodes: Arrays) -> Floats:
    """Compute each node's role vector, one level of the trees at a time."""
    roles, level = np.zeros((len(nodes["filler"]), len(arrays["role_root"]))), nodes["root"]
    roles[level] = arrays["role_root"]
    while len(level):
        below = []
        for side in _SIDES:
            parents = level[nodes[side][level] >= 0]
            below.append(nodes[side][parents])
            roles[below[-1]] = roles[parents] @ arrays[f"role_{side}"].T
        level = np.concatenate(below)
    return roles


def folded_state(arrays: Arrays, table: Floats) -> Floats:
    return np.ravel(arrays["vectors"].T @ table if "vectors" in arrays else table)


def explicit_state(arrays: Arrays, activations: Floats) -> Floats:
    """Convert activations of shape (positions, fillers) to a state in the file's basis."""
    if "vectors" not in arrays:
        return activations.ravel()
    rows, blocks = activations @ arrays["vectors"], []
    for depth in range(len(rows).bit_length()):
        block = rows[2**depth - 1 : 2 ** (depth + 1) - 1].reshape(*[2] * depth, -1)
        for axis in range(depth):
            block = np.moveaxis(np.tensordot(arrays["roles"], block, (0, axis)), 0, axis)
        blocks.append(block.ravel())
    return np.concatenate(blocks)


def times_w(arrays: Arrays, states: Floats) -> Floats:
    if "W" in arrays:
        return np.asarray(arrays["W"] @ states.T).T
    return np.fft.irfft(np.fft.rfft(arrays["column"]) * np.fft.rfft(states), states.shape[1])


def matrix_energies(arrays: Arrays, states: Floats) -> Floats:
    """Return constant - bias.a - a.W.a for each row a of `states`."""
    pairs = np.vecdot(states, times_w(arrays, states))
    return np.asarray(arrays["constant"].item() - states @ arrays["bias"] - pairs)


def _by_category(arrays: Arrays, factor: str, by_filler: Floats) -> Floats:
    """Multiply one of the three factors by a table that has a row for each filler."""
    total = np.zeros((len(arrays["strength"]) + 1, by_filler.shape[1]))
    np.add.at(total, arrays[factor], by_filler)
    return total[:-1]


def _weighed_squares(trees: Longs, rows: Longs, terms: Floats, weights: Floats) -> Floats:
    """For each tree, sum weight x |the sum of a row's terms|^2 over the rows."""
    from scipy import sparse

    keys, groups = np.unique(trees * (len(weights) + 1) + rows + 1, return_inverse=True)
    sums = sparse.csr_array((np.ones(len(groups)), (groups, np.arange(len(groups))))) @ terms
    tree, row = np.divmod(keys, len(weights) + 1)
    squares = np.append(0, weights)[row] * np.einsum("gk,gk->g", sums, sums)
    return np.asarray(np.bincount(tree, squares), float)
