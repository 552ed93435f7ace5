"""What the network has left in its residuals, as a Gaussian process on random Fourier features.

With few rows, a narrow peak passes for noise, though it is the very thing that a search is for. If the
residuals are only noise, the evidence gives this term no room.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from ppl_models.arrays import Array

_FEATURES = 600
_LENGTHS = (0.25, 0.4, 0.6, 0.9)  # In sds of the inputs, times the root of their number.
_SHARES = (0.0, 0.3, 0.6, 0.8, 0.9, 0.97, 0.995)  # Of the residuals' variance that is not noise.
_SMOOTHNESS = 5  # Frequencies with these degrees of freedom give the Matern 5/2 kernel.


@dataclass(frozen=True)
class ResidualProcess:
    """Posterior draws of a Gaussian process for the residuals, one for each draw of the network."""

    frequencies: Array  # (feature, input)
    phases: Array
    weights: Array  # (draw, feature)

    @classmethod
    def of(cls, x: Array, residuals: Array) -> Self:
        """Fit the process to residuals that are (draw, row), with the length and share of most evidence."""
        rng, mean = np.random.default_rng(0), residuals.mean(axis=0)
        directions = rng.standard_normal((_FEATURES, len(x))) / np.sqrt(len(x))
        directions /= np.sqrt(rng.chisquare(_SMOOTHNESS, (_FEATURES, 1)) / _SMOOTHNESS)
        phases = rng.uniform(0, 2 * np.pi, (_FEATURES, 1))
        designs = {length: _design(directions / length, phases, x) for length in _LENGTHS}
        kernels = {length: design.T @ design for length, design in designs.items()}

        def covariance(length: float, share: float) -> Array:
            return share * kernels[length] + (1 - share) * np.eye(len(mean))

        def variance(length: float, share: float) -> float:
            return float(mean @ np.linalg.solve(covariance(length, share), mean)) / len(mean) + 1e-300

        length, share = min(
            product(_LENGTHS, _SHARES),
            key=lambda pair: len(mean) * np.log(variance(*pair)) + np.linalg.slogdet(covariance(*pair))[1],
        )
        # Each draw from the prior is moved to agree with its own residuals (Matheron's rule).
        design, sd = designs[length], np.sqrt(variance(length, share))
        weights = sd * np.sqrt(share) * rng.standard_normal((len(residuals), _FEATURES))
        misses = residuals - weights @ design - sd * np.sqrt(1 - share) * rng.standard_normal(residuals.shape)
        weights += share * np.linalg.solve(covariance(length, share), misses.T).T @ design.T
        return cls(directions / length, phases, weights)

    def at(self, x: Array) -> Array:
        """Return each draw's values at encoded rows, as (draw, row)."""
        return self.weights @ _design(self.frequencies, self.phases, x)


def _design(frequencies: Array, phases: Array, x: Array) -> Array:
    return np.sqrt(2 / len(phases)) * np.cos(frequencies @ x + phases)
