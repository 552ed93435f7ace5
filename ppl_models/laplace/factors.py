"""Linear algebra on A = curvature + diag(precision), by weights or, when they are fewer, by rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import linalg

from ppl_models.arrays import Array
from ppl_models.model.covariance import NEGLIGIBLE_STRENGTH, LowRankCovariance


class Factor(Protocol):
    """A factorisation of A, which is the posterior precision of the weights."""

    @property
    def log_determinant(self) -> float:
        """The logarithm of det A."""

    def solve(self, vector: Array) -> Array:
        """Return A^-1 vector."""

    def determined(self) -> Array:
        """Return each weight's share of gamma, which is 1 - precision * diag(A^-1)."""

    def variance(self, gradients: Array, own: Array | None = None) -> Array:
        """Return g' A^-1 g for each column of (weight, row). `own` is from `Network.own_weights`."""


def _cholesky(matrix: Array, diagonal: Array | float) -> Array:
    shifted = matrix.copy()
    # The relative term outweighs rounding error when the data are far more precise than the prior.
    shifted[np.diag_indices_from(shifted)] = matrix.diagonal() * (1 + 1e-13) + diagonal
    return linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)


class MatrixFactor:
    """A Cholesky factorisation of A itself."""

    def __init__(self, matrix: Array, precision: Array) -> None:
        self.lower, self.precision = _cholesky(matrix, precision), precision
        self.log_determinant = 2 * float(np.log(self.lower.diagonal()).sum())

    def solve(self, vector: Array) -> Array:
        """Return A^-1 vector."""
        return linalg.blas.dtrsv(self.lower, linalg.blas.dtrsv(self.lower, vector, lower=1), lower=1, trans=1)

    @cached_property
    def _inverse_root(self) -> Array:
        return linalg.lapack.dtrtri(self.lower, lower=1)[0]

    def determined(self) -> Array:
        """Return each weight's share of gamma."""
        return 1 - self.precision * np.einsum("ij,ij->j", self._inverse_root, self._inverse_root)

    def variance(self, gradients: Array, own: Array | None = None) -> Array:
        """Return g' A^-1 g for each column of (weight, row)."""
        whitened = linalg.blas.dtrmm(1.0, self._inverse_root, gradients.T, side=1, lower=1, trans_a=1)
        return np.einsum("rk,rk->r", whitened, whitened)


class RootFactor:
    """A factorisation by Woodbury's identity, which needs only a rows-by-rows matrix."""

    def __init__(self, root: Array, precision: Array) -> None:
        self.sd = precision**-0.5
        self.scaled = root * self.sd[:, None]
        self.lower = _cholesky(self.scaled.T @ self.scaled, 1.0)
        self.log_determinant = float(2 * np.log(self.lower.diagonal()).sum() + np.log(precision).sum())

    def solve(self, vector: Array) -> Array:
        """Return A^-1 vector."""
        whitened = self.sd * vector
        through_rows = linalg.cho_solve((self.lower, True), whitened @ self.scaled, check_finite=False)
        return self.sd * (whitened - self.scaled @ through_rows)

    @cached_property
    def _learned(self) -> Array:
        return linalg.solve_triangular(self.lower, self.scaled.T, lower=True, check_finite=False)

    def determined(self) -> Array:
        """Return each weight's share of gamma.

        A sketch's diagonal is left out. It overstates gamma, and the scales would then run away.
        """
        return np.minimum(np.einsum("rk,rk->k", self._learned, self._learned), 1)

    def variance(self, gradients: Array, own: Array | None = None) -> Array:
        """Return g' A^-1 g for each column of (weight, row)."""
        whitened = gradients * self.sd.astype(gradients.dtype)[:, None]
        return np.maximum(
            np.square(whitened).sum(axis=0)
            - np.square(self._learned.astype(whitened.dtype) @ whitened).sum(axis=0),
            0,
        )


@dataclass(frozen=True)
class MatrixCurvature:
    """A curvature held as a (weight, weight) matrix."""

    matrix: Array

    def factor(self, precision: Array) -> MatrixFactor:
        """Factorise the curvature plus the prior's precision."""
        return MatrixFactor(self.matrix, precision)

    def covariance(self, precision: Array, compact: bool = False) -> LowRankCovariance:
        """Return the posterior covariance of the weights."""
        sd = precision**-0.5
        strength, directions = np.linalg.eigh(self.matrix * sd * sd[:, None])
        kept = strength > NEGLIGIBLE_STRENGTH
        whole = LowRankCovariance(sd, np.ascontiguousarray(directions[:, kept]), strength[kept])
        return whole.compact() if compact else whole


@dataclass(frozen=True)
class RootCurvature:
    """A curvature held as a thin root, plus a diagonal."""

    root: Array  # (weight, observation); the curvature is root @ root.T
    diagonal: Array | float = 0.0  # and this.

    def factor(self, precision: Array) -> RootFactor:
        """Factorise the curvature plus the prior's precision."""
        return RootFactor(self.root, precision + self.diagonal)

    def covariance(self, precision: Array, compact: bool = False) -> LowRankCovariance:
        """Return the posterior covariance of the weights."""
        whole = LowRankCovariance.of_root((precision + self.diagonal) ** -0.5, self.root)
        return whole.compact() if compact else whole


Curvature = MatrixCurvature | RootCurvature
