from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_json, say_rows
from hgcompile.support.choices import Basis


def transform(
    program: Annotated[
        str,
        Argument(
            metavar="PROGRAM", help="cons(cdr(s), car(s)), (cons (cdr s) (car s)), or a file."
        ),
    ],
    tree: Annotated[str, Argument(metavar="TREE", help="The input s, such as (A.(B.C)).")],
    roles: Annotated[Basis, Option(help="The vectors of the left and the right role.")] = "local",
    depth: Annotated[
        int | None, Option(min=0, metavar="N", help="The deepest input. Default: TREE's depth.")
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Write the matrices: .npz, .mat or .mtx."),
    ] = None,
    json: arguments.Json = False,
) -> None:
    """Run a program of car, cdr, cons and if as a network."""
    from hgcompile.api.programs import run_program

    result, formula, network, paths = run_program(program, tree, roles, depth, output)
    written = list(map(str, paths))
    if json:
        units = {"input_units": network.input_units, "output_units": network.output_units}
        say_json({"output": result, "formula": formula, **units, "files": written})
    else:
        rows = [("formula", formula), ("network", network.summary())]
        say_rows([*rows, *(("wrote", path) for path in written), ("output", result)])
