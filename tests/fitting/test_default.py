"""The path that users take: `pp.fit` with nothing but a table and a target."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ppl_models as pp
from tests.samples import base_table, class_table, ridge_log_density, truth


def test_it_comes_near_the_truth_and_says_so(default_fit):
    fresh, summary = base_table(2000, 1, 0.4), default_fit.summary()
    best, scores = stats.norm.logpdf(fresh["y"], truth(fresh), 0.4).mean(), default_fit.score(fresh)
    assert scores["log_density"] > best - 0.08
    assert 0.86 < scores["coverage"] < 0.94
    assert (default_fit.verdict, summary["held_out"]["method"]) == ("trust", "nuts-folds")
    assert abs(summary["held_out"]["log_density"] - scores["log_density"]) < 3 * summary["held_out"]["error"]
    assert summary["model"] == "flexible 16 x 16 tanh, student, varying noise"
    assert summary["laplace"]["model"] in summary["cross_check"]["explanations"][1]  # The check's is smaller.
    assert summary["cross_check"]["mean_gap"] < 0.5
    assert default_fit.candidates()["chosen"].sum() == 1


def test_a_noisy_table_stops_early(default_fit):
    assert default_fit.summary()["sampler"]["gradients"] < 20_000


@pytest.mark.slow
def test_the_stated_rerun_error_is_what_other_seeds_show():
    fits = [
        pp.fit(base_table(60, noise=0.4), "y", effort="quick", hidden=(4,), seed=seed) for seed in range(4)
    ]
    means, sds = np.transpose([fit.predict(base_table(200, 1))[["mean", "sd"]] for fit in fits], (2, 0, 1))
    seen = np.mean(means.var(axis=0, ddof=1) / sds.mean(axis=0) ** 2)
    stated = np.mean([fit.summary()["diagnostics"]["rerun_error"] ** 2 for fit in fits])
    # Three degrees of freedom in each of about six directions leave the seen sd good to a sixth.
    assert 0.55 < np.sqrt(seen / stated) < 1.6


def test_it_saves_small_and_whole(default_fit, tmp_path):
    path, rows = default_fit.save(tmp_path / "model.nc"), base_table(20, 1)
    assert path.stat().st_size < 3e6
    pd.testing.assert_frame_equal(pp.load(path).predict(rows), default_fit.predict(rows), check_exact=True)
    assert pp.load(path).summary() == default_fit.summary()


def test_a_rows_prediction_never_depends_on_its_batch(default_fit):
    rows = base_table(300, 2)
    alone = pd.concat([default_fit.predict(rows[at : at + 1]) for at in (0, 131, 299)])
    pd.testing.assert_frame_equal(alone, default_fit.predict(rows).iloc[[0, 131, 299]], rtol=1e-9)


@pytest.mark.slow
def test_classes():
    result, fresh = pp.fit(class_table(), "y"), class_table(2000, 1)
    best = stats.logistic.logcdf(np.where(fresh["y"] == "yes", -4, 4) * fresh["x1"]).mean()
    assert result.score(fresh)["log_density"] > best - 0.05
    assert result.verdict == "trust"


@pytest.mark.slow
def test_pure_noise_stays_level_with_a_line():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1100, 11))).add_prefix("x")
    scores = pp.fit(table[:100], "x0").score(table[100:])
    assert scores["log_density"] > ridge_log_density(table[:100], table[100:], "x0") - 0.05


@pytest.mark.slow
def test_thorough_does_more_work_and_is_steadier():
    table = base_table(40, noise=0.3)
    quick, thorough = (
        pp.fit(table, "y", hidden=(4,), effort=effort).summary() for effort in ("quick", "thorough")
    )
    # It has twice the explorers, and each takes over four times the steps.
    assert thorough["sampler"]["gradients"] > 8 * quick["sampler"]["gradients"]
    assert thorough["diagnostics"]["rerun_error"] < quick["diagnostics"]["rerun_error"]


@pytest.mark.slow
def test_five_inputs_are_found_among_many():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(1400, 100))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + 10 * x[:, 3] + 5 * x[:, 4]
    table = pd.DataFrame(x).add_prefix("x").assign(y=y + rng.normal(size=len(y)))
    result = pp.fit(table[:400], "y", effort="quick")
    assert set(result.relevance().index[:5]) == {f"x{number}" for number in range(5)}
    assert result.score(table[400:])["rmse"] < 2  # A line's is 2.6, and the noise's 1.


@pytest.mark.slow
def test_with_time_the_held_out_rows_are_a_forecast():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": rng.permutation(200), "x": rng.normal(size=200)})
    table["y"] = table["x"] + np.cumsum(rng.normal(0, 0.3, 200))[table["day"]]
    shuffled, forecast = (
        pp.fit(table, "y", effort="quick", hidden=(8,), time=time) for time in (None, "day")
    )
    assert table["day"][forecast.record.held_out.rows].min() >= 100
    assert forecast.summary()["held_out"]["rmse"] > 1.3 * shuffled.summary()["held_out"]["rmse"]
