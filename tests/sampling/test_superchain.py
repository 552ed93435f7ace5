import numpy as np
import pytest

from ppl_models.sampling.explorer import Explorer, Walk
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import LogDensity
from ppl_models.sampling.short_chains import ShortChains
from ppl_models.sampling.superchain import Superchain
from workflows import simulation_calibration

SD = np.geomspace(0.003, 1, 40)
GAUSSIAN = LogDensity(lambda point, *_: (-np.sum((point / SD) ** 2) / 2, -point / SD**2))
SHORT = Nuts(2, 2, 3, 0.8, adapts=False)


def assert_standard_normal(draws, groups):
    assert np.abs(draws.mean(axis=0)).max() < 4 / np.sqrt(len(draws))
    for part in np.split(draws, groups, axis=1):
        assert np.mean(part**2) == pytest.approx(1, abs=4 * np.sqrt(2 / part.size))


def test_draws_have_a_gaussians_moments_on_every_scale():
    sample = Superchain(SHORT, 2000, 400, 60).sample(GAUSSIAN, np.ones(40), 0)
    assert_standard_normal(sample.points[:, -1] / SD, 4)
    assert sample.statistics["explorer_temperature"].mean() == pytest.approx(1, abs=0.15)
    assert sample.statistics["explorer_rejected"].mean() == 0


def test_from_a_mode_very_stiff_axes_do_not_hold_back_the_soft_ones():
    sd = np.repeat([1e-6, 1.0], 20)
    density = LogDensity(lambda point, *_: (-np.sum((point / sd) ** 2) / 2, -point / sd**2))
    start = sd * np.random.default_rng(0).normal(size=40)
    draws = Superchain(SHORT, 3000, 400, 40, at_mode=True).sample(density, start, 0).points[:, -1] / sd
    assert_standard_normal(draws, 2)


def regression(rows):
    """A linear model of four targets on six close inputs, its posterior's mean, and a whitening matrix."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 1)) + 0.05 * rng.normal(size=(rows, 6))
    y = x @ rng.normal(size=(6, 4)) + rng.normal(size=(rows, 4))

    def density(point, batch, easing):
        weights, taken = point.reshape(6, 4), slice(None) if batch is None else batch
        errors = y[taken] - x[taken] @ weights
        factor = easing.power * rows / len(errors)
        value = -(factor * np.sum(errors**2) + point @ point) / 2
        return value, (factor * x[taken].T @ errors - weights).ravel()

    precision = x.T @ x + np.eye(6)
    matrices = [np.arange(24).reshape(6, 4)]
    return (
        LogDensity(density, rows, matrices),
        np.linalg.solve(precision, x.T @ y),
        np.linalg.cholesky(precision).T,
    )


def test_draws_from_batches_match_a_linear_models_closed_form():
    density, mean, whitener = regression(5000)
    sample = Superchain(SHORT, 2000, 400, 50).sample(density, mean.ravel() + 0.05, 0)
    standard = whitener @ (sample.points[:, -1].reshape(-1, 6, 4) - mean)
    assert_standard_normal(standard.reshape(50, 24), 6)


def test_the_metric_turns_to_the_stiff_axis_of_close_inputs():
    density = regression(500)[0]
    explorer = Explorer.at(np.zeros(24), density)
    Walk(explorer, density, np.random.default_rng(0)).warm_up(1000, eased=False)
    stiffest = explorer.metric.rotation.axes[:36].reshape(6, 6)[:, -1]
    np.testing.assert_allclose(np.abs(stiffest), 6**-0.5, atol=0.03)


def test_a_short_chain_takes_the_explorers_metric():
    start = SD * np.random.default_rng(0).normal(size=40)
    rotation, chains = (
        Explorer.at(start, GAUSSIAN).metric.rotation,
        ShortChains(Nuts(0, 9, 4), GAUSSIAN, 40, 0),
    )
    sample = chains.run(start, rotation, SD.astype(np.float32), 0.3)
    # In any other metric this step would diverge in the narrow coordinates, or barely move the wide ones.
    assert sample.statistics["mean_tree_accept"].mean() > 0.85
    assert np.std(np.diff(sample.points[0], axis=0)[:, -10:] / SD[-10:]) > 0.7


def test_an_explorer_backs_away_from_where_the_density_is_not_finite_and_says_so():
    def walled(point, *_):
        return -point @ point / 2 if point[0] > 0 else np.nan, -point

    sample = Superchain(SHORT, 500, 200, 10).sample(LogDensity(walled), np.ones(10), 0)
    assert sample.points[..., 0].min() > 0
    assert sample.points[..., 1:].std() > 0.5
    assert sample.statistics["explorer_rejected"].mean() > 0


def test_the_truth_falls_evenly_among_the_shipped_samplers_draws():
    fits = 36
    off_centre = simulation_calibration.ranks(fits) - 0.5
    assert off_centre.mean().abs().max() < 3.5 / np.sqrt(12 * fits)
    # Narrow draws leave the truth at their ends, and wide ones in their middle. For a uniform rank this
    # square has mean 1/12 and variance 1/180.
    assert ((off_centre**2).mean() - 1 / 12).abs().max() < 4 / np.sqrt(180 * fits)
