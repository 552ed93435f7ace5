import numpy as np
import pytest

from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import LogDensity, Start
from ppl_models.sampling.superchain import Superchain
from workflows import simulation_calibration

SD = np.geomspace(0.003, 1, 40)
GAUSSIAN = LogDensity(lambda point: (np.array(-np.sum((point / SD) ** 2) / 2), -point / SD**2))
SHORT = Nuts(4, 5, 4, adapts=False)


def test_draws_have_a_gaussians_moments_on_every_scale():
    sample = Superchain(SHORT, 2000, 150, 60).sample(GAUSSIAN, Start(np.ones(40)), 0)
    standard = sample.points[:, -1] / SD
    assert np.abs(standard.mean(axis=0)).max() < 4 / np.sqrt(60)
    for part in np.split(standard, 4, axis=1):
        assert np.mean(part**2) == pytest.approx(1, abs=4 * np.sqrt(2 / part.size))


def test_a_short_chain_takes_the_explorers_metric():
    start = Start(SD * np.random.default_rng(0).normal(size=40), SD**-4 - 1, 0.3)
    sample = SHORT.sample(GAUSSIAN, start, 0)
    # In any other metric this step would diverge in the narrow coordinates, or barely move the wide ones.
    assert sample.statistics["mean_tree_accept"].mean() > 0.9
    assert np.std(np.diff(sample.points[0], axis=0)[:, -10:] / SD[-10:]) > 0.7


def test_an_explorer_backs_away_from_where_the_density_is_not_finite():
    def walled(point):
        return np.array(-point @ point / 2 if point[0] > 0 else np.nan), -point

    sample = Superchain(SHORT, 500, 50, 5).sample(LogDensity(walled), Start(np.ones(10)), 0)
    assert sample.points[..., 0].min() > 0
    assert sample.points[..., 1:].std() > 0.5


def test_the_truth_falls_evenly_among_the_shipped_samplers_draws():
    fits = 36
    off_centre = simulation_calibration.ranks(fits) - 0.5
    assert off_centre.mean().abs().max() < 3.5 / np.sqrt(12 * fits)
    # Narrow draws leave the truth at their ends, and wide ones in their middle. For a uniform rank this
    # square has mean 1/12 and variance 1/180.
    assert ((off_centre**2).mean() - 1 / 12).abs().max() < 4 / np.sqrt(180 * fits)
