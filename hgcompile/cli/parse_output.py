"""A parse result as the lines that `parse` prints."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from json import dumps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from hgcompile.cli.terminal import json_number
from hgcompile.errors import LimitError

if TYPE_CHECKING:
    from hgcompile.parsing.result import Parse, Ranked

_Figure = TypeVar("_Figure")


class Request(NamedTuple):
    method: str
    steps: int | None
    trees: int
    json: bool
    width: int


class Output:
    """A result as text or JSON. A figure past a limit is left out, and noted in `refusals`."""

    def __init__(self, result: "Parse", request: Request, line: int | None = None) -> None:
        self._result, self._request, self._line = result, request, line
        self.refusals: list[str] = []
        self.count = self._unless_refused(lambda: result.count)
        self._cost = self._unless_refused(lambda: result.cost)
        self._log_probability = self._unless_refused(lambda: result.log_probability)
        self._violations = self._unless_refused(lambda: result.violations)
        self._energy = None if self._violations is None else result.energy

    def lines(self) -> Iterator[str]:
        from hgcompile.text.terminal_drawing import draw

        if self._request.json:
            yield self._json()
            return
        yield (f"line {self._line}: " if self._line else "") + ", ".join(self._headline())
        yield from (f"  {violation.message}" for violation in self._violations or ())
        if self._violations is None:
            yield from (f"  unknown word {word!r}" for word in self._result.unknown_words)
        for number, (tree, cost) in enumerate(self._trees(), 1):
            if self._request.trees > 1:
                yield f"\ntree {number}" + ("" if cost is None else f", cost {cost:.4f}")
            yield "\n".join(draw(tree, self._request.width))

    def _headline(self) -> Iterator[str]:
        from hgcompile.parsing.result import describe_count

        result = self._result
        steps = result.steps
        yield result.status + (
            "" if steps is None else f" after {steps:,} step{'s' * (steps != 1)}"
        )
        if self.count:
            yield describe_count(self.count, longest=math.inf)
        if self._energy:
            yield f"energy {self._energy:.4g}"
        if self._cost is not None:
            yield f"cost {self._cost:.4f}"
        if result.optimal is not None:
            yield f"{'' if result.optimal else 'not '}proved the most probable"
        if self.count and self._log_probability is not None:
            # A Decimal reaches on where a float has underflowed to 0.
            yield f"probability {result.probability or Decimal(self._log_probability).exp():.4g}"

    def _json(self) -> str:
        from hgcompile.parsing.result import count_text
        from hgcompile.text.tree_text import to_json

        result, log, trees = self._result, self._log_probability, list(self._trees())
        record: dict[str, Any] = {"line": self._line} if self._line else {}
        record |= {
            "status": result.status,
            "method": result.method,
            "energy": self._energy,
            "cost": json_number(self._cost),
            "count": None if self.count is None else count_text(self.count),
            "probability": None if log is None else json_number(result.probability),
            "log_probability": None if log == -math.inf else json_number(log),
            "costs": None if self._cost is None else [json_number(cost) for _, cost in trees],
            "violations": [
                {"message": violation.message, "energy": violation.energy, "span": violation.span}
                for violation in self._violations or ()
            ],
            "unknown_words": result.unknown_words,
            "near_spellings": result.near_spellings,
        }
        if result.method == "settle":
            record |= {"units": result.units, "steps": result.steps, "optimal": result.optimal}
        if self.refusals:
            record["refused"] = self.refusals
        # The json module would recurse once for each level of a tree.
        text = dumps(record, ensure_ascii=False, allow_nan=False).removesuffix("}")
        return f'{text}, "trees": [{", ".join(to_json(tree) for tree, _ in trees)}]}}'

    def _trees(self) -> Iterator["Ranked"]:
        ranked = self._result.ranked()
        for _ in range(self._request.trees):
            if (tree := self._unless_refused(lambda: next(ranked, None))) is None:
                return
            yield tree

    def _unless_refused(self, figure: Callable[[], _Figure]) -> _Figure | None:
        try:
            return figure()
        except LimitError as error:
            self.refusals += [str(error)] * (str(error) not in self.refusals)
            return None
