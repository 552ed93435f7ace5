"""A short program that uses what the manual shows, by the names that it shows. These must keep working."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import SMALL, base_table, class_table, command, truth

NEW = pd.DataFrame({"x1": [-1.0, 0.5], "x2": [0.0, 1.0]})


@pytest.fixture(scope="module")
def line(fit_once):
    return fit_once("line", base_table(), "y", **SMALL | {"hidden": ()})


def test_the_default_fit_answers_each_question(default_fit):
    predicted = default_fit.predict(NEW)
    assert list(predicted) == ["mean", "median", "sd", "lower", "upper", "mean_sd", "unfamiliar"]
    assert ((predicted["mean"] - truth(NEW)).abs() < 4 * predicted["mean_sd"]).all()
    np.testing.assert_allclose(default_fit.quantiles(NEW, [0.05, 0.95]), predicted[["lower", "upper"]])
    above = default_fit.probability_above(NEW, predicted["upper"][0])
    assert np.ravel(above)[0] == pytest.approx(0.05, abs=1e-3)
    assert set(default_fit.relevance().index) == {"x1", "x2"}
    assert default_fit.effect("x2")["mean"].is_monotonic_increasing
    explained = default_fit.explain(NEW)
    np.testing.assert_allclose(explained[["baseline", "x1", "x2"]].sum(axis=1), predicted["mean"], atol=1e-3)
    change = default_fit.contrast("x2", 0, 1).iloc[0]
    assert abs(change["mean"] - 0.5) < change["upper"] - change["lower"]
    assert default_fit.suggest(2, "maximise")["x2"].min() > 1
    assert list(default_fit.verdict.uses) == ["predictions", "intervals", "totals", "effects"]


def drawn(figure):
    return any(axis.has_data() for axis in figure.axes)


def test_the_answers_have_their_plots(default_fit):
    assert drawn(default_fit.plot_interaction())
    assert drawn(default_fit.plot_explanation(NEW[:1]))
    assert drawn(default_fit.plot_suggestions(default_fit.suggest(2, "maximise")))


def test_groups_and_time_have_their_plots():
    table = base_table().assign(site=list("abcdef") * 20, day=pd.date_range("2021-01-01", periods=120))
    fit = pp.fit(table, "y", groups="site", time="day", **SMALL | {"hidden": ()})
    assert len(fit.group_effects()) == 6
    assert drawn(fit.plot_groups())
    assert drawn(fit.plot_series())


def test_each_example_loads():
    shapes = {name: pp.examples.load(name).shape for name in ("diabetes", "breast-cancer", "wine", "iris")}
    assert shapes == {"diabetes": (442, 11), "breast-cancer": (569, 31), "wine": (178, 14), "iris": (150, 5)}


def test_fits_that_cannot_be_compared_are_refused(laplace_fit, mixed_fit):
    for fits, cause in (([laplace_fit], "two or more"), ([laplace_fit, mixed_fit], "same rows and targets")):
        with pytest.raises(pp.InputError, match=cause):
            pp.compare(fits)


def test_the_commands_on_a_saved_model(laplace_fit, classifier, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    laplace_fit.save("numbers.nc")
    classifier.save("classes.nc")
    NEW.to_csv("new.csv", index=False)
    class_table(50, 1).to_csv("test.csv", index=False)

    def output(text):
        command(text)
        return capsys.readouterr().out

    assert pp.__version__ in output("--version")
    output("recalibrate numbers.nc --out scaled.nc")
    pd.testing.assert_frame_equal(pp.load("scaled.nc").predict(NEW), laplace_fit.recalibrate().predict(NEW))
    usual, rare = (
        pd.read_csv(io.StringIO(output(f"predict classes.nc new.csv {flags}")))["p_yes"]
        for flags in ("", "--base-rate yes=0.1 --base-rate no=0.9")
    )
    assert (rare < usual).all()
    assert json.loads(output("score classes.nc test.csv")) == classifier.score("test.csv")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("quantiles average.nc new.csv --levels low", "--levels takes probabilities"),
        ("predict average.nc new.csv --base-rate yes", "--base-rate takes CLASS=SHARE"),
        ("report average.nc", "Report on each model"),
        ("recalibrate average.nc", "no held-out rows of its own"),
        ("update average.nc new.csv --out updated", "Update each model"),
    ],
)
def test_a_command_that_cannot_be_done_says_why(
    text, cause, laplace_fit, line, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    pp.average([laplace_fit, line]).save("average.nc")
    NEW.to_csv("new.csv", index=False)
    command(text, status=2)
    assert cause in capsys.readouterr().err
