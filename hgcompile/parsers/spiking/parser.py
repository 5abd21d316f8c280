"""The spiking parser is the fixed span network, with one stock LIF neuron for each unit.

With spike trains s, a unit's current is

    J = 1 + GAIN (-cost + STEP tau lowpass_tau(W s + RATE C'd) + HOLD / RATE lowpass_50ms(s))

where W = -C'C is the harmony matrix. The slow synapse adds up the mismatches, and so holds the
prices of settling. Each neuron's hold on itself makes one tree win over a blend.
"""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hgcompile.errors import HgcompileError, LimitError, plural, whole_number
from hgcompile.harmony.tree_builder import Derivation
from hgcompile.parsers.options import Sentence, checked_words, lattice_of, reach, tell
from hgcompile.parsers.parser import Parser
from hgcompile.parsers.settling.fixed import MARGIN, FixedNetwork
from hgcompile.parsers.settling.network import Settler
from hgcompile.parsers.settling.spans import anywhere, fits
from hgcompile.parsers.settling.trajectory import Unit
from hgcompile.parsers.spiking.neurons import THRESHOLD, connect
from hgcompile.parsers.spiking.options import StepCheck, checked_seed, checked_time
from hgcompile.support import limits
from hgcompile.support.arrays import Floats
from hgcompile.support.extras import require
from hgcompile.text.lattice import Token
from hgcompile.text.nltk_types import NltkTree
from hgcompile.text.trees import to_nltk
from hgcompile.text.vocabulary import unknown_word

if TYPE_CHECKING:
    import nengo
else:
    nengo = require("nengo")

GAIN, STEP, HOLD = 30, 0.35, 0.4
# An active unit fires at the first rate, in Hz, and a neuron of the read-out at the second.
RATE, _TOP_RATE = 200, 490
_SWITCH_GAIN = 2000
# These time constants are in seconds.
_PRICES, _SLOW, _FAST, _PATIENCE = 1.5, 0.05, 0.01, 0.5
# Two trees that tie can spike by turns, at half the rate each. Neither is then to count as active.
_ACTIVE = 0.57
# A mismatch neuron at this share of its top rate silences those that it inhibits.
_ENOUGH_MISMATCH = 0.1
# Doubt adds at most this to a unit's cost.
_DOUBT = 2.0
# Doubt reaches this after 0.8 s without a parse. If it came sooner, it would upset the recovery
# from a word.
_DOUBT_THRESHOLD = 0.8
# A banned unit costs this, which is more than prices can rise to.
_BAN = 3 * STEP * _PRICES * RATE


