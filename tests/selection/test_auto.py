import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ppl_models as pp
from tests.samples import QUICK, base_table, fit_unchecked, ridge_log_density, shared

METHODS = pytest.mark.parametrize("method", ["laplace", "nuts"])


def quick(table, method, target="y", **options):
    return fit_unchecked(table, target, method=method, effort="quick", **options)


@METHODS
@pytest.mark.slow_except("nuts")
def test_wild_targets_do_little_harm(method):
    clean, fresh = base_table(), base_table(1000, seed=1)
    wild = clean.copy()
    wild.loc[:5, "y"] = [30, -40, 25, 60, -22, 100]
    assert quick(wild, method).score(fresh)["rmse"] < 1.3 * quick(clean, method).score(fresh)["rmse"]


@METHODS
@pytest.mark.parametrize(
    ("rows", "inputs", "signal"), [(200, 10, 0), (40, 30, 1)], ids=["pure noise", "wide"]
)
@pytest.mark.slow_except("pure noise-nuts")
def test_no_worse_than_bayesian_ridge(method, rows, inputs, signal):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows + 1000, inputs))).add_prefix("x")
    table["y"] = signal * (table["x0"] - table["x1"]) + rng.normal(size=len(table))
    found = quick(table[:rows], method).score(table[rows:])
    assert found["log_density"] > ridge_log_density(table[:rows], table[rows:], "y") - 0.1
    # The noise is learned from these rows alone, so coverage errs as a share of that many rows would.
    assert found["coverage"] > 0.9 - 3 * np.sqrt(0.9 * 0.1 / rows)


@METHODS
@pytest.mark.slow_except("laplace")
def test_motorcycle_noise_varies(method):
    table = shared("classic/mcycle.csv")
    predicted = quick(table, method, "accel").predict(pd.DataFrame({table.columns[0]: [5, 8, 11, 30]}))
    width = predicted["upper"] - predicted["lower"]
    assert width[:3].max() < width[3] / 5


def test_incomes_are_taken_on_a_log_scale():
    rng = np.random.default_rng(0)
    wealth = rng.lognormal(10, 1.5, 1300)
    table = pd.DataFrame({"wealth": wealth, "y": wealth**0.6 * rng.lognormal(0, 0.4, 1300)})
    result, fresh = fit_unchecked(table[:300], "y", **QUICK), table[300:]
    best = stats.lognorm(0.4, scale=fresh["wealth"] ** 0.6)
    assert result.score(fresh)["log_density"] > best.logpdf(fresh["y"]).mean() - 0.06
    assert np.median(result.predict(fresh)["mean"] / best.mean()) == pytest.approx(1, abs=0.08)


def test_a_straight_line_gets_the_linear_model():
    result = fit_unchecked(
        base_table().assign(y=lambda frame: frame["x1"] + np.random.default_rng(1).normal(0, 0.5, 120)),
        "y",
        **QUICK,
    )
    assert result.model.network.hidden == ()
    assert result.candidates()["chosen"].sum() == 1


def simulate(family, mean, rng):
    """Draws, and the scale and tail that made them."""
    if family == "poisson":
        return rng.poisson(np.exp(mean)), {}
    if family == "negative-binomial":
        return rng.negative_binomial(2, 2 / (2 + np.exp(mean))), {"tail:y": 0.5}
    shape, tail = {
        "normal": (stats.norm(), None),
        "student": (stats.t(4), 0.5),
        "laplace": (stats.laplace(), None),
        "power": (stats.gennorm(1.4, scale=1.4 ** (1 / 1.4)), 1.5),
    }[family]
    return mean + 0.3 * shape.rvs(len(mean), rng), {"noise:y": 0.3} | ({"tail:y": tail} if tail else {})


