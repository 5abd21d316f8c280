"""The Python interface to tree programs."""

from typing import TYPE_CHECKING, Self

from hgcompile.errors import HgcompileError, whole_number
from hgcompile.programs import expressions
from hgcompile.programs.expressions import read_program
from hgcompile.programs.network import ProgramNetwork, to_tree
from hgcompile.programs.space import Atoms, Roles, TreeSpace, atom_vectors, role_vectors
from hgcompile.programs.syntax import PairTree, PairTreeLike, ProgramText, leaves, tree_depth
from hgcompile.support.files import PathLike
from hgcompile.text.decoding import display_name, read_text

if TYPE_CHECKING:
    import sympy


class TreeProgram:
    """An expression of car, cdr, cons, atoms and `if` over the input tree `s`, run as a network.

    `roles` is "local", "distributed" or two independent vectors. `atoms` is a list of names, or a
    vector for each name; by default each atom of the program and of the tree gets a unit.

    >>> swap = hgcompile.TreeProgram("cons(cdr(s), car(s))")
    >>> swap("(A.(B.C))")
    ((B.C).A)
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
    def fromfile(
        cls, path: PathLike, *, roles: Roles = "local", atoms: Atoms | None = None
    ) -> Self:
        """Read a program from a file.

        >>> from pathlib import Path
        >>> _ = Path("first.txt").write_text("car(s)")
        >>> hgcompile.TreeProgram.fromfile("first.txt")
        TreeProgram('car(s)')
        """
        return cls(read_text(path), roles=roles, atoms=atoms, name=display_name(path))

    def __call__(self, tree: PairTreeLike) -> PairTree:
        """Transform a tree, given as text or as nested pairs, in a network that just holds it."""
        given = to_tree(tree)
        return self.network_for(given).run(given)

    def network(self, depth: int, atoms: Atoms | None = None) -> ProgramNetwork:
        """Build the network for inputs down to a depth. `atoms` replaces the program's own.

        >>> swap.network(1, atoms=["A", "B"])
        <ProgramNetwork: 6 input units (depth 1), 6 output units (depth 1)>
        """
        space = self._space if atoms is None else TreeSpace(atom_vectors(atoms), self._roles)
        if space is None:
            raise HgcompileError("a network needs atoms: a list of names, or a vector for each")
        return ProgramNetwork(
            self._source, self._expression, self._demands, space, whole_number("a depth", depth)
        )

    def network_for(self, tree: PairTree, depth: int | None = None) -> ProgramNetwork:
        """Build a network with a tree's atoms, and by default with its depth.

        >>> swap.network_for(swap("(A.(B.C))")).input_depth
        2
        """
        names = [atom for _, atom in leaves(tree)] + expressions.named_atoms(self._expression)
        atoms = list(dict.fromkeys(names)) if self._space is None else None
        return self.network(tree_depth(tree) if depth is None else depth, atoms)

    def output_depth(self, input_depth: int) -> int:
        """Give the depth of the deepest output, for inputs down to a depth.

        >>> hgcompile.TreeProgram("cons(s, s)").output_depth(2)
        3
        """
        return expressions.output_depth(self._expression, whole_number("a depth", input_depth))

    def formulas(self) -> "dict[str, sympy.Basic]":
        """Give a SymPy expression for "output", and for each gate, matrix and bias that it names.

        >>> list(swap.formulas())
        ['output', 'W']
        """
        # SymPy is slow to load.
        from hgcompile.programs.formulas import to_formulas

        return to_formulas(self._expression)

    def formula(self) -> str:
        """Give the equations of `formulas` as text, one a line.

        >>> print(swap.formula())
        output = W s
        W = W_cons0 W_cdr + W_cons1 W_car
        """
        from hgcompile.programs.formulas import show_formulas

        return show_formulas(self.formulas())

    def __repr__(self) -> str:
        return f"TreeProgram({self._source.text!r})"
