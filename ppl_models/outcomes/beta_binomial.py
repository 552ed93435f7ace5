"""Successes in a known number of trials, whose chance varies from row to row around what the inputs predict.

The chance is beta distributed, with a logit link for its mean and a precision of 1 / tail**2.
As the tail goes to zero, this becomes the binomial.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.binomial import Binomial, BinomialPart, log_ways
from ppl_models.outcomes.numbers import diagonal_roots
from ppl_models.outcomes.predictive import Components

MOST_PRECISION = 1e10  # Beyond it, differences of log gamma functions are lost in rounding.
_RAISED_BY = 8  # The distribution function is then within 2e-4, and mostly within 4e-5.
_NEAR_THE_MIDDLE = 1e-3  # Standard deviations, within which the correction is 0 / 0, and its limit serves.


def _shapes(chance: Array, tail: Array) -> tuple[Array, Array]:
    precision = 1 / (tail**2 + 1 / MOST_PRECISION)
    return chance * precision, (1 - chance) * precision


def _log_mass(y: Array, trials: Array, a: Array, b: Array) -> Array:
    return log_ways(y, trials) + special.betaln(a + y, b + (trials - y)) - special.betaln(a, b)


def _information_in_shape(trials: Array, a: Array, b: Array) -> Array:
    """Return the mean of trigamma(a) - trigamma(a + y), with every y above zero put at the mean of such
    values.

    The exact sum has a term for each trial. This is exact for one trial, for very many, and for a tail of
    zero, and is otherwise up to an eighth too large.
    """
    mean = trials * a / (a + b)
    above_zero = -np.expm1(special.betaln(a, b + trials) - special.betaln(a, b))
    above_zero = np.clip(above_zero, 1e-12, mean)  # Rounding could carry a small chance past either.
    return above_zero * (special.zeta(2, a) - special.zeta(2, a + mean / above_zero))


def _chance_below(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Return the chance that a Beta(a, b) value is below an independent Beta(c, d) one.

    Adding one to any of the four shapes changes it by a known amount. So all four are raised until the
    saddlepoint approximation is accurate, and those changes are taken back.
    """
    change = np.exp(special.betaln(a + c, b + d) - special.betaln(a, b) - special.betaln(c, d))
    taken_back = np.zeros(change.shape)
    for _ in range(_RAISED_BY):
        total = a + b + c + d
        change = change / a
        taken_back += change
        change *= (a + b) * (a + c) / total / b
        a = a + 1
        taken_back -= change
        change *= (a + b) * (b + d) / (total + 1) / c
        b = b + 1
        taken_back -= change
        change *= (c + d) * (a + c) / (total + 2) / d
        c = c + 1
        taken_back += change
        change *= (c + d) * (b + d) / (total + 3)
        d = d + 1
    return np.clip(_saddlepoint_chance_below(a, b, c, d) + taken_back, 0, 1)


def _saddlepoint_chance_below(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Return that chance by the r* statistic for the log odds ratio of the table [[a, b], [c, d]]."""
    total = a + b + c + d
    gap = (b * c - a * d) / total  # With equal odds, the cells would be a + gap, b - gap, c - gap, d + gap.
    cells = ((a, gap), (b, -gap), (c, -gap), (d, gap))
    deviance = 2 * sum(shift - cell * np.log1p(shift / cell) for cell, shift in cells)
    root = np.sign(gap) * np.sqrt(np.maximum(deviance, 0))
    score = gap * np.sqrt((a + b) * (c + d) * (a + c) * (b + d) / (total * a * b * c * d))
    at_the_middle = (1 / a**2 - 1 / b**2 - 1 / c**2 + 1 / d**2) / 3 / (1 / a + 1 / b + 1 / c + 1 / d) ** 1.5
    with np.errstate(divide="ignore", invalid="ignore"):
        correction = np.where(np.abs(root) < _NEAR_THE_MIDDLE, at_the_middle, np.log(score / root) / root)
    return special.ndtr(root + correction)


@dataclass(frozen=True)
class BetaBinomial(Binomial):
    """The beta-binomial likelihood."""

    family = "beta-binomial"

    @property
    def tail_prior_scale(self) -> float:
        return 0.25

    @property
    def notes(self) -> list[str]:
        return ["each row's chance is beta distributed, with precision 1 / tail^2"]

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return _log_mass(y, self.size, *_shapes(self.chance(f), tail[:, None]))

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        a, b = _shapes(self.chance(f), tail[:, None])
        in_a = special.digamma(a + y) - special.digamma(a)
        in_b = special.digamma(b + (self.size - y)) - special.digamma(b)
        return a * b / (a + b) * (in_a - in_b)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        a, b = _shapes(self.chance(f.astype(float)), tail[:, None])
        in_shapes = _information_in_shape(self.size, a, b) + _information_in_shape(self.size, b, a)
        return diagonal_roots((a * b / (a + b)) ** 2 * in_shapes, f)

    def part(self, components: Components, target: int) -> "BetaBinomialPart":
        return BetaBinomialPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(self.size, int), rng.beta(*_shapes(self.chance(f), tail[:, None])))


class BetaBinomialPart(BinomialPart):
    """One ensemble's beta-binomial distributions."""

    def __init__(self, outcome: BetaBinomial, components: Components, target: int) -> None:
        super().__init__(outcome, components, target)
        self.a, self.b = _shapes(self.chance, components.tail[:, target, None])

    def moments(self) -> tuple[Array, Array, Array]:
        mean, variance, function_variance = super().moments()
        return mean, variance * (1 + (self.trials - 1) / (self.a + self.b + 1)), function_variance

    def each_log_mass(self, y: Array) -> Array:
        return _log_mass(y, self.trials, self.a, self.b)

    def each_cdf(self, y: Array, trials: Array, rows: Array | slice) -> Array:
        """Return each component's chance of at most y successes.

        There are at most y successes if the chance is below the (y + 1)th least of the trials' uniform
        values, which is beta distributed too. So the cost does not grow with the trials.
        """
        return _chance_below(self.a[..., rows], self.b[..., rows], y + 1, trials - y)
