"""A frozen encoder scores spans, and the PyTorch parser finds the induced grammar's best trees.

Only this part needs `pip install transformers`. It downloads the encoder, of 270 MB, once.
"""

from collections.abc import Iterator
from importlib.util import find_spec

import torch
from torch import Tensor, nn

import hgcompile
from benchmarks.inducing import FIRST_TEST_FILE, compiled, files
from benchmarks.measuring import Row
from hgcompile.reading.sources import trees_of_all
from hgcompile.text.trees import Tree, from_nested
from hgcompile.treebank.evalb import Bracketing, Scores, compare

ENCODER, LAYERS = "distilbert/distilbert-base-uncased", (3, 5)
WORDS, HIDDEN, PASSES, BATCH, TARGET = 40, 160, 8, 8, 85
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LCB-": "{", "-RCB-": "}", "``": '"', "''": '"'}


class SpanScorer(nn.Module):
    """One hidden layer sees a span's width, and the word on either side of each of its ends."""

    def __init__(self, features: int, labels: int) -> None:
        super().__init__()
        self.ends = nn.Sequential(nn.Dropout(0.1), nn.Linear(features, 4 * HIDDEN))
        self.width = nn.Embedding(WORDS + 1, HIDDEN)
        self.labels = nn.Sequential(nn.LayerNorm(HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, labels))
        # Few spans have any one label.
        nn.init.constant_(self.labels[-1].bias, -6)

    def forward(self, vectors: Tensor) -> Tensor:
        """Gives log-odds by beginning, end and label, from a sentence's `encoded` vectors."""
        before, first, last, after = self.ends(vectors).chunk(4, 1)
        points = len(vectors) - 1
        begin, end = torch.triu_indices(points, points, 1)
        as_begin, as_end = before[:-1] + first[1:], last[:-1] + after[1:]
        hidden = as_begin.index_select(0, begin) + as_end.index_select(0, end)
        odds = self.labels(hidden + self.width((end - begin).clamp(max=WORDS)))
        return odds.new_full((points, points, odds.shape[1]), -30).index_put((begin, end), odds)


def encoded(sentences: list[list[str]]) -> list[Tensor]:
    """Gives each sentence the vectors of its opening mark, its words' last pieces and its end."""
    from transformers import AutoModel, AutoTokenizer, logging

    # Loading would list the weights of the layers that are left out.
    logging.set_verbosity_error()
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    model, found = AutoModel.from_pretrained(ENCODER, n_layers=max(LAYERS)).eval(), {}
    for rows in torch.tensor(list(map(len, sentences))).argsort().split(16):
        texts = [[_BRACKETS.get(word, word) for word in sentences[row]] for row in rows]
        pieces = tokenizer(texts, is_split_into_words=True, padding=True, return_tensors="pt")
        with torch.no_grad():
            states = model(pieces.input_ids, pieces.attention_mask, output_hidden_states=True)
        vectors = torch.cat([states.hidden_states[layer] for layer in LAYERS], 2)
        for at, row in enumerate(rows.tolist()):
            lasts = [pieces.word_to_tokens(at, word).end - 1 for word in range(len(texts[at]))]
            found[row] = vectors[at, [0, *lasts, lasts[-1] + 1]]
    return [found[row] for row in range(len(sentences))]


def targets(gold: Bracketing, labels: list[str]) -> Tensor:
    table = torch.zeros(len(gold.words) + 1, len(gold.words) + 1, len(labels))
    for label, begin, end in [*gold.spans, *((t, at, at + 1) for at, t in enumerate(gold.tags))]:
        # evalb, and so `Bracketing`, takes a particle for an adverb phrase.
        for name in {label, "PRT" if label == "ADVP" else label}.intersection(labels):
            table[begin, end, labels.index(name)] = 1
    return table


def trained(golds: list[Bracketing], labels: list[str]) -> SpanScorer:
    """Trains on each label's logistic loss, which needs no parsing."""
    vectors = encoded([gold.words for gold in golds])
    scorer, steps = SpanScorer(vectors[0].shape[1], len(labels)), PASSES * -(-len(golds) // BATCH)
    optimizer = torch.optim.AdamW(scorer.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, steps, pct_start=0.1)
    for _ in range(PASSES):
        for rows in torch.randperm(len(golds)).split(BATCH):
            optimizer.zero_grad()
            for row in rows:
                odds, wanted = scorer(vectors[row]), targets(golds[row], labels)
                nn.functional.binary_cross_entropy_with_logits(
                    odds, wanted, reduction="sum"
                ).backward()
            nn.utils.clip_grad_norm_(scorer.parameters(), 1)
            optimizer.step()
            schedule.step()
    return scorer.eval()


def evaluated(parser: hgcompile.TorchParser, scorer: SpanScorer, trees: list[Tree]) -> Scores:
    golds, total = list(map(Bracketing.of, trees)), Scores()
    for gold, vectors in zip(golds, encoded([gold.words for gold in golds]), strict=True):
        scores, lengths = parser.inputs([gold.words])
        with torch.no_grad():
            out = parser(scores[:, : len(gold.words)], lengths, span_scores=scorer(vectors)[None])
        (tree,) = parser.trees(out)
        total += compare(gold, tree and from_nested(tree))
    return total


def accuracy_row(seen: list[Tree], unseen: list[Tree]) -> Row:
    torch.manual_seed(0)
    net = compiled(seen)
    parser = net.to_torch(kind="parser", words=WORDS, temperature=0, quiet=True).float()
    scores = evaluated(parser, trained(list(map(Bracketing.of, seen)), parser.labels), unseen)
    return Row(
        f"induced grammar with distilbert's span scores, {scores.sentences} unseen sentences",
        f"F1 {scores.f1:.1f}, {scores.unparsed} unparsed, {scores.exact_match:.1f}% exact, "
        f"{scores.tagging_accuracy:.1f}% of tags",
        peer=f"the grammar alone, F1 {net.evaluate(unseen).f1:.1f}",
        target=f"F1 {TARGET}",
        met=scores.f1 >= TARGET,
    )


def rows() -> Iterator[Row]:
    if not find_spec("transformers"):
        yield Row("induced grammar with distilbert's span scores", "transformers is not installed")
        return
    unseen = trees_of_all(files()[FIRST_TEST_FILE:], None)
    short = [tree for tree in unseen if len(Bracketing.of(tree).words) <= WORDS]
    yield accuracy_row(trees_of_all(files()[:FIRST_TEST_FILE], None), short)
