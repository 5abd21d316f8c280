import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from hgcompile.cli import arguments
from hgcompile.cli.arguments import NormalForm
from hgcompile.cli.terminal import Exit, say_rows
from hgcompile.cli.verify import report_rows, report_status


class BindingName(StrEnum):
    TPR = "tpr"
    HRR = "hrr"


class Basis(StrEnum):
    LOCAL = "local"
    DISTRIBUTED = "distributed"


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
    ] = BindingName.TPR,
    circulant: Annotated[
        str | None,
        Option(
            metavar=arguments.CIRCULANTS,
            help="HRR's one matrix. Default: cancelling, which scores grammatical trees 0.",
        ),
    ] = None,
    strengths: arguments.StrengthFile = None,
    normal_form: arguments.NormalFormChoice = NormalForm.FLEXIBLE,
    start: arguments.Start = None,
    normalize: arguments.Normalize = False,
    encoding: arguments.Encoding = None,
    basis: Annotated[Basis, Option(help="The basis of tensor products.")] = Basis.LOCAL,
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
    from hgcompile.artifact.folder import check_is_saved, save_compiled

    arguments.one_standard_input(grammar, strengths)
    net = network.compile(
        grammar,
        binding=binding.value,
        normal_form=normal_form.value,
        start=start,
        normalize=normalize,
        encoding=encoding,
        basis=basis.value,
        dim=dim,
        depth=depth,
        seed=seed,
        vectors=vectors,
        circulant=circulant,
        strengths=strengths,
    )
    name = arguments.output_name(grammar)
    folder = output or Path("out", f"{name}-{binding}")
    report = None if no_verify else net.verify()
    if report is not None:
        report.command = shlex.join(["hgcompile", "verify", str(folder)])
    written = save_compiled(folder, net.artifact, {} if report is None else report.files())
    if report is not None:
        check_is_saved(written[0], report.artifact)
    checks = [("checks", "not run")] if report is None else report_rows(report)
    say_rows([*net.artifact.summary(), *checks, ("wrote", "\n".join(map(str, written)))])
    return Exit.DONE if report is None else report_status(report)
