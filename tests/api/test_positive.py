"""Of two classes, every answer speaks of the positive one, and names it."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics

import ppl_models as pp
from ppl_models.cli import main
from tests.samples import QUICK

LINE = QUICK | {"hidden": ()}


def loans(rare="bad", usual="good"):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["debt", "age"])
    happened = rng.uniform(size=1200) < special.expit(1.2 * table["debt"] - 3.5)
    return table.assign(y=[rare if each else usual for each in happened])


@pytest.fixture(scope="module")
def fit():
    return pp.fit(loans(), "y", **LINE)


@pytest.mark.parametrize(
    ("rare", "usual", "given", "positive"),
    [
        ("bad", "good", None, "bad"),
        ("worse", "fine", None, "worse"),
        ("No", "Yes", None, "Yes"),
        (False, True, None, True),
        (0, 1, None, 1),
        (3, 2, None, 3),
        ("bad", "good", "Good", "good"),
        (False, True, False, False),
        (0, 1, "0", 0),
    ],
)
def test_it_is_the_one_given_or_an_affirmative_or_the_rarer(rare, usual, given, positive):
    assert pp.laplace.fit(loans(rare, usual), "y", hidden=(), positive=given).positive == positive


def test_scores_explanations_and_contrasts_are_of_it(fit, tmp_path):
    table, fit = loans(), pp.load(fit.save(tmp_path / "model.nc"))
    chance = fit.predict(table)["p_bad"]
    assert fit.score(table)["average_precision"] == pytest.approx(
        metrics.average_precision_score(table["y"] == "bad", chance)
    )
    explained, contrast = fit.explain(table[:5]), fit.contrast("debt", 0, 1)
    np.testing.assert_allclose(explained.sum(axis=1), chance[:5])
    assert contrast["lower"].item() > 0
    assert fit.suggest(1, "maximise")["debt"].item() > 2
    assert all("bad" in str(answer) for answer in (explained, contrast, fit))
    assert fit.summary()["held_out"]["average_precision"] < 0.6


def test_the_first_screen_shows_the_gain(fit, tmp_path):
    page = fit.report(tmp_path / "report.html").read_text()
    closeness = page.partition('id="closeness"')[2].partition("</section>")[0]
    ours, _, guess = map(float, re.findall(r'class="figure">([\d.]+)%', closeness))
    assert ours == pytest.approx(100 * (1 - fit.summary()["held_out"]["roc_auc"]), abs=0.06)
    assert ours < guess - 15
    assert "“bad”" in closeness


def test_the_estimator_and_the_commands_take_it(tmp_path, capsys):
    table = loans()
    for given, code in ((None, 0), ("good", 1)):
        estimator = pp.BNNClassifier(**LINE, positive=given).fit(table[["debt", "age"]], table["y"])
        assert estimator.result_.positive == code
    table.to_csv(tmp_path / "t.csv", index=False)
    for command in (
        f"fit {tmp_path}/t.csv --target y --positive good --hidden none --method laplace --out {tmp_path}",
        f"contrast {tmp_path} debt 0 1",
    ):
        with pytest.raises(SystemExit):
            main(command.split())
    assert "These figures are for p_good." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("target", "cause"), [("y", "one of the classes 'bad', 'good'"), ("age", "holds numbers")]
)
def test_one_that_is_no_class_is_refused(target, cause):
    with pytest.raises(pp.InputError, match=cause):
        pp.inspect(loans(), target, positive="ugly")
