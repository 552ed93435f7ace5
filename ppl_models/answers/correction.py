"""The one-step correction that makes a contrast unbiased, as a fit keeps it.

The priors that help prediction shrink any one input's effect. So each posterior draw gains the slope of its
own residuals on the part of the input that the others do not explain (after Yiu, Fong, Holmes and Rousseau).
`one_step.py` finds those slopes; applying them needs no training rows.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.posterior.functions import FunctionDraw, functions_at
from ppl_models.posterior.posterior import Posterior

LINKS = IDENTITY, LOG, LOGIT = "identity", "log", "logit"
BEYOND_CHANCE = 0.05
SLIGHT = 0.1  # Of the largest effect.
APART = 0.04  # Of an input's variance. Two inputs with a correlation of 0.98 leave each other this much.
_LEAST_MEAN = 1e-12


@dataclass(frozen=True)
class InputEffect:
    """How well one input's effect is known. Sizes are in the units of `relevance`."""

    name: str
    effect: float  # The model's own.
    move: float  # What the correction adds to predictions, less what chance alone would add.
    error: float  # The standard error of one slope's move.
    chance: float  # Of so large a move, were the model's own effect right.
    apart: float  # The share of the input's variance that the others do not explain.


@dataclass(frozen=True)
class Correction:
    """Slopes to add to the draws of `effect_draws`, on the scale of each response's link."""

    links: tuple[str, ...]
    draws: int  # Replicate i belongs to draw i modulo this number.
    slopes: Array  # (replicate, response, feature)
    centre: Array  # (feature,): the point about which they turn.
    sizes: Array | None  # The exposure or trials that each reference row stands for.
    inputs: tuple[InputEffect, ...]

    @property
    def largest(self) -> float:
        """The largest effect of any input, before or after its correction."""
        return max((max(each.effect, each.move) for each in self.inputs), default=0.0)

    @property
    def understated(self) -> list[InputEffect]:
        """The inputs that the correction more than doubles, beyond chance. The largest move comes first."""
        found = [
            each
            for each in self.inputs
            if each.chance < BEYOND_CHANCE and each.move > max(each.effect, SLIGHT * self.largest)
        ]
        return sorted(found, key=lambda each: -each.move)

    @property
    def entangled(self) -> list[InputEffect]:
        """The inputs that hardly vary apart from the others."""
        return [each for each in self.inputs if each.apart < APART]

    def added(self, features: Array, x: Array, means: Array, shares: Array) -> Array:
        """Return what the masked features' slopes add to a weighted sum of predictions, as (replicate,
        response).

        `means` is (response, row): the posterior means at `x`, for one unit of size.
        """
        levers = (mean_slope(self.links, means) * shares) @ (x[features].T - self.centre[features])
        return np.sum(self.slopes[..., features] * levers, axis=-1)


def effect_draws(posterior: Posterior, count: int) -> list[FunctionDraw]:
    """Return the draws to which a correction's slopes belong. Saved slopes rely on their never changing."""
    # NumPy has frozen only this generator's stream.
    rng = cast(np.random.Generator, np.random.RandomState(0))
    # The points are just off the middle of equal steps, so rounding never decides between two components.
    return functions_at(posterior, (np.arange(count) + 0.4871) / count, rng)


def linked(links: tuple[str, ...], means: Array) -> Array:
    """Return means for one unit of size, (response, row), on the scale of their links."""
    on_scale = []
    for link, mean in zip(links, means, strict=True):
        if link == LOG:
            mean = np.log(np.maximum(mean, _LEAST_MEAN))
        elif link == LOGIT:
            mean = special.logit(np.clip(mean, _LEAST_MEAN, 1 - _LEAST_MEAN))
        on_scale.append(mean)
    return np.array(on_scale)


def mean_slope(links: tuple[str, ...], means: Array) -> Array:
    """Return how fast each of those means rises with its linked value, as (response, row)."""
    slopes = [
        {IDENTITY: np.ones_like(mean), LOG: mean, LOGIT: mean * (1 - mean)}[link]
        for link, mean in zip(links, means, strict=True)
    ]
    return np.maximum(slopes, _LEAST_MEAN)
