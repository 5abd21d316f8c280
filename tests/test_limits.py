"""The manual states every limit that the package has."""

import re

import pytest
from support import ROOT

from hgcompile.support import limits

PAGE = (ROOT / "docs/reference/limits.md").read_text("utf-8")


@pytest.mark.parametrize("name", list(filter(str.isupper, vars(limits))))
def test_the_manual_has_the_value(name):
    value = getattr(limits, name)
    if name.endswith("_BYTES"):
        text = f"{value / 1e9:.0f} GB" if value >= 1e9 else f"{value / 1e6:.0f} MB"
    else:
        text = f"{value:,}"
    assert re.search(rf"(?<![\d,.]){re.escape(text)}(?![,.]?\d)", PAGE)
