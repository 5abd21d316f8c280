"""Compile context-free grammars to neural network weights.

The examples in all the docstrings use this network:

>>> import hgcompile
>>> net = hgcompile.compile(hgcompile.Grammar.fromstring('''
... S -> NP VP [1]
... NP -> 'dogs' [0.5] | 'cats' [0.5]
... VP -> 'bark' [0.75] | 'chase' NP [0.25]
... '''))
"""

from importlib import import_module
from typing import TYPE_CHECKING

from hgcompile.support.version import __version__ as __version__

# Each name is imported on first use, so that `hgcompile --help` need not wait for NumPy.
_NAMES = {
    "api.export_calls": ["Written"],
    "api.given": ["State"],
    "api.grammars": ["Grammar", "cnf", "constraints", "fit", "induce"],
    "api.network": ["Network", "Saved", "compile", "load"],
    "api.recurrent": ["RecurrentNetwork"],
    "api.scoring": ["Score"],
    "binding.protocol": ["Options", "Reading"],
    "binding.sparse_state": ["SparseState"],
    "errors": ["GrammarWarning", "HgcompileError"],
    "harmony.mismatch": ["Weights"],
    "harmony.violations": ["Violation"],
    "learning.fit_result": ["Estimate", "Fit", "Judged"],
    "learning.regression": ["Effect"],
    "parsers.incremental.plot": ["plot_steps"],
    "parsers.incremental.prefix": ["Prefix"],
    "parsers.incremental.steps": ["Step", "Steps"],
    "parsers.results": ["Expectation", "Parse", "Ranked"],
    "parsers.settling.trajectory": ["Trajectory", "Unit"],
    "programs.network": ["ProgramNetwork"],
    "programs.program": ["TreeProgram"],
    "programs.syntax": ["Pair"],
    "support.arrays": ["Matrix"],
    "text.nltk_types": ["NltkTree"],
    "text.sentences": ["Sentence"],
    "treebank.evalb": ["Scores"],
    "verification.checks.check": ["Check"],
    "verification.report": ["Report"],
}
# These need PyTorch or Nengo, so `import *` and `dir` leave them out.
_NAMES_OF_EXTRAS = {
    "api.torch_parser": ["TorchParser"],
    "export.recurrent.torch_module": ["Predicted", "TorchRecurrent"],
    "export.spiking.model": ["EnergyNetwork"],
    "export.torch_module": ["Energy", "TreeEnergy"],
    "parsers.spiking.parser": ["SpikingParser"],
    "parsers.torch.lengths": ["Lengths"],
    "parsers.torch.module": ["Parsed"],
}

if TYPE_CHECKING:
    from hgcompile.api.export_calls import Written as Written
    from hgcompile.api.given import State as State
    from hgcompile.api.grammars import Grammar as Grammar
    from hgcompile.api.grammars import cnf as cnf
    from hgcompile.api.grammars import constraints as constraints
    from hgcompile.api.grammars import fit as fit
    from hgcompile.api.grammars import induce as induce
    from hgcompile.api.network import Network as Network
    from hgcompile.api.network import Saved as Saved
    from hgcompile.api.network import compile as compile
    from hgcompile.api.network import load as load
    from hgcompile.api.recurrent import RecurrentNetwork as RecurrentNetwork
    from hgcompile.api.scoring import Score as Score
    from hgcompile.api.torch_parser import TorchParser as TorchParser
    from hgcompile.binding.protocol import Options as Options
    from hgcompile.binding.protocol import Reading as Reading
    from hgcompile.binding.sparse_state import SparseState as SparseState
    from hgcompile.errors import GrammarWarning as GrammarWarning
    from hgcompile.errors import HgcompileError as HgcompileError
    from hgcompile.export.recurrent.torch_module import Predicted as Predicted
    from hgcompile.export.recurrent.torch_module import TorchRecurrent as TorchRecurrent
    from hgcompile.export.spiking.model import EnergyNetwork as EnergyNetwork
    from hgcompile.export.torch_module import Energy as Energy
    from hgcompile.export.torch_module import TreeEnergy as TreeEnergy
    from hgcompile.harmony.mismatch import Weights as Weights
    from hgcompile.harmony.violations import Violation as Violation
    from hgcompile.learning.fit_result import Estimate as Estimate
    from hgcompile.learning.fit_result import Fit as Fit
    from hgcompile.learning.fit_result import Judged as Judged
    from hgcompile.learning.regression import Effect as Effect
    from hgcompile.parsers.incremental.plot import plot_steps as plot_steps
    from hgcompile.parsers.incremental.prefix import Prefix as Prefix
    from hgcompile.parsers.incremental.steps import Step as Step
    from hgcompile.parsers.incremental.steps import Steps as Steps
    from hgcompile.parsers.results import Expectation as Expectation
    from hgcompile.parsers.results import Parse as Parse
    from hgcompile.parsers.results import Ranked as Ranked
    from hgcompile.parsers.settling.trajectory import Trajectory as Trajectory
    from hgcompile.parsers.settling.trajectory import Unit as Unit
    from hgcompile.parsers.spiking.parser import SpikingParser as SpikingParser
    from hgcompile.parsers.torch.lengths import Lengths as Lengths
    from hgcompile.parsers.torch.module import Parsed as Parsed
    from hgcompile.programs.network import ProgramNetwork as ProgramNetwork
    from hgcompile.programs.program import TreeProgram as TreeProgram
    from hgcompile.programs.syntax import Pair as Pair
    from hgcompile.support.arrays import Matrix as Matrix
    from hgcompile.text.nltk_types import NltkTree as NltkTree
    from hgcompile.text.sentences import Sentence as Sentence
    from hgcompile.treebank.evalb import Scores as Scores
    from hgcompile.verification.checks.check import Check as Check
    from hgcompile.verification.report import Report as Report
else:
    # A type checker that saw this function would accept any name, even a misspelt one.
    def __getattr__(name: str) -> object:
        for module, names in (_NAMES | _NAMES_OF_EXTRAS).items():
            if name in names:
                return getattr(import_module(f"hgcompile.{module}"), name)
        raise AttributeError(f"module 'hgcompile' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__

    __all__ = [name for names in _NAMES.values() for name in names]
