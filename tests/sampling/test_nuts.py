import arviz as az
import numpy as np
import pymc as pm
import pytest

import ppl_models as pp
from ppl_models.sampling import density
from ppl_models.sampling.chains import ChainPlan, Target, run_chain
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import LogDensity
from ppl_models.sampling.starting import prior_start
from tests.samples import SMALL_NUTS, base_table, fit_unchecked


def test_linear_model_matches_the_closed_form_within_monte_carlo_error(linear, linear_nuts):
    weights = linear_nuts.trace["posterior"]["weight_value"]
    independent = np.sqrt(linear.covariance.diagonal() / weights[..., 0].size)
    for statistic, expected in (("mean", linear.weights), ("sd", np.sqrt(linear.covariance.diagonal()))):
        found = getattr(weights, "mean" if statistic == "mean" else "std")(("chain", "draw"))
        # Where chains swing from side to side, ArviZ's error is under that of independent draws, and unsure.
        error = np.maximum(az.mcse(weights, method=statistic), independent)
        assert np.all(np.abs(found - expected) < 4 * error)
    predicted = linear_nuts.predict(linear.new)
    assert np.abs((predicted["mean"] - linear.mean) / linear.mean_sd).max() < 4 / np.sqrt(320)
    np.testing.assert_allclose(predicted["mean_sd"], linear.mean_sd, rtol=4 / np.sqrt(2 * 320))


@pytest.mark.slow
def test_jax_samples_the_same_posterior(linear):
    result = pp.fit(linear.frame, "y", **linear.options, backend="jax", effort="quick", draws=600, cores=1)
    weights = result.trace["posterior"]["weight_value"]
    assert np.all(np.abs(weights.mean(("chain", "draw")) - linear.weights) < 4 * az.mcse(weights))


def test_each_chain_first_evaluates_its_own_start(nuts_fit, monkeypatch):
    description, compile_density, seen = nuts_fit.model, density.compile_density, []

    def recording(*arguments):
        compiled = compile_density(*arguments)
        return LogDensity(lambda point, *rest: (seen.append(point.copy()), compiled(point, *rest))[1])

    monkeypatch.setattr(density, "compile_density", recording)
    for seed in (1, 2):
        seen.clear()
        start = prior_start(description, seed)
        run_chain(ChainPlan(Target(description, nuts_fit.fitted.rows), Nuts(2, 2, 2), start, seed))
        np.testing.assert_array_equal(seen[0], density.Coordinates(description).flatten(*start))


@pytest.mark.slow
def test_one_seed_gives_the_same_draws_on_one_core_and_two():
    one, two = (
        fit_unchecked(base_table(60), "y", **SMALL_NUTS | {"cores": cores}, tune=40, draws=30).trace[
            "posterior"
        ]["weight_value"]
        for cores in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    assert not np.allclose(one[0], one[1])


def test_arviz_takes_the_trace_as_it_is(nuts_fit):
    trace = nuts_fit.trace
    assert list(trace["posterior"]["weight_class"].values[:2]) == ["input:x1", "input:x2"]
    assert az.summary(trace, var_names=["prediction"], round_to="none")["r_hat"].median() < 1.1
    held_out = nuts_fit.record.held_out
    assert held_out.method == "nuts-folds"
    left_out = az.loo(trace, reff=1.0, pointwise=True).elpd_i[held_out.rows]
    assert np.corrcoef(left_out, held_out.forecast.row_log_density)[0, 1] > 0.6  # Folds train on fewer rows.


def test_the_pymc_model_behind_a_fit_gives_its_log_likelihood(nuts_fit):
    model, few = nuts_fit.pymc_model(), nuts_fit.trace.isel(draw=[0, 7], missing_dims="ignore")
    found = pm.compute_log_likelihood(
        few.copy(),
        model=model,
        extend_inferencedata=False,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    in_own_units = found["y"].squeeze("target") - np.log(nuts_fit.model.outcome.warps[0].scale)
    np.testing.assert_allclose(in_own_units, few["log_likelihood"]["y"], atol=1e-3)


@pytest.mark.slow
def test_heavy_weight_priors_are_for_sampling_alone():
    result = fit_unchecked(base_table(), "y", **SMALL_NUTS, weight_power=1.2, start="prior")
    assert "p = 1.2" in str(result.model)
    assert result.score(base_table(300, seed=1))["rmse"] < 0.2
    with pytest.raises(pp.InputError, match="no finite curvature"):
        pp.fit(base_table(), "y", method="laplace", weight_power=1.2)
