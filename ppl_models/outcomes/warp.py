"""The change of variable between a target's own units and the model's."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.rounding import rounded_towards

_WINSORISED_SHARE = 0.05


@dataclass(frozen=True)
class Warp:
    """The map that centres and scales a target.

    With a knee it first takes logarithms below the knee and is linear above it. The linear part keeps means
    finite when the noise has heavy tails.
    """

    centre: float = 0.0
    scale: float = 1.0
    knee: float | None = None

    def to_model(self, y: Array) -> Array:
        """Return values in the model's units."""
        if self.knee is not None:
            ratio = np.maximum(y / self.knee, 1e-300)
            y = ratio + np.log(-np.expm1(-ratio))
        return (y - self.centre) / self.scale

    def to_user(self, z: Array) -> Array:
        """Return values in the target's own units."""
        y = self.centre + self.scale * z
        return y if self.knee is None else self.knee * (np.maximum(y, 0) + np.log1p(np.exp(-np.abs(y))))

    def stretch(self, z: Array) -> Array:
        """Return d to_user / dz."""
        if self.knee is None:
            return np.full(np.shape(z), self.scale)
        return self.scale * self.knee * special.expit(self.centre + self.scale * z)


def learn_warp(y: Array, logarithmic: bool = False, knee: float | None = None) -> Warp:
    """Return a target's warp.

    Centre and scale come from winsorised values, so that a few wild rows do not set the units.
    """
    knee = rounded_towards(knee or 2 * y.max(), 0, away=True) if logarithmic else None
    values = Warp(knee=knee).to_model(y)
    low, high = np.quantile(values, [_WINSORISED_SHARE, 1 - _WINSORISED_SHARE])
    tamed = np.clip(values, low - (high - low) / 2, high + (high - low) / 2) if high > low else values
    return Warp(float(tamed.mean()), float(tamed.std()) or 1.0, knee)


def is_skewed_positive(values: Array) -> bool:
    """Return whether logarithms would make the values clearly more symmetric."""
    if values.min() <= 0:
        return False
    skew, log_skew = (np.mean(((v - v.mean()) / v.std()) ** 3) for v in (values, np.log(values)))
    return bool(skew > 1 and abs(log_skew) < skew / 1.5)


def rounding_sd(values: Array, warp: Warp) -> float:
    """Return the sd, in the model's units, of rounding to the step on which the values lie."""
    levels = np.unique(values)
    if len(levels) < 2:
        return 0.0
    step = np.quantile(np.diff(levels), 0.25) if len(levels) < len(values) * 0.9 else np.diff(levels).min()
    return float(step / np.sqrt(12) / warp.stretch(warp.to_model(np.median(values))))
