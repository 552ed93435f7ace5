"""The function that the evidence framework minimises: misfit plus weight decay."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.description import Description
from ppl_models.rows import Rows

_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Problem:
    """Training rows in the model's units, under one setting of the hyperparameters."""

    description: Description
    rows: Rows
    hyper: Array
    blur: Array  # (target, row): posterior variance of the outputs, added to squared residuals.
    prior_mean: Array | float = 0.0

    @classmethod
    def of(cls, description: Description, rows: Rows, hyper: Array) -> "Problem":
        return cls(description, description.prepare(rows), hyper, np.zeros(rows.y.shape))

    @cached_property
    def precision(self) -> Array:
        """Each weight's alpha."""
        return self.description.network.prior_sd(self.description.split(self.hyper)[0]) ** -2

    def take(self, indices: Array | slice) -> "Problem":
        return replace(self, rows=self.rows.take(indices), blur=self.blur[:, indices])

    def outputs(self, weights: Array) -> Array:
        network, chunks = self.description.network, row_chunks(len(self.rows), _CHUNK_ROWS)
        return np.hstack([network.run(weights, self.rows.x[:, chunk]).outputs for chunk in chunks])

    def log_likelihood(self, weights: Array) -> float:
        """In the targets' own units."""
        outcome, (_, noise, tail) = self.description.outcome, self.description.split(self.hyper)
        scaled = outcome.log_density(self.outputs(weights), self.rows.y, noise, tail)
        return float(scaled.sum() + outcome.log_jacobian(self.rows.y).sum())

    def misfit(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """Minus the log likelihood, and its gradient, which is left unfinished above `ceiling`."""
        network, outcome = self.description.network, self.description.outcome
        _, noise, tail = self.description.split(self.hyper)
        total, gradient = 0.0, np.zeros_like(weights)
        for chunk in row_chunks(len(self.rows), _CHUNK_ROWS):
            run = network.run(weights, self.rows.x[:, chunk])
            arguments = (run.outputs, self.rows.y[:, chunk], noise, tail, self.blur[:, chunk])
            total -= outcome.log_density(*arguments).real.sum()
            if chunk.stop < len(self.rows) or not total > ceiling:
                gradient -= network.pull_back(run, outcome.slope(*arguments))
        return total, gradient

    def objective(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """A line search gives a `ceiling`: it rejects most steps, and needs no gradient at those."""
        offset = weights - self.prior_mean
        pull = self.precision * offset
        decay = float(offset @ pull) / 2
        misfit, gradient = self.misfit(weights, ceiling - decay)
        return misfit + decay, gradient + pull
