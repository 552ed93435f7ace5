"""Distributions that PyMC lacks, or computes too slowly."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt


class Distribution:
    """A PyMC distribution with its parameters, as a variable or as a log density."""

    def __init__(self, kind: Any, /, *arguments: Any, **keywords: Any) -> None:
        self.kind, self.arguments, self.keywords = kind, arguments, keywords

    def variable(self, name: str, **options: Any) -> Any:
        """Add a random variable with this distribution to the model."""
        return self.kind(name, *self.arguments, **self.keywords, **options)

    def log_density(self, value: Any) -> Any:
        """Return the log density of each value."""
        return pm.logp(self.kind.dist(*self.arguments, **self.keywords), value, warn_rvs=False)


def _power_log_density(value: Any, mean: Any, scale: Any, p: Any) -> Any:
    constant = np.log(2) + pt.log(p) / p + pt.gammaln(1 + 1 / p)
    return -constant - pt.log(scale) - (((value - mean) / scale) ** 2 + 1e-100) ** (p / 2) / p


def _power_draw(mean: Any, scale: Any, p: Any, rng: Any = None, size: Any = None) -> Any:
    size = np.broadcast(mean, scale, p).shape if size is None else size
    return mean + scale * rng.choice([-1.0, 1.0], size) * (p * rng.gamma(1 / p, size=size)) ** (1 / p)


def exponential_power(mean: Any, scale: Any, p: Any) -> Distribution:
    """Return the distribution with density proportional to exp(-|z|**p / p)."""
    return Distribution(pm.CustomDist, mean, scale, p, logp=_power_log_density, random=_power_draw)


def student_constant(freedom: Any) -> Any:
    """Return the part of Student's log density that its gamma functions give."""
    return pt.gammaln((freedom + 1) / 2) - pt.gammaln(freedom / 2) - np.log(np.pi) / 2


def _student_log_density(value: Any, freedom: Any, mean: Any, scale: Any) -> Any:
    """Return pm.StudentT's density without log1p, which alone would take a third of a gradient's time."""
    constant, width = student_constant(freedom), freedom * scale**2
    return constant + freedom / 2 * pt.log(width) - (freedom + 1) / 2 * pt.log(width + (value - mean) ** 2)


def _student(freedom: Any, mean: Any, scale: Any, size: Any) -> Any:
    return pm.StudentT.dist(freedom, mu=mean, sigma=scale, size=size)


def student_t(freedom: Any, mean: Any, scale: Any) -> Distribution:
    """Return Student's t distribution."""
    return Distribution(pm.CustomDist, freedom, mean, scale, logp=_student_log_density, dist=_student)
