"""The PyTorch parser as users get it. It lies here since it gives back the public Grammar."""

from hgcompile.api.grammars import Grammar
from hgcompile.artifact.file import Artifact
from hgcompile.parsers.options import checked_temperature, tell
from hgcompile.parsers.torch import module
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.files import PathLike


class TorchParser(module.TorchParser):
    """A torch.nn.Module that parses scores of words, and whose rule weights can learn.

    It computes in float64 unless it is converted.

    >>> parser = net.to_torch(kind="parser", words=3, quiet=True)
    >>> parser(*parser.inputs(["dogs bark"])).harmony.exp().item()
    0.375...
    """

    def to_grammar(self, path: PathLike | None = None) -> Grammar:
        """Give your rules with the probabilities of the weights, and write them to any `path`.

        >>> net.to_torch(kind="parser", words=3, quiet=True).to_grammar().save("learned.pcfg").name
        'learned.pcfg'
        """
        return Grammar.of(super().to_grammar(path))


def torch_parser(
    artifact: Artifact,
    temperature: float = 1.0,
    normalize: bool = False,
    quiet: bool = False,
    **sizes: int,
) -> TorchParser:
    temperature, wiring = checked_temperature(temperature), SweepWiring(artifact.parser, **sizes)
    tell(str(wiring), quiet)
    return TorchParser(artifact.parser, wiring, temperature, normalize)
