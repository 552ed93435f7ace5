"""The mean is the mean, also when a few rare values hold much of it."""

import numpy as np
import pytest
from scipy import stats

import ppl_models as pp
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.outcomes import Components
from ppl_models.outcomes.skewed import BIASED, lopsidedness
from ppl_models.rows import Rows
from tests.samples import QUICK, base_table, fit_unchecked

NOISE = stats.norm.ppf((np.arange(300) + 0.5) / 300)
EXTRAS = stats.lognorm(1, scale=400 / np.exp(0.5)).ppf((np.arange(8) + 0.5) / 8)


def with_extras(core, extras):
    """One row in 40 gets an extra."""
    table = base_table(40 * len(extras), noise=0.5)
    table["y"] = core(table["y"])
    table.loc[::40, "y"] += extras
    return table


@pytest.mark.parametrize("side", [1, -1])
def test_a_longer_tail_is_no_harder_to_find(side):
    found = [lopsidedness(side * np.r_[NOISE, size * np.array([1, 2, 9])]) for size in (30, 300, 3000)]
    assert BIASED < found[0] < found[1] < found[2]


@pytest.mark.parametrize("wild", [[], [1e6], [30, -40, 25, 60, -22, 100]], ids=["none", "one", "both sides"])
def test_wild_values_are_no_tail(wild):
    assert lopsidedness(np.r_[NOISE, wild]) < BIASED


@pytest.mark.parametrize(
    ("method", "core", "side"),
    [
        pytest.param("nuts", lambda y: 50 + 5 * y, 1, id="nuts"),
        pytest.param("laplace", lambda y: 50 + 5 * y, 1, id="laplace"),
        pytest.param("laplace", lambda y: 50 + 5 * y, -1, id="losses"),
        pytest.param("laplace", lambda y: (50 + 5 * y) * (y.index % 3 > 0), 1, id="with zeros"),
    ],
)
@pytest.mark.slow_except("laplace")
def test_rare_extras_are_in_the_total(method, core, side):
    table = with_extras(core, side * EXTRAS)
    fit = fit_unchecked(table, "y", hidden=(4,), flexible=False, **QUICK | {"method": method})
    predicted = fit.predict(table)
    # Even a right model is unsure of the extras' total, by about one part in the root of their number.
    assert abs(predicted["mean"].sum() - table["y"].sum()) < EXTRAS.sum() / np.sqrt(len(EXTRAS))
    assert np.median(np.abs(predicted["median"] - table["y"])) < 5  # The usual rows' noise has an sd of 2.5.


def test_wild_values_on_both_sides_stay_out_of_the_mean_when_only_high_ones_are_held_out():
    table, options = base_table(), QUICK | {"hidden": (6,), "flexible": False}
    held_out = pp.fit(table, "y", **options).record.held_out.rows[-60:]  # By the probes' two folds.
    table.loc[held_out[:4], "y"] = [30, 25, 60, 100]
    table.loc[table.index.difference(held_out)[:2], "y"] = [-40, -22]
    assert fit_unchecked(table, "y", **options).score(base_table(500, 1))["rmse"] < 0.2


def as_rows(y):
    return Layout(("x",), (0,), ("y",)), Rows(np.linspace(-1, 1, len(y))[None], y[None])


@pytest.mark.parametrize("sigma", [1.0, 1.4, 2.0])
def test_the_log_scale_keeps_a_log_normal_mean(sigma):
    law = stats.lognorm(sigma)
    y = law.ppf((np.arange(1000) + 0.5) / 1000)
    outcome = describe(Recipe(logarithmic=(0,), hidden=()), *as_rows(y)).outcome
    scaled, one = outcome.to_model(y[None]), np.ones((1, 1))
    fitted = Components(outcome, np.full((1, 1, 1), scaled.mean()), scaled.std() * one, 0 * one, one)
    assert outcome.moments([fitted])[0].item() == pytest.approx(law.mean(), rel=0.03)
