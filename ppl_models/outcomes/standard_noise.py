"""Noise of unit scale for many components at once, each with its own tail."""

from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.shapes import SHAPES, Normal

_CELLS = 256  # On each side of zero; interpolation is then good to about 2e-5.
_BEND = 2.0
_SMOOTH_RULE = np.polynomial.hermite_e.hermegauss(13)
_EVEN = np.linspace(-4.5, 4.5, 31)
_KINKED_RULE = _EVEN, np.exp(-(_EVEN**2) / 2)


class StandardNoise:
    """Noise of unit scale. Arrays are (..., component, row), and `tail` is (component, 1)."""

    def __init__(self, shape: Normal, tail: Array) -> None:
        self.shape, self.tail = shape, tail
        self._quantiles: dict[float, Array] = {}
        self._nodes: dict[bool, tuple[Array, Array]] = {}

    @property
    def is_normal(self) -> bool:
        """Whether the shape is the normal itself."""
        return type(self.shape) is Normal

    def log_density(self, z: Array) -> Array:
        """Return each component's log density."""
        return self.shape.log_density(z * z, self.tail)

    def quantile(self, probability: float) -> Array:
        """Return each component's quantile, as (component, 1)."""
        if probability not in self._quantiles:
            self._quantiles[probability] = self.shape.quantile(probability, self.tail)
        return self._quantiles[probability]

    def nodes(self, kinked: bool) -> tuple[Array, Array]:
        """Return points, as (point, 1, component, 1), and their shares in the expectation of a function."""
        if kinked not in self._nodes:
            points, shares = _KINKED_RULE if kinked else _SMOOTH_RULE
            own = self.shape.quantile(special.ndtr(points)[:, None, None, None], self.tail)
            self._nodes[kinked] = own, shares / shares.sum()
        return self._nodes[kinked]

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        squeezed = np.arange(_CELLS) / _CELLS
        upper = self.shape.cdf(_BEND * squeezed / (1 - squeezed), self.tail)
        upper = np.hstack([upper, np.ones((len(upper), 1))])
        values = np.hstack([1 - upper[:, :0:-1], upper])
        return values.ravel(), np.diff(values, append=1.0).ravel()

    def cdf_and_density(self, z: Array) -> tuple[Array, Array]:
        """Return the distribution function and the density, from a table, since Student's and the power's are
        slow.
        """
        if self.is_normal:
            return special.ndtr(z), np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        values, rises = self._table
        shrink = 1 / (np.abs(z) + _BEND)
        position = z * shrink * _CELLS
        position += _CELLS + (2 * _CELLS + 1) * np.arange(len(self.tail))[:, None]
        cell = position.astype(np.intp)
        rise = rises.take(cell)
        return values.take(cell) + (position - cell) * rise, rise * shrink * shrink * (_CELLS * _BEND)


@lru_cache(maxsize=128)
def standard_noise(family: str, tails: tuple[float, ...]) -> StandardNoise:
    """Return the noise for these tails.

    It is kept between chunks of rows, as its table takes a while to make.
    """
    return StandardNoise(SHAPES[family], np.array(tails)[:, None])
