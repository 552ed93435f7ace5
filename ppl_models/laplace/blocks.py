"""Many levels, at a cost linear in their number: they are eliminated, and only dense weights are factorised.

Write the level weights as v - M w, with M the regression of the dense weights' gradients on the levels. Then
v and w are independent, and v has a diagonal curvature. That is exact for one grouping and one output.
Otherwise M comes from a few Gauss-Seidel sweeps, and what v's own weights share is ignored.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ppl_models.arrays import Array, random_rows, row_chunks
from ppl_models.laplace.factors import Curvature, Factor
from ppl_models.laplace.problem import Problem
from ppl_models.model.covariance import BlockCovariance

_SWEEPS = 6
_MOST_LOADINGS, _FACTORS = 400_000, (6, 48)


@dataclass(frozen=True)
class Coupling:
    """How the level weights move with the dense ones, and what curvature is left to them."""

    moves: Array  # M: (level weight, dense weight)
    prior: Array  # The level weights' precision,
    diagonal: Array  # and that plus their curvature.
    readers: Array  # How many rows read each.

    @classmethod
    def of(cls, problem: Problem, weights: Array) -> "Coupling":
        """Eliminate the levels at these weights."""
        network = problem.description.network
        size, prior = len(network.dense), np.delete(problem.precision(weights), network.dense)
        moves, entries = np.zeros((len(prior), size), problem.inputs.dense.dtype), []
        for chunk in row_chunks(len(problem.rows), 4 * network.rows_per_chunk):
            own = network.own_weights(problem.inputs.take(chunk))
            read, local = np.unique(own, return_inverse=True)
            rows = np.broadcast_to(np.arange(own.shape[1]), own.shape).ravel()
            for block in problem.roots_at(weights, chunk):
                slots = block[size:]
                moves[read] += sparse.csr_array((slots.ravel(), (local.ravel(), rows))) @ block[:size].T
                entries.append(
                    sparse.csc_array((slots.ravel(), (own.ravel(), rows)), (len(prior), own.shape[1]))
                )
        design = sparse.hstack(entries)
        shared = (design @ design.T).tocsr()
        diagonal = shared.diagonal() + prior
        shared.setdiag(0)
        shared.eliminate_zeros()
        if shared.nnz:
            ends = np.cumsum(
                [0, *(term.size // term.width for term in network.blocked for _ in range(term.width))]
            )
            moves = _swept(moves, shared, diagonal, list(map(slice, ends, ends[1:])))
        else:
            moves /= diagonal[:, None]
        return cls(
            moves, prior, diagonal, np.bincount(network.own_weights(problem.inputs).ravel(), None, len(prior))
        )

    def residual(self, gradients: Array, own: Array) -> Array:
        """Return the gradients in w, at fixed v."""
        size = self.moves.shape[1]
        return gradients[:size] - sum(
            self.moves[at].T * slot for at, slot in zip(own, gradients[size:], strict=True)
        )

    def prior_roots(self, own: Array) -> list[Array]:
        """Return roots of the curvature that the levels' prior adds in w.

        The levels' prior also holds w. Each row carries its share of that, so that rows can be sampled.
        """
        share = np.sqrt(self.prior / np.maximum(self.readers, 1)).astype(self.moves.dtype)
        return [self.moves[at].T * share[at] for at in own]


def _swept(sums: Array, shared: sparse.csr_array, diagonal: Array, sets: list[slice]) -> Array:
    moves = np.zeros_like(sums)
    for part in sets * _SWEEPS:
        moves[part] = (sums[part] - shared[part] @ moves) / diagonal[part, None]
    return moves


@dataclass(frozen=True)
class BlockFactor:
    """A `Factor` of the dense weights' block, with the eliminated levels."""

    dense: Factor
    positions: Array
    coupling: Coupling

    @property
    def log_determinant(self) -> float:
        """The logarithm of det A."""
        return self.dense.log_determinant + float(np.log(self.coupling.diagonal).sum())

    def _joined(self, dense: Array, levels: Array) -> Array:
        return np.insert(levels, self.positions - np.arange(len(dense)), dense)

    def solve(self, vector: Array) -> Array:
        """Return A^-1 vector."""
        moves, levels = self.coupling.moves, np.delete(vector, self.positions)
        step = self.dense.solve(vector[self.positions] - levels.astype(moves.dtype) @ moves)
        return self._joined(step, levels / self.coupling.diagonal - moves @ step.astype(moves.dtype))

    def determined(self) -> Array:
        """Return each weight's share of gamma."""
        moves = self.coupling.moves
        shared = np.concatenate([self.dense.variance(moves[part].T) for part in row_chunks(len(moves), 4096)])
        levels = 1 - self.coupling.prior * (1 / self.coupling.diagonal + shared)
        return self._joined(self.dense.determined(), levels)

    def variance(self, gradients: Array, own: Array | None = None) -> Array:
        """Return g' A^-1 g for gradients by row, whose last entries belong to the `own` levels."""
        assert own is not None
        alone = np.sum(gradients[len(self.positions) :] ** 2 / self.coupling.diagonal[own], axis=0)
        return self.dense.variance(self.coupling.residual(gradients, own)) + alone


@dataclass(frozen=True)
class BlockCurvature:
    """The curvature of a model whose many levels have been eliminated.

    The levels keep the precision at which they were eliminated, and take no damping.
    """

    dense: Curvature
    positions: Array
    coupling: Coupling

    def factor(self, precision: Array) -> BlockFactor:
        """Factorise the curvature plus the prior's precision."""
        return BlockFactor(self.dense.factor(precision[self.positions]), self.positions, self.coupling)

    def covariance(self, precision: Array, compact: bool = False) -> BlockCovariance:
        """Return the posterior covariance of the weights.

        Only the main ways in which the levels move together are kept.
        """
        dense, moves = self.dense.covariance(precision[self.positions], compact), self.coupling.moves
        sample = dense.whitened(moves[random_rows(len(moves), 1000)].T)
        factors = np.linalg.svd(sample, full_matrices=False)[0].T[
            : np.clip(_MOST_LOADINGS // len(moves), *_FACTORS)
        ]
        loadings = -moves @ np.array([dense.step(each) for each in factors], moves.dtype).T
        own_sd = self.coupling.diagonal**-0.5
        return BlockCovariance(
            dense, self.positions, own_sd, loadings.astype(np.float32), factors.astype(np.float32)
        )
