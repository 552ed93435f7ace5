"""The function that the evidence framework minimises: misfit plus weight decay."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model import forward
from ppl_models.model.description import Description

_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Problem:
    """Training rows in the model's units, under one setting of the hyperparameters."""

    description: Description
    x: Array
    y: Array
    hyper: Array
    blur: Array  # (target, row): posterior variance of the outputs, added to squared residuals.
    prior_mean: Array | float = 0.0

    @classmethod
    def of(cls, description: Description, x: Array, y: Array, hyper: Array) -> "Problem":
        return cls(
            description, description.features(x), description.scale_targets(y), hyper, np.zeros(y.shape)
        )

    @property
    def rows(self) -> int:
        return self.x.shape[1]

    @cached_property
    def precision(self) -> Array:
        """Each weight's alpha."""
        return self.description.network.prior_sd(self.description.split(self.hyper)[0]) ** -2

    def at_rows(self, rows: Array) -> "Problem":
        return replace(self, x=self.x[:, rows], y=self.y[:, rows], blur=self.blur[:, rows])

    def outputs(self, weights: Array) -> Array:
        network = self.description.network
        return np.hstack(
            [forward.outputs(network, weights, self.x[:, c]) for c in row_chunks(self.rows, _CHUNK_ROWS)]
        )

    def log_likelihood(self, weights: Array) -> float:
        """In the targets' own units."""
        _, noise, tail = self.description.split(self.hyper)
        scaled = self.description.likelihood.log_density(self.outputs(weights), self.y, noise, tail)
        return float(scaled.sum() + self.description.log_jacobian(self.y).sum())

    def misfit(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """Minus the log likelihood, and its gradient, which is left unfinished above `ceiling`."""
        network, likelihood = self.description.network, self.description.likelihood
        _, noise, tail = self.description.split(self.hyper)
        total, gradient = 0.0, np.zeros_like(weights)
        for chunk in row_chunks(self.rows, _CHUNK_ROWS):
            values = forward.activations(network, weights, self.x[:, chunk])
            given = (values[-1], self.y[:, chunk], noise, tail, self.blur[:, chunk])
            total -= likelihood.log_density(*given).real.sum()
            if chunk.stop < self.rows or not total > ceiling:
                gradient -= forward.pull_back(network, weights, values, likelihood.slope(*given))
        return total, gradient

    def objective(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """A line search gives a `ceiling`: it rejects most steps, and needs no gradient at those."""
        offset = weights - self.prior_mean
        pull = self.precision * offset
        decay = float(offset @ pull) / 2
        misfit, gradient = self.misfit(weights, ceiling - decay)
        return misfit + decay, gradient + pull
