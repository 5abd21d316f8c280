"""Running the spiking parser on one sentence."""

from typing import Any, NamedTuple

import nengo
import numpy as np

LEAD_IN, A_WORD = 1.5, 0.5


class Heard(NamedTuple):
    """Probes of `.parse` and `.grammatical`, with a row for every 10 ms."""

    parse: np.ndarray
    grammatical: np.ndarray

    def until(self, seconds: float) -> "Heard":
        return Heard(*(rows[: round(100 * seconds)] for rows in self))


def hear(parser: Any, words: list[str], seconds: float = 1, one_by_one: bool = False) -> Heard:
    """The run goes on for so many `seconds` after the sentence's end is heard."""
    with nengo.Network(seed=parser.seed) as model:
        model.add(parser)
        sentence = nengo.Node(parser.word_by_word(words) if one_by_one else parser.inputs(words))
        nengo.Connection(sentence, parser.input, synapse=None)
        probes = [nengo.Probe(one, sample_every=0.01) for one in (parser.parse, parser.grammatical)]
    with nengo.Simulator(model, progress_bar=False, optimize=False) as simulator:
        simulator.run(seconds + one_by_one * (LEAD_IN + A_WORD * len(words)))
    return Heard(simulator.data[probes[0]], simulator.data[probes[1]][:, 0])
