import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import ppl_models as pp
from ppl_models.sampling.annealing import Tempered, anneal
from tests.samples import base_table, shared


@pytest.mark.slow
def test_radiata_pine_matches_both_published_values():
    pines = shared("classic/radiata_pine.csv")
    with pm.Model() as model:
        covariate, tau = pm.Data("covariate", np.zeros(42)), pm.Gamma("tau", 3, 180000)
        a, b = pm.Normal("a", 3000, tau=0.06 * tau), pm.Normal("b", 185, tau=6 * tau)
        pm.Normal(
            "strength",
            a + b * (covariate - covariate.mean()),
            tau=tau,
            observed=pines["strength"].to_numpy(float),
        )
    for column, published in (("density", -310.1283), ("adjusted_density", -301.7046)):
        pm.set_data({"covariate": pines[column].to_numpy()}, model=model)
        found = pp.sampled_evidence(model, particles=300, runs=6)
        assert found.reliable
        assert found.log_evidence == pytest.approx(published, abs=min(4 * found.error + 0.02, 0.3))


@pytest.mark.slow
def test_one_unit_network_matches_brute_force_monte_carlo():
    table = base_table(12, noise=0.5)[["x2", "y"]]
    fit = pp.laplace.fit(table, "y", hidden=(1,), noise=0.7, priors={"scales": 1.0}, cores=1)
    w, b, v, c = np.random.default_rng(0).normal(size=(4, 500_000, 1))
    x, warp = stats.zscore(table["x2"].to_numpy()), fit.model.outcome.warps[0]
    each = stats.norm.logpdf(table["y"], warp.to_user(v * np.tanh(w * x + b) + c), 0.7).sum(axis=1)
    found = pp.sampled_evidence(fit, particles=120, runs=8)
    assert abs(found.log_evidence - (special.logsumexp(each) - np.log(len(each)))) < 4 * found.error + 0.02


def test_says_when_it_is_unreliable():
    def terms(point):
        return np.concatenate(
            [
                [-point @ point / 2, -1e4 * np.sum(np.sin(9 * point) ** 2 + (point - 3) ** 2 / 50)],
                -point,
                -1e4 * (9 * np.sin(18 * point) + (point - 3) / 25),
            ]
        )

    assert not anneal(Tempered(terms, lambda rng: rng.normal(size=4)), 10, 4, 0).reliable


def test_discrete_unknowns_are_refused():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("switch", 0.5), observed=1.0)
    with pytest.raises(pp.InputError, match="continuous"):
        pp.sampled_evidence(model)
