"""A Gaussian posterior over weights, kept as the prior narrowed along a few directions."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array


@dataclass(frozen=True)
class Spread:
    """Covariance D (I + U diag(strength) U')^-1 D, with D = diag(prior_sd) and U = directions."""

    prior_sd: Array
    directions: Array
    strength: Array

    def covariance(self, gradients: Array) -> Array:
        """(output, output, row) from the outputs' gradients, (output, weight, row)."""
        scaled = gradients * self.prior_sd[:, None]
        learned = (self.directions.T @ scaled) * np.sqrt(self.strength / (1 + self.strength))[:, None]
        return np.einsum("akr,bkr->abr", scaled, scaled) - np.einsum("akr,bkr->abr", learned, learned)

    def draw(self, rng: np.random.Generator) -> Array:
        standard = rng.standard_normal(len(self.prior_sd))
        removed = (1 - 1 / np.sqrt(1 + self.strength)) * (standard @ self.directions)
        return self.prior_sd * (standard - self.directions @ removed)
