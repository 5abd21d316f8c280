"""The parser as a PyTorch program, which runs without hgcompile."""

from typing import BinaryIO

import numpy as np
import torch

from hgcompile.export.parser.sweeps import Sweeps
from hgcompile.export.parser.wiring import Wiring
from hgcompile.export.torch_module import save_program
from hgcompile.support.arrays import Arrays

README = '''
The program is a parser, and these are stored as well:

words             the most words that a sentence may have
temperature       0 gives the best tree, and 1 the sum over all trees
vocabulary        the word of each column of the scores
span_categories   the category of each column of the spans

It takes scores (batch, words, vocabulary) in float64, which are log-scores, and lengths (batch,)
in int64. For a Lark grammar a word may cover several places, and scores[b, i, w - 1] is for
those from i to i + w. It gives a dict:

harmony           (batch,): temperature x ln of the sum, over the trees, of exp((their words'
                  scores - their cost) / temperature); -inf where there is no tree
spans             (batch, begin, end, span_categories): how often each is expected in a tree
rules             (batch, fillers): the same for each filler
words             the same for each word in each place, shaped as the scores are
fillers, splits   at temperature 0 only, shaped as the spans are: an active span's filler, and
                  the point at which its left child ends; elsewhere -1

With file a dict of the stored entries, each read by json.loads:

def parse(program, file, words):
    """The best tree of a list of words, as nested lists in the normal form, or None."""
    import torch

    scores = torch.full((1, file["words"], len(file["vocabulary"])), -torch.inf).double()
    for place, word in enumerate(words):
        scores[0, place, file["vocabulary"].index(word)] = 0
    out = program.module()(scores, torch.tensor([len(words)]))

    def tree(category, begin, end):
        if category not in file["span_categories"]:
            return words[begin]
        slot = 0, begin, end, file["span_categories"].index(category)
        filler, split = int(out["fillers"][slot]), int(out["splits"][slot])
        left, right = file["need_left"][filler], file["need_right"][filler]
        below = [(left, begin, split), (right, split, end)]
        return [file["category_names"][category], *(tree(*c) for c in below if c[0] >= 0)]

    return tree(file["start"][0], 0, len(words)) if out["harmony"].isfinite() else None
'''


def tables(wiring: Wiring, temperature: float) -> Arrays:
    return {
        "words": np.array(wiring.longest),
        "temperature": np.array(temperature),
        "vocabulary": wiring.vocabulary,
        "span_categories": wiring.phrases,
    }


def write_program(
    stream: BinaryIO, wiring: Wiring, temperature: float, texts: dict[str, str]
) -> None:
    """For batches of any size. Its weight is frozen, so that its outputs are plain numbers."""
    module = Sweeps(wiring, temperature, normalize=False).requires_grad_(False)
    shape = wiring.scores_shape(wiring.longest)
    example = torch.zeros(2, *shape, dtype=torch.float64), torch.zeros(2, dtype=torch.int64)
    save_program(stream, module, example, {0: torch.export.Dim("batch")}, texts)
