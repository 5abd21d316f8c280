"""Score the trees in an exported file with its W, without hgcompile: python score.py FILE.npz"""

import sys

import numpy as np
import scipy.sparse

file, W = np.load(sys.argv[1]), scipy.sparse.load_npz(sys.argv[1])
print(f"W has {W.shape[0]:,} rows and {W.nnz:,} weights")
for tree, a in zip(file["trees"], file["states"], strict=True):
    energy = file["constant"] - file["bias"] @ a - a @ W @ a
    print(f"energy {energy:z.2f} by W: {tree}")
