from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hgcompile.cli import arguments
from hgcompile.cli.terminal import say_json, say_rows


class RoleVectors(StrEnum):
    LOCAL = "local"
    DISTRIBUTED = "distributed"


def transform(
    program: Annotated[
        str,
        Argument(
            metavar="PROGRAM", help="cons(cdr(s), car(s)), (cons (cdr s) (car s)), or a file."
        ),
    ],
    tree: Annotated[str, Argument(metavar="TREE", help="The input s, such as (A.(B.C)).")],
    roles: Annotated[
        RoleVectors, Option(help="The vectors of the left and the right role.")
    ] = RoleVectors.LOCAL,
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
    from hgcompile.export.arrays import write_arrays
    from hgcompile.programs.program import open_program
    from hgcompile.programs.syntax import read_tree, show_tree

    compiled, given = open_program(program, roles.value), read_tree(tree)
    network = compiled.network_for(given, depth)
    result = show_tree(network.run(given))
    written = [] if output is None else list(map(str, write_arrays(output, network.arrays())))
    if json:
        units = {"input_units": network.input_units, "output_units": network.output_units}
        say_json({"output": result, "formula": compiled.formula(), **units, "files": written})
    else:
        rows = [("formula", compiled.formula()), ("network", network.summary())]
        say_rows([*rows, *(("wrote", path) for path in written), ("output", result)])
