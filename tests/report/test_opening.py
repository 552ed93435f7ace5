"""The first screen, as someone who knows no statistics sees it."""

import re

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.findings.finding import Finding
from ppl_models.report.glossary import WORDS
from tests.samples import QUICK, base_table
from workflows.simulated_outcomes import simulate

LINE = QUICK | {"hidden": ()}
JARGON = re.compile(r"\b(nats?|log density|R-hat|RMSE|sds?|posterior|chains?|NUTS|Laplace|prior)\b")
OUTCOMES = ["gamma", "hurdle", "beta", "binomial", "ordinal", "exposure", "lifetimes", "weighted"]
CONTRASTS = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4)
        .reduce((sum, v, at) => sum + v * [0.2126, 0.7152, 0.0722][at], 0.05);
    const behind = part => {
        const colour = getComputedStyle(part).backgroundColor;
        return colour.endsWith(", 0)") && colour.startsWith("rgba") ? behind(part.parentElement) : colour;
    };
    return [...document.querySelectorAll("body :is(p, li, h2, b, td, dd, span, summary)")].map(part => {
        const pair = [light(getComputedStyle(part).color), light(behind(part))];
        return Math.max(...pair) / Math.min(...pair);
    });
}"""


def fitted(name):
    if name == "groups":
        table = base_table().assign(site=np.arange(120) % 15)
        return pp.fit(table.assign(y=table["y"] + table["site"] % 4), "y", groups="site", **LINE)
    if name == "time":
        table = base_table().assign(date=pd.date_range("2024-01-01", periods=120))
        return pp.fit(table, "y", time="date", **LINE)
    simulated = simulate(name, 160, 0)
    return pp.fit(simulated.table, "y", **simulated.options, **LINE)


def opened(browser, path, **options):
    page = browser.new_page(**options)
    page.goto(path.as_uri())
    return page


def bars(page):
    return [float(text.strip("%")) for text in page.locator("#closeness .figure").all_inner_texts()]


@pytest.mark.parametrize("name", [*OUTCOMES, "groups", "time"])
def test_it_is_plain_and_legible_on_a_phone_in_the_dark_and_in_print(browser, tmp_path, name):
    page = opened(browser, fitted(name).report(tmp_path / "r.html"), viewport={"width": 360, "height": 740})
    assert not JARGON.search(page.inner_text("#opening"))
    assert len(bars(page)) == 3
    assert page.locator("#uses .use").count() == 4
    assert page.locator("#next li").count() > 0
    for media, scheme, dark in (
        ("screen", "light", False),
        ("screen", "dark", True),
        ("print", "dark", False),
    ):
        page.emulate_media(media=media, color_scheme=scheme)
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (background != "rgb(255, 255, 255)") == dark
        assert min(page.evaluate(CONTRASTS)) > 4.5
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 1280, "height": 800})
    assert page.evaluate("document.querySelector('#opening').getBoundingClientRect().bottom") <= 800


def test_its_errors_are_those_of_the_test_rows(browser, laplace_fit, tmp_path):
    test = base_table(300, seed=1)
    page = opened(browser, laplace_fit.report(tmp_path / "r.html", test))
    ours, trees, guess = bars(page)
    errors = (test["y"] - each for each in (laplace_fit.predict(test)["mean"], base_table()["y"].mean()))
    assert [ours, guess] == pytest.approx([np.sqrt(np.mean(each**2)) for each in errors], rel=0.01)
    assert ours < trees < guess
    assert page.locator("#influences .figure").all_inner_texts() in (
        ["both rises and falls", "rises with it"],
        ["rises with it", "both rises and falls"],
    )


def test_each_technical_word_is_explained_once_where_it_first_appears(browser, nuts_fit, tmp_path):
    page = opened(browser, nuts_fit.report(tmp_path / "r.html"))
    blocks = page.eval_on_selector_all(
        "body > *", "parts => parts.map(part => [part.className == 'words', part.textContent])"
    )
    for word in (each for each in WORDS if each.name in ("R-hat", "NUTS", "Log density", "RMSE", "Prior")):
        first = next(
            at for at, (words, text) in enumerate(blocks) if not words and re.search(word.pattern, text, re.I)
        )
        following = next(text for words, text in blocks[first:] if words)
        assert word.meaning in following
        assert page.inner_text("body").count(word.meaning) == 1


def test_a_failed_fit_says_so_plainly(browser, tmp_path):
    fit = pp.fit(base_table(), "y", hidden=(3,), effort="quick", start="prior", tune=5, draws=8)
    page = opened(browser, fit.report(tmp_path / "r.html"))
    assert "The computation went wrong." in page.inner_text("#uses")
    assert not JARGON.search(page.inner_text("#uses"))


def test_a_gist_runs_past_a_full_stop_in_a_name():
    note = Finding.note("recorded", text="It fails in 'St. Ives', by 0.5. More.")
    assert note.gist == "It fails in 'St. Ives', by 0.5."
