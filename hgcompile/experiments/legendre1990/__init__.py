"""Legendre, Miyata and Smolensky (1990), Distributed Recursive Structure Processing."""

from hgcompile.experiments.legendre1990 import claims, figure, sentences
from hgcompile.experiments.results import Reproduction, to_csv, to_png

TRIALS = 2_000


def reproduce(trials: int = TRIALS, seed: int = 0) -> Reproduction:
    """Run the Active/Passive network on Figure 1's sentence and on `trials` random ones."""
    network = sentences.build_network()
    cases = sentences.random_cases(trials, seed)
    outputs = sentences.transform_all(network, cases)
    rows = [(*case, out, out == case.meaning) for case, out in zip(cases, outputs, strict=True)]
    return Reproduction(
        "Legendre, Miyata and Smolensky (1990), Distributed Recursive Structure Processing",
        claims.paper_claims(network, cases, outputs),
        claims.our_checks(network, cases),
        claims.departures(network),
        {
            "figure1.png": to_png(figure.draw(network, sentences.EXAMPLE.sentence)),
            "figure1.csv": figure.activations_csv(network, sentences.EXAMPLE.sentence),
            "sentences.csv": to_csv(("voice", "input", "expected", "output", "exact"), rows),
        },
    )
