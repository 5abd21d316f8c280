import re
import shutil

import nltk
import pytest
from playwright.sync_api import sync_playwright
from support import GRAMMARS

import hgcompile

MARKUP = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "</svg></pre><h1>&amp;"]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture(scope="module")
def markup_network():
    start, other = map(nltk.Nonterminal, ["<b>S", "<i>A"])
    rules = [nltk.Production(start, [other, MARKUP[0]]), nltk.Production(start, [start, start])]
    rules += [nltk.Production(other, [word]) for word in [*MARKUP, "x" * 500]]
    rules += [nltk.Production(nltk.Nonterminal("<u>Unreachable"), [])]
    return hgcompile.compile(nltk.CFG(start, rules))


@pytest.mark.parametrize("width", [360, 1280])
def test_words_that_are_html_stay_text_and_the_page_fits(browser, markup_network, tmp_path, width):
    report = markup_network.verify([MARKUP[1::-1], [MARKUP[2], MARKUP[0]], ["<s>unknown"]])
    report.checks[0].record(MARKUP[0])
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.save(tmp_path)[1].as_uri())
    assert page.locator("script, s, u, [onerror], svg b, pre *, td *").count() == 0
    assert page.locator("h1").all_inner_texts() == ["Verification failed: a grammar from Python"]
    assert all(word in page.text_content("body") for word in [*MARKUP, "<s>unknown"])
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("document.querySelector('img').naturalWidth") > 0
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []


def test_notebook_displays_keep_words_as_text(markup_network):
    parse = markup_network.parse([MARKUP[1], MARKUP[0]])
    for shown in (markup_network, parse, markup_network.verify()):
        html = shown._repr_html_()
        assert "S" in html
        assert not any(tag in html for tag in ("<script", "<img", "<b>S", "<i>A", "<u>"))


def test_the_page_opens_with_what_was_proved_sampled_and_skipped():
    report = hgcompile.compile(GRAMMARS / "english.pcfg").verify([])
    header = report.to_html().split("<header")[1].split("</header>")[0]
    assert "Undecided" in header and "no sentence has a parse" in header
    rows = re.findall("<dt>(.*)</dt><dd>(.*)</dd>", header)
    assert {title: re.findall(r"\((\w+)\)</span>", cell) for title, cell in rows} == {
        "Proved": ["rules"],
        "True of a sample": ["coverage", "mutants", "weights"],
        "Not checked": ["parses", "parser"],
    }
    assert "damaged on purpose" in header


@pytest.mark.slow
@pytest.mark.parametrize(("binding", "form"), [("tpr", "folded W"), ("hrr", "circulant")])
def test_the_page_shows_the_exported_energies(binding, form):
    report = hgcompile.compile(GRAMMARS / "blouw2015.cfg", binding=binding).verify()

    def red_bars():
        section = report.to_html().split("from the exported file</h2>")[1].split("<h2>")[0]
        assert f"its {form} scored" in section
        return re.findall(r'class="failed">(\d+)', section)

    assert len(report["weights"].others) == sum(not case.licensed for case in report.mutants)
    assert red_bars() == []
    report["weights"].others += [0.01] * 3
    assert red_bars() == ["3"]
