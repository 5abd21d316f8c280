"""Strengths are read as people give them, and mistakes get clear messages."""

import pytest
from support import GRAMMARS, ROOT, stored_parts, write_parts

import hgcompile
from hgcompile import Grammar, HgcompileError
from hgcompile.errors import ArtifactError

AGREEMENT = Grammar.fromstring((GRAMMARS / "agreement.fcfg").read_text())
SAMPLE = ROOT / "tests/artifacts/format2-features.safetensors"


def from_table(tmp_path, text, grammar=AGREEMENT):
    (tmp_path / "s.csv").write_text(text, "utf-8")
    return hgcompile.compile(grammar, strengths=tmp_path / "s.csv")


@pytest.mark.parametrize(
    "text",
    [
        "constraint,strength\n[NUM],0.25\nDet,1.5\nVP -> NP V,2\n'the',3\n",
        "\ufeffMine;\r\nConstraint;Strength\r\n[NUM];0,25\r\n;\r\nDet;1,5\r\nVP → NP V;2\r\nthe;3",
        "n\tstrength\tconstraint\nx\t.25\t[ NUM ]\n\t 1.50 \t Det\n\t2e0\tVP->NP  V\n\t3\t‘the’\n",
    ],
)
def test_a_table_gives_the_same_as_a_mapping(tmp_path, text):
    strengths = {"[NUM]": 0.25, "Det": 1.5, "VP -> NP V": 2, "'the'": 3}
    assert from_table(tmp_path, text).grammar.strengths == strengths


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Dett,1", "no category Dett; did you mean Det"),
        ("NUM,1", "did you mean [NUM]"),
        ("[num],1", "no feature [num]; did you mean [NUM]"),
        ("'teh',1", "no word 'teh'; did you mean 'the'"),
        ("Det,0", "must be above 0, not 0"),
        ("Det,-1", "must be above 0, not -1"),
        ("Det,1e9", "the limits are 0.0001 and 10,000"),
        ("Det,strong", "'strong' is not a number"),
        ("Det,", "Det has no strength"),
        ("Det,0,5", "3 cells"),
        ('Det,"1,500"', "may be 1500 or 1.500"),
        (",1", "no constraint is named"),
        ("N,3", "N has a strength already"),
        ("VP -> NP Vv,1", "no category Vv; did you mean V"),
        ("VP -> NP V | V V,1", "a row of its own"),
        ("PP -> P NP[CASE=acc],1", "has the rule PP -> P NP[CASE='acc'] already"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(tmp_path, row, cause):
    with pytest.raises(HgcompileError, match=r"s\.csv:3: ") as refusal:
        from_table(tmp_path, f"constraint,strength\nN,2\n{row}\n")
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("strengths", "cause"),
    [
        ({"A": float("nan")}, "above 0"),
        ({"A": "1"}, "not a number"),
        ({"[NUM]": 1}, "no feature"),
        ({"S -> A": 1}, "already"),
        ({"S -> A A": 1}, "already"),
        ({"'a' -> A": 1}, "left of the arrow"),
        ([("A", 1)], "a mapping or the path"),
    ],
)
def test_a_bad_mapping_is_refused(strengths, cause):
    with pytest.raises(HgcompileError, match=cause):
        hgcompile.compile(Grammar.fromstring("S ::= A+\nA ::= 'a'"), strengths=strengths)


def test_a_table_without_rows_is_refused(tmp_path):
    with pytest.raises(HgcompileError, match="has no rows"):
        from_table(tmp_path, "constraint,strength\n")


def test_a_networks_strengths_can_be_given_back():
    net = hgcompile.compile(AGREEMENT, strengths={"V": 2, "<unknown>": 3, "VP -> NP V": 0.5})
    assert hgcompile.compile(AGREEMENT, strengths=net.strengths).strengths == net.strengths
    assert net.parse("she barks loudly").energy == 3


def test_a_strength_that_can_do_nothing_is_warned_of():
    net = hgcompile.compile(AGREEMENT, strengths={"[TENSE]": 2})
    assert net.artifact.warnings == [
        "no tree can break these constraints, so their strengths do nothing: [TENSE]"
    ]


def test_the_sample_artifact_opens_whole(few_cases):
    net = hgcompile.load(SAMPLE)
    assert repr(net.parse("it is").best.label()) == "S[SEM=<be(it)>]"
    assert [net.parse(words).energy for words in ("it are", "is it", "it")] == [0.25, 0.75, 2]
    assert net.energy("(S (NP it) (V are))", "linear") == pytest.approx(0.25)
    assert net.artifact.to_bytes() == SAMPLE.read_bytes()
    assert net.verify().ok


@pytest.mark.parametrize(
    "damage",
    [
        lambda _, tensors: tensors.update(strength=1e-300 * tensors["strength"]),
        lambda _, tensors: tensors.update(penalty=tensors["penalty"][1:]),
        lambda grammar, _: grammar["strengths"].update(V=0),
        lambda grammar, _: grammar["soft"].append([0, [999], []]),
        lambda grammar, _: grammar["features"]["made"].pop(),
        lambda grammar, _: grammar.pop("labels"),
    ],
)
def test_an_unsound_artifact_is_refused(tmp_path, damage):
    metadata, tensors = stored_parts(SAMPLE)
    damage(metadata["grammar"], tensors)
    write_parts(tmp_path / "net.safetensors", metadata, tensors)
    with pytest.raises(ArtifactError, match="damaged"):
        hgcompile.load(tmp_path / "net.safetensors")
