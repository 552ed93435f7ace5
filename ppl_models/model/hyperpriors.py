"""Priors on positive hyperparameters. Densities and slopes are those of the value's logarithm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy import special

from ppl_models.errors import InputError


def _require_positive(prior: str, **numbers: float) -> None:
    for name, number in numbers.items():
        if not (isinstance(number, int | float | np.number) and 0 < number < math.inf):
            raise InputError(f"{prior} needs a positive, finite {name}; got {number!r}.")


@dataclass(frozen=True)
class HalfStudentT:
    """A hyperprior that can reach zero, which switches a class off, and has a heavy upper tail.

    Parameters
    ----------
    nu
        The degrees of freedom. Fewer make the tail heavier.
    scale
        A usual value.

    Examples
    --------
    >>> pp.laplace.fit(table, "progression", hidden=(), priors={"scales": pp.HalfStudentT(3, 0.5)})
    """

    nu: float = 3.0
    scale: float = 1.0
    family: Literal["half_student_t"] = field(default="half_student_t", repr=False, init=False)

    def __post_init__(self) -> None:
        _require_positive("HalfStudentT", nu=self.nu, scale=self.scale)

    def log_density(self, value: float) -> float:
        """Return the log density of the value's logarithm."""
        ratio = value / self.scale
        constant = math.log(2) - special.betaln(self.nu / 2, 0.5) - math.log(self.nu) / 2
        return constant + math.log(ratio) - (self.nu + 1) / 2 * math.log1p(ratio**2 / self.nu)

    def slope(self, value: float) -> float:
        """Return the derivative of `log_density` in that logarithm."""
        return 1 - (self.nu + 1) * value**2 / (self.nu * self.scale**2 + value**2)

    def quantile(self, probability: float) -> float:
        """Return the value below which the prior puts this probability."""
        return self.scale * special.stdtrit(self.nu, (1 + probability) / 2)


@dataclass(frozen=True)
class LogNormal:
    """A hyperprior under which the value's logarithm is normal.

    Parameters
    ----------
    median
        Of the value.
    spread
        The sd of its natural logarithm.

    Examples
    --------
    >>> pp.laplace.fit(table, "progression", hidden=(), priors={"noise": pp.LogNormal(0.7, 0.3)})
    """

    median: float = 1.0
    spread: float = 1.0
    family: Literal["log_normal"] = field(default="log_normal", repr=False, init=False)

    def __post_init__(self) -> None:
        _require_positive("LogNormal", median=self.median, spread=self.spread)

    def log_density(self, value: float) -> float:
        """Return the log density of the value's logarithm."""
        distance = math.log(value / self.median) / self.spread
        return -(distance**2) / 2 - math.log(self.spread * math.sqrt(2 * math.pi))

    def slope(self, value: float) -> float:
        """Return the derivative of `log_density` in that logarithm."""
        return -math.log(value / self.median) / self.spread**2

    def quantile(self, probability: float) -> float:
        """Return the value below which the prior puts this probability."""
        return self.median * math.exp(self.spread * special.ndtri(probability))


@dataclass(frozen=True)
class GammaPrecision:
    """A hyperprior under which the precision, 1 / value**2, has a gamma distribution.

    Parameters
    ----------
    shape, rate
        Of that distribution.

    Examples
    --------
    >>> pp.laplace.fit(table, "progression", hidden=(), priors={"scales": pp.GammaPrecision(1, 1)})
    """

    shape: float
    rate: float
    family: Literal["gamma_precision"] = field(default="gamma_precision", repr=False, init=False)

    def __post_init__(self) -> None:
        _require_positive("GammaPrecision", shape=self.shape, rate=self.rate)

    def log_density(self, value: float) -> float:
        """Return the log density of the value's logarithm."""
        scaled = self.rate / value**2
        return math.log(2) + self.shape * math.log(scaled) - scaled - math.lgamma(self.shape)

    def slope(self, value: float) -> float:
        """Return the derivative of `log_density` in that logarithm."""
        return 2 * (self.rate / value**2 - self.shape)

    def quantile(self, probability: float) -> float:
        """Return the value below which the prior puts this probability."""
        return math.sqrt(self.rate / max(special.gammainccinv(self.shape, probability), 1e-100))


@dataclass(frozen=True)
class Fixed:
    """A hyperparameter that is known. Users write it as a plain number."""

    value: float
    family: Literal["fixed"] = field(default="fixed", repr=False, init=False)

    def __post_init__(self) -> None:
        _require_positive("A fixed hyperparameter", value=self.value)

    def log_density(self, value: float) -> float:
        """Return the log density of the value's logarithm."""
        return 0.0

    def slope(self, value: float) -> float:
        """Return the derivative of `log_density` in that logarithm."""
        return 0.0

    def quantile(self, probability: float) -> float:
        """Return the value below which the prior puts this probability."""
        return self.value


Hyperprior = HalfStudentT | LogNormal | GammaPrecision | Fixed

# A pickled estimator holds its priors, and must name them by their public path.
HalfStudentT.__module__ = LogNormal.__module__ = GammaPrecision.__module__ = "ppl_models"


def by_family(priors: Sequence[Hyperprior]) -> dict[str, list[int]]:
    """Return the positions of each family's priors."""
    families = sorted({prior.family for prior in priors})
    return {family: [i for i, prior in enumerate(priors) if prior.family == family] for family in families}
