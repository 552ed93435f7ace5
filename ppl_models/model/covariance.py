"""A Gaussian posterior over weights, kept as the prior narrowed along a few directions."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ppl_models.arrays import Array

NEGLIGIBLE_STRENGTH = 1e-10
_WEAK = 0.5  # The data narrow such a direction by under a fifth.


@dataclass(frozen=True)
class LowRankCovariance:
    """The covariance D (I + U diag(strength) U')^-1 D, with D = diag(prior_sd) and U = directions."""

    prior_sd: Array
    directions: Array
    strength: Array

    @classmethod
    def of_root(cls, prior_sd: Array, root: Array) -> "LowRankCovariance":
        """Return the posterior covariance for the curvature root @ root.T."""
        directions, singular, _ = linalg.svd(
            root * prior_sd[:, None], full_matrices=False, lapack_driver="gesvd"
        )
        kept = singular**2 > NEGLIGIBLE_STRENGTH
        return cls(prior_sd, np.ascontiguousarray(directions[:, kept]), singular[kept] ** 2)

    def compact(self) -> "LowRankCovariance":
        """Return a copy a tenth of the size: in single precision, with weak directions kept by their diagonal
        alone.
        """
        weak = self.strength < _WEAK
        sd = self.prior_sd / np.sqrt(1 + self.directions[:, weak] ** 2 @ self.strength[weak])
        strong = LowRankCovariance.of_root(
            sd, self.directions[:, ~weak] * np.sqrt(self.strength[~weak]) / self.prior_sd[:, None]
        )
        return LowRankCovariance(sd, strong.directions.astype(np.float32), strong.strength)

    def whitened(self, gradients: Array) -> Array:
        """Return gradients, (..., weight, row), in the standard normal values that `step` takes."""
        scaled, directions = gradients * self.prior_sd[:, None], self.directions.astype(float, copy=False)
        return scaled - directions @ (self._removed[:, None] * (directions.T @ scaled))

    @property
    def _removed(self) -> Array:
        return 1 - 1 / np.sqrt(1 + self.strength)

    def of_outputs(self, gradients: Array, own: Array | None = None) -> Array:
        """Return the outputs' covariance, (output, output, row), from gradients (output, weight, row)."""
        scaled, directions = gradients * self.prior_sd[:, None], self.directions.astype(float, copy=False)
        along = directions.T @ scaled
        # A sum of squares, since a difference would be lost in the directions' rounding on precise data.
        parts = scaled - directions @ along, along / np.sqrt(1 + self.strength)[:, None]
        return np.add(*(np.einsum("akr,bkr->abr", part, part) for part in parts))

    def step(self, standard: Array) -> Array:
        """Turn standard normal values into a move of the weights."""
        return self.prior_sd * (standard - self.directions @ (self._removed * (standard @ self.directions)))

    def draw(self, rng: np.random.Generator) -> Array:
        """Return a random move of the weights."""
        return self.step(rng.standard_normal(len(self.prior_sd)))


@dataclass(frozen=True)
class BlockCovariance:
    """The covariance for many levels.

    Each level's weight has its own variance, and moves against the dense ones.
    """

    dense: LowRankCovariance
    positions: Array  # Of the dense weights.
    own_sd: Array  # (level weight,)
    # Their product is the level weights' move, given the dense weights' standard normal values.
    loadings: Array  # (level weight, factor)
    factors: Array  # (factor, dense weight)

    def of_outputs(self, gradients: Array, own: Array) -> Array:
        """Return the outputs' covariance, as (output, output, row).

        `own` is (slot, row): the level weights to which the last of the gradients belong.
        """
        size = len(self.positions)
        slots = gradients[:, size:]
        through_levels = self.factors.T @ np.einsum("asr,srf->afr", slots, self.loadings[own])
        parts = self.dense.whitened(gradients[:, :size]) + through_levels, slots * self.own_sd[own]
        return np.add(*(np.einsum("akr,bkr->abr", part, part) for part in parts))

    def draw(self, rng: np.random.Generator) -> Array:
        """Return a random move of all the weights."""
        standard, own = (rng.standard_normal(len(each)) for each in (self.positions, self.own_sd))
        step, is_dense = np.empty(len(standard) + len(own)), np.zeros(len(standard) + len(own), bool)
        is_dense[self.positions] = True
        step[is_dense] = self.dense.step(standard)
        step[~is_dense] = self.own_sd * own + self.loadings @ (self.factors @ standard)
        return step
