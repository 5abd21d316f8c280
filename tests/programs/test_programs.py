import itertools
import json

import numpy as np
import pytest
import scipy.io
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from hgcompile import HgcompileError, TreeProgram
from hgcompile.errors import InputError, LimitError, UnreadableStateError
from hgcompile.programs.syntax import from_nested, read_tree, show_tree

ACTIVE = "cons(cadr(s), cons(car(s), cddr(s)))"
PASSIVE = "cons(cdadr(s), cons(cdddr(s), car(s)))"
BOTH = f"if caadr(s) == Aux then {PASSIVE} else {ACTIVE}"
SENTENCE = "((A.B).((Aux.V).(by.C)))"

DEPENDENT = {"a": [1, 0], "b": [0, 1], "c": [1, 1], "d": [2, 2]}
SKEWED = [[1.0, 0.4], [0.7, -1.3]]
ROLES = ["local", "distributed", SKEWED, [[1, 2, 0], [0, 1, 1]]]

atoms = st.sampled_from(list(DEPENDENT))
paths = st.text("ad", min_size=1, max_size=2)


def trees(depth):
    if not depth:
        return atoms
    pairs = st.tuples(trees(depth - 1), trees(depth - 1))
    return st.integers(0, 5).flatmap(lambda roll: pairs if roll else atoms)


programs = st.recursive(
    st.one_of(
        st.just(("s",)),
        st.tuples(st.just("select"), paths, st.just(("s",))),
        st.tuples(st.just("atom"), atoms),
    ),
    lambda inner: st.one_of(
        st.tuples(st.just("cons"), inner, inner),
        st.tuples(st.just("select"), paths, inner),
        st.tuples(st.just("if"), st.text("ad", max_size=3), atoms, inner, inner),
    ),
    max_leaves=6,
)


def written(program, lisp):
    def call(name, *arguments):
        shown = [written(argument, lisp) for argument in arguments]
        return f"({name} {' '.join(shown)})" if lisp else f"{name}({', '.join(shown)})"

    match program:
        case ("s",):
            return "s"
        case ("atom", atom):
            return f"'{atom}" if lisp else atom
        case ("select", letters, whole):
            return call(f"c{letters}r", whole)
        case ("cons", car, cdr):
            return call("cons", car, cdr)
        case ("if", letters, atom, then, otherwise):
            parts = call(f"c{letters}r", ("s",)) if letters else "s", atom
            form = "(if (eq {} '{}) {} {})" if lisp else "if {} == {} then {} else {}"
            return form.format(*parts, written(then, lisp), written(otherwise, lisp))


class AtomTakenApartError(Exception):
    pass


def select(letters, tree):
    for letter in reversed(letters):
        if isinstance(tree, str):
            raise AtomTakenApartError
        tree = tree["ad".index(letter)]
    return tree


def interpret(program, tree):
    match program:
        case ("s",):
            return tree
        case ("atom", atom):
            return atom
        case ("select", letters, whole):
            return select(letters, interpret(whole, tree))
        case ("cons", car, cdr):
            return interpret(car, tree), interpret(cdr, tree)
        case ("if", letters, atom, then, otherwise):
            try:
                holds = select(letters, tree) == atom
            except AtomTakenApartError:
                holds = False
            return interpret(then if holds else otherwise, tree)


def outcomes(program):
    """What a program may give, with None for any part of the input."""
    match program:
        case ("s",):
            return [None]
        case ("atom", atom):
            return [atom]
        case ("select", letters, whole):
            found = outcomes(whole)
            for letter in reversed(letters):
                found = [None if part is None else select(letter, part) for part in found]
            return found
        case ("cons", car, cdr):
            return list(itertools.product(outcomes(car), outcomes(cdr)))
        case ("if", _, _, then, otherwise):
            return outcomes(then) + outcomes(otherwise)


def depth_of(tree):
    return 0 if isinstance(tree, str) else 1 + max(map(depth_of, tree))


