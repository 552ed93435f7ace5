"""The change of variable between a target's own units and the model's."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ppl_models.arrays import Array

_WINSORISED_SHARE = 0.05


@dataclass(frozen=True)
class Warp:
    """Centres and scales. With a knee it first takes logarithms below the knee and is linear above it.

    The linear part keeps means finite when the noise has heavy tails.
    """

    centre: float = 0.0
    scale: float = 1.0
    knee: float | None = None

    def to_model(self, y: Array) -> Array:
        if self.knee is not None:
            ratio = np.maximum(y / self.knee, 1e-300)
            y = ratio + np.log(-np.expm1(-ratio))
        return (y - self.centre) / self.scale

    def to_user(self, z: Array) -> Array:
        y = self.centre + self.scale * z
        return y if self.knee is None else self.knee * (np.maximum(y, 0) + np.log1p(np.exp(-np.abs(y))))

    def stretch(self, z: Array) -> Array:
        """d to_user / dz."""
        if self.knee is None:
            return np.full(np.shape(z), self.scale)
        return self.scale * self.knee * special.expit(self.centre + self.scale * z)


def learn_warp(y: Array, logarithmic: bool = False) -> Warp:
    """Centre and scale come from winsorised values, so that a few wild rows do not set the units."""
    knee = 2 * float(y.max()) if logarithmic else None
    values = Warp(knee=knee).to_model(y)
    low, high = np.quantile(values, [_WINSORISED_SHARE, 1 - _WINSORISED_SHARE])
    tamed = np.clip(values, low - (high - low) / 2, high + (high - low) / 2) if high > low else values
    return Warp(float(tamed.mean()), float(tamed.std()) or 1.0, knee)
