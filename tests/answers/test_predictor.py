import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import ppl_models as pp
from ppl_models.runtime import workers
from tests.samples import QUICK, SMALL, base_table, class_table, fit_unchecked, mixed_table

COLUMNS = ["mean", "median", "sd", "lower", "upper", "mean_sd", "unfamiliar"]


def test_a_rows_prediction_never_depends_on_its_batch(either_fit):
    rows = base_table(30, seed=3)
    together = either_fit.predict(rows)
    extreme = pd.concat([rows, pd.DataFrame({"x1": [1e9], "x2": [-1e9]}, index=[99])])
    for other in (
        either_fit.predict(rows[::-1])[::-1],
        pd.concat([either_fit.predict(rows[i : i + 1]) for i in range(30)]),
        either_fit.predict(extreme)[:30],
        either_fit.predict(rows[["y", "x2", "x1"]]),
    ):
        pd.testing.assert_frame_equal(other, together, rtol=1e-9, check_index_type=False)


def test_many_rows_are_predicted_on_several_threads_as_on_one(nuts_fit, monkeypatch):
    monkeypatch.setattr(workers, "_usable_cores", lambda: 3)
    rows = base_table(10_001, seed=3)
    pd.testing.assert_frame_equal(nuts_fit.predict(rows)[::50], nuts_fit.predict(rows[::50]), rtol=1e-9)


@pytest.mark.parametrize("count", [0, 1, 10_000])
def test_as_many_rows_come_back_with_their_index(either_fit, count):
    rows = base_table(count).assign(extra="text").set_axis([f"r{i}" for i in range(count)])
    rows.iloc[::7, 0] = np.nan
    predicted = either_fit.predict(rows.drop(columns="y") if count == 1 else rows)
    assert list(predicted.columns) == COLUMNS
    assert predicted.index.equals(rows.index)
    assert np.isfinite(predicted.to_numpy(float)).all()


def test_a_missing_column_is_named(either_fit):
    with pytest.raises(pp.InputError, match="needs the column 'x2'"):
        either_fit.predict(base_table().drop(columns="x2"))


def test_unfamiliar_rows_are_marked(mixed_fit):
    rows = pd.concat([mixed_table()[:1]] * 3, ignore_index=True)
    rows.loc[1, "town"], rows.loc[2, "size"] = "Oslo", 40.0
    predicted = mixed_fit.predict(rows)
    assert predicted["unfamiliar"].tolist() == [False, True, True]
    assert np.isfinite(predicted["mean"]).all()


def test_an_unseen_combination_of_ordinary_values_is_unfamiliar():
    table = base_table().assign(
        twin=lambda frame: frame["x1"] + np.random.default_rng(1).normal(0, 0.05, 120)
    )
    fit = pp.laplace.fit(table, "y", hidden=())
    assert fit.predict(pd.DataFrame({"x1": [1.5, 1.5], "x2": 0, "twin": [1.5, -1.5]}))[
        "unfamiliar"
    ].tolist() == [False, True]


def test_scores_match_scikit_learn(laplace_fit, classifier):
    rows = base_table(200, seed=2)
    predicted, found = laplace_fit.predict(rows), laplace_fit.score(rows)
    assert list(found) == ["rows", "log_density", "rmse", "mae", "trimmed_mse", "crps", "coverage"]
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(rows["y"], predicted["mean"]))
    assert found["trimmed_mse"] == pytest.approx(
        np.square(rows["y"] - predicted["mean"]).nsmallest(180).mean()
    )
    assert found["coverage"] == rows["y"].between(predicted["lower"], predicted["upper"]).mean()
    rows = class_table(seed=2)
    predicted, found = classifier.predict(rows), classifier.score(rows)
    assert found["log_density"] == pytest.approx(-metrics.log_loss(rows["y"], predicted["p_yes"]))
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(rows["y"] == "yes", predicted["p_yes"]))
    assert found["accuracy"] == metrics.accuracy_score(rows["y"], predicted["prediction"])


def test_draws_are_joint_so_totals_have_the_right_uncertainty(linear):
    total = (
        pp.laplace.fit(linear.frame, "y", **linear.options).draws(linear.new.iloc[[0] * 40], 3000).sum("row")
    )
    assert float(total.var()) == pytest.approx(
        40**2 * linear.mean_sd[0] ** 2 + 40 * 0.5**2, rel=4 * np.sqrt(2 / 3000)
    )


def test_relevance_names_the_right_column_among_text_and_blanks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "first": rng.normal(size=120),
            "second": rng.choice(["a", "b", "c", None], 120),
            "third": rng.normal(size=120),
            "fourth": rng.choice(["u", "v"], 120),
        }
    )
    effect = fit_unchecked(
        table.assign(y=np.tanh(table["third"]) + rng.normal(0, 0.1, 120)), "y", **QUICK
    ).relevance()["effect"]
    assert effect.index[0] == "third"
    assert effect.iloc[1] < 0.1 * effect.iloc[0]


@pytest.mark.parametrize("method", ["laplace", "nuts"])
@pytest.mark.slow
def test_straight_beats_curved_beats_useless_and_bands_cover_the_truth(method):
    parts = {"straight": lambda x: 2 * x, "curved": lambda x: 0.4 * np.cos(2 * x), "useless": lambda x: 0 * x}
    covered = []
    # A curve's points miss or hit together, so coverage is taken over several tables.
    for rng in np.random.default_rng(0).spawn(6):
        table = pd.DataFrame(rng.uniform(-2, 2, (200, 4)), columns=["useless", "curved", "straight", "idle"])
        table["y"] = sum(part(table[name]) for name, part in parts.items()) + rng.normal(0, 0.2, 200)
        result = fit_unchecked(table, "y", **SMALL | {"method": method, "hidden": (8,)})
        relevance = result.relevance()
        assert list(relevance.index[:2]) == ["straight", "curved"]
        assert relevance["effect_upper"].iloc[2:].max() < relevance.loc["curved", "effect"]
        for name, part in parts.items():
            curve, others = (
                result.effect(name),
                sum(other(table[key]).mean() for key, other in parts.items() if key != name),
            )
            covered.append(
                (part(curve.index.to_series()) + others).between(curve["lower"], curve["upper"]).mean()
            )
    assert np.mean(covered) > 0.9 - 2 * np.sqrt(0.9 * 0.1 / 6)
