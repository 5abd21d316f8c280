from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import Exit, say_rows, wrote
from hgcompile.cli.verify import report_rows, report_status
from hgcompile.support.choices import Basis, BindingName, CirculantName
from hgcompile.support.extras import import_nltk_quickly


def compile(
    grammar: arguments.GrammarFile,
    output: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="DIR",
            help="Or a .safetensors file. Default: out/<file name>-<binding>.",
        ),
    ] = None,
    binding: Annotated[
        BindingName, Option(help="Tensor products, or holographic reduced representations.")
    ] = "tpr",
    circulant: Annotated[
        CirculantName | None,
        arguments.circulant_option(
            help="HRR's one matrix. Default: cancelling, which scores grammatical trees 0."
        ),
    ] = None,
    strengths: arguments.StrengthFile = None,
    normal_form: arguments.NormalFormChoice = "flexible",
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
    basis: Annotated[Basis, Option(help="The basis of tensor products.")] = "local",
    vectors: arguments.VectorFile = None,
    dim: Annotated[
        int | None,
        Option(metavar="D", help="The size of a role (default: 128), or of an HRR (4,096)."),
    ] = None,
    depth: Annotated[
        int | None,
        Option(metavar="N", help="Use the explicit W down to this depth, not the folded one."),
    ] = None,
    seed: arguments.Seed = 0,
    no_verify: Annotated[bool, Option("--no-verify", help="Write only the artifact.")] = False,
) -> Exit:
    """Compile a grammar to weights, and verify them against NLTK."""
    from hgcompile.api import network

    arguments.one_standard_input(grammar, strengths)
    if not no_verify:
        import_nltk_quickly()
    net = network.compile(
        grammar,
        binding=binding,
        normal_form=normal_form,
        start=start,
        normalize=normalize,
        encoding=encoding,
        basis=basis,
        dim=dim,
        depth=depth,
        seed=seed,
        vectors=vectors,
        circulant=circulant,
        strengths=strengths,
    )
    folder = output or Path("out", f"{arguments.output_name(grammar)}-{binding}")
    if no_verify:
        path = net.save(folder, keep_report=False)
        say_rows([*net.artifact.summary(), ("checks", "not run"), wrote([path])])
        return Exit.DONE
    report, paths = net.save_verified(folder)
    say_rows([*net.artifact.summary(), *report_rows(report), wrote(paths)])
    return report_status(report)
