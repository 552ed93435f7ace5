import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.rows import Rows
from ppl_models.sampling.starting import explorer_starts
from tests.samples import fit_unchecked

LAWS = {
    "poisson": lambda f: stats.poisson(10_000 * np.exp(f)),
    "negative-binomial": lambda f: stats.nbinom(2500, 2500 / (2500 + 10_000 * np.exp(f))),
    "gamma": lambda f: stats.gamma(2500, scale=np.exp(f) / 50),
    "beta": lambda f: stats.beta(10_000 * special.expit(f), 10_000 * special.expit(-f)),
}


def start_for(family, spread):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 500))
    rows = Rows(x, LAWS[family](spread * stats.zscore(x[0])).rvs(random_state=rng)[None].astype(float))
    bounds = (0, 1) if family == "beta" else (0, np.inf)
    model = describe(Recipe(family, bounds=bounds, hidden=(4,)), Layout(("a", "b"), (0, 1), ("y",)), rows)
    [(_, hyper)] = explorer_starts(model, [0], rows)
    return dict(zip(model.hyper_names, hyper, strict=True))


@pytest.mark.parametrize("family", LAWS)
def test_outputs_start_at_the_size_of_targets_that_vary_little(family):
    assert start_for(family, 0.1)["output"] == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("family", LAWS)
def test_outputs_start_at_one_for_targets_that_vary_more(family):
    assert start_for(family, 1.2)["output"] == 1


@pytest.mark.parametrize("family", ["poisson", "negative-binomial"])
def test_large_counts_that_vary_little_are_fitted_near_their_true_density(family):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-2, 2, (1800, 2)), columns=["x1", "x2"])
    law = LAWS[family](0.1 * np.sin(2 * table["x1"]) + 0.05 * table["x2"])
    table["y"] = law.rvs(random_state=rng)
    fit = fit_unchecked(table[:800], "y", likelihood=family, effort="quick", cores=1)
    truth = law.logpmf(table["y"])[800:].mean()
    assert fit.score(table[800:])["log_density"] > truth - 0.15
