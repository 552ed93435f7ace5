"""What PyMC and ArviZ make of our model and our trace."""

import numpy as np
import pymc as pm
import pytensor
import pytest

import ppl_models as pp
from tests.samples import SMALL_NUTS, base_table, fit_unchecked

SLOW = {"compile_kwargs": {"mode": "FAST_COMPILE"}, "progressbar": False}


def test_posterior_prediction_after_set_data_agrees_with_predict(nuts_fit):
    new = base_table(7, seed=1)
    with nuts_fit.pymc_model():
        pm.set_data(nuts_fit.pymc_data(new))
        drawn = pm.sample_posterior_predictive(
            nuts_fit.trace, var_names=["y", "observation"], random_seed=0, **SLOW
        )
    observed, expected = drawn["posterior_predictive"]["observation"].squeeze("target"), nuts_fit.predict(new)
    np.testing.assert_allclose(
        observed.mean(("chain", "draw")), expected["mean"], atol=0.2 * expected["sd"].max()
    )
    # Under heavy tails a sample's sd is erratic, while the share within an interval has a binomial error.
    for level in (0.5, 0.9):
        lower, upper = nuts_fit.quantiles(new, [(1 - level) / 2, (1 + level) / 2]).to_numpy().T
        inside = (lower < observed.to_numpy()) & (observed.to_numpy() < upper)
        assert inside.mean() == pytest.approx(level, abs=4 * np.sqrt(level * (1 - level) / inside.size))


@pytest.mark.slow
def test_mixed_priors_give_the_models_variables_and_a_log_prior_without_jacobians():
    priors = {"input:x1": pp.LogNormal(1, 0.5), "biases": pp.GammaPrecision(2, 3), "output": 0.7}
    with pytensor.config.change_flags(floatX="float32"):
        fit = fit_unchecked(
            base_table(40), "y", **SMALL_NUTS, priors=priors, flexible=False, chains=2, draws=4
        )
        model = fit.pymc_model()
    shapes = model.eval_rv_shapes()
    for variable in model.free_RVs:
        assert fit.trace["posterior"][variable.name].shape[2:] == shapes[variable.name]
    names = [each.name for each in model.free_RVs if each.name != "weight_raw"]
    theirs = pm.stats.compute_log_prior(
        fit.trace.copy(), var_names=names, extend_inferencedata=False, model=model, **SLOW
    )
    total = sum(theirs[name].to_numpy().reshape(2, 4, -1).sum(axis=2) for name in names)
    np.testing.assert_allclose(fit.trace["log_prior"]["hyperparameters"], total, atol=1e-6)
    np.testing.assert_allclose(fit.trace["constant_data"]["x"], model["x"].get_value(), rtol=1e-6)


def test_a_network_on_a_minibatch_is_standardised_by_the_whole_data():
    x = np.arange(1000.0)[:, None]
    with pm.Model() as model:
        batch = pm.Minibatch(x, batch_size=3)
        f = pp.network("f", batch, hidden=(), priors={"scales": 1.0}, tuned=False)
    slope_only = pytensor.graph.graph_replace(
        f, {model["f_weight_raw"]: pytensor.tensor.constant(np.array([1.0, 0.0]))}
    )
    rows, values = pm.draw([batch, slope_only], mode="FAST_COMPILE", random_seed=0)
    np.testing.assert_allclose(values, (rows[:, 0] - x.mean()) / x.std())
