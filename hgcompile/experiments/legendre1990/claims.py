"""The 1990 paper's claims, each against a measurement."""

import numpy as np

from hgcompile.experiments.legendre1990.sentences import (
    ATOMS,
    DEPTH,
    EXAMPLE,
    MARKER,
    Case,
    build_network,
    transform_all,
)
from hgcompile.experiments.results import Claim
from hgcompile.programs.network import ProgramNetwork
from hgcompile.programs.syntax import PairTree, tree_depth

_ROUNDING = 1e-12


def paper_claims(
    network: ProgramNetwork, cases: list[Case], outputs: list[PairTree | None]
) -> list[Claim]:
    example, exact = network(EXAMPLE.sentence), _count_exact(cases, outputs)
    return [
        Claim(
            f"Figure 1: {EXAMPLE.sentence} becomes {EXAMPLE.meaning}",
            f"the output decodes to {example}",
            example == EXAMPLE.meaning,
        ),
        Claim(
            f"Active and passive sentences down to depth {DEPTH} get the right meaning",
            f"{exact:,} of {len(cases):,} random sentences are exact",
            exact == len(cases),
        ),
        Claim(
            "Depth D takes 3 (2^(D+1) - 1) units",
            f"{network.input_units} input units at depth {DEPTH}",
            network.input_units == 3 * (2 ** (DEPTH + 1) - 1),
        ),
        _encoding(network),
        *_matrix_identities(network),
        _local_roles(cases, outputs),
        _printed_gate(cases),
    ]


def our_checks(network: ProgramNetwork, cases: list[Case]) -> list[Claim]:
    deeper = sum(tree_depth(case.meaning) > DEPTH for case in cases)
    return [
        Claim(
            f"An output layer of {network.input_units} units, like the input's, would do",
            f"{deeper:,} of {len(cases):,} meanings are deeper than {DEPTH}; "
            f"the program needs {network.output_units} units",
            network.output_units <= network.input_units,
        ),
        _dot_product_gate(network, cases),
    ]


def departures(network: ProgramNetwork) -> list[str]:
    (r0, r1), codes = network.space.roles.tolist(), ATOMS.items()
    return [
        f"The gate reads caadr, where {MARKER} is. The paper prints caddr, which holds 'by'.",
        f"The gate tests the distance to {MARKER}'s vector; the paper does not say how to test.",
        f"The output layer has {network.output_units} units (depth {network.output_depth}), "
        "since the first phrase of a sentence moves one level down.",
        f"The paper lists no vectors. Here r0 = {r0}, r1 = {r1}, and "
        + ", ".join(f"{name} = {''.join(map(str, bits))}" for name, bits in codes)
        + "; D is our name for the seventh atom.",
        "Subscripts run from the leaf to the root, as in the paper's equations: r01 is cadr.",
        "The paper gives no test set. Here agent, patient and verb are random trees of any "
        f"atoms but {MARKER}.",
    ]


def _count_exact(cases: list[Case], outputs: list[PairTree | None]) -> int:
    return sum(output == case.meaning for case, output in zip(cases, outputs, strict=True))


def _equality(claim: str, *differences: object) -> Claim:
    largest = max(float(np.abs(np.asarray(difference)).max()) for difference in differences)
    return Claim(claim, f"the largest difference is {largest:.1g}", largest < _ROUNDING)


def _encoding(network: ProgramNetwork) -> Claim:
    r0, r1 = network.space.roles
    a, b, c = map(network.space.atom_vector, "ABC")
    written = np.concatenate([0 * a, np.kron(a, r0), np.kron(np.kron(b, r0) + np.kron(c, r1), r1)])
    vector = network.encode("(A.(B.C))")
    return _equality(
        "(A.(B.C)) is A⊗r0 + B⊗r0⊗r1 + C⊗r1⊗r1",
        vector - np.pad(written, (0, len(vector) - len(written))),
    )


def _matrix_identities(network: ProgramNetwork) -> list[Claim]:
    arrays = {name: np.asarray(array) for name, array in network.arrays().items()}
    car, cdr, cons0, cons1 = (arrays[f"W_{name}"] for name in ("car", "cdr", "cons0", "cons1"))
    active = cons0 @ car @ cdr + cons1 @ (cons0 @ car + cons1 @ cdr @ cdr)
    passive = cons0 @ cdr @ car @ cdr + cons1 @ (cons0 @ cdr @ cdr @ cdr + cons1 @ car)
    inputs = slice(network.input_units)
    return [
        _equality(
            "With orthonormal roles, W_car and W_cdr are W_cons0 and W_cons1 transposed",
            car - cons0.T,
            cdr - cons1.T,
        ),
        _equality(
            "Each program is one matrix, the W_a or W_p of footnote 5",
            arrays["W1"] - passive[:, inputs],
            arrays["W2"] - active[:, inputs],
        ),
    ]


def _local_roles(cases: list[Case], outputs: list[PairTree | None]) -> Claim:
    local = transform_all(build_network(roles="local"), cases)
    same = sum(one == other for one, other in zip(local, outputs, strict=True))
    return Claim(
        "Distributed roles can do what local ones can",
        f"the two give the same tree for {same:,} of {len(cases):,} sentences",
        same == len(cases),
    )


def _printed_gate(cases: list[Case]) -> Claim:
    passives = [EXAMPLE, *(case for case in cases if case.voice == "passive")]
    exact = _count_exact(passives, transform_all(build_network("caddr"), passives))
    return Claim(
        f"A passive sentence has {MARKER} at caddr, so a gate there picks W_p",
        f"with that gate, {exact:,} of {len(passives):,} passives (Figure 1's included) are exact",
        exact == len(passives),
    )


def _dot_product_gate(network: ProgramNetwork, cases: list[Case]) -> Claim:
    gate, atoms = network.gates[0], network.space.atoms
    read = np.array([gate.W @ network.encode(case.sentence) for case in cases])
    # Dot products of binary vectors are whole numbers, so this is the strictest threshold.
    opened = read @ gate.atom > gate.atom @ gate.atom - 0.5
    wrong = int(np.sum(opened != [case.voice == "passive" for case in cases]))
    products = atoms @ atoms.T
    rivalled = int(np.sum(np.sum(products >= products.diagonal(), axis=0) > 1))
    return Claim(
        f"A dot product with {MARKER}'s vector would do as the gate",
        f"it misfires on {wrong:,} of {len(cases):,} sentences; {rivalled} of the {len(atoms)} "
        "vectors match another as well as themselves",
        not wrong and not rivalled,
    )
