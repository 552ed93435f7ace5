"""One ensemble's predictive distribution of a continuous target, at a chunk of rows."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.base import Components
from ppl_models.outcomes.standard_noise import NODE_SHARES, standard_noise

if TYPE_CHECKING:
    from ppl_models.outcomes.continuous import Continuous

_THREE_NODES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
_THREE_SHARES = np.array([1, 4, 1]) / 6
_WIDEST_LOG_NOISE = 1.0  # Far from the data the linearised sd of log noise grows without meaning.


class ContinuousPart:
    """Arrays are (node, component, row); nodes integrate over a Gaussian member's uncertain log noise."""

    def __init__(self, outcome: "Continuous", components: Components, target: int) -> None:
        f, covariance = components.f, components.covariance
        self.warp = outcome.warps[target]
        self.noise = standard_noise(outcome.family, tuple(components.tail[:, target].tolist()))
        self.location, self.share = f[None, :, target], components.share[None]
        self.blur: Array = np.zeros((1, 1, 1))
        f = f[None]
        if covariance is not None:
            self.blur = np.maximum(covariance[None, :, target, target], 0)
            if outcome.varying:
                output = outcome.targets + target
                log_sd = np.sqrt(np.clip(covariance[:, output, output], 0, _WIDEST_LOG_NOISE**2))
                f = np.repeat(f, 3, axis=0)
                f[:, :, output] += _THREE_NODES[:, None, None] * log_sd
                self.share = self.share * _THREE_SHARES[:, None, None]
        variance = outcome.noise_variance(f, components.noise[None])[0][:, :, target]
        self.noise_variance = variance * outcome.shape.variance(self.noise.tail)
        # Exact for normal noise. Other shapes are widened so as to match the Gaussian's 90% interval.
        widening = (special.ndtri(0.95) / self.noise.quantile(0.95)) ** 2
        self.scale = np.broadcast_to(
            np.sqrt(variance + widening * self.blur), (len(f), *self.location.shape[1:])
        )

    def moments(self) -> tuple[Array, Array, Array]:
        """Each component's mean, the variance of a new observation, and the variance of the function."""
        if self.warp.knee is None:
            blur = self.blur * self.warp.scale**2
            return self.warp.to_user(self.location), blur + self.noise_variance * self.warp.scale**2, blur
        mean, square, stretch = np.zeros((3, *self.scale.shape))
        for node, share in zip(self.noise.nodes, NODE_SHARES, strict=True):
            z = self.location + self.scale * node
            y = self.warp.to_user(z)
            mean += share * y
            square += share * y * y
            if self.blur.any():
                stretch += share * self.warp.stretch(z)
        return mean, np.maximum(square - mean**2, 0), self.blur * stretch**2

    def log_density(self, y: Array) -> Array:
        z = self.warp.to_model(y)
        each = self.noise.log_density((z - self.location) / self.scale) - np.log(self.scale)
        total = special.logsumexp(each, axis=(0, 1), b=self.share) - np.log(self.warp.stretch(z))
        return total if self.warp.knee is None else np.where(y > 0, total, -np.inf)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        z, scale = self.warp.to_model(y), self.scale[..., rows]
        share = self.share if self.share.shape[-1] == 1 else self.share[..., rows]
        cdf, density = self.noise.cdf_and_density((z - self.location[..., rows]) / scale)
        return (share * cdf).sum(axis=(0, 1)), (share * density / scale).sum(axis=(0, 1)) / self.warp.stretch(
            z
        )

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        """The least, a typical and the greatest of the components' quantiles."""
        each = self.location + self.scale * self.noise.quantile(probability)
        typical = (self.share * each).sum(axis=(0, 1)) / self.share.sum(axis=(0, 1))
        low, middle, high = self.warp.to_user(
            np.array([each.min(axis=(0, 1)), typical, each.max(axis=(0, 1))])
        )
        return low, middle, high
