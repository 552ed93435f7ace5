"""One ensemble's predictive distribution of a continuous target, at a chunk of rows."""

from collections.abc import Callable

import numpy as np
from scipy import special

from ppl_models.arrays import CELLS_IN_CACHE, Array, row_chunks
from ppl_models.outcomes.parts import Part
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.standard_noise import standard_noise
from ppl_models.outcomes.warp import Warp

_THREE_NODES = np.sqrt(3) * np.array([-1.0, 0.0, 1.0])
_THREE_SHARES = np.array([1, 4, 1]) / 6
_WIDEST_LOG_NOISE = 1.0  # Far from the data the linearised sd of log noise grows without meaning.


class ContinuousPart(Part):
    """One ensemble's terms for a number with additive noise.

    Arrays are (node, component, row); nodes integrate over a Gaussian member's uncertain log noise.
    """

    def __init__(
        self,
        components: Components,
        target: int,
        family: str,
        warp: Warp,
        bounds: tuple[float, float],
        noise_variance: Callable[[Array, Array], tuple[Array, Array]],
    ) -> None:
        f, covariance, targets = components.f, components.covariance, components.noise.shape[1]
        self.warp, (self.low, self.high) = warp, bounds
        least = -np.inf if self.warp.knee is None else 0
        self.atoms = tuple(bound for bound in bounds if least < bound < np.inf)
        self.noise = standard_noise(family, tuple(components.tail[:, target].tolist()))
        self.location, self.share = f[None, :, target], components.share[None]
        self.output_variance: Array = np.zeros((1, 1, 1))
        f = f[None]
        if covariance is not None:
            self.output_variance = np.maximum(covariance[None, :, target, target], 0)
            if f.shape[2] > targets:  # The noise varies.
                output = targets + target
                log_sd = np.sqrt(np.clip(covariance[:, output, output], 0, _WIDEST_LOG_NOISE**2))
                f = np.repeat(f, 3, axis=0)
                f[:, :, output] += _THREE_NODES[:, None, None] * log_sd
                self.share = self.share * _THREE_SHARES[:, None, None]
        variance = noise_variance(f, components.noise[None])[0][:, :, target]
        self.noise_variance = variance * self.noise.shape.variance(self.noise.tail)
        # Exact for normal noise. Other shapes are widened so as to match the Gaussian's 90% interval.
        widening = (special.ndtri(0.95) / self.noise.quantile(0.95)) ** 2
        self.scale = np.broadcast_to(
            np.sqrt(variance + widening * self.output_variance), (len(f), *self.location.shape[1:])
        )

    def moments(self) -> tuple[Array, Array, Array]:
        """Return each component's mean, the variance of a new observation, and that of the function."""
        if self.warp.knee is None and not self.atoms:
            output_variance = self.output_variance * self.warp.scale**2
            return (
                self.warp.to_user(self.location),
                output_variance + self.noise_variance * self.warp.scale**2,
                output_variance,
            )
        mean, square, stretch = np.zeros((3, *self.scale.shape))
        nodes, shares = self.noise.nodes(kinked=bool(self.atoms))
        for some in row_chunks(len(nodes), CELLS_IN_CACHE // max(mean.size, 1)):
            z, share = self.location + self.scale * nodes[some], shares[some]
            y = self.warp.to_user(z)
            y = y.clip(self.low, self.high, out=y) if self.atoms else y
            mean += np.einsum("p,p...->...", share, y)
            square += np.einsum("p,p...->...", share, y * y)
            if self.output_variance.any():
                slope = self.warp.stretch(z) * ((self.low < y) & (y < self.high))
                stretch += np.einsum("p,p...->...", share, slope)
        return mean, np.maximum(square - mean**2, 0), self.output_variance * stretch**2

    def log_density(self, y: Array) -> Array:
        z = self.warp.to_model(y)
        each = self.noise.log_density((z - self.location) / self.scale) - np.log(self.scale)
        total = special.logsumexp(each, axis=(0, 1), b=self.share) - np.log(self.warp.stretch(z))
        possible = (self.low <= y) & (y <= self.high) & ((y > 0) | (self.warp.knee is None))
        return np.where(possible, total, -np.inf)

    def mass(self, value: float) -> Array | float:
        if value not in self.atoms:
            return 0.0
        z = (self.warp.to_model(np.array(value)) - self.location) / self.scale
        return (self.share * self.noise.cdf_and_density(z if value == self.low else -z)[0]).sum(axis=(0, 1))

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        z, scale, share = self.warp.to_model(y), self.scale[..., rows], self.share_at(rows)
        cdf, density = self.noise.cdf_and_density((z - self.location[..., rows]) / scale)
        cdf, density = (share * cdf).sum(axis=(0, 1)), (share * density / scale).sum(axis=(0, 1))
        if self.atoms or self.warp.knee is not None:
            possible = (y >= self.low) & ((y > 0) | (self.warp.knee is None))
            cdf = np.where(y >= self.high, share.sum(axis=(0, 1)), cdf * possible)
        return cdf, density / self.warp.stretch(z)

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        """Return the least and greatest of the components' quantiles, with a guess at the mixture's between.

        The guess adds the spread of the components' locations to their noise, as if both were normal.
        """
        least, typical, greatest = self.range_of(
            self.location + self.scale * self.noise.quantile(probability)
        )
        centre = self.average(self.location)
        spread = self.average((self.location - centre) ** 2) * special.ndtri(probability) ** 2
        guess = centre + np.sign(probability - 0.5) * np.sqrt((typical - centre) ** 2 + spread)
        ends = np.array([least, guess.clip(least, greatest), greatest])
        low, middle, high = self.warp.to_user(ends).clip(self.low, self.high)
        return low, middle, high
