import base64
import json
import re
from functools import reduce
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ppl_models as pp
from ppl_models.report.digits import rounded
from tests.samples import HOSTILE, QUICK, SMALL, base_table, class_table, mixed_table


@pytest.fixture(scope="module")
def hostile_numbers():
    table = mixed_table().assign(
        town=lambda frame: frame["town"].replace({"Paris": HOSTILE[2], "Köln": HOSTILE[1]})
    )
    table = table.set_axis([*HOSTILE, "</title>" + "price" * 30], axis=1)
    return pp.fit(
        table.assign(日付=pd.date_range("2020-01-01", periods=90, freq="9D")), table.columns[-1], **SMALL
    )


@pytest.fixture(scope="module")
def hostile_classes():
    return pp.fit(class_table(labels=HOSTILE).rename(columns={"x1": HOSTILE[2]}), "y", **QUICK, hidden=(3,))


@pytest.mark.parametrize("name", ["nuts_fit", "classifier", "hostile_numbers", "hostile_classes"])
def test_in_chromium(browser, request, tmp_path, name):
    result, page, trouble = request.getfixturevalue(name), browser.new_page(), []
    address = result.report(tmp_path / "report.html").as_uri()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda message: trouble.append(message))
    page.on(
        "request",
        lambda sent: sent.url == address or sent.url.startswith("data:") or trouble.append(sent.url),
    )
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    for width in (400, 1400):
        page.set_viewport_size({"width": width, "height": 900})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not trouble
    assert page.locator("script").count() == 0
    assert page.evaluate(
        "document.images.length > 6 && [...document.images].every(image => image.naturalWidth > 0)"
    )
    assert all(str(text) in page.inner_text("body") for text in (*result.inputs, *result.classes))

    summary = json.loads(json.dumps(result.summary(), allow_nan=False))
    cells = page.eval_on_selector_all(
        "[data-key]", "cells => cells.map(cell => [cell.dataset.key, cell.textContent])"
    )
    assert page.inner_text("#verdict") == summary["verdict"]
    assert len(cells) > 25
    for key, text in cells:
        value = reduce(
            lambda part, step: part[int(step) if isinstance(part, list) else step], key.split("."), summary
        )
        shown = float(text.strip("%").replace(",", "")) / (100 if text.endswith("%") else 1)
        assert shown == pytest.approx(value, rel=0.05 if key.endswith("error") else 0.005), key


def test_hostile_names_stay_text_in_plots_and_notebooks(hostile_numbers):
    from ppl_models.report.canvas import as_data_address

    drawn = ElementTree.fromstring(
        base64.b64decode(as_data_address(hostile_numbers.plot_relevance()).split(",")[1])
    )
    assert {HOSTILE[0], HOSTILE[1], HOSTILE[3]} <= set(drawn.itertext())
    assert "<script>" not in hostile_numbers._repr_html_()


def test_each_figure_is_a_method(nuts_fit, classifier):
    shared = ["calibration", "relevance", "fit", "prior", "cross_check", "chains", "candidates"]
    for result, names in (
        (nuts_fit, [*shared, "predictions", "residuals", "pit"]),
        (classifier, [*shared, "moderation"]),
    ):
        for name in names:
            figure = getattr(result, f"plot_{name}")()
            assert isinstance(figure, Figure)
            assert figure.axes[0].has_data()
    line = nuts_fit.plot_effect("x2").axes[0].lines[0]
    assert line.get_ydata() == pytest.approx(nuts_fit.effect("x2")["mean"].to_numpy())
    with pytest.raises(pp.InputError, match="classes"):
        nuts_fit.plot_moderation()


def test_one_input_gives_the_curve_and_several_targets_each_get_figures(tmp_path):
    page = pp.fit(base_table(), ["y", "x2"], **SMALL).report(tmp_path / "report.html").read_text()
    assert page.count("<figcaption>The fitted curve") == page.count("<figcaption>Predictions for") == 2


def test_large_targets_get_plain_numbers_and_ticks_that_do_not_touch():
    fit = pp.fit(base_table().eval("y = 100_000 + 40_000 * y"), "y", **SMALL)
    figure = fit.plot_predictions()
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))
    assert (rounded(16511.3), rounded(-999.7, 3, "+"), rounded(0.012345, 3)) == ("16,511", "-1,000", "0.0123")


def test_the_first_screen_gives_one_coverage_and_no_bar_for_nothing(tmp_path):
    rng, table = np.random.default_rng(0), base_table(400)
    table["y"] = rng.gamma(1.2, 5000, 400) * (rng.uniform(size=400) > 0.3)
    fit = pp.fit(table, "y", **QUICK, hidden=(), priors={"input": 0.005})
    page = fit.report(tmp_path / "report.html").read_text()
    assert (
        len(set(re.findall(r"(?:They held|90% intervals cover|they cover) (\d+)%(?! of \d+ rows)", page)))
        == 1
    )
    influences = page.partition('id="influences"')[2].partition("</section>")[0]
    assert re.findall(r"width: ([\d.]+)%", influences) == ["0.0", "0.0"]