class SpikingParser(nengo.Network):  # type: ignore[misc]
    """This network of spiking neurons hears words and settles on their tree.

    `net.to_nengo(kind="parser")` makes it.

    >>> import nengo
    >>> net = hgcompile.compile("grammars/blouw2015.cfg")
    >>> with nengo.Network() as model:
    ...     parser = net.to_nengo(kind="parser", words=2, quiet=True)
    ...     _ = nengo.Connection(nengo.Node(parser.inputs("a b")), parser.input)
    ...     parse = nengo.Probe(parser.parse)
    >>> with nengo.Simulator(model, progress_bar=False) as simulator:
    ...     simulator.run(0.5)
    >>> print(parser.tree(simulator.data[parse]))
    (S (A a) (B b))
    """

    words: int
    """A sentence may have at most this many words."""
    vocabulary: list[str]
    """Each place has one line of `input` for each of these words."""
    input: nengo.Node
    """This node takes what `inputs` or `word_by_word` gives."""
    grammatical: nengo.Node
    """This node is near 1 once the end is heard and the active units form a tree."""
    parse: nengo.Node
    """Probe this node, and give the data to `tree`."""
    neurons: nengo.ensemble.Neurons
    """These neurons stand for the `units`."""
    activations: nengo.Node
    """This node follows the neurons' rates, with 200 Hz as 1."""

    def __init__(
        self,
        context: Parser,
        default_seed: int,
        *,
        words: int = 8,
        seed: int | None = None,
        max_neurons: int = limits.NEURONS,
        quiet: bool = False,
    ) -> None:
        self._context, self.words = context, checked_words(words)
        self.vocabulary, seed = list(context.constraints.words), checked_seed(seed, default_seed)
        generator = np.random.default_rng(seed)
        self._fixed = _fitting(
            context, self.words, whole_number("max_neurons", max_neurons), generator
        )
        super().__init__(
            label=f"{_neurons(self._fixed):,} LIF neurons {reach(self.words)}", seed=seed
        )
        tell(self.label, quiet)
        with self:
            self.input = nengo.Node(size_in=self._fixed.hearing.shape[1], label="input")
            self._one = nengo.Node(1, label="one")
            nengo.Node(StepCheck(), label="step check")
            self._add_units()
            self._add_read_out(generator)

    @cached_property
    def units(self) -> list[Unit]:
        """Says which rule, word or end each neuron stands for, and where."""
        return list(map(self._fixed.describe, range(self._fixed.unit_count)))

    def inputs(self, sentence: Sentence) -> Floats:
        """Makes the input for a whole sentence: a 1 for each word in its place, and for its end."""
        lines = np.zeros(self.input.size_in)
        lines[self._lines(sentence)] = 1
        return lines

    def word_by_word(
        self, sentence: Sentence, seconds: float = 0.5, lead_in: float = 1.5
    ) -> nengo.Process:
        """Makes a process for a nengo.Node, which says a word every so many `seconds`.

        It is silent for the first `lead_in` seconds, and signals the end after the last word.
        """
        seconds, lead_in = checked_time("seconds", seconds), checked_time("lead_in", lead_in)
        heard = np.zeros(self.input.size_in)
        changes = {0.0: heard.copy()}
        for place, line in enumerate(self._lines(sentence)):
            heard[line] = 1
            changes[lead_in + place * seconds] = heard.copy()
        return nengo.processes.Piecewise(changes)

    def tree(self, probed: ArrayLike, sentence: Sentence | None = None) -> NltkTree | None:
        """Reads the tree in one row of a probe of `.parse`, or in its last; None if unsettled.

        Until the end is heard, the tree goes on with the network's guesses. With the `sentence`,
        its leaves are the words as they were written.
        """
        levels, width = np.asarray(probed), self.parse.size_out
        if levels.ndim not in (1, 2) or levels.shape[-1] != width or not levels.size:
            raise HgcompileError(
                f"a tree is read from the data of a probe of .parse, with rows of {width:,} "
                f"numbers, not from the shape {levels.shape}"
            )
        *active, settled = np.atleast_2d(levels)[-1] > THRESHOLD
        if not settled or not (found := self._fixed.structure(np.array(active))):
            return None
        written = {} if sentence is None else {t[:3]: t.text for t in self._tokens(sentence)}
        derivation = Derivation.of_structure(
            found[0], (written.get(t[:3], t.text) for t in found[1])
        )
        return to_nltk(self._context.trees.tree(derivation))

    def _tokens(self, sentence: Sentence) -> list[Token]:
        lattice = lattice_of(self._context, sentence, self.words, "this sentence")
        vocabulary, tokens = self._context.surface.vocabulary, sorted(lattice.tokens)
        for text, hints in vocabulary.near_spellings(vocabulary.unknown_words(lattice)).items():
            place = next(token.begin for token in tokens if token.text == text)
            raise HgcompileError(unknown_word(text, place, hints, matches_loosely=False))
        if [token[:2] for token in tokens] != [(at, at + 1) for at in range(lattice.length)]:
            raise HgcompileError(
                "this text splits into words in several ways, and spiking neurons hear only one; "
                "give a list of the grammar's words"
            )
        return tokens

    def _lines(self, sentence: Sentence) -> list[int]:
        tokens, count = self._tokens(sentence), len(self.vocabulary)
        lines = [token.begin * count + self.vocabulary.index(token.word) for token in tokens]
        return [*lines, self.words * count + len(tokens)]

    def _add_units(self) -> None:
        fixed, count = self._fixed, self._fixed.unit_count
        self.neurons = self._layer(count, GAIN, -fixed.cost, "units")
        harmony = fixed.wiring.weights().W.tocsr()
        connect(self.neurons, self.neurons, STEP * _PRICES * harmony, _PRICES)
        connect(self.neurons, self.neurons, HOLD / RATE * sparse.eye_array(count), _SLOW)
        self._connect_target(self.neurons, STEP * _PRICES * RATE * fixed.wiring.matrix.T, _PRICES)
        # Once the end is heard it has no rival, so a length that is unlikely need cost nothing.
        ends, lines = fixed.ends
        relief = sparse.coo_array(
            (fixed.cost[ends] - MARGIN, (ends, lines)), (count, self.input.size_in)
        )
        connect(self.input, self.neurons, relief, _SLOW)
        self.activations = self._output(self.neurons, RATE, _SLOW, "activations")

    def _add_read_out(self, generator: np.random.Generator) -> None:
        """Adds a detector for each unit, and for each slot two neurons that watch the detectors."""
        count, matrix = self._fixed.unit_count, self._fixed.wiring.matrix
        detectors = self._switches(count, "detectors", _ACTIVE)
        nengo.Connection(self.neurons, detectors, transform=1 / RATE, synapse=_SLOW)
        signs = sparse.kron(sparse.eye_array(matrix.shape[0]), np.array([[1.0], [-1.0]]), "csr")
        mismatches = self._switches(signs.shape[0], "mismatches")
        connect(detectors, mismatches, signs @ matrix / _TOP_RATE, _FAST)
        self._connect_target(mismatches, -signs, _FAST)

        # These two are excited slowly, so that inhibition comes first.
        settled, grammatical = self._switches(1, "settled"), self._switches(1, "grammatical")
        nengo.Connection(self._one, settled, synapse=_SLOW)
        any_end = np.arange(self.input.size_in) >= self.words * len(self.vocabulary)
        nengo.Connection(self.input, grammatical, transform=[any_end * 1.0], synapse=_SLOW)
        inhibition = np.full((1, signs.shape[0]), -THRESHOLD / (_ENOUGH_MISMATCH * _TOP_RATE))
        for neuron in (settled, grammatical):
            nengo.Connection(mismatches, neuron, transform=inhibition, synapse=2 * _FAST)
        self.grammatical = self._output(grammatical, _TOP_RATE, 2 * _FAST, "grammatical")
        self.parse = nengo.Node(size_in=count + 1, label="parse")
        for source, target in ((detectors, self.parse[:-1]), (settled, self.parse[-1])):
            nengo.Connection(source, target, transform=1 / _TOP_RATE, synapse=_FAST)

        # Many trees that tie can blend for long. Doubt then tilts the costs, until one has won.
        doubt = self._switches(1, "doubt", _DOUBT_THRESHOLD)
        nengo.Connection(self._one, doubt, synapse=_PATIENCE)
        nengo.Connection(settled, doubt, transform=-1 / _TOP_RATE, synapse=_PATIENCE)
        tilt = generator.uniform(-_DOUBT, 0, (count, 1)) / _TOP_RATE
        nengo.Connection(doubt, self.neurons, transform=tilt, synapse=_PATIENCE)
        if self._fixed.last_resorts.any():
            self._add_ban(doubt, detectors)

    def _add_ban(self, doubt: Any, detectors: Any) -> None:
        """Adds a neuron that silences the units of probability 0, for which no cost is enough.

        Lasting doubt lifts the ban, and it stays lifted for as long as one of them is active.
        """
        ban = self._switches(1, "ban", -_DOUBT_THRESHOLD)
        banned = self._fixed.last_resorts[None].astype(float)
        nengo.Connection(ban, self.neurons, transform=-_BAN / _TOP_RATE * banned.T, synapse=_FAST)
        nengo.Connection(doubt, ban, transform=-1 / _TOP_RATE, synapse=_PATIENCE)
        nengo.Connection(detectors, ban, transform=-banned / RATE, synapse=_SLOW)

    def _layer(self, count: int, gain: float, offset: Floats, label: str) -> Any:
        """Adds neurons that fire once their input and `offset` come to more than 0."""
        ones = np.ones(count)
        ensemble = nengo.Ensemble(
            count, 1, gain=gain * ones, bias=ones, neuron_type=nengo.LIF(), label=label
        )
        nengo.Connection(self._one, ensemble.neurons, transform=offset[:, None], synapse=None)
        return ensemble.neurons

    def _switches(self, count: int, label: str, threshold: float = THRESHOLD) -> Any:
        return self._layer(count, _SWITCH_GAIN, np.full(count, -threshold), label)

    def _connect_target(self, neurons: Any, matrix: Any, synapse: float) -> None:
        """Sends the neurons `matrix @ d`, where d is the target for what has been heard."""
        unheard = matrix @ self._fixed.wiring.target
        nengo.Connection(self._one, neurons, transform=unheard[:, None], synapse=synapse)
        connect(self.input, neurons, matrix @ self._fixed.hearing, synapse)

    def _output(self, neurons: Any, rate: float, synapse: float, label: str) -> Any:
        node = nengo.Node(size_in=neurons.size_out, label=label)
        nengo.Connection(neurons, node, transform=1 / rate, synapse=synapse)
        return node