@pytest.mark.parametrize("family", ["normal", "student", "laplace", "power", "poisson", "negative-binomial"])
@pytest.mark.slow_except("student")
def test_each_likelihood_recovers_its_parameters_by_both_methods(family, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1500)
    y, known = simulate(family, 1 + 0.8 * x, rng)
    fitted = pp.fit(
        pd.DataFrame({"x": x, "y": y}), "y", effort="quick", hidden=(), likelihood=family, noise="constant"
    )
    result, new = pp.load(fitted.save(tmp_path / "model.nc")), pd.DataFrame({"x": [-0.8, 0.8]})
    expected = (
        np.exp(1 + 0.8 * new["x"]) if family in ("poisson", "negative-binomial") else 1 + 0.8 * new["x"]
    )
    for fit in (result, result.laplace):
        predicted = fit.predict(new)
        assert (np.abs(predicted["mean"] - expected) < 4 * predicted["mean_sd"]).all()
    for name, value in known.items():
        unit = result.model.outcome.warps[0].scale if name == "noise:y" else 1
        drawn = np.log(result.trace["posterior"][name[:-2]] * unit)
        assert abs(drawn.mean() - np.log(value)) < 4 * drawn.std()
        assert (
            abs(np.log(result.laplace.hyperparameters().loc[name, "value"] * unit / value)) < 4 * drawn.std()
        )


@METHODS
def test_several_targets_each_get_their_own_noise(method):
    table = base_table(200, noise=0.05).assign(
        z=lambda frame: frame["x1"] + np.random.default_rng(1).normal(0, 0.8, 200)
    )
    predicted = quick(table, method, ["y", "z"], hidden=(8,)).predict(table)
    assert predicted["y_sd"].median() == pytest.approx(0.05, rel=0.3)
    assert predicted["z_sd"].median() == pytest.approx(0.8, rel=0.2)


@METHODS
@pytest.mark.slow_except("nuts")
def test_a_rounded_target_does_not_collapse_the_noise(method):
    table = base_table(1300, noise=0.3).assign(y=lambda frame: frame["y"].round() - 10)
    result = quick(table[:300], method)
    predicted = result.predict(table[300:])
    # No noise can be less than that of the rounding, whose 90% interval is 0.95 wide.
    assert (predicted["upper"] - predicted["lower"]).min() > 0.9
    assert "student" not in result.model.title


def test_wine_stays_level_with_a_line():
    wine = shared("uci/wine.csv").sample(frac=1, random_state=0)
    train, test = wine[:600], wine[600:]
    assert quick(train, "nuts", "quality").score(test)["log_density"] > ridge_log_density(
        train, test, "quality"
    )


@pytest.mark.slow
def test_a_weakly_curved_table_gets_a_committee_that_beats_the_line():
    wine = shared("uci/wine.csv").sample(frac=1, random_state=0)
    train, test = wine[200:], wine[:200]
    found = fit_unchecked(train, "quality", method="laplace")
    assert found.model.network.hidden
    assert found.score(test)["log_density"] > ridge_log_density(train, test, "quality")


@pytest.mark.slow
def test_several_counts_are_fitted_together():
    table = base_table().assign(
        y=lambda frame: np.random.default_rng(1).poisson(np.exp(1 + frame["x1"] / 2)),
        z=lambda frame: np.random.default_rng(2).poisson(np.exp(2 - frame["x2"] / 2)),
    )
    result = pp.fit(table, ["y", "z"], likelihood="poisson", hidden=(3,), flexible=False, effort="quick")
    predicted = result.predict({"x1": [0.0], "x2": [0.0]})
    for name, expected in (("y", np.e), ("z", np.e**2)):
        assert abs(predicted[f"{name}_mean"].item() - expected) < 4 * predicted[f"{name}_mean_sd"].item()


def test_a_heap_at_the_largest_value_is_a_cap_that_predictions_keep_to():
    table, fresh = (base_table(rows, seed, 0.3) for rows, seed in ((200, 0), (500, 1)))
    fit = quick(table.assign(y=table["y"].clip(upper=0.8)), "laplace")
    assert fit.predict(fresh)["upper"].max() == 0.8
    assert quick(table, "laplace").predict(fresh)["upper"].max() > table["y"].quantile(0.95)
