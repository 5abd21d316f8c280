"""The public Grammar, and the calls that make, fit or print a grammar without compiling it."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hgcompile.api.given import Trees, Words
from hgcompile.api.treebanks import all_trees, text_of
from hgcompile.errors import GrammarWarning, HgcompileError, warn
from hgcompile.export.tables import TABLE_FORMATS
from hgcompile.grammar import model
from hgcompile.grammar.printing import to_text
from hgcompile.harmony.constraints import constraints_of
from hgcompile.learning.ratings import Columns, Ratings
from hgcompile.normal_forms import to_normal_form
from hgcompile.normal_forms.flexible import Transform
from hgcompile.normal_forms.strengths import strength_rows
from hgcompile.reading import read_string
from hgcompile.reading.sources import to_grammar
from hgcompile.reading.strengths import Strengths
from hgcompile.support.choices import NormalForm, TableFormat, check_choice
from hgcompile.support.files import PathLike, write_bytes
from hgcompile.surfaces import surface_of
from hgcompile.text.nltk_types import NltkGrammar
from hgcompile.treebank import induction

if TYPE_CHECKING:
    from hgcompile.learning.fit_result import Fit


class Grammar(model.Grammar):
    """A grammar as it was read, ready to compile.

    >>> net.grammar
    <Grammar of 5 rules, start S>
    """

    @classmethod
    def fromstring(cls, text: str, *, start: str | None = None, normalize: bool = False) -> Self:
        """Read a grammar in any notation that a file may have. `normalize` scales its weights.

        >>> hgcompile.Grammar.fromstring("S -> 'a' [3] | 'b' [1]", normalize=True).probabilities
        (0.75, 0.25)
        """
        return cls.of(read_string(text, start=start, normalize=normalize))

    def save(self, path: PathLike) -> Path:
        """Write the text that the grammar was read from, or else its rules as NLTK writes them.

        >>> hgcompile.Grammar.fromstring("S -> 'a'").save("a.cfg").read_text()
        "S -> 'a'"
        """
        if self.source and self._is_as_written(self.source):
            write_bytes(path, self.source.text.encode())
        else:
            surface_of(self).save(path)
        return Path(path)

    def _is_as_written(self, source: model.Source) -> bool:
        """Tell whether the text alone gives this grammar, with no `start` or `normalize`."""
        if source.start_given:
            return False
        try:
            again = read_string(source.text, name=source.name)
        except HgcompileError:
            return False
        return again.probabilities == self.probabilities

    @classmethod
    def of(cls, grammar: model.Grammar) -> Self:
        return cls(*(getattr(grammar, field.name) for field in fields(grammar)))


GrammarLike = PathLike | Grammar | NltkGrammar


def induce(
    trees: Trees,
    *,
    plain: bool = False,
    words: PathLike | Iterable[Words] | None = None,
    column: str | None = None,
    encoding: str | None = None,
) -> Grammar:
    """Make a weighted grammar from trees, or from their files or folders.

    It has annotated names and classes for unknown words, unless it is to be `plain`. `words` are
    your own sentences, or a file of them, whose words then get fillers of their own.

    >>> hgcompile.induce(["(S a)", "(S a)", "(S a)", "(S b)"], plain=True).probabilities
    (0.75, 0.25)
    """
    text = text_of(words, encoding, column)
    return Grammar.of(induction.induce(all_trees(trees, encoding), plain, text).grammar)


def fit(
    source: GrammarLike,
    ratings: Ratings,
    strengths: Strengths | None = None,
    *,
    column: str = "sentence",
    rating_column: str = "rating",
    loose: bool = False,
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
    seed: int = 0,
) -> "Fit":
    """Fit the strengths of the features, of the categories of words and of the default to ratings.

    `ratings` is (sentence, rating) pairs, or a table's path or a data frame with the two columns.
    `strengths` gives starting values, and names more constraints to fit. `loose` matches words as
    it does in `parse`. `seed` draws the folds and the restarts.

    >>> ratings = [("dogs bark" + " bark" * strays, 10 - strays) for strays in range(10)]
    >>> round(hgcompile.fit(net.grammar, ratings).r_squared, 2)
    1.0
    """
    # Fitting needs SciPy and Numba, which are slow to load.
    from hgcompile.learning.fitting import fit_strengths

    grammar = to_grammar(
        source, start=start, normalize=normalize, encoding=encoding, strengths=strengths
    )
    return fit_strengths(grammar, ratings, Columns(column, rating_column), loose, encoding, seed)


def cnf(
    source: GrammarLike,
    *,
    normal_form: NormalForm = "strict",
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
) -> str:
    """Give a grammar's Chomsky normal form, as text that NLTK reads.

    >>> import nltk
    >>> nltk.PCFG.fromstring(hgcompile.cnf(net.grammar)).is_chomsky_normal_form()
    True
    """
    grammar = to_grammar(source, start=start, normalize=normalize, encoding=encoding)
    return to_text(_normal(grammar, normal_form).grammar)


def constraints(
    source: GrammarLike,
    *,
    format: TableFormat = "text",
    normal_form: NormalForm = "flexible",
    strengths: Strengths | None = None,
    start: str | None = None,
    normalize: bool = False,
    encoding: str | None = None,
) -> str:
    """Give the table of a grammar's Hale-Smolensky constraints, as text.

    >>> hgcompile.constraints(net.grammar, format="tsv").split()[:5]
    ['number', 'filler', 'place', 'category', 'harmony']
    """
    check_choice("format", format, TableFormat)
    grammar = to_grammar(
        source, start=start, normalize=normalize, encoding=encoding, strengths=strengths
    )
    transform = _normal(grammar, normal_form)
    return TABLE_FORMATS[format](constraints_of(transform), strength_rows(transform))


def _normal(grammar: model.Grammar, normal_form: NormalForm) -> Transform:
    for warning in surface_of(grammar).warnings():
        warn(warning, GrammarWarning)
    return to_normal_form(grammar, normal_form)