@settings(max_examples=400)
@given(
    programs, trees(3), st.sampled_from(ROLES), st.sampled_from([None, DEPENDENT]), st.booleans()
)
def test_random_programs_agree_with_an_interpreter(program, tree, roles, vectors, lisp):
    try:
        compiled = TreeProgram(written(program, lisp), roles=roles, atoms=vectors)
    except InputError as error:
        assert "takes the atom" in str(error)
        with pytest.raises(AtomTakenApartError):
            outcomes(program)
        return
    try:
        expected = interpret(program, tree)
    except AtomTakenApartError:
        with pytest.raises(InputError, match="is the atom"):
            compiled(tree)
    else:
        assert compiled(tree) == expected
        assert depth_of(expected) <= compiled.output_depth(depth_of(tree))


@pytest.mark.parametrize("roles", ROLES)
def test_the_papers_sentence(roles):
    program = TreeProgram(BOTH, roles=roles)
    assert str(program(SENTENCE)) == "(V.(C.(A.B)))"
    assert str(program("(C.(V.(A.B)))")) == "(V.(C.(A.B)))"


def test_the_formulas_are_those_of_the_papers_footnote():
    assert TreeProgram(BOTH).formula().splitlines() == [
        "output = g1 W1 s + (1 - g1) W2 s",
        "g1 = [W_car W_car W_cdr s = f_Aux]",
        "W1 = W_cons0 W_cdr W_car W_cdr + W_cons1 (W_cons0 W_cdr W_cdr W_cdr + W_cons1 W_car)",
        "W2 = W_cons0 W_car W_cdr + W_cons1 (W_cons0 W_car + W_cons1 W_cdr W_cdr)",
    ]
    assert "W_{cons0}" in sympy.latex(TreeProgram(ACTIVE).formulas()["W"])


@pytest.mark.parametrize("text", [ACTIVE, PASSIVE, "cons(cons(s, a), cons(b, cdar(s)))"])
def test_a_formula_multiplied_out_is_the_layer(text):
    program = TreeProgram(text, roles=SKEWED, atoms=DEPENDENT)
    arrays, formulas = program.network(3).arrays(), program.formulas()
    size = len(arrays["W_car"])
    values = arrays | {f"f_{a}": np.pad(v, (0, size - len(v))) for a, v in DEPENDENT.items()}

    def value(formula):
        if formula.is_Symbol:
            return values[formula.name]
        parts = list(map(value, formula.args))
        return sum(parts) if formula.is_Add else np.linalg.multi_dot(parts)

    rows, columns = arrays["W"].shape
    assert np.allclose(value(formulas["W"])[:rows, :columns], arrays["W"])
    assert np.allclose(value(formulas["b"])[:rows] if "b" in formulas else 0, arrays["b"])


def test_a_vector_is_the_papers_sum_of_tensor_products():
    network = TreeProgram("s", roles=SKEWED, atoms=DEPENDENT).network(2)
    (r0, r1), (a, b, c, _) = np.array(SKEWED), np.array(list(DEPENDENT.values()))
    deepest = np.kron(np.kron(b, r0), r1) + np.kron(np.kron(c, r1), r1)
    assert np.allclose(network.encode("(a.(b.c))"), [0, 0, *np.kron(a, r0), *deepest])


def test_skewed_roles_unbind_by_the_dual_basis():
    arrays = TreeProgram("s", roles=SKEWED).network(3, ["a"]).arrays()
    assert not np.allclose(arrays["W_car"], arrays["W_cons0"].T)
    assert np.allclose((arrays["W_car"] @ arrays["W_cons0"])[:7, :7], np.eye(7))
    assert np.allclose(arrays["W_car"] @ arrays["W_cons1"], 0)


def test_the_result_comes_from_the_matrices():
    network = TreeProgram("cons(cdr(s), car(s))").network(1, ["A", "B"])
    assert network("(A.B)") == ("B", "A")
    network.layers[0].W.data[:] = 0.5
    with pytest.raises(UnreadableStateError, match="not an atom"):
        network("(A.B)")


