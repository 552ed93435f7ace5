"""The predictive distribution of one numeric target at a chunk of rows, in the target's units."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from ppl_models.arrays import Array

_TOLERANCE = 5e-4  # Of the chance in the nearer tail. Newton's last step then leaves about its square.
_MOST_STEPS = 100
_LEAST_CHANCE = 1e-16  # A distribution function resolves no less.


def _log(chance: Array) -> Array:
    return np.log(np.maximum(chance, _LEAST_CHANCE))


class Mixture:
    """The predictive distribution of one target.

    `parts` give each ensemble's share-weighted terms. Shares sum to one over all of them.
    """

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts, self.atoms = parts, sorted({atom for part in parts for atom in part.atoms})

    @cached_property
    def moments(self) -> tuple[Array, Array, Array]:
        """The mean, the sd of a new observation, and the sd of the function alone."""
        each = [(part.share, *part.moments()) for part in self.parts]
        mean = sum((share * means).sum(axis=(0, 1)) for share, means, _, _ in each)
        between = sum((share * (means - mean) ** 2).sum(axis=(0, 1)) for share, means, _, _ in each)
        observed = sum((share * variance).sum(axis=(0, 1)) for share, _, variance, _ in each)
        function = sum((share * variance).sum(axis=(0, 1)) for share, _, _, variance in each)
        return np.asarray(mean), np.sqrt(between + observed), np.sqrt(between + function)

    def log_density(self, y: Array) -> Array:
        """Return each row's log density; at an atom, the log of its probability."""
        logs = special.logsumexp([part.log_density(y) for part in self.parts], axis=0)
        return np.where(np.isin(y, self.atoms), _log(self.mass(y)), logs) if self.atoms else logs

    def mass(self, y: Array) -> Array:
        """Return the probability of each value, which is zero unless it is an atom."""
        each = ((y == atom) * part.mass(atom) for atom in self.atoms for part in self.parts)
        return sum(each, np.zeros(len(y)))

    def log_beyond(self, y: Array, side: Array) -> Array:
        """Return the log chance of a value above y where `side` is 1, and below where -1."""
        return _log(np.where(side > 0, 1 - self.cdf(y), self.cdf(y)))

    def cdf(self, y: Array) -> Array:
        """Return the probability of at most each value."""
        return np.clip(sum(part.cdf_and_density(y)[0] for part in self.parts), 0, 1)

    def pit(self, y: Array, rng: np.random.Generator) -> Array:
        """Return the PIT, randomised within an atom's own step, which makes it uniform."""
        return self.cdf(y) - rng.uniform(0, 1, len(y)) * self.mass(y) if self.atoms else self.cdf(y)

    def quantile(self, probability: float) -> Array:
        """Return each row's quantile, by Newton's method inside a shrinking bracket.

        Each row stops by itself, whatever its batch.
        """
        lows, middles, highs = zip(*(part.bracket(probability) for part in self.parts), strict=True)
        low, y, high = np.min(lows, axis=0), np.mean(middles, axis=0), np.max(highs, axis=0)
        for atom in self.atoms:
            if not np.any((low <= atom) & (atom <= high)):
                continue
            up_to = self.cdf(there := np.full(len(y), atom))
            on_it = (up_to - self.mass(there) <= probability) & (probability <= up_to)
            low[on_it] = y[on_it] = high[on_it] = atom
        rows = np.flatnonzero(high > low)
        for number in range(_MOST_STEPS):
            if not len(rows):
                break
            at = slice(None) if len(rows) == len(y) else rows
            cdf, density = np.sum([part.cdf_and_density(y[at], at) for part in self.parts], axis=0)
            below = cdf < probability
            low[at], high[at] = np.where(below, y[at], low[at]), np.where(below, high[at], y[at])
            with np.errstate(all="ignore"):
                newton = y[at] + (probability - cdf) / density
            inside = (low[at] <= newton) & (newton <= high[at]) & (number < 12 or number % 2 == 0)
            y[at] = np.where(inside, newton, (low[at] + high[at]) / 2)
            settled = inside & (np.abs(cdf - probability) < _TOLERANCE * min(probability, 1 - probability))
            rows = rows[~settled & (high[at] - low[at] > 1e-14 * np.abs(y[at]))]
        return y

    @cached_property
    def _core(self) -> tuple[Array, Array]:
        low, high = self.quantile(0.25), self.quantile(0.75)
        width = np.where(high > low, (high - low) / 2, self.moments[1] / 2 + 1e-150)
        return (low + high) / 2, width

    def crps_by_outcomes(self, y: Array, side: Array | int = 0) -> Array:
        """Return the integral of (cdf - step at y)^2, over the values at which censoring leaves that step
        known.
        """
        values, masses = self.outcomes()
        cdfs = masses.cumsum(axis=0)[:-1]
        below = (cdfs**2 * np.diff(np.minimum(values, y), axis=0)).sum(axis=0) + np.maximum(y - values[-1], 0)
        above = ((1 - cdfs) ** 2 * np.diff(np.maximum(values, y), axis=0)).sum(axis=0)
        return below * (side >= 0) + (above + np.maximum(values[0] - y, 0)) * (side <= 0)

    def crps(self, y: Array) -> Array:
        """Return E|Y - y| - E|Y - Y'| / 2, by quadrature on a sinh-spaced grid, which reaches into heavy
        tails.
        """
        if self.atoms:
            return self.crps_by_outcomes(y)
        centre, width = self._core
        steps = np.linspace(-6, 6, 31)
        cdfs = np.array([self.cdf(centre + width * np.sinh(step)) for step in steps])
        half_gap = (np.cosh(steps) @ (cdfs * (1 - cdfs))) * width * (steps[1] - steps[0])
        side, reach = np.where(y > centre, 1, -1), 7.0
        beyond = np.zeros(len(y))
        for node, share in zip(*np.polynomial.legendre.leggauss(14), strict=True):
            step = reach * (node + 1) / 2
            cdf = self.cdf(y + side * width * np.sinh(step))
            beyond += share * reach / 2 * width * np.cosh(step) * np.where(side > 0, 1 - cdf, cdf)
        return side * (y - self.moments[0]) + 2 * beyond - half_gap

    def outcomes(self) -> tuple[Array, Array]:
        """Return values and their probabilities, each (outcome, row), for expectations of any cost."""
        centre, width = self._core
        low, high = self.quantile(1e-5), self.quantile(1 - 1e-5)
        first, last = np.arcsinh((np.array([low, high]) - centre) / width)
        edges = centre + width * np.sinh(np.linspace(first, last, 202))
        if self.atoms:  # They lie at the ends, and get cells with no width.
            edges[:2], edges[-2], edges[-1] = low, np.nextafter(high, low), high
        cdfs = [self.cdf(edge) for edge in edges[1:-1]]
        return (edges[1:] + edges[:-1]) / 2, np.maximum(np.diff(cdfs, axis=0, prepend=0.0, append=1.0), 0)
