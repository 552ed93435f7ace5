"""A Gaussian posterior over weights, kept as the prior narrowed along a few directions."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ppl_models.arrays import Array

NEGLIGIBLE_STRENGTH = 1e-10
_WEAK = 0.5  # The data narrow such a direction by under a fifth.


@dataclass(frozen=True)
class Spread:
    """Covariance D (I + U diag(strength) U')^-1 D, with D = diag(prior_sd) and U = directions."""

    prior_sd: Array
    directions: Array
    strength: Array

    @classmethod
    def of_root(cls, prior_sd: Array, root: Array) -> "Spread":
        """For the curvature root @ root.T."""
        directions, singular, _ = linalg.svd(
            root * prior_sd[:, None], full_matrices=False, lapack_driver="gesvd"
        )
        kept = singular**2 > NEGLIGIBLE_STRENGTH
        return cls(prior_sd, np.ascontiguousarray(directions[:, kept]), singular[kept] ** 2)

    def compact(self) -> "Spread":
        """A tenth of the size: in single precision, with weak directions kept by their diagonal alone."""
        weak = self.strength < _WEAK
        sd = self.prior_sd / np.sqrt(1 + self.directions[:, weak] ** 2 @ self.strength[weak])
        strong = Spread.of_root(
            sd, self.directions[:, ~weak] * np.sqrt(self.strength[~weak]) / self.prior_sd[:, None]
        )
        return Spread(sd, strong.directions.astype(np.float32), strong.strength)

    def covariance(self, gradients: Array) -> Array:
        """(output, output, row) from the outputs' gradients, (output, weight, row)."""
        scaled, directions = gradients * self.prior_sd[:, None], self.directions.astype(float, copy=False)
        along = directions.T @ scaled
        # A sum of squares, since a difference would be lost in the directions' rounding on precise data.
        parts = scaled - directions @ along, along / np.sqrt(1 + self.strength)[:, None]
        return np.add(*(np.einsum("akr,bkr->abr", part, part) for part in parts))

    def draw(self, rng: np.random.Generator) -> Array:
        standard = rng.standard_normal(len(self.prior_sd))
        removed = (1 - 1 / np.sqrt(1 + self.strength)) * (standard @ self.directions)
        return self.prior_sd * (standard - self.directions @ removed)
