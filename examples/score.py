"""Score the trees in an exported file with NumPy alone: python score.py FILE.npz"""

import sys

import numpy as np

file = np.load(sys.argv[1])
filler, left, right, roots = (file[name] for name in ("filler", "left", "right", "root"))
names, strength = file["filler_names"], np.append(file["strength"], 0)
# A child of -1 picks the last entry, which stands for no category.
category = np.append(file["is"][filler], -1)


def mismatch(supplied, needed):
    return (strength[supplied] + strength[needed]) * (supplied != needed)


def words(node):
    if left[node] < 0:
        return [] if " -> " in names[filler[node]] else [names[filler[node]].strip("'")]
    return words(left[node]) + (words(right[node]) if right[node] >= 0 else [])


by_node = file["penalty"][filler]
by_node += mismatch(category[left], file["need_left"][filler])
by_node += mismatch(category[right], file["need_right"][filler])
energies = np.add.reduceat(by_node, roots) + mismatch(category[roots], file["start"])
for root, energy in zip(roots, energies, strict=True):
    print(f"energy {energy:g}, from the file alone:", *words(root))