def test_a_batch_is_gated_row_by_row():
    network = TreeProgram(BOTH).network(3, ["A", "B", "C", "V", "Aux", "by"])
    outputs = network.forward([network.encode(SENTENCE), network.encode("(A.(V.B))")])
    assert [str(network.decode(row)) for row in outputs] == ["(V.(C.(A.B)))", "(V.(A.B))"]


@pytest.mark.parametrize(
    ("text", "depth"),
    [("s", 4), ("cadr(s)", 2), ("x", 0), ("car(cons(x, s))", 0), ("cons(s, s)", 5), (BOTH, 5)],
)
def test_the_output_depth_follows_from_the_program(text, depth):
    assert TreeProgram(text).output_depth(4) == depth


def test_a_vector_that_is_not_one_whole_tree_is_refused():
    network = TreeProgram("cons(caar(s), s)").network(1, ["A", "B"])
    with pytest.raises(UnreadableStateError, match="nothing at its car"):
        network.decode(network.forward(network.encode("(A.B)")))
    with pytest.raises(UnreadableStateError, match="both an atom and a pair"):
        network.decode(network.encode("A") + network.encode("(A.B)"))
    with pytest.raises(HgcompileError, match="does not fit"):
        network("(A.(A.B))")
    with pytest.raises(HgcompileError, match="C has no vector"):
        network("(A.C)")
    for vector in ([1.0] * 5, [np.nan] * 6, "text"):
        for method in (network.forward, network.decode):
            with pytest.raises(HgcompileError):
                method(vector)


@given(st.recursive(st.text(max_size=4), lambda tree: st.tuples(tree, tree), max_leaves=6))
def test_printed_trees_read_back(nested):
    tree = from_nested(nested)
    assert read_tree(show_tree(tree)) == tree


@pytest.mark.parametrize(
    ("text", "tree", "place", "message"),
    [
        ("cons(caar(s), s)", "(A.B)", "<program>:1:6", "car(s) is the atom A"),
        ("car(cons(s, cdr(s)))", "A", "<program>:1:13", "s is the atom A"),
        ("car(x)", "A", "<program>:1:1", "the input is called s"),
        ("cons(s,\n  foo(s))", "A", "<program>:2:3", "foo is not an operation"),
        ("(list s s)", "A", "<program>:1:2", "list is not an operation"),
        ("(car(s))", "A", "<program>:1:6", "no further brackets"),
        ("cons(s)", "A", "<program>:1:1", "two arguments, not 1"),
        ("(car s s)", "A", "<program>:1:2", "one argument, not 2"),
        ("cons(s, car(s)", "A", "<program>:1:5", "never closed"),
        ("s s", "A", "<program>:1:3", "has ended"),
        ("", "A", "<program>:1:1", "an expression"),
        ("if car(s) == A then B", "A", "<program>:1:22", "else"),
        ("if car(s) == cdr(s) then A else B", "A", "<program>:1:4", "with an atom"),
        ("s", "(A B)", "<tree>:1:4", "a dot"),
        ("s", "(A.B))", "<tree>:1:6", "has ended"),
        ("s", '("A.B)', "<tree>:1:2", "quote"),
        ("s", r'"\q"', "<tree>:1:1", "escape"),
    ],
)
def test_errors_give_their_place(text, tree, place, message):
    with pytest.raises(InputError) as caught:
        TreeProgram(text)(tree)
    assert str(caught.value).startswith(place)
    assert message in str(caught.value)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"(),.sx'\";", "car", "cons", "if", "then", "else", "==", "eq"])))
def test_any_text_is_run_or_refused(tokens):
    try:
        result = TreeProgram(" ".join(tokens))("((A.B).C)")
    except InputError as error:
        assert "^" in str(error)
    else:
        assert read_tree(show_tree(result)) == result


def comb(depth):
    return "(A." * depth + "B" + ")" * depth


