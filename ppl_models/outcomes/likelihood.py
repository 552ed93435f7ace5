"""An outcome's density at some rows, with their sizes, censoring and weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes.density import Density
from ppl_models.rows import Rows

_STEP, _BEND_STEP, _LOG_STEP = 1e-6, 1e-4, 1e-2


@dataclass(frozen=True)
class Likelihood:
    """An outcome's density at some rows, under one setting of its hyperparameters.

    `rows` are in the model's units. Derivatives at censored values are taken by differences.
    """

    outcome: Density
    rows: Rows
    noise: Array
    tail: Array
    target_weights: tuple[float, ...] = ()  # The power of each target's density, unless all are 1.

    @cached_property
    def _sized(self) -> Density:
        return self.outcome.sized(self.rows.sizes)

    @cached_property
    def _censored(self) -> Array:
        """The positions of the rows in which any target is censored."""
        return np.flatnonzero([] if self.rows.censoring is None else self.rows.censoring.any(axis=0))

    def _weighted(self, values: Array, power: float = 1.0) -> Array:
        """Return values times the rows' and the targets' weights.

        `values` are (..., output or target, row). Outputs come in blocks, with one for each target.
        """
        if self.target_weights:
            values = values * np.resize(self.target_weights, values.shape[-2])[:, None] ** power
        return values if self.rows.weights is None else values * self.rows.weights**power

    def _log_beyond(self, f: Array, shift: Array | float = 0.0, log_noise: float = 0.0) -> Array:
        rows = self._censored_rows
        assert rows.censoring is not None
        arguments = f[:, self._censored] + shift, rows.y, self.noise * np.exp(log_noise), self.tail
        return self.outcome.sized(rows.sizes).log_beyond(*arguments, rows.censoring)

    @cached_property
    def _censored_rows(self) -> Rows:
        return self.rows.take(self._censored)

    def _merged(self, exact: Array, censored: Array) -> Array:
        """Return `exact`, with the `censored` values in their places.

        Outputs come in blocks, with one in each block for each target.
        """
        assert self._censored_rows.censoring is not None
        which = np.tile(self._censored_rows.censoring != 0, (len(exact) // len(self.rows.y), 1))
        exact[:, self._censored] = np.where(which, censored, exact[:, self._censored])
        return exact

    def _blocks(self, f: Array) -> Array:
        """Return, for each block, a unit step in its outputs, as (block, output, 1)."""
        targets = len(self.rows.y)
        return np.repeat(np.eye(len(f) // targets), targets, axis=1)[:, :, None]

    def log_density(self, f: Array, output_variance: Array | float = 0.0) -> Array:
        """Return the weighted log densities, as (target, row)."""
        logs = self._sized.log_density(f, self.rows.y, self.noise, self.tail, output_variance)
        return self._weighted(self._merged(logs, self._log_beyond(f)) if len(self._censored) else logs)

    def slope(self, f: Array, output_variance: Array | float = 0.0) -> Array:
        """Return their gradient in the outputs, as (output, row)."""
        slope = self._sized.slope(f, self.rows.y, self.noise, self.tail, output_variance)
        if len(self._censored):
            rises = [
                self._log_beyond(f, step) - self._log_beyond(f, -step) for step in _STEP * self._blocks(f)
            ]
            slope = self._merged(slope, np.vstack(rises) / (2 * _STEP))
        return self._weighted(slope)

    def _censored_curvature(self, f: Array) -> Array:
        """Return minus the second derivative of censored values' log chances, in their locations."""
        below, at, above = (
            self._log_beyond(f, step * self._blocks(f)[0]) for step in (-_BEND_STEP, 0, _BEND_STEP)
        )
        return np.maximum(2 * at - below - above, 0) / _BEND_STEP**2

    def information_roots(self, f: Array) -> Array:
        """Return roots of the Fisher information, as (root, output, row).

        A censored value tells less than an exact one, by as much as its log chance bends less.
        """
        roots = self._sized.information_roots(f, self.noise, self.tail)
        if len(self._censored):
            exact = np.square(roots[:, : len(self.rows.y), self._censored]).sum(axis=0)
            kept = np.tile(
                np.minimum(self._censored_curvature(f.astype(float)) / exact, 1), (len(self._blocks(f)), 1)
            )
            roots = roots * np.sqrt(self._merged(np.ones(f.shape), kept))
        return self._weighted(roots, 0.5)

    def information(self, f: Array) -> Array:
        """Return the diagonal of the Fisher information, as (output, row)."""
        return np.square(self.information_roots(f)).sum(axis=0)

    def even_output_variance(self, f: Array, gamma: float) -> Array:
        """Return the variance of a single output, if every row had an equal share of the well-determined
        weights.
        """
        information = self._sized.information_roots(f, self.noise, self.tail)[0] ** 2
        return gamma / information / np.sum(self.information_roots(f)[0] ** 2 / information)

    def noise_gradient_terms(self, f: Array, output_variance: Array) -> tuple[Array, Array]:
        """Return each target's squares and count, whose difference is d log evidence / d log noise."""
        squares, count = self._sized.noise_gradient_terms(
            f, self.rows.y, self.noise, self.tail, output_variance
        )
        if len(self._censored):
            slope = (self._log_beyond(f, 0, _STEP) - self._log_beyond(f, 0, -_STEP)) / (2 * _STEP)
            own = np.abs(slope) + 0.5
            squares = self._merged(squares, own + slope)
            count = self._merged(
                count, own - self._censored_curvature(f) * output_variance[:, self._censored]
            )
        return self._weighted(squares).sum(axis=1), np.maximum(self._weighted(count).sum(axis=1), 0)

    def _mean_log_density(self, f: Array, output_variance: Array) -> Array:
        """Return the mean log density over the posterior of the outputs.

        At their mode alone, a spread would seem too small.
        """
        logs = self.log_density(f, output_variance)
        if not self.outcome.tail_is_dispersion:  # A density with noise allows for `output_variance` itself.
            return logs
        return logs - self.information(f)[: len(logs)] * output_variance / 2

    def tail_gradient_terms(self, f: Array, output_variance: Array) -> tuple[Array, Array]:
        """Return squares and counts that match the log likelihood's slope and curvature in each log tail.

        Tails can then share the scales' update.
        """
        moved = np.ones((1, 1)) if self.outcome.tail_dimension == "target" else np.eye(len(self.tail))

        def totals(shifts: Array) -> Array:
            shifted = (replace(self, tail=self.tail * np.exp(shift)) for shift in shifts)
            return np.concatenate(
                [each._mean_log_density(f, output_variance).sum(axis=1) for each in shifted]
            )

        below, at, above = totals(-_LOG_STEP * moved), totals(np.zeros(1)), totals(_LOG_STEP * moved)
        slope = (above - below) / (2 * _LOG_STEP)
        count = np.maximum((2 * at - above - below) / _LOG_STEP**2 / 2, 0) + np.abs(slope)
        return count + slope, count
