from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ppl_models as pp
from ppl_models.outcomes import BetaBinomial, Components
from tests.samples import QUICK, base_table, fit_unchecked, truth

CHANCES, TAILS = (0.001, 0.03, 0.5, 0.93), (0.003, 0.1, 0.3, 1.0, 3.0)


def reference(trials, chance, tail):
    precision = 1 / (tail**2 + 1e-10)
    return stats.betabinom(trials, chance * precision, (1 - chance) * precision)


def mixture_of(trials, chance, tail, rows):
    outcome, one = BetaBinomial((special.logit(chance),), float(trials)), np.ones((1, 1))
    return outcome.mixtures([Components(outcome, np.zeros((1, 1, rows)), one, tail * one, one)])[0]


def successes(rows, seed, trials=500, tail=0.2):
    table, rng = base_table(rows, seed), np.random.default_rng([seed, 1])
    chance = special.expit(truth(table) - 1)
    law = reference(trials, chance, tail) if tail else stats.binom(trials, chance)
    return table.assign(n=trials, y=law.rvs(random_state=rng))


@pytest.mark.parametrize("trials", [1, 3, 12, 500])
def test_the_predictive_distribution_matches_scipy(trials):
    y = np.arange(trials + 1.0)
    for chance, tail in product(CHANCES, TAILS):
        mixture, law = mixture_of(trials, chance, tail, len(y)), reference(trials, chance, tail)
        np.testing.assert_allclose(mixture.log_density(y), law.logpmf(y), atol=1e-7)
        np.testing.assert_allclose(mixture.cdf(y), law.pmf(y).cumsum(), atol=2e-4)
        np.testing.assert_allclose(np.array(mixture.moments)[:2, 0], [law.mean(), law.std()])


@pytest.mark.parametrize("trials", [1, 3, 12, 500])
def test_slope_and_information_match_differences_of_scipys_density(trials):
    y = np.arange(trials + 1.0)
    for chance, tail in product(CHANCES, TAILS):
        outcome, f, tails = BetaBinomial((special.logit(chance),), trials), 0 * y[None], np.array([tail])
        above, below = (
            reference(trials, special.expit(outcome.offsets[0] + step), tail).logpmf(y)
            for step in (1e-3, -1e-3)
        )
        law, slope = reference(trials, chance, tail), outcome.slope(f, y[None], tails, tails)[0]
        np.testing.assert_allclose(outcome.log_density(f, y[None], tails, tails)[0], law.logpmf(y), atol=1e-7)
        np.testing.assert_allclose(slope, (above - below) / 2e-3, atol=1e-4, rtol=1e-4)
        ratio = outcome.information_roots(f[:, :1], tails, tails).item() ** 2 / (law.pmf(y) @ slope**2)
        assert 0.999 < ratio < (1.001 if trials == 1 else 1.125)  # It is an approximation.


@pytest.mark.parametrize("probability", [0.001, 0.05, 0.5, 0.95])
def test_quantiles_of_very_many_trials_reach_their_two_limits(probability):
    spread = mixture_of(10**9, 0.2, 0.2, 1).quantile(probability)
    assert stats.beta(5, 20).cdf(spread / 10**9) == pytest.approx(probability, abs=1e-4)
    none = mixture_of(10**6, 0.2, 0.0, 1).quantile(probability)
    assert none == pytest.approx(stats.binom(10**6, 0.2).ppf(probability), abs=1)


def test_draws_follow_the_distribution():
    outcome, tail = BetaBinomial((-1.0,), 40.0), np.array([0.3])
    drawn = outcome.draw(np.zeros((1, 4000)), tail, tail, np.random.default_rng(0))[0]
    y = np.arange(41)
    gaps = np.mean(drawn[:, None] <= y, axis=0) - reference(40, special.expit(-1), 0.3).cdf(y)
    assert np.abs(gaps).max() < stats.kstwo(4000).isf(1e-3)


@pytest.mark.parametrize("method", ["laplace", "nuts"])
@pytest.mark.parametrize("tail", [0.2, 0.0], ids=["extra spread", "binomial"])
@pytest.mark.slow_except("extra spread-laplace")
def test_auto_covers_with_and_without_extra_spread(method, tail):
    train, fresh = successes(300, 0, tail=tail), successes(1000, 1, tail=tail)
    fit = fit_unchecked(train, "y", trials="n", **QUICK | {"method": method})
    # The spread is learned from 300 rows, so coverage errs as a share of that many rows would.
    assert fit.score(fresh)["coverage"] == pytest.approx(0.9, abs=3 * np.sqrt(0.09 / 300 + 0.09 / 1000))
    chance = special.expit(truth(fresh) - 1)
    true_sd = np.sqrt(500 * chance * (1 - chance) * (1 + 499 * tail**2 / (1 + tail**2)))
    assert np.median(fit.predict(fresh)["sd"] / true_sd) == pytest.approx(1, abs=0.15)


def test_single_trials_stay_binomial():
    fit = fit_unchecked(successes(60, 0, trials=1), "y", trials="n", hidden=(), **QUICK)
    assert fit.model.outcome.family == "binomial"


def test_it_needs_trials():
    with pytest.raises(pp.InputError, match="beta-binomial likelihood needs trials"):
        pp.fit(pd.DataFrame({"x": range(30), "y": range(30)}), "y", likelihood="beta-binomial", **QUICK)


@pytest.mark.parametrize(
    "options", [{"likelihood": "beta-binomial", "trials": "n"}, {"likelihood": "negative-binomial"}]
)
def test_the_evidences_slope_in_the_spread_matches_finite_differences(options):
    def fitted(tail):
        priors = {"scales": 2.0, "tail": tail}
        return pp.laplace.fit(successes(40, 0), "y", hidden=(), priors=priors, cores=1, **options)

    rise = fitted(0.4 * np.exp(1e-3)).log_evidence - fitted(0.4 * np.exp(-1e-3)).log_evidence
    # The three weights add about 2 to the slope. That their mode moves with the tail is left out.
    assert fitted(0.4).hyperparameters().loc["tail:y", "gradient"] == pytest.approx(rise / 2e-3, abs=0.3)
