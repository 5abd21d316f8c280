"""An exported file explains itself in a readme, with NumPy code that computes its energy."""

import textwrap
from collections.abc import Collection, Iterable

from hgcompile.artifact.file import Artifact
from hgcompile.export.readme_code import ALL_TREES, BEST_TREE, code_for
from hgcompile.grammar.model import Kind

CODE_HEADING = "In Python, with file ="

_INTRODUCTION = """\
Weights compiled by hgcompile from a context-free grammar. A tree has energy 0 exactly if it is
grammatical; otherwise the energy adds up the strengths of its missing and stray constituents, and
the penalties of its fillers. All numbering starts at 0, and -1 means none.

Trees are in a normal form with at most two children; an only child goes left. A rule with more
is split from the left by helpers such as <Det Adj>, and a word with siblings hangs under a helper
such as <'that'>. Each node holds a filler: a rule of that form, a word, or <unknown>."""

_STRICT = """\
This is the strict form, in which a tree also loses its empty nodes and the inner nodes of its
chains of only children."""

# The first of the three matrices that a file has is the one that NAME.mtx holds.
MEANINGS = {
    "W": "sparse and symmetric, with E(a) = constant - bias.a - a.W.a for a flat state a. From "
    "an .npz file, scipy.sparse.load_npz reads it",
    "factors": "Is, NeedL and NeedR stacked, as one sparse 0/1 matrix with a column a filler",
    "column": "the first column of the circulant W, with E(a) = constant - bias.a - a.W.a",
    "is": "for each filler, the category that it is",
    "need_left": "for each filler, the category that its left child must be",
    "need_right": "the same for its right child",
    "start": "the category that the root must be",
    "cost": "for each filler, -ln of its rule's probability, or 0; no part of the energy",
    "strength": "for each category, what a missing or a stray one adds to the energy",
    "penalty": "for each filler, what it adds to the energy by being there",
    "filler_names": "what each filler stands for",
    "category_names": "what each category stands for",
    "version": "the release of hgcompile that wrote this file",
    "role_root": "the role of the root, a unit vector of d numbers",
    "role_left": "d x d and orthogonal: a left child's role is role_left @ its parent's",
    "role_right": "the same for a right child",
    "bias": "the linear term of the formula for E(a)",
    "constant": "its constant",
    "depth": "the depth that W was made for; a cancelling circulant holds deeper trees too",
    "note": "where that formula is exact",
    "units": "what each number of a flat state stands for; positions go root, L, R, LL, LR, ...",
    "names": "what each row of the vectors stands for",
    "vectors": "one a row. A state is the sum of each node's filler bound to the roles on its path",
    "duals": "one a row, with duals @ vectors.T the identity; they undo the mixing of fillers",
    "phases": "the vectors as numpy.fft.irfft(numpy.exp(2j * numpy.pi * phases / 256), D)",
    "roles": "the left and the right role, which bind by the tensor product",
    "band": "the frequencies, as numbered by numpy.fft.rfft, in which needs cancel",
    "filler_vectors": "each filler's own vector, which names it, and in the band holds its penalty",
    "category_vectors": "each category's vector, which lies in the band, times sqrt(strength)",
    "role_vectors": "rows 2d and 2d + 1 lead from depth d to a left and a right child",
    "filler_phases": "each filler's own Fourier terms outside the band, in 256ths of a turn",
    "category_phases": "each category's Fourier terms in the band, likewise",
    "role_phases": "rows 2d and 2d + 1 lead from depth d to a left and a right child, likewise",
    "penalty_phases": "for each filler that has a penalty, in order, its own terms in the band",
    "own_rows": "the rows of phases that give way to own_vectors",
    "own_vectors": "the vectors that were given for words or categories",
    "trees": "the trees that were given, as bracketed text",
    "filler": "for each node of the given trees, end to end, its filler",
    "left": "for each node, the row of its left child",
    "right": "for each node, the row of its right child",
    "root": "for each given tree, the row of its root",
    "states": "for each given tree, its state",
    "words": "the most words that a sentence may have",
    "temperature": "0 gives the best tree, and 1 the sum over all trees",
    "scores_shape": "the shape of one sentence's scores",
    "vocabulary": "the word of each column of the scores",
    "span_categories": "the category of each column of the spans",
    "span_labels": "the label of each column of the span scores, and of the output labels",
}

