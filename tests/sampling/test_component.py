import runpy

import numpy as np
import pymc as pm
import pytest

import ppl_models as pp
from tests.samples import ROOT


@pytest.mark.slow
def test_the_notebooks_network_with_group_intercepts_and_a_censored_likelihood():
    notebook = runpy.run_path(ROOT / "workflows/notebooks/network_in_my_model.py")
    trace, grid = notebook["trace"], notebook["grid"]
    uncompiled = {"random_seed": 0, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    with notebook["model"]:
        prior = pm.sample_prior_predictive(50, var_names=["curve"], **uncompiled)["prior"]
        predicted = pm.sample_posterior_predictive(
            trace, var_names=["curve", "y"], progressbar=False, **uncompiled
        )["posterior_predictive"]
    assert prior["curve"].std() > 0.1
    np.testing.assert_allclose(
        trace["posterior"]["offset"].mean(("chain", "draw")), [-0.6, 0, 0.6], atol=0.08
    )
    # The curve rises above the ceiling, where a model blind to censoring would flatten it.
    errors = predicted["curve"].mean(("chain", "draw")) - np.sin(1.5 * grid)
    assert np.abs(errors[np.abs(grid) < 1.3]).max() < 0.15
    assert predicted["y"].max() == 0.8


def test_compiled_code_refuses_new_rows_of_another_width():
    with pm.Model() as model:
        f = pp.network("f", pm.Data("x", np.eye(2)), hidden=(2,), standardise=False)
        values = model.compile_fn(model.replace_rvs_by_values([f])[0], inputs=model.value_vars)
        assert values(model.initial_point()).shape == (2,)
        pm.set_data({"x": np.eye(3)})
        with pytest.raises(ValueError, match="the network's shape"):
            values(model.initial_point())


def test_text_and_blanks_are_refused():
    with pm.Model():
        with pytest.raises(pp.InputError, match="encode text"):
            pp.network("f", [["a"], ["b"]])
        with pytest.raises(pp.InputError, match="blank"):
            pp.network("g", [[1.0], [np.nan]])
