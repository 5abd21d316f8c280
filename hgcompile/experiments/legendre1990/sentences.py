"""The Active/Passive network, and sentences for it with their meanings."""

import random
from typing import NamedTuple

from hgcompile.errors import UnreadableStateError
from hgcompile.programs import TreeProgram
from hgcompile.programs.network import ProgramNetwork, to_tree
from hgcompile.programs.syntax import Pair, PairTree
from hgcompile.support.choices import Basis

DEPTH = 4
MARKER = "Aux"
ATOMS = {
    name: [int(bit) for bit in f"{number:03b}"]
    for number, name in enumerate(["A", "B", "C", "V", MARKER, "by", "D"], 1)
}

ACTIVE = "cons(cadr(s), cons(car(s), cddr(s)))"
PASSIVE = "cons(cdadr(s), cons(cdddr(s), car(s)))"

_CHANCE_OF_A_PAIR = 0.6


class Case(NamedTuple):
    voice: str
    sentence: PairTree
    meaning: PairTree


EXAMPLE = Case("passive", to_tree("((A.B).((Aux.V).(by.C)))"), to_tree("(V.(C.(A.B)))"))


def build_network(gate_path: str = "caadr", roles: Basis = "distributed") -> ProgramNetwork:
    text = f"if {gate_path}(s) == {MARKER} then {PASSIVE} else {ACTIVE}"
    return TreeProgram(text, roles=roles, atoms=ATOMS).network(DEPTH)


def random_cases(count: int, seed: int) -> list[Case]:
    """Draw active and passive sentences in turn. Their phrases may reach the network's depth."""
    generator = random.Random(seed)
    return [(_active, _passive)[number % 2](generator) for number in range(count)]


def transform_all(network: ProgramNetwork, cases: list[Case]) -> list[PairTree | None]:
    """Give the tree that the network makes of each sentence, or None where its output is none."""
    outputs: list[PairTree | None] = []
    for vector in network.forward([network.encode(case.sentence) for case in cases]):
        try:
            outputs.append(network.decode(vector))
        except UnreadableStateError:
            outputs.append(None)
    return outputs


def _active(generator: random.Random) -> Case:
    agent, verb, patient = (_phrase(generator, DEPTH - level) for level in (1, 2, 2))
    return Case("active", Pair(agent, Pair(verb, patient)), Pair(verb, Pair(agent, patient)))


def _passive(generator: random.Random) -> Case:
    agent, verb, patient = (_phrase(generator, DEPTH - level) for level in (3, 3, 1))
    sentence = Pair(patient, Pair(Pair(MARKER, verb), Pair("by", agent)))
    return Case("passive", sentence, Pair(verb, Pair(agent, patient)))


def _phrase(generator: random.Random, depth: int) -> PairTree:
    if depth and generator.random() < _CHANCE_OF_A_PAIR:
        return Pair(_phrase(generator, depth - 1), _phrase(generator, depth - 1))
    return generator.choice([atom for atom in ATOMS if atom != MARKER])
