"""What all the parses of one network share."""

import io
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar, cast

import numpy as np

from hgcompile.errors import HgcompileError, WrongTypeError, option
from hgcompile.harmony.constraints import Constraints
from hgcompile.harmony.tree_builder import TreeBuilder
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import Strength, symbol_strengths
from hgcompile.support.limits import SENTENCE_WORDS
from hgcompile.text.lattice import Lattice
from hgcompile.text.trees import is_tree_object
from hgcompile.text.vocabulary import Matched

Part = TypeVar("Part")


class Context:
    """A parser works from the `constraints` alone.

    The `surface` gives it the words of a sentence, and `trees` puts what it finds into the user's
    labels.
    """

    def __init__(self, constraints: Constraints, transform: Transform) -> None:
        self.constraints, self.transform, self.surface = constraints, transform, transform.surface
        self.trees = TreeBuilder(constraints, transform)
        self._parts: dict[Callable[[Constraints], Any], Any] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.constraints, self.transform)

    @cached_property
    def strengths(self) -> list[Strength]:
        return symbol_strengths(self.transform)

    def part(self, kind: Callable[[Constraints], Part]) -> Part:
        """A parser's tables, which are built on first use."""
        if kind not in self._parts:
            self._parts[kind] = kind(self.constraints)
        return cast(Part, self._parts[kind])

    def words_of(self, sentence: object, loose: bool = False) -> Matched:
        """Make a lattice of what a caller gave. Raw text may raise UnsplittableError."""
        if isinstance(sentence, Lattice):
            return Matched.as_it_is(_checked(sentence, loose))
        return self.surface.matched(
            sentence if isinstance(sentence, str) else self._word_list(sentence), loose
        )

    def _word_list(self, sentence: object) -> Sequence[str]:
        """NLTK's grammars may have words of any type, so another type is right if it names one."""
        if type(sentence) is list and set(map(type, sentence)) == {str}:
            return sentence
        is_tree = is_tree_object(sentence)
        is_other = is_tree or isinstance(sentence, bytes | Set | Mapping | io.IOBase)
        if not is_other and isinstance(sentence, Iterable):
            words = list(islice(sentence, 100 * SENTENCE_WORDS))
            others = [word for word in words if not isinstance(word, str)]
            lacking = [word for word in others if str(word) not in self.constraints.words]
            if not lacking or (len(lacking) < len(others) and all(map(np.isscalar, lacking))):
                return words
        advice = "; of tagged words, give only the words" if isinstance(sentence, list) else ""
        raise WrongTypeError(
            f"a sentence is a string or a list of words, not {sentence!r:.60}{advice}"
        )


def _checked(lattice: Lattice, loose: bool) -> Lattice:
    length, tokens = lattice
    if not 0 <= length <= SENTENCE_WORDS or not all(0 <= t[0] < t[1] <= length for t in tokens):
        raise HgcompileError(
            f"a lattice's tokens run forward between its points, at most {SENTENCE_WORDS:,}"
        )
    if loose:
        raise HgcompileError(
            f"{option('loose', True)} is for words, and a lattice is split already"
        )
    return lattice
