"""The function that the evidence framework minimises: misfit plus weight decay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model import heavy_tails
from ppl_models.model.description import Description
from ppl_models.model.inputs import Inputs
from ppl_models.model.network import Pass
from ppl_models.outcomes.likelihood import Likelihood
from ppl_models.rows import Rows

_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Problem:
    """Training rows in the model's units, under one setting of the hyperparameters."""

    description: Description
    inputs: Inputs
    rows: Rows
    hyper: Array
    output_variance: Array  # (target, row): posterior variance of the outputs, added to squared residuals.
    prior_mean: Array | float = 0.0  # Of the raw weights.

    @classmethod
    def of(cls, description: Description, rows: Rows, hyper: Array, rough: bool = False) -> "Problem":
        """Set the problem up for encoded rows.

        A `rough` problem runs the network in single precision, and may sketch its curvature.
        """
        inputs = description.network.prepare(rows.x).astype(np.float32 if rough else float)
        return cls(description, inputs, description.scaled(rows), hyper, np.zeros(rows.y.shape))

    @property
    def rough(self) -> bool:
        """Whether it runs in single precision."""
        return self.inputs.dense.dtype == np.float32

    @cached_property
    def _prior_sd(self) -> Array:
        return self.description.network.prior_sd(self.description.split(self.hyper)[0])

    def raw(self, weights: Array) -> Array:
        """Return the weights as standard normal values."""
        return heavy_tails.to_raw(weights / self._prior_sd, self.description.network.heavy)

    def precision(self, weights: Array) -> Array:
        """Return each weight's alpha.

        A heavy-tailed one has that of its raw value, carried to where it stands.
        """
        return (self._prior_sd * heavy_tails.stretch(self.raw(weights), self.description.network.heavy)) ** -2

    def run(self, weights: Array, rows: Array | slice) -> Pass:
        """Run the network on some of the rows."""
        return self.description.network.run(
            weights.astype(np.float32) if self.rough else weights, self.inputs.take(rows)
        )

    @cached_property
    def likelihood(self) -> Likelihood:
        """The likelihood of all the rows."""
        return self.description.likelihood_of(self.rows, self.hyper)

    def likelihood_at(self, chunk: slice) -> Likelihood:
        """Return the likelihood of a chunk of the rows."""
        if chunk.stop - chunk.start == len(self.rows):
            return self.likelihood
        return self.description.likelihood_of(self.rows.take(chunk), self.hyper)

    def roots_at(self, weights: Array, chunk: slice) -> Iterator[Array]:
        """Yield gradients by row, whose outer products sum to these rows' Fisher information."""
        run = self.run(weights, chunk)
        for root in self.likelihood_at(chunk).information_roots(run.outputs):
            yield self.description.network.pull_back(run, root, by_row=True)

    def take(self, indices: Array | slice) -> "Problem":
        """Return the problem of some of the rows."""
        return replace(
            self,
            inputs=self.inputs.take(indices),
            rows=self.rows.take(indices),
            output_variance=self.output_variance[:, indices],
        )

    def outputs(self, weights: Array) -> Array:
        """Return the network's outputs, as (output, row)."""
        chunks = row_chunks(len(self.rows), _CHUNK_ROWS)
        return np.hstack([self.run(weights, chunk).outputs for chunk in chunks], dtype=float)

    def log_likelihood(self, weights: Array) -> float:
        """Return the log likelihood in the targets' own units."""
        scaled = self.likelihood.log_density(self.outputs(weights))
        return float(scaled.sum() + self.description.log_jacobian(self.rows).sum())

    def misfit(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """Return minus the log likelihood, and its gradient, which is left unfinished above `ceiling`."""
        total, gradient = 0.0, np.zeros_like(weights)
        for chunk in row_chunks(len(self.rows), _CHUNK_ROWS):
            run = self.run(weights, chunk)
            likelihood = self.likelihood_at(chunk)
            output_variance = self.output_variance[:, chunk]
            f = run.outputs.astype(weights.dtype)
            total -= likelihood.log_density(f.real, output_variance).sum()
            if chunk.stop < len(self.rows) or not total > ceiling:
                gradient -= self.description.network.pull_back(run, likelihood.slope(f, output_variance))
        return total, gradient

    def objective(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """Return the misfit plus the weight decay, and its gradient.

        A line search gives a `ceiling`: it rejects most steps, and needs no gradient at those.
        """
        raw = self.raw(weights)
        offset = raw - self.prior_mean
        pull = offset / (self._prior_sd * heavy_tails.stretch(raw, self.description.network.heavy))
        decay = float(offset @ offset) / 2
        misfit, gradient = self.misfit(weights, ceiling - decay)
        return misfit + decay, gradient + pull
