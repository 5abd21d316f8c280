"""Running a tree program as the `transform` command does."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from hgcompile.export.arrays import write_arrays
from hgcompile.programs.network import ProgramNetwork
from hgcompile.programs.program import TreeProgram
from hgcompile.programs.syntax import read_tree, show_tree
from hgcompile.support.choices import Basis

_FILE_NAME = re.compile(r"""-|(?=.*[./])[^\s()'"]+""")


class Transformed(NamedTuple):
    output: str
    formula: str
    network: ProgramNetwork
    paths: list[Path]


def run_program(
    program: str, tree: str, roles: Basis, depth: int | None, matrices: Path | None
) -> Transformed:
    """Run a program's text or file on a tree, and write the network's `matrices` on request."""
    is_file = os.path.isfile(program) or _FILE_NAME.fullmatch(program)
    compiled = (TreeProgram.fromfile if is_file else TreeProgram)(program, roles=roles)
    given = read_tree(tree)
    network = compiled.network_for(given, depth)
    output = show_tree(network.run(given))
    paths = [] if matrices is None else write_arrays(matrices, network.arrays())
    return Transformed(output, compiled.formula(), network, paths)
