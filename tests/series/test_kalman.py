import numpy as np
import pytest

from ppl_models.series import kalman
from ppl_models.series.dynamics import Prior, sample_dynamics

STEPS, AHEAD, PHASES = 30, 6, 4
KERNEL = (np.eye(PHASES) - 1 / PHASES) / (1 - 1 / PHASES)


def covariance_of_values(dynamics, phases):
    """The whole series' covariance, written out term by term."""
    (first,), (added,), (kept,) = dynamics[1:]
    t = np.arange(len(phases))
    earlier, apart, sums = np.minimum(t, t[:, None]), np.abs(t - t[:, None]), np.tri(len(t), k=-1)
    slopes = first[kalman.LASTING] + first[kalman.FADING] * kept[kalman.FADING] ** apart
    swings = sum(first[state] * kept[state] ** apart for state in (kalman.FAST, kalman.SLOW))
    season = (first[kalman.SEASON] + added[kalman.SEASON] * earlier) * KERNEL[np.ix_(phases, phases)]
    return 1e7 + added[kalman.LEVEL] * earlier + sums @ slopes @ sums.T + swings + season


def test_forecasts_are_a_gaussian_processs_with_gaps_and_weights():
    rng, prior = np.random.default_rng(0), Prior(STEPS, 0, True)
    dynamics, phases = prior.dynamics(prior.centres[None] + 0.5), np.arange(STEPS + AHEAD) % PHASES
    values, weights = (
        rng.normal(size=STEPS).cumsum(),
        rng.uniform(0.5, 2, STEPS) * (np.arange(STEPS) % 7 != 3),
    )
    observed = kalman.Observed(values[None], weights[None], phases[None], np.ones(1), KERNEL, 50.0, np.inf)
    found = kalman.Forecasts(*(np.zeros((1, width)) for width in (AHEAD + 1, AHEAD + 1, PHASES, STEPS)))
    kalman.forecast(observed, dynamics, np.arange(AHEAD + 1), found)

    whole, seen, later = covariance_of_values(dynamics, phases), np.flatnonzero(weights), slice(STEPS, None)
    gains = np.linalg.solve(
        whole[np.ix_(seen, seen)] + np.diag(dynamics.noise / weights[seen]), whole[seen, later]
    )
    np.testing.assert_allclose(
        found.means[0, 1:] + found.seasons[0, phases[later]], values[seen] @ gains, atol=1e-4
    )
    variances = np.diag(whole[later, later] - whole[later, seen] @ gains) + dynamics.noise
    np.testing.assert_allclose(
        found.variances[0, 1:] / found.variances[0, 1], variances / variances[0], rtol=1e-4
    )


def test_short_series_together_find_the_pace_of_their_walks():
    rng, (count, steps), prior = np.random.default_rng(0), (20, 40), Prior(40, 0, False)
    shape = count, steps

    def pace(walk):
        values = walk * rng.normal(size=shape).cumsum(axis=1) + rng.normal(size=shape)
        observed = kalman.Observed(
            values, np.ones(shape), np.zeros(shape, int), np.ones(count), np.zeros((1, 1)), 50.0, np.inf
        )
        found = prior.dynamics(np.concatenate(sample_dynamics(observed, prior)))
        return np.median(np.sqrt(found.added[:, kalman.LEVEL] / (found.noise + found.first[:, kalman.FAST])))

    assert pace(0.0) < 0.15
    assert np.log(pace(1.0)) == pytest.approx(0, abs=0.6)
