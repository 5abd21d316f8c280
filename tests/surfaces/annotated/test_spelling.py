"""An unknown word costs its class and its spelling."""

import math

import pytest
from nltk.lm import WittenBellInterpolated
from nltk.util import everygrams
from support import GRAMMARS

import hgcompile
from hgcompile.surfaces.annotated.spelling import Letters, Spelling
from hgcompile.surfaces.annotated.word_classes import WordClasses
from hgcompile.verification.judges.spelling import SpellingJudge

WORDS = [
    "ring",
    "sing",
    "singing",
    "rang",
    "King",
    "Kings",
    "Ring",
    "sings",
    "a",
    "an",
    "in",
    "is",
    "AN",
    "1",
    "12",
    "1-2",
    "a-ring",
    "gin",
]
CLASSES = ["<unk>", "<unk:a>", "<unk:a:ng>", "<unk:a:s>", "<unk:Aa>", "<unk:^Aa>", "<unk:0>"]


@pytest.fixture(scope="module")
def little():
    return hgcompile.compile(hgcompile.induce(GRAMMARS / "little_treebank.mrg"))


def test_the_model_of_letters_is_nltks_witten_bell():
    def grams(word):
        padded = f"\0\0\0{word}\0"
        return [padded[at : at + 4] for at in range(len(word) + 1)]

    theirs, ours = WittenBellInterpolated(4), Letters(WORDS)
    counted = [tuple(gram[at:]) for w in WORDS for gram in grams(w) for at in range(4)]
    theirs.fit([counted], [letter for (letter,) in everygrams("\0".join(WORDS), max_len=1)])
    # NLTK leaves nothing for letters that it has not seen.
    theirs.estimator.unigram_score = ours.chance
    for word in ("sing", "grins", "Kinga-21"):
        logs = (math.log(theirs.score(gram[-1], tuple(gram[:-1]))) for gram in grams(word))
        assert ours.log_of(word) == pytest.approx(sum(logs))
    assert sum(ours.chance("ri" + chr(code)) for code in range(5000)) == pytest.approx(1, abs=1e-3)


def test_a_classs_words_sum_to_one(monkeypatch):
    """Their sum is the share of drawn spellings that fall in the class, over its divisor."""
    monkeypatch.setattr("hgcompile.verification.judges.spelling._DRAWS", draws := 40_000)
    classes = WordClasses({*WORDS, *CLASSES})
    spelling, drawn = Spelling(WORDS, classes), SpellingJudge(WORDS, classes.word_for)._drawn
    for is_first in (False, True):
        for name in set(CLASSES) - {"<unk:Aa>" if is_first else "<unk:^Aa>"}:
            total = drawn[is_first][name] / draws / spelling.total(name, is_first)
            assert total == pytest.approx(1, abs=3.5 / math.sqrt(drawn[is_first][name])), name


def test_words_of_one_class_differ_by_their_spelling_everywhere(little):
    texts = ["The rat fell .", "The xqzzyv fell ."]
    parses, steps = map(little.parse, texts), list(map(little.surprisal, texts))
    assert steps[0][1].taken_as == steps[1][1].taken_as
    assert steps[0][1].syntactic == steps[1][1].syntactic
    assert steps[1][1].surprisal > steps[0][1].surprisal + 20
    for text, parse, own in zip(texts, parses, steps, strict=True):
        assert own.total == pytest.approx(-parse.log_probability / math.log(2))
        assert parse.cost == pytest.approx(little.cost(parse.best))
        prefix = little.prefix(text)
        assert prefix.probability * prefix.end_probability == pytest.approx(
            parse.probability, 1e-9, 0
        )
    assert little.parse(texts[0]).acceptability == pytest.approx(
        little.parse(texts[1]).acceptability
    )


def test_a_very_long_word_has_a_finite_surprisal(little):
    assert 1e4 < little.surprisal("The " + "xq" * 2000).total < math.inf


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "name", "factor"), [(Letters, "log_of", 1.01), (Spelling, "total", 2)]
)
def test_the_judge_catches_a_wrong_spelling_cost(monkeypatch, few_cases, owner, name, factor):
    sound = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: sound(*arguments) * factor)
    net = hgcompile.compile(hgcompile.induce(["(S (N dog) (V ran))", "(S (N cat) (V sat))"]))
    assert not net.verify(["rat ran"]).ok
    monkeypatch.setattr(owner, name, sound)
    assert hgcompile.compile(net.grammar).verify(["rat ran"]).ok
