"""A network's matrices are written as SymPy formulas in W_car, W_cdr, W_cons0 and W_cons1."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy.printing.str import StrPrinter

from hgcompile.programs import expressions
from hgcompile.programs.expressions import Cons, Constant, Expression, InputPart
from hgcompile.programs.syntax import Path, show_atom


def _symbol(name: str) -> Any:
    # A MatrixSymbol would need a shape, and these formulas hold at every depth.
    return sympy.Symbol(name, commutative=False)


_SELECT = (_symbol("W_car"), _symbol("W_cdr"))
_CONS = (_symbol("W_cons0"), _symbol("W_cons1"))
_IDENTITY, _INPUT = _symbol("I"), _symbol("s")


class _JuxtaposingPrinter(StrPrinter):  # type: ignore[misc]
    def _print_Mul(self, product: Any) -> str:
        if product.args[0] == -1:
            return f"-{self._print(-product)}"
        factors = (f"({self._print(f)})" if f.is_Add else self._print(f) for f in product.args)
        return " ".join(factors)

    def _print_Function(self, gate: Any) -> str:
        return "[{} = {}]".format(*map(self._print, gate.args))


def to_formulas(expression: Expression) -> dict[str, Any]:
    """Gives the formula for "output", and for each gate, matrix and bias that it names."""
    tests = expressions.comparisons(expression)
    gates = {test: _symbol(f"g{number}") for number, test in enumerate(tests, 1)}
    definitions = {
        gate.name: sympy.Function("equal")(_product(*_steps(path), _INPUT), _atom(atom))
        for (path, atom), gate in gates.items()
    }
    terms = []
    for number, (conditions, branch) in enumerate(expressions.branches(expression).items(), 1):
        suffix = str(number) if gates else ""
        weights, bias = _formula(branch, _weights_of), _formula(branch, _bias_of)
        layer = []
        if weights is not None:
            definitions[f"W{suffix}"] = weights
            layer.append(_product(_symbol(f"W{suffix}"), _INPUT))
        if bias is not None:
            definitions[f"b{suffix}"] = bias
            layer.append(_symbol(f"b{suffix}"))
        factors = [gates[t] if held else _sum(sympy.S.One, -gates[t]) for t, held in conditions]
        terms.append(_product(*factors, _sum(*layer)))
    return {"output": _sum(*terms), **definitions}


def show_formulas(formulas: dict[str, Any]) -> str:
    printer = _JuxtaposingPrinter({"order": "none"})
    return "\n".join(f"{name} = {printer.doprint(value)}" for name, value in formulas.items())


def _formula(branch: Expression | None, of_leaf: Callable[[Expression | None], Any]) -> Any:
    """Writes a branch's matrix or bias, given that of each leaf. None stands for zero."""
    if not isinstance(branch, Cons):
        return of_leaf(branch)
    sides = zip(_CONS, (_formula(side, of_leaf) for side in (branch.car, branch.cdr)), strict=True)
    terms = [_product(cons, side) for cons, side in sides if side is not None]
    return _sum(*terms) if terms else None


def _weights_of(leaf: Expression | None) -> Any:
    return _product(*_steps(leaf.path)) if isinstance(leaf, InputPart) else None


def _bias_of(leaf: Expression | None) -> Any:
    return _atom(leaf.atom) if isinstance(leaf, Constant) else None


def _steps(path: Path) -> list[Any]:
    return [_SELECT[side] for side in reversed(path)]


def _atom(atom: str) -> Any:
    return _symbol(f"f_{show_atom(atom)}")


# Left to evaluate, SymPy would reorder the terms and write W_cdr W_cdr as a power.
def _product(*factors: Any) -> Any:
    flat = [f for factor in factors for f in sympy.Mul.make_args(factor) if f != _IDENTITY]
    return sympy.Mul(*flat, evaluate=False) if flat else _IDENTITY


def _sum(*terms: Any) -> Any:
    return sympy.Add(*terms, evaluate=False)
