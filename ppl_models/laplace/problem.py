"""The function that the evidence framework minimises: misfit plus weight decay."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model import heavy_tails
from ppl_models.model.description import Description
from ppl_models.model.network import Pass
from ppl_models.rows import Rows

_CHUNK_ROWS = 2048


@dataclass(frozen=True)
class Problem:
    """Training rows in the model's units, under one setting of the hyperparameters."""

    description: Description
    rows: Rows
    hyper: Array
    blur: Array  # (target, row): posterior variance of the outputs, added to squared residuals.
    prior_mean: Array | float = 0.0  # Of the raw weights.

    @classmethod
    def of(cls, description: Description, rows: Rows, hyper: Array, rough: bool = False) -> "Problem":
        """A `rough` problem runs the network in single precision, and may sketch its curvature."""
        prepared = description.prepare(rows)
        prepared = replace(prepared, x=prepared.x.astype(np.float32)) if rough else prepared
        return cls(description, prepared, hyper, np.zeros(rows.y.shape))

    @property
    def rough(self) -> bool:
        return self.rows.x.dtype == np.float32

    @cached_property
    def _prior_sd(self) -> Array:
        return self.description.network.prior_sd(self.description.split(self.hyper)[0])

    def raw(self, weights: Array) -> Array:
        """The weights as standard normal values."""
        return heavy_tails.to_raw(weights / self._prior_sd, self.description.network.heavy)

    def precision(self, weights: Array) -> Array:
        """Each weight's alpha. A heavy-tailed one has that of its raw value, carried to where it stands."""
        return (self._prior_sd * heavy_tails.stretch(self.raw(weights), self.description.network.heavy)) ** -2

    def run(self, weights: Array, rows: Array | slice) -> Pass:
        return self.description.network.run(
            weights.astype(np.float32) if self.rough else weights, self.rows.x[:, rows]
        )

    def take(self, indices: Array | slice) -> "Problem":
        return replace(self, rows=self.rows.take(indices), blur=self.blur[:, indices])

    def outputs(self, weights: Array) -> Array:
        chunks = row_chunks(len(self.rows), _CHUNK_ROWS)
        return np.hstack([self.run(weights, chunk).outputs for chunk in chunks], dtype=float)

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
            run = self.run(weights, chunk)
            arguments = (
                run.outputs.astype(weights.dtype),
                self.rows.y[:, chunk],
                noise,
                tail,
                self.blur[:, chunk],
            )
            total -= outcome.log_density(*arguments).real.sum()
            if chunk.stop < len(self.rows) or not total > ceiling:
                gradient -= network.pull_back(run, outcome.slope(*arguments))
        return total, gradient

    def objective(self, weights: Array, ceiling: float = np.inf) -> tuple[float, Array]:
        """A line search gives a `ceiling`: it rejects most steps, and needs no gradient at those."""
        raw = self.raw(weights)
        offset = raw - self.prior_mean
        pull = offset / (self._prior_sd * heavy_tails.stretch(raw, self.description.network.heavy))
        decay = float(offset @ offset) / 2
        misfit, gradient = self.misfit(weights, ceiling - decay)
        return misfit + decay, gradient + pull
