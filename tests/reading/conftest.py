import pytest

from hgcompile.errors import InputError
from hgcompile.grammar.model import show_rule
from hgcompile.reading import read_string


@pytest.fixture(scope="session")
def shown():
    """A grammar's rules as one line of text, with their probabilities if it has any."""

    def show(grammar):
        rules = [show_rule(grammar.symbols, *rule) for rule in grammar.rules]
        if grammar.probabilities:
            rules = [f"{r} [{p:g}]" for r, p in zip(rules, grammar.probabilities, strict=True)]
        return " / ".join(rules)

    return show


@pytest.fixture(scope="session")
def problems():
    """The problems for which a text is refused."""

    def refuse(text, **options):
        with pytest.raises(InputError) as caught:
            read_string(text, name="g", **options)
        return caught.value.problems

    return refuse
