"""The cheapest way for another library to compute constant - bias.a - a.W.a."""

from hgcompile.artifact import Artifact
from hgcompile.binding.tpr import LocalTensorProduct
from hgcompile.harmony.weights import Squares, Weights, factored_weights


def energy_form(artifact: Artifact, depth: int) -> Squares | Weights:
    # A local W grows with the square of a category's rules, and its factors only linearly.
    if isinstance(artifact.binding, LocalTensorProduct):
        return factored_weights(artifact.constraints, depth)
    return artifact.binding.weights(depth)


def note_on(form: Squares | Weights, depth: int) -> str:
    return (
        form.note if isinstance(form, Weights) else f"exact for every state down to depth {depth}"
    )
