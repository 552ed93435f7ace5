"""Why, what acts together, what to try next, and adding what was found."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.cli import main
from tests.samples import QUICK, SMALL, base_table, class_table, fit_unchecked, mixed_table, truth
from workflows.simulated_outcomes import simulate


def friedman(rows, together=True):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(size=(rows, 8)), columns=list("abcdefgh"))
    pair = 10 * np.sin(np.pi * x.a * x.b) if together else 5 * np.sin(np.pi * x.a) + 5 * x.b
    return x.assign(y=pair + 20 * (x.c - 0.5) ** 2 + 10 * x.d + 5 * x.e + rng.normal(size=rows))


@pytest.fixture(scope="module")
def friedmans(fit_once):
    return fit_once("friedman", friedman(200), "y", effort="quick")


def test_contributions_of_a_linear_model_are_its_closed_form(linear):
    explained = pp.laplace.fit(linear.frame, "y", **linear.options).explain(linear.new, 0.9)
    np.testing.assert_allclose(explained[linear.new.columns], linear.new * linear.weights[:-1], atol=1e-4)
    np.testing.assert_allclose(explained["baseline"], linear.weights[-1], atol=1e-4)
    width = 2 * 1.645 * linear.covariance[0, 0] ** 0.5 * linear.new["x0"].abs()
    np.testing.assert_allclose(explained["x0_upper"] - explained["x0_lower"], width, rtol=0.3)


@pytest.mark.slow
def test_contributions_match_exact_enumeration_on_eight_inputs(friedmans):
    x = friedman(200).drop(columns="y")
    row, coalitions = x.iloc[3].to_numpy(), np.array(list(product([False, True], repeat=8)))
    mixed = pd.DataFrame(np.where(coalitions[:, None], row, x.to_numpy()).reshape(-1, 8), columns=x.columns)
    worth = (
        friedmans.fitted.posterior.moments(friedmans._ask(mixed, None)[1])[0, 0].reshape(256, -1).mean(axis=1)
    )
    exact = [
        sum(
            (1 if members[at] else -1) * value / 8 / math.comb(7, members.sum() - members[at])
            for members, value in zip(coalitions, worth, strict=True)
        )
        for at in range(8)
    ]
    explained = friedmans.explain(x[:5])
    np.testing.assert_allclose(explained.iloc[3, 1:], exact, atol=0.05)  # The target's sd is 5.
    np.testing.assert_allclose(explained.iloc[[3]], friedmans.explain(x.iloc[[3]]), atol=1e-4)


@pytest.mark.parametrize("name", ["gamma", "exposure", "ordinal", "weighted"])
def test_contributions_sum_to_the_prediction(name):
    simulated = simulate(name, 120, 0)
    fit, rows = (
        fit_unchecked(simulated.table, "y", **QUICK, hidden=(3,), **simulated.options),
        simulated.table[:4],
    )
    predicted = fit.predict(rows).filter(regex="^p_|^mean$").to_numpy()[:, 1 if name == "weighted" else 0 :]
    np.testing.assert_allclose(fit.explain(rows).to_numpy().reshape(4, -1, 4).sum(axis=2), predicted)


@pytest.mark.slow
def test_the_true_pair_ranks_first_and_an_additive_truth_has_none(friedmans, tmp_path):
    found = friedmans.interactions()
    assert {*found.iloc[0][["first", "second"]]} == {"a", "b"}
    assert (found["lower"] > 0).tolist() == [True] + [False] * 27
    assert found["strength"][0] == pytest.approx(1.33 / 4.9, rel=0.3)  # Its Sobol variance is 1.77.
    assert "not parallel" in friedmans.report(tmp_path / "report.html").read_text()
    assert not fit_unchecked(friedman(200, together=False), "y", effort="quick").interactions()["lower"].any()


def test_the_effect_of_a_closely_related_input_stays_near_the_data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.uniform(-2, 2, 400)})
    table["b"] = table["a"] + rng.normal(0, 0.3, 400)
    table["y"] = table["a"] + 2 * (table["a"] - table["b"]) ** 2 + rng.normal(0, 0.05, 400)
    curve = pp.laplace.fit(table, "y", members=2).effect("a")["mean"]
    assert np.polyfit(curve.index, curve, 2)[0] == pytest.approx(0, abs=0.3)  # Far from the data it is 2.


@pytest.mark.parametrize(("goal", "expected"), [("maximise", 2), ("minimise", -2), (0.5, 0.5)])
@pytest.mark.slow_except("laplace_fit-maximise-2", "nuts_fit-0.5-0.5")
def test_suggestions_reach_their_goal(either_fit, goal, expected):
    rows = either_fit.suggest(4, goal)
    assert len(rows[["x1", "x2"]].drop_duplicates()) == 4
    assert truth(rows)[0] == pytest.approx(expected, abs=0.25)
    np.testing.assert_allclose(rows["mean"], either_fit.predict(rows)["mean"])


def test_suggestions_respect_bounds_fixed_inputs_whole_numbers_and_categories(mixed_fit):
    rows = mixed_fit.suggest(
        5, "maximise", bounds={"age": (30, 40), "town": ["Köln", "Paris"]}, fixed={"size": 4.5}
    )
    assert rows["age"].dtype == int
    assert rows["age"].between(30, 40).all()
    assert (rows["size"] == 4.5).all()
    assert rows["town"][0] == "Paris"
    offered = mixed_table(seed=1).drop(columns="price")
    best = mixed_fit.suggest(3, "minimise", offered, fixed={"town": "Paris"})
    pd.testing.assert_frame_equal(best[offered.columns], offered.loc[best.index])
    assert (best["town"] == "Paris").all()
    with pytest.raises(pp.InputError, match="'Rome' is not a value"):
        mixed_fit.suggest(1, "learn", fixed={"town": "Rome"})


def test_a_plateau_earns_nothing_and_learning_goes_where_rows_are_lacking(laplace_fit):
    assert laplace_fit.suggest(3, "maximise", bounds={"x2": (-2, 100)})["x2"].max() < 5
    table = base_table(150).query("not 0 < x1 < 1.5")
    rows = pp.laplace.fit(table, "y", members=2).suggest(3, "learn")
    assert rows["x1"].between(0, 1.5).sum() >= 2


def test_other_targets_keep_to_their_limits():
    table = base_table().assign(cost=lambda frame: frame["x2"] + np.sin(np.arange(120)) / 20)
    fit = pp.laplace.fit(table, ["y", "cost"], members=2)
    assert fit.suggest(1, "maximise", target="y", limits={"cost": (None, 1)})["x2"][0] == pytest.approx(
        0.95, abs=0.15
    )
    with pytest.raises(pp.InputError, match="Name the goal's target"):
        fit.suggest(1, "maximise")


@pytest.mark.slow
def test_an_update_is_near_a_fresh_fit_for_less_work_and_is_checked(friedmans):
    table = friedman(2000)
    added = table[1000:1020]
    updated = friedmans.update(added)
    fresh = fit_unchecked(pd.concat([friedman(200), added]), "y", effort="quick")
    assert updated.score(table[1020:])["log_density"] > fresh.score(table[1020:])["log_density"] - 0.06
    assert updated.summary()["sampler"]["gradients"] < 0.6 * friedmans.summary()["sampler"]["gradients"]
    assert updated.summary()["held_out"]["rows"] == friedmans.summary()["held_out"]["rows"] + 20
    assert (updated.summary()["rows"], friedmans.summary()["rows"]) == (220, 200)


@pytest.mark.parametrize("options", [{}, {"groups": "town"}, {"time": "age"}])
@pytest.mark.slow_except("options0")
def test_an_update_meets_new_levels_and_ranges(options):
    table = mixed_table(120).fillna({"town": "Köln"})
    added = mixed_table(45, seed=1)[20:40].assign(
        town="Rome", age=np.arange(80, 100), price=lambda frame: frame["size"] - 2
    )
    updated = pp.fit(table, "price", **SMALL, **options).update(added)
    assert updated.score(added)["rmse"] < 0.5
    assert not updated.predict(added)["unfamiliar"].any()
    assert updated.score(table.dropna())["rmse"] < 0.5


def test_the_commands_and_figures(classifier, tmp_path, capsys):
    model, rows = classifier.save(tmp_path / "model.nc"), class_table(12, seed=1)
    rows.to_csv(data := tmp_path / "rows.csv", index=False)
    for command, start in (
        (f"explain {model} {data}", "baseline,x1,x2\n"),
        (f"interactions {model}", "first,second,strength,lower,upper\n"),
        (f"suggest {model} --goal 0.5 --bounds x1=-1,1 --fixed x2=0", "x1,x2,prediction"),
        (f"update {model} {data} --out {tmp_path}/new --quiet", "y from 2 inputs and 162 rows"),
    ):
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
        assert capsys.readouterr().out.startswith(start)
    bars = [bar.get_width() for bar in classifier.plot_explanation(rows[:1]).axes[0].patches]
    np.testing.assert_allclose(sorted(bars), sorted(classifier.explain(rows[:1]).iloc[0, 1:]))
    assert len(classifier.plot_interaction("x1", "x2").axes[0].lines) == 3
    suggested = classifier.suggest(3, "maximise")
    np.testing.assert_allclose(
        classifier.plot_suggestions(suggested).axes[0].lines[0].get_ydata(), suggested["p_yes"]
    )
