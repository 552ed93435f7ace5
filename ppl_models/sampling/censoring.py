"""The PyMC twins of `Outcome.log_beyond`: the log chance of passing a censored value's limit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt

from ppl_models.outcomes import Continuous, Outcome
from ppl_models.sampling.outcomes import Given, freedom_of, location_and_scale, log_link

_GRID = 3e-4
_FARTHEST = -30.0  # Standard deviations, beyond which a normal tail is as good as its density.


def log_beyond(outcome: Outcome, at: Given, side: Any) -> Any:
    if not isinstance(outcome, Continuous):
        ratio = at.y / (at.size * log_link(at.f))

        def gamma(shape: Any) -> Any:
            return pt.switch(side > 0, pt.gammaincc(shape, shape * ratio), pt.gammainc(shape, shape * ratio))

        return _log_chance(gamma, at.noise[:, None] ** -2)
    mean, scale = location_and_scale(outcome, at)
    z = side * (mean - at.y) / scale
    if outcome.family == "normal":
        near = pt.maximum(z, _FARTHEST)
        return pt.log(pt.erfc(-near / np.sqrt(2)) / 2) - (z**2 - near**2) / 2
    square = z**2 + 1e-12

    def below(both_tails: Any) -> Any:
        return pt.switch(z < 0, both_tails / 2, 1 - both_tails / 2)

    if outcome.family == "student":
        freedom = pt.minimum(freedom_of(at.tail)[:, None], 1e3)
        return _log_chance(lambda nu: below(pt.betainc(nu / 2, 0.5, nu / (nu + square))), freedom)
    power = pt.ones(1) if outcome.family == "laplace" else 1 + 1 / (1 + at.tail[:, None])
    return _log_chance(lambda p: below(pt.gammaincc(1 / p, square ** (p / 2) / p)), power)


def _log_chance(chance: Callable[[Any], Any], shape: Any) -> Any:
    """Interpolated on a fine grid of the shape, since the exact gradient in a shape is a slow series."""
    position = pt.log(shape) / _GRID
    step = pt.floor(position).astype("int64")
    low, high = (pt.log(pt.maximum(chance(pt.exp(_GRID * each)), 1e-300)) for each in (step, step + 1))
    return low + (position - step) * (high - low)
