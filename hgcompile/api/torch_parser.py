"""The PyTorch parser as users get it. It lies here since it takes and gives public types."""

from torch import Tensor

from hgcompile.api.given import Trees
from hgcompile.api.grammars import Grammar
from hgcompile.api.treebanks import all_trees
from hgcompile.artifact.file import Artifact
from hgcompile.parsers.options import checked_temperature, tell
from hgcompile.parsers.torch import module
from hgcompile.parsers.torch.wiring import SweepWiring
from hgcompile.support.files import PathLike
from hgcompile.support.tensors import TensorLike


class TorchParser(module.TorchParser):
    """A torch.nn.Module that parses scores of words and spans, and whose rule weights can learn.

    It computes in float64 unless it is converted.

    >>> parser = net.to_torch(kind="parser", words=3, quiet=True)
    >>> parser(*parser.inputs(["dogs bark"])).harmony.exp().item()
    0.375...
    """

    def log_prob(
        self,
        trees: Trees,
        scores: TensorLike,
        lengths: TensorLike,
        *,
        span_scores: TensorLike | None = None,
        weights: TensorLike | None = None,
    ) -> Tensor:
        """Give each tree's log probability among its sentence's trees, in shape (batch,).

        A tree that the grammar does not license gets -inf, and adds nothing to any gradient.

        >>> parser = net.to_torch(kind="parser", words=2, quiet=True)
        >>> trees = ["(S (NP dogs) (VP bark))", "(S (VP dogs) (NP bark))"]
        >>> parser.log_prob(trees, *parser.inputs(["dogs bark"] * 2)).exp().tolist()
        [1.0, 0.0]
        """
        batch = self._batch(scores, lengths, span_scores, weights)
        return self._log_prob(all_trees(trees, None), batch)

    def to_grammar(self, path: PathLike | None = None) -> Grammar:
        """Give your rules with the probabilities of the weights, and write them to any `path`.

        >>> net.to_torch(kind="parser", words=3, quiet=True).to_grammar().save("learned.pcfg").name
        'learned.pcfg'
        """
        return Grammar.of(super().to_grammar(path))


def torch_parser(
    artifact: Artifact,
    temperature: float = 1.0,
    normalize: bool = True,
    quiet: bool = False,
    **sizes: int,
) -> TorchParser:
    temperature, wiring = checked_temperature(temperature), SweepWiring(artifact.parser, **sizes)
    tell(str(wiring), quiet)
    return TorchParser(artifact.parser, wiring, temperature, normalize)
