"""Predictive distributions on whole numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.mixture import Mixture

_MOST_BINS = 100
_GUIDED_TRIES = 4  # After these, every other try halves the bracket.


def _gamma_quantile(probability: Array | float, mean: Array, sd: Array) -> Array:
    """Return a gamma distribution's quantile, by Wilson and Hilferty's approximation."""
    spread, z = sd / np.maximum(3 * mean, 1e-30), special.ndtri(np.clip(probability, 1e-12, 1 - 1e-12))
    return mean * np.maximum(1 + spread * (z - spread), 0) ** 3


class CountMixture(Mixture):
    """The predictive distribution of one target of counts."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts, self.atoms = parts, []

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        return np.clip(sum(part.cdf(y, rows) for part in self.parts), 0, 1)

    def pit(self, y: Array, rng: np.random.Generator) -> Array:
        """Return the PIT, randomised within the count's own step, which makes it uniform."""
        return rng.uniform(0, 1, len(y)) * np.exp(self.log_density(y)) + self.cdf(y - 1)

    def quantile(self, probability: float) -> Array:
        """Return the least count whose cdf reaches the probability.

        Cantelli's inequality gives the bracket.
        """
        mean, sd, _ = self.moments
        odds = np.sqrt(probability / (1 - probability))
        low = np.maximum(np.floor(mean - sd / odds), 0) - 1
        high = np.minimum(np.ceil(mean + sd * odds), 2.0**52)
        low = np.minimum(low, high - 1)
        # A distribution function is slow, so each try's miss is judged by a gamma of the same moments.
        aim = _gamma_quantile(probability, mean, sd)
        guess, rows, tries = aim - 0.5, np.flatnonzero(high - low > 1), 0
        while len(rows):
            guided = tries < _GUIDED_TRIES or tries % 2
            tried = np.ceil(guess[rows] if guided else (low[rows] + high[rows]) / 2)
            tried = np.clip(tried, low[rows] + 1, high[rows] - 1)
            cdf = self.cdf(tried, rows)
            reached = cdf >= probability
            high[rows[reached]], low[rows[~reached]] = tried[reached], tried[~reached]
            guess[rows] = tried + aim[rows] - _gamma_quantile(cdf, mean[rows], sd[rows])
            rows, tries = rows[high[rows] - low[rows] > 1], tries + 1
        return high + 0.0  # Never -0.0.

    def outcomes(self) -> tuple[Array, Array]:
        """Return single counts, or equal runs of them when there are very many, with their probabilities."""
        low, high = self.quantile(1e-4), self.quantile(1 - 1e-4)
        run = np.ceil((high - low + 1) / _MOST_BINS)
        bins = int(np.max(np.ceil((high - low + 1) / run), initial=1))
        firsts = low + run * np.arange(bins)[:, None]
        cdfs = np.array([np.where(first > high, 1.0, self.cdf(first - 1)) for first in firsts[1:]]).reshape(
            bins - 1, len(low)
        )
        return np.minimum(firsts + (run - 1) // 2, high), np.maximum(
            np.diff(cdfs, axis=0, prepend=0.0, append=1.0), 0
        )

    def crps(self, y: Array) -> Array:
        return self.crps_by_outcomes(y)