@pytest.mark.parametrize(
    ("text", "tree", "options"),
    [
        ("car(" * 5000 + "s" + ")" * 5000, "A", {}),
        ("c" + "a" * 5000 + "r(s)", "A", {}),
        ("cons(s, " * 50 + "s" + ")" * 50, "A", {}),
        ("s" + " " * 200_000, "A", {}),
        ("s", comb(5000), {}),
        ("cons(s, s)", comb(20), {}),
        ("s", comb(20), {"atoms": list("ABCD")}),
        ("cons(s, " * 15 + "cddddddr(s)" + ")" * 15, comb(4), {"roles": ROLES[3]}),
        ("cons(A, " * 12 + "cddddddddddddr(s)" + ")" * 12, comb(12), {"roles": "distributed"}),
    ],
    ids=range(9),
)
def test_limits(text, tree, options):
    with pytest.raises((LimitError, InputError), match="limit"):
        TreeProgram(text, **options)(tree)


def test_the_deepest_nesting_that_is_allowed_runs_and_prints():
    program = TreeProgram("if car(s) == B then B else " * 98 + "cdr(s)")
    assert program("(A.C)") == "C"
    assert program.formula().endswith("= W_cdr")


@pytest.mark.parametrize(
    "options",
    [
        {"roles": "sparse"},
        {"roles": [[1, 2], [2, 4]]},
        {"roles": [[1, 0], [1, 1e-7]]},
        {"roles": [[1, 0], [0]]},
        {"atoms": {"A": [1, 0], "B": [1, 0]}},
        {"atoms": {"A": [1, 0], "B": [0, 0]}},
        {"atoms": {"A": [1, 0], "B": [np.nan, 1]}},
        {"atoms": ["A", "B", "A"]},
        {"atoms": "AB"},
    ],
)
def test_vectors_that_cannot_hold_a_tree_are_refused(options):
    with pytest.raises(HgcompileError, match=r"roles|atom"):
        TreeProgram("s", **options)(comb(3))


def test_the_command_takes_text_or_a_file(run, tmp_path):
    (tmp_path / "swap.lisp").write_text("; swap the sides\n(cons (cdr s)\n      (car s))\n")
    assert run("transform", "swap.lisp", "(A.B)").stdout.split()[-1] == "(B.A)"
    assert run("transform", "-", "cons(A, B)", stdin="cdr(s)").stdout.split()[-1] == "B"
    record = json.loads(run("transform", BOTH, SENTENCE, "--roles=distributed", "--json").stdout)
    assert (record["output"], record["input_units"]) == ("(V.(C.(A.B)))", 6 * 15)
    missing = run("transform", "lost.lisp", "A")
    assert missing.exit_code == 2
    assert "cannot read lost.lisp" in missing.stderr


@pytest.mark.parametrize(("name", "load"), [("m.npz", np.load), ("m.mat", scipy.io.loadmat)])
def test_exported_matrices_compute_the_program(run, name, load):
    assert run("transform", BOTH, SENTENCE, "--depth", 4, "-o", name).exit_code == 0
    arrays = load(name)
    network = TreeProgram(BOTH).network(4, ["A", "B", "Aux", "V", "by", "C"])
    state = network.encode(SENTENCE)
    assert np.allclose(arrays["G1"] @ state, arrays["G1_atom"].ravel())
    assert (arrays["if_open"].tolist(), arrays["if_shut"].tolist()) == ([[1], [0]], [[0], [1]])
    assert str(network.decode(arrays["W1"] @ state)) == "(V.(C.(A.B)))"


def test_a_failed_run_leaves_an_earlier_export_whole(run, tmp_path):
    assert run("transform", "cons(s, x)", "(A.B)", "-o", "m.mtx").exit_code == 0
    assert scipy.io.mmread("m.mtx").shape == (21, 9)
    before = (tmp_path / "m.mtx").read_bytes()
    for arguments in (["car(s)", "A"], ["s", "A", "--depth", 15]):
        assert run("transform", *arguments, "-o", "m.mtx").exit_code == 2
    assert (tmp_path / "m.mtx").read_bytes() == before
