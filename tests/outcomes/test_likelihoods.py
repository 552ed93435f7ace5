import numpy as np
import pytest
from scipy import integrate, special, stats

from ppl_models.model.hyperpriors import GammaPrecision, HalfStudentT, LogNormal
from ppl_models.outcomes import (
    Beta,
    Binomial,
    Classes,
    Components,
    Continuous,
    Counts,
    Gamma,
    Hurdle,
    Ordinal,
    Skewed,
)
from ppl_models.outcomes.shapes import SHAPES
from ppl_models.outcomes.warp import Warp, learn_warp

TAIL, NOISE = np.array([0.4]), np.array([0.7])
LIKELIHOODS = [
    *(Continuous(family, (Warp(),), (0.1,), varying) for family in SHAPES for varying in (False, True)),
    Counts("poisson", (2.0,)),
    Counts("negative-binomial", (2.0,)),
    Classes("bernoulli", (0.5, 0.5)),
    Classes("categorical", (0.2, 0.3, 0.5)),
    Ordinal("ordinal", (0.2, 0.3, 0.5)),
    Binomial((0.4,), 12.0),
    Beta((0.2,)),
    Skewed(Continuous("normal", (Warp(),), (0.1,), True), ((0.1, 2.0),)),
    Hurdle(Counts("negative-binomial", (2.0,), truncated=True), 0.0, 0.0, (0.5,)),
    Hurdle(Gamma((1.0,)), 0.0, 0.0, (0.5,), size=2.5),
]


def outcomes(likelihood):
    """Every value the target can take, with the width that each stands for."""
    steps, step = np.linspace(-12, 12, 200_000, retstep=True)
    if isinstance(likelihood, Continuous | Skewed):
        return np.sinh(steps)[None], np.cosh(steps) * step
    if isinstance(likelihood, Beta):
        return special.expit(2.5 * steps)[None], stats.logistic.pdf(2.5 * steps) * 2.5 * step
    if not likelihood.discrete:
        return np.r_[0, np.exp(steps)][None], np.r_[1, np.exp(steps) * step]
    most = likelihood.size + 1 if isinstance(likelihood, Binomial) else 300.0
    values = np.arange(len(likelihood.frequencies) if isinstance(likelihood, Classes) else most)
    return values[None], np.ones(len(values))


def over_outcomes(likelihood):
    y, width = outcomes(likelihood)
    f = np.tile(np.array([0.3, -0.4, 0.9, -0.2])[: likelihood.outputs, None], len(width))
    tail = TAIL * bool(likelihood.tail_prior_scale)
    return f, y, tail, np.exp(likelihood.log_density(f, y, NOISE, tail)[0]) * width


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=repr)
def test_density_integrates_or_sums_to_one(likelihood):
    assert over_outcomes(likelihood)[3].sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=repr)
def test_information_is_the_variance_of_the_slope(likelihood):
    f, y, tail, probability = over_outcomes(likelihood)
    slope = likelihood.slope(f, y, NOISE, tail)
    tolerance = 0.01 if isinstance(likelihood, Skewed) else 1e-3  # Its information is a quadrature.
    roots = likelihood.information_roots(f[:, :1], NOISE, tail)[:, :, 0]
    np.testing.assert_allclose(roots.T @ roots, (slope * probability) @ slope.T, atol=tolerance)


@pytest.mark.parametrize("likelihood", LIKELIHOODS, ids=repr)
def test_slope_matches_finite_differences(likelihood):
    f, _, tail, _ = over_outcomes(likelihood)
    f, y = f[:, :2], np.array([[0.2, 0.9] if isinstance(likelihood, Beta) else [0.0, 1.0]])
    for output, step in enumerate(1e-6 * np.eye(len(f))[:, :, None]):
        rise = likelihood.log_density(f + step, y, NOISE, tail) - likelihood.log_density(
            f - step, y, NOISE, tail
        )
        np.testing.assert_allclose(likelihood.slope(f, y, NOISE, tail)[output], rise[0] / 2e-6, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "reference"),
    [
        ("normal", stats.norm()),
        ("student", stats.t(4.5)),
        ("laplace", stats.laplace()),
        ("power", stats.gennorm(12 / 7, scale=(12 / 7) ** (7 / 12))),
    ],
)
def test_noise_shapes_match_scipy(family, reference):
    shape, z = SHAPES[family], np.array([-3.0, -0.2, 1.5])
    np.testing.assert_allclose(shape.log_density(z**2, TAIL), reference.logpdf(z))
    np.testing.assert_allclose(shape.cdf(z, TAIL), reference.cdf(z))
    np.testing.assert_allclose(shape.quantile(0.93, TAIL), reference.ppf(0.93))
    np.testing.assert_allclose(shape.variance(TAIL), reference.var())
    assert stats.kstest(shape.draw(TAIL, (4000,), np.random.default_rng(0)), reference.cdf).pvalue > 1e-3


@pytest.mark.parametrize("prior", [HalfStudentT(3, 0.5), LogNormal(2, 0.7), GammaPrecision(2, 3)], ids=repr)
def test_hyperpriors_are_proper_and_consistent(prior):
    def mass(end):
        return integrate.quad(
            lambda log: np.exp(prior.log_density(np.exp(log))), -25, end, points=[-1], limit=200
        )[0]

    assert mass(25) == pytest.approx(1, abs=1e-6)
    assert mass(np.log(prior.quantile(0.8))) == pytest.approx(0.8, abs=1e-6)
    rise = prior.log_density(1.3 * np.exp(1e-6)) - prior.log_density(1.3 * np.exp(-1e-6))
    assert prior.slope(1.3) == pytest.approx(rise / 2e-6, abs=1e-6)


def test_log_warp_inverts_and_knows_its_stretch():
    y = np.random.default_rng(0).lognormal(10, 1, 50)
    warp = learn_warp(y, logarithmic=True)
    z = warp.to_model(y)
    np.testing.assert_allclose(warp.to_user(z), y)
    np.testing.assert_allclose(
        warp.stretch(z), (warp.to_user(z + 1e-6) - warp.to_user(z - 1e-6)) / 2e-6, rtol=1e-6
    )


def test_a_step_that_almost_never_happens_cannot_swamp_the_mean():
    outcome, f = Skewed(Continuous("normal", (Warp(),), (0.1,)), ((0.01, 2.0),)), np.array([0.0, -3.0, 20.0])
    components = Components(outcome, f[None, :, None], np.ones((1, 1)), np.ones((1, 1)), np.ones((1, 1)))
    chance = special.expit(special.logit(0.01) - 3)
    assert outcome.responses(components).item() == pytest.approx(chance * 2 * np.exp(2.5))
