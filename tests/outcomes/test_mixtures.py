import numpy as np
import pytest
from scipy import integrate, stats

from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import Fixed
from ppl_models.model.network import Network
from ppl_models.model.terms import Blueprint
from ppl_models.outcomes import Components, Continuous, Counts
from ppl_models.outcomes.warp import Warp
from ppl_models.posterior.ensemble import Ensemble

SHARES, CENTRES = np.array([0.3, 0.7]), np.array([-1.0, 0.8])


def mixture(outcome, hyper):
    network = Network.of(
        Blueprint(columns=("x",), column_of_feature=(0,), hidden=(), outputs=1, regularisation="shared")
    )
    description = Description(network, outcome, ("y",), (Fixed(1.0),) * (1 + len(hyper[0])))
    ensemble = Ensemble(
        description, SHARES, np.column_stack([[0, 0], CENTRES]), np.column_stack([[1, 1], hyper])
    )
    return outcome.mixtures([ensemble.components(ensemble.outputs(np.zeros((1, 1))))])[0]


def test_student_mixture_matches_scipy_and_quadrature():
    found = mixture(Continuous("student", (Warp(10, 2),), (0.0,)), [[0.5, 0.5], [1.2, 0.1]])
    parts = stats.t([4, 12], 10 + 2 * CENTRES, [1.0, 2.4])
    mean, y = SHARES @ parts.mean(), np.array([13.0])
    assert found.moments[0] == pytest.approx(mean)
    assert found.moments[1] ** 2 == pytest.approx(SHARES @ (parts.var() + (parts.mean() - mean) ** 2))
    assert found.log_density(y) == pytest.approx(np.log(SHARES @ parts.pdf(y)))
    for probability in (0.005, 0.3, 0.95):
        assert SHARES @ parts.cdf(found.quantile(probability)) == pytest.approx(probability, abs=5e-5)
    crps = sum(
        integrate.quad(lambda t: (SHARES @ parts.cdf(t) - (t > 13)) ** 2, *ends)[0]
        for ends in ((-np.inf, 13), (13, np.inf))
    )
    assert found.crps(y) == pytest.approx(crps, rel=2e-3)


@pytest.mark.parametrize("family", ["normal", "student"])
def test_log_scale_density_is_in_the_users_units_with_a_finite_mean(family):
    found = mixture(
        Continuous(family, (Warp(-3, 0.7, knee=1000.0),), (0.0,)),
        [[0.5, 0.3]] * 2 if family == "student" else [[0.5]] * 2,
    )
    logs = np.linspace(-15, 14, 20_000)
    y = np.exp(logs)
    probability = np.exp(found.log_density(y)) * y * (logs[1] - logs[0])
    assert probability.sum() == pytest.approx(1, abs=1e-4)
    assert found.moments[0] == pytest.approx(probability @ y, rel=2e-3)


def test_count_mixture_matches_scipy():
    found, means = mixture(Counts("negative-binomial", (6.0,)), [[0.2], [0.2]]), 6 * np.exp(CENTRES)
    counts = np.arange(400)
    mass = stats.nbinom(5, 5 / (5 + means)).pmf(counts[:, None]) @ SHARES
    assert found.log_density(np.array([7.0])) == pytest.approx(np.log(mass[7]))
    assert found.quantile(0.9) == np.searchsorted(mass.cumsum(), 0.9)
    assert found.moments[1] ** 2 == pytest.approx(mass @ counts**2 - (mass @ counts) ** 2)
    assert found.crps(np.array([7.0])) == pytest.approx(
        np.sum((mass.cumsum() - (counts >= 7)) ** 2), rel=1e-3
    )


@pytest.mark.parametrize("tail", [1e-4, 0.05, 3.0])
@pytest.mark.parametrize("truncated", [False, True])
def test_count_quantiles_match_running_sums_for_tiny_large_and_two_humped_means(tail, truncated):
    f = np.random.default_rng(0).uniform(-6, 7, (2, 1, 60))
    outcome = Counts("negative-binomial", (1.0,), truncated=truncated)
    components = Components(outcome, f, np.zeros((2, 0)), np.full((2, 1), tail), SHARES[:, None])
    (found,) = outcome.mixtures([components])
    each = stats.nbinom(1 / tail, 1 / (1 + tail * np.exp(f[:, 0])))
    for probability in (0.001, 0.05, 0.5, 0.95, 0.999):
        counts = found.quantile(probability)
        below, reached = (
            1 - SHARES @ np.minimum(each.sf(y) / (each.sf(0) if truncated else 1), 1)
            for y in (counts - 1, counts)
        )
        assert np.all((below < probability) & (probability <= reached))
