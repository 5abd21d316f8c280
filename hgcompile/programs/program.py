"""The Python interface to tree programs."""

import os
import re
from typing import Any, Self

from hgcompile.errors import HgcompileError, whole_number
from hgcompile.programs import expressions
from hgcompile.programs.expressions import read_program
from hgcompile.programs.network import ProgramNetwork, to_tree
from hgcompile.programs.space import Atoms, Roles, TreeSpace, atom_vectors, role_vectors
from hgcompile.programs.syntax import PairTree, ProgramText, leaves, tree_depth
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name, read_text

_FILE_NAME = re.compile(r"""-|(?=.*[./])[^\s()'"]+""")


class TreeProgram:
    """An expression of car, cdr, cons, atoms and `if` over the input tree `s`, run as a network.

    `roles` is "local", "distributed" or two independent vectors. `atoms` is a list of names, or a
    vector for each name; by default each atom of the program and of the tree gets a unit.
    """

    def __init__(
        self,
        text: str,
        *,
        roles: Roles = "local",
        atoms: Atoms | None = None,
        name: str = "<program>",
    ) -> None:
        if not isinstance(text, str):
            raise HgcompileError("a program is text; for a file, use TreeProgram.fromfile")
        self._source = ProgramText(text, name)
        self._expression, self._demands = read_program(self._source)
        self._roles = role_vectors(roles)
        self._space = None if atoms is None else TreeSpace(atom_vectors(atoms), self._roles)

    @classmethod
    def fromfile(cls, path: PathLike, **options: Any) -> Self:
        return cls(read_text(path), name=display_name(path), **options)

    def __call__(self, tree: Any) -> PairTree:
        """Transform a tree, given as text or as nested pairs, in a network that just holds it."""
        given = to_tree(tree)
        return self.network_for(given).run(given)

    def network(self, depth: int, atoms: Atoms | None = None) -> ProgramNetwork:
        """The network for inputs down to a depth; `atoms` overrides the program's own."""
        space = self._space if atoms is None else TreeSpace(atom_vectors(atoms), self._roles)
        if space is None:
            raise HgcompileError("a network needs atoms: a list of names, or a vector for each")
        return ProgramNetwork(
            self._source, self._expression, self._demands, space, whole_number("a depth", depth)
        )

    def network_for(self, tree: PairTree, depth: int | None = None) -> ProgramNetwork:
        """A network with a tree's atoms, and by default with its depth."""
        names = [atom for _, atom in leaves(tree)] + expressions.named_atoms(self._expression)
        atoms = list(dict.fromkeys(names)) if self._space is None else None
        return self.network(tree_depth(tree) if depth is None else depth, atoms)

    def output_depth(self, input_depth: int) -> int:
        return expressions.output_depth(self._expression, whole_number("a depth", input_depth))

    def formulas(self) -> dict[str, Any]:
        """A SymPy expression for "output", and for each gate, matrix and bias that it names."""
        from hgcompile.programs.formulas import to_formulas

        return to_formulas(self._expression)

    def formula(self) -> str:
        """The same as text, one equation a line."""
        from hgcompile.programs.formulas import show_formulas

        return show_formulas(self.formulas())

    def __repr__(self) -> str:
        return f"TreeProgram({self._source.text!r})"


def open_program(text_or_path: str, roles: Roles) -> TreeProgram:
    """A command's argument: a file's name if there is such a file or it looks like one."""
    if os.path.isfile(text_or_path) or _FILE_NAME.fullmatch(text_or_path):
        return TreeProgram.fromfile(text_or_path, roles=roles)
    return TreeProgram(text_or_path, roles=roles)
