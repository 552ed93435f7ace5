"""Every outcome from end to end, against simulated truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import ppl_models as pp
from ppl_models.cli import main
from tests.samples import QUICK, base_table, class_table
from workflows.simulated_outcomes import TRUTHS, coverage, measure, simulate

LINE = QUICK | {"hidden": ()}


@pytest.mark.parametrize("name", TRUTHS)
@pytest.mark.slow_except("binomial", "costs", "exposure", "lifetimes", "ordinal", "shares")
def test_outcome_is_near_its_truth_and_works_everywhere(name, tmp_path):
    train, fresh = simulate(name, 500, 0), simulate(name, 2000, 100)
    fit = pp.fit(train.table, "y", **QUICK, hidden=(6,), flexible=False, **train.options)
    gap = np.average(fresh.log_density - fit.log_density(fresh.table), weights=fresh.table.get("count"))
    assert gap < 0.1
    assert 0.86 < coverage(fit, fresh) < 0.94
    rows = fresh.table[:20]
    assert fit.score(rows)["log_density"] == pytest.approx(
        np.average(fit.log_density(rows), weights=rows.get("count"))
    )
    pd.testing.assert_frame_equal(pp.load(fit.save(tmp_path / "model.nc")).predict(rows), fit.predict(rows))
    if not fit.classes:
        action = fit.decide(rows, over=1, under=3)["action"]
        np.testing.assert_allclose(action, fit.quantiles(rows, [0.75])[0.75])
        observed, predicted = (line.get_ydata() for line in fit.plot_distribution().axes[0].lines)
        np.testing.assert_allclose(predicted, observed, atol=0.12)


@pytest.mark.slow
def test_the_chosen_fit_of_costs_keeps_their_total():
    found = measure("costs", effort="quick", fresh_rows=10_000)
    assert "hurdle at 0" in found["model"]
    assert found["gap"] < 0.1
    assert found["total"] == pytest.approx(1, abs=0.3)  # The mean of 500 such costs is itself off by 12%.


@pytest.mark.parametrize(
    ("name", "said"), [("costs", "heaps at 0"), ("spikes", "one-sided"), ("shares", "share")]
)
@pytest.mark.slow_except("costs-heaps at 0")
def test_auto_keeps_the_mean_and_the_bounds_and_says_so(name, said):
    table = simulate(name, 400, 1).table
    fit = pp.fit(table, "y", **QUICK, hidden=(4,), flexible=False)
    predicted = fit.predict(table)
    assert predicted["mean"].mean() == pytest.approx(table["y"].mean(), abs=2 * table["y"].sem())
    assert predicted["lower"].min() >= 0
    assert name != "shares" or predicted["upper"].max() <= 1
    assert said in repr(fit)
    assert "undo" in repr(fit)


def test_the_mean_is_proportional_to_exposure_and_no_count_is_minus_zero():
    table = simulate("exposure", 200, 0).table
    fit = pp.fit(table, "y", exposure="years", **LINE)
    one, ten = (fit.predict(table.assign(years=years)) for years in (0.01, 10))
    np.testing.assert_allclose(ten["mean"], 1000 * one["mean"])
    assert not np.signbit(one[["lower", "median", "upper"]]).any(axis=None)


def test_cells_with_limits_are_censored_values(tmp_path):
    table = base_table(80)
    low, high = table["y"] < -0.5, table["y"] > 1
    table.assign(y=table["y"].astype(str).mask(low, "<-0.5").mask(high, "> 1")).to_csv(
        tmp_path / "t.csv", index=False
    )
    stated = table.assign(y=table["y"].clip(-0.5, 1), side=np.select([low, high], ["left", "right"], ""))
    fits = pp.fit(tmp_path / "t.csv", "y", **LINE), pp.fit(stated, "y", censored="side", **LINE)
    np.testing.assert_allclose(*(fit.predict(table)["mean"] for fit in fits), atol=1e-6)
    assert fits[0].score(tmp_path / "t.csv")["censored"] == pytest.approx(np.mean(low | high))


@pytest.mark.slow
def test_survival_curve_is_near_kaplan_meier(tmp_path):
    table = simulate("lifetimes", 500, 0).table
    fit = pp.fit(table, "y", event="seen", **LINE)
    curve = stats.ecdf(stats.CensoredData.right_censored(table["y"], ~table["seen"])).sf
    for time in (0.5, 1.5):
        assert fit.probability_above(table, time)["p_above"].mean() == pytest.approx(
            curve.evaluate(time), abs=0.05
        )
    assert "Kaplan-Meier" in [text.get_text() for text in fit.plot_distribution().legends[0].get_texts()]
    assert "passes each value" in fit.report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("column", "value", "options", "said"),
    [
        ("n", -1, {"exposure": "n"}, "negative"),
        ("n", np.nan, {"exposure": "n"}, "blank"),
        ("n", -1, {"row_weights": "n"}, "negative"),
        ("y", 99, {"trials": "n"}, "more successes"),
        ("y", -1, {"likelihood": "hurdle"}, "from 0 up"),
        ("y", 99, {"bounds": (0, 50)}, "within the bounds"),
        ("y", 99, {"order": range(30)}, "not in order"),
        ("seen", 2, {"event": "seen"}, "not true or 1"),
    ],
)
def test_a_bad_value_is_named_by_its_row(column, value, options, said):
    table = simulate("binomial", 40, 0).table.assign(seen=1).astype(float)
    table.loc[7, column] = value
    with pytest.raises(pp.InputError, match=rf"row 7\b.*{said}|{said}.*row 7\b"):
        pp.fit(table, "y", **LINE, **options)


def test_a_target_censored_in_every_row_is_refused():
    with pytest.raises(pp.InputError, match="censored in every row"):
        pp.fit(base_table().assign(seen=0), "y", event="seen", **LINE)


def test_inspect_hints_at_what_needs_the_users_word():
    lifetimes = simulate("lifetimes", 60, 0).table.rename(columns={"y": "time", "seen": "status"})
    assert "event='status'" in repr(pp.inspect(lifetimes, "time"))
    assert "likelihood='ordinal'" in repr(pp.inspect(simulate("ordinal", 60, 0).table, "y"))
    assert "Hint" not in repr(pp.inspect(base_table(), "y"))


def test_ratings_keep_their_order_in_every_face(tmp_path, capsys):
    order = ["poor", "fair", "good", "great", "best"]
    table = simulate("ordinal", 150, 0).table
    table["y"] = pd.Categorical.from_codes(table["y"] - 1, order, ordered=True)
    fit = pp.fit(table, "y", **LINE)
    assert fit.classes == order
    above = fit.predict(table)[["p_great", "p_best"]].sum(axis=1)
    np.testing.assert_allclose(fit.probability_above(table, "good")["p_above"], above)
    model = pp.BNNClassifier(**LINE).fit(table.drop(columns="y"), table["y"])
    by_name = pd.DataFrame(model.predict_proba(table.drop(columns="y")), columns=model.classes_)
    np.testing.assert_allclose(by_name[["great", "best"]].sum(axis=1), above, atol=1e-6)
    table.to_csv(data := tmp_path / "t.csv", index=False)
    flags = f"--target y --order {','.join(order)} --method laplace --effort quick --hidden none --quiet"
    for command in (f"fit {data} --out {tmp_path} {flags}", f"quantiles {tmp_path} {data} --levels 0.5"):
        capsys.readouterr()
        with pytest.raises(SystemExit, match="0"):
            main(command.split())
    assert capsys.readouterr().out.split()[1:] == fit.quantiles(table, [0.5])[0.5].tolist()


def test_sample_weight_is_row_weights():
    table = base_table(60).assign(times=np.arange(60) % 3)
    model = pp.BNNRegressor(**LINE).fit(table[["x1", "x2"]], table["y"], table["times"])
    fit = pp.fit(table, "y", row_weights="times", **LINE)
    np.testing.assert_allclose(model.predict(table[["x1", "x2"]]), fit.predict(table)["mean"])


def test_ranking_scores_match_scikit_learn(classifier):
    table = class_table(300, seed=1).round()  # With ties.
    scores, stated = classifier.score(table), classifier.predict(table)["p_yes"]
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(table["y"] == "yes", stated))
    assert scores["average_precision"] == pytest.approx(
        metrics.average_precision_score(table["y"] == "yes", stated)
    )


def test_quantiles_match_the_closed_form(linear):
    fit = pp.laplace.fit(linear.frame, "y", **linear.options)
    expected = stats.norm.ppf([0.1, 0.8], linear.mean[:, None], linear.sd[:, None])
    np.testing.assert_allclose(fit.quantiles(linear.new, [0.1, 0.8]), expected, atol=1e-5)


def test_candidates_count_rows_by_their_weights():
    train = simulate("weighted", 500, 1)
    fit = pp.fit(train.table, "y", **LINE, **train.options)
    chosen = fit.candidates().query("chosen")["log_density"].item()
    assert chosen == pytest.approx(fit.summary()["held_out"]["log_density"])
