import numpy as np

from ppl_models.answers.residual_process import ResidualProcess


def peak(x):
    return np.exp(-4 * np.sum((x - 0.5) ** 2, axis=0))


def test_a_peak_in_the_residuals_is_found_with_honest_doubt():
    rng = np.random.default_rng(0)
    x, new = rng.uniform(-1.7, 1.7, (2, 2, 120))
    drawn = ResidualProcess.of(x, np.tile(peak(x) + rng.normal(0, 0.02, 120), (200, 1))).at(new)
    misses = drawn.mean(axis=0) - peak(new)
    assert misses.std() < peak(new).std() / 3
    assert np.mean(np.abs(misses) < 2 * drawn.std(axis=0)) > 0.85


def test_noise_leaves_next_to_nothing():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 200))
    assert ResidualProcess.of(x, np.tile(rng.normal(size=200), (50, 1))).at(x).std() < 0.2