def _neurons(fixed: FixedNetwork) -> int:
    return 2 * fixed.unit_count + 2 * len(fixed.wiring.target) + 3 + int(fixed.last_resorts.any())


def _fitting(
    context: Parser, words: int, max_neurons: int, generator: np.random.Generator
) -> FixedNetwork:
    """Makes the fixed network, and refuses one that would be too large."""
    settler = context.part(Settler)
    advice = 'ask for fewer words, or use to_torch(kind="parser")'
    too_many = LimitError(
        f"a spiking parser {reach(words)} takes more neurons than max_neurons, which is "
        f"{max_neurons:,}; {advice}"
    )
    if not fits(settler.tables.rules, anywhere(settler.tables, words), max_neurons):
        raise too_many
    fixed = FixedNetwork(settler, words, generator)
    if not len(fixed.ends[0]):
        raise HgcompileError(
            f"this grammar has no sentence of up to {words:,} {plural('word', words)}"
        )
    if _neurons(fixed) > max_neurons:
        raise too_many
    weights = int(np.sum(np.diff(fixed.wiring.matrix.indptr).astype(float) ** 2))
    if weights > limits.SPIKING_PARSER_WEIGHTS:
        raise LimitError(
            f"a spiking parser {reach(words)} takes {weights:,} recurrent weights, and the limit "
            f"is {limits.SPIKING_PARSER_WEIGHTS:,}; {advice}"
        )
    return fixed
