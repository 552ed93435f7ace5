import numpy as np
import pymc as pm
import pytest

import ppl_models as pp


def test_network_with_group_intercepts_and_a_censored_likelihood():
    rng, offsets = np.random.default_rng(0), np.array([-0.6, 0.0, 0.6])
    x, group = rng.uniform(-2, 2, (150, 1)), rng.integers(3, size=150)
    y = np.minimum(np.sin(1.5 * x[:, 0]) + offsets[group] + rng.normal(0, 0.15, 150), 0.8)
    with pm.Model():
        inputs, groups = pm.Data("x", x), pm.Data("group", group)
        f = pp.network("f", inputs, hidden=(5,))
        mean = f + pm.ZeroSumNormal("intercept", shape=3)[groups]
        pm.Censored(
            "y", pm.Normal.dist(mean, pm.HalfNormal("noise", 0.5)), upper=0.8, observed=y, shape=mean.shape
        )
        prior = pm.sample_prior_predictive(50, random_seed=0)
        trace = pm.sample(200, tune=250, chains=2, nuts_sampler="nutpie", random_seed=0, quiet=True)
        new = np.array([[-1.0], [0.0], [1.0]])
        pm.set_data({"x": new, "group": [1, 1, 2]})
        predicted = pm.sample_posterior_predictive(
            trace, var_names=["f", "y"], random_seed=0, progressbar=False
        )["posterior_predictive"]
    assert prior["prior"]["f"].std() > 0.1
    np.testing.assert_allclose(trace["posterior"]["intercept"].mean(("chain", "draw")), offsets, atol=0.08)
    # The curve rises above the ceiling, where a model blind to censoring would flatten it.
    np.testing.assert_allclose(predicted["f"].mean(("chain", "draw")), np.sin(1.5 * new[:, 0]), atol=0.15)
    assert predicted["y"].max() == 0.8


def test_text_and_blanks_are_refused():
    with pm.Model():
        with pytest.raises(pp.InputError, match="encode text"):
            pp.network("f", [["a"], ["b"]])
        with pytest.raises(pp.InputError, match="blank"):
            pp.network("g", [[1.0], [np.nan]])