_OF_A_PARSER = """\
The program is a parser. It takes scores (batch, *scores_shape) in float64, which are log-scores of
words, and lengths (batch,) in int64. For a Lark grammar a word may cover several places, and
scores[b, i, w - 1] is for those from i to i + w. It gives a dict:

  harmony         (batch,): temperature x ln of the sum, over the trees, of exp((their words'
                  scores - their cost) / temperature); -inf where there is no tree
  spans           (batch, begin, end, span_categories): how often each is expected in a tree
  rules           (batch, fillers): the same for each filler
  words           the same for each word in each place, shaped as the scores are
  labels          (batch, begin, end, span_labels): the same for each label of the user's trees
  fillers, splits at temperature 0 only, shaped as the spans are: an active span's filler, and
                  the point at which its left child ends; elsewhere -1

torch.func.functional_call(module, {"span_scores": s}, (scores, lengths)) adds s[b, i, j, label] for
each node from point i to point j. Likewise "weight", of shape (batch, fillers), replaces -cost."""

_OF_A_PROGRAM = """\
Only the release of PyTorch that wrote this file, or a near one, can load it. The file is a zip
archive, in which the entry extra/torch_version names that release."""

_ANY_TREE = """\
tree_nodes takes any bracketed tree of the grammar's labels and words, grammatical or not. For a
tree with other labels or words, or one wrapped as in a treebank, use hgcompile export --trees."""

_OWN_RULES = """\
tree_nodes takes a bracketed tree in which each node is one of this file's rules, under the names in
category_names, and refuses any other. Those need hgcompile export --trees: trees that break a rule
or use a soft one, and trees whose labels leave out features, annotation, the groups of an EBNF
rule, a Lark grammar's terminals, or what the strict form removes."""

_OF_A_CIRCULANT = """\
The circulant's energies are those of trees' vectors. A vector that is no tree can score 0 under it
too, so a low energy does not show that a vector holds a tree."""

_OF_A_FOLDED_W = """\
The folded W holds every tree. The state of a tree is the table A, with a row for each filler, read
row by row. A blend of grammatical trees, with shares that sum to 1, scores 0 too."""

_OF_A_MODEL = """\
The entries below are stored beside this text, each as JSON. A table of phases is a list of rows,
each in hexadecimal."""


def readme(
    artifact: Artifact, names: Collection[str], notes: Iterable[str], suffix: str, takes: str = ""
) -> str:
    """Writes the readme of a file with arrays of these names. It holds no text of the user's."""
    opening, closing = around_notes(artifact, names, suffix, takes)
    lines = (textwrap.fill(note, 100, subsequent_indent="  ") for note in notes)
    return opening + "\n".join(lines) + closing


def around_notes(
    artifact: Artifact, names: Collection[str], suffix: str, takes: str
) -> tuple[str, str]:
    """Gives the readme's text before a file's own notes, and its text after them."""
    listed, any_tree = [name for name in MEANINGS if name in names], _takes_any_tree(artifact)
    is_parser = takes in (BEST_TREE, ALL_TREES)
    entries = (
        textwrap.fill(f"{name:<17} {MEANINGS[name]}", 100, subsequent_indent=" " * 18)
        for name in listed
    )
    opened = "dict(numpy.load(path))" if suffix == ".npz" else "load(path)"
    paragraphs = [
        _OF_A_CIRCULANT if "column" in names else "",
        _OF_A_FOLDED_W if "role_root" in names and "depth" not in names else "",
        _OF_A_PARSER if is_parser else _ANY_TREE if any_tree else _OWN_RULES,
        _OF_A_PROGRAM if suffix == ".pt2" else "",
        _OF_A_MODEL if takes else "",
        "\n".join(entries),
        f"{CODE_HEADING} {opened}:",
        code_for(listed, suffix, takes, any_tree),
    ]
    opening = _INTRODUCTION if artifact.transform.keeps_trees else f"{_INTRODUCTION}\n{_STRICT}"
    return f"{opening}\n\n", "".join(f"\n\n{text}" for text in paragraphs if text) + "\n"


def _takes_any_tree(artifact: Artifact) -> bool:
    """Tells whether a node's label alone gives its category, and its children alone its shape."""
    grammar = artifact.grammar
    is_plain = not (grammar.labels or grammar.soft or grammar.names(Kind.GROUP))
    is_plain = is_plain and not artifact.surface.takes_raw_text
    return is_plain and artifact.transform.keeps_trees
