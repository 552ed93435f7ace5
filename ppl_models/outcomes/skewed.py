"""Numbers with a one-sided tail: normal noise, and in some rows a further step in one direction.

Outputs are the locations, the logits of a step's chance, the logs of its reach, and any noise outputs.
A step's sd is `tail` times its reach. Unlike heavy symmetric tails, this leaves the steps in the mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.continuous import Continuous
from ppl_models.outcomes.numbers import Numbers, log_link, logit_link
from ppl_models.outcomes.parts import Blend, moderated_chance
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.outcomes.warp import learn_warp
from ppl_models.rows import Rows

_NODES = np.linspace(-4.5, 4.5, 37)
_NODE_SHARES = np.exp(-(_NODES**2) / 2)
_FAR = 3.0  # Robust standard deviations.
BIASED = 3.0  # The `lopsidedness` that chance seldom reaches.


def lopsidedness(misses: Array, weights: Array | float = 1.0) -> float:
    """Return how far the misses add up to one side, in standard errors.

    The error comes from the misses on the other side, so a missed tail cannot widen it. The largest miss
    counts only as much as the next, since one wild value is no tail.
    """
    outward = misses * np.sign(np.sum(weights * misses))
    outward = weights * np.minimum(outward, np.sort(outward)[-2:].min())
    error = np.sqrt(2 * np.sum(np.minimum(outward, 0) ** 2))
    return float(max(outward.sum(), 0) / (error + 1e-150))


def far_residuals(residuals: Array) -> Array:
    """Return each residual's distance from their median if normal noise would seldom reach it, and otherwise
    0.
    """
    centred = residuals - np.median(residuals)
    return np.where(np.abs(centred) > _FAR * np.quantile(np.abs(centred), 0.68), centred, 0.0)


def find_spike(y: Array, fitted: Array, far: Array, logarithmic: bool) -> tuple[float, float, float | None]:
    """Return a first guess at the steps' chance and reach, from a robust fit, and a knee for any log scale.

    A normal step misses the mean of long-tailed values on a log scale, and on a linear one it passes zero.
    With the knee at twice their mean, they are nearly normal. It stays above what the other rows need.
    """
    outward = far * (np.sign(far.sum()) or 1.0)
    stepped = outward > 0
    if not stepped.any():  # Another target has the tail.
        stepped[np.argmax(y - fitted)] = True
    knee = 2 * float(max(y[stepped].mean(), np.quantile(y[~stepped], 0.99))) if logarithmic else None
    warp = learn_warp(y, logarithmic, knee)
    residuals = warp.to_model(y) - warp.to_model(np.clip(fitted, y.min(), y.max()))
    return float(stepped.mean()), float(residuals[stepped].mean() - residuals[~stepped].mean()), knee


class _Pieces(NamedTuple):
    """The parameters of the two normal parts, each (..., target, row)."""

    location: Array
    chance: Array
    reach: Array
    give: Array  # The slope of its logarithm in its output.
    variance: Array
    wide: Array  # The variance where there is a step.
    free: Array  # The part of `variance` above its floor.


@dataclass(frozen=True)
class Skewed(Numbers):
    """The likelihood of a mixture of two normals, of which the rarer lies to one side."""

    core: Continuous
    spikes: tuple[tuple[float, float], ...]  # Each target's chance and reach when their outputs are zero.
    # The log of the reach levels off here. Where steps are rare no row holds it, and it could swamp the mean.
    reach_limit: float = 2.5

    family, first_tail = "skewed", 0.5
    has_noise = noise_can_vary = True

    @classmethod
    def floor_for(cls, request: Request, y: Array, typical: Array | None) -> tuple[float, ...]:
        return Continuous.floor_for(request, y, typical)

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        return cls(Continuous.learn(replace(request, family="normal"), rows, responses), request.spikes)

    def to_model(self, y: Array) -> Array:
        return self.core.to_model(y)

    def log_jacobian(self, scaled: Array) -> Array:
        return self.core.log_jacobian(scaled)

    @property
    def targets(self) -> int:
        return self.core.targets

    @property
    def noise_outputs(self) -> int:
        return 2 * self.targets + self.core.noise_outputs

    @property
    def tail_prior_scale(self) -> float:
        return 1.0

    @property
    def title(self) -> str:
        return f"{self.core.title}, one-sided tail"

    @property
    def notes(self) -> list[str]:
        return ["some rows take a step, whose sd is tail times its mean", *self.core.notes]

    @cached_property
    def core_outputs(self) -> Array:
        """The positions of the outputs that the core reads."""
        return np.delete(np.arange(self.outputs), slice(self.targets, 3 * self.targets))

    def _pieces(self, f: Array, noise: Array, tail: Array) -> _Pieces:
        location, logit, log_reach = (
            f[..., at * self.targets : (at + 1) * self.targets, :] for at in range(3)
        )
        chance, reach = np.transpose(self.spikes)[:, :, None]
        variance, share = self.core.noise_variance(f[..., self.core_outputs, :], noise)
        limited = np.tanh(log_reach / self.reach_limit)
        reach = reach * log_link(self.reach_limit * limited)
        wide = variance + (tail[..., None] * reach) ** 2
        chance = logit_link(logit + special.logit(chance))
        return _Pieces(location, chance, reach, 1 - limited**2, variance, wide, share * variance)

    def _logs(self, at: _Pieces, y: Array, output_variance: Array | float) -> tuple[Array, Array]:
        """Return the log of the density's part without a step, and of the part with one."""

        def normal(residual: Array, variance: Array) -> Array:
            return -((residual**2 + output_variance) / variance + np.log(2 * np.pi * variance)) / 2

        without = np.log(1 - at.chance) + normal(y - at.location, at.variance)
        return without, np.log(at.chance) + normal(y - at.location - at.reach, at.wide)

    def _stepped(self, at: _Pieces, y: Array, output_variance: Array | float) -> Array:
        without, stepped = self._logs(at, y, output_variance)
        return (1 + np.tanh((stepped - without) / 2)) / 2

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return np.logaddexp(*self._logs(self._pieces(f, noise, tail), y, output_variance))

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return self._slope(self._pieces(f, noise, tail), y, output_variance)

    def _slope(self, at: _Pieces, y: Array, output_variance: Array | float) -> Array:
        stepped = self._stepped(at, y, output_variance)
        near = y - at.location
        far = y - at.location - at.reach
        in_near = (1 - stepped) * ((near**2 + output_variance) / at.variance - 1) / at.variance
        in_far = stepped * ((far**2 + output_variance) / at.wide - 1) / at.wide
        blocks = [
            (1 - stepped) * near / at.variance + stepped * far / at.wide,
            stepped - at.chance,
            (stepped * far / at.wide * at.reach + in_far * (at.wide - at.variance)) * at.give,
            (in_near + in_far) * at.free,
        ]
        return np.concatenate(blocks if self.core.varying else blocks[:3], axis=-2)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        """Return roots of the Fisher information, by quadrature over each of the two normal parts.

        Different targets' slopes are uncorrelated.
        """
        at, nodes = self._pieces(f.astype(float), noise, tail), _NODES[:, None, None]
        y = at.location + np.vstack(
            [nodes * np.sqrt(at.variance + 0 * at.wide), at.reach + nodes * np.sqrt(at.wide)]
        )
        shares = (_NODE_SHARES / _NODE_SHARES.sum())[:, None, None]
        slopes = self._slope(at, y, 0.0).reshape(len(y), -1, *at.location.shape)
        slopes = slopes * np.sqrt(np.vstack([shares * (1 - at.chance), shares * at.chance]))[:, None]
        roots = np.linalg.qr(slopes.transpose(2, 3, 0, 1), mode="r")  # (target, row, root, block)
        return np.einsum("trab,tu->atbur", roots, np.eye(self.targets)).reshape(len(f), len(f), -1)

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        at = self._pieces(f, noise, tail)
        stepped, residual = self._stepped(at, y, output_variance), y - at.location
        near, far = (1 - stepped) * at.free / at.variance, stepped * at.free / at.wide
        squares = near * residual**2 / at.variance + far * (residual - at.reach) ** 2 / at.wide
        return squares, near * (1 - output_variance / at.variance) + far * (1 - output_variance / at.wide)

    def residuals(self, f: Array, y: Array) -> Array:
        return self.core.residuals(f, y)

    def part(self, components: Components, target: int) -> Blend:
        at, output = self._pieces(components.f, components.noise, components.tail), self.targets + target
        chance, chance_variance = moderated_chance(
            special.logit(at.chance[:, target]), components.variance(output)
        )
        near = replace(
            components.of_outputs(self.core, self.core_outputs), share=components.share * (1 - chance)
        )
        # A step is a normal part of its own, whose whole variance is written as varying noise.
        stepped = replace(self.core, varying=True, floor=(0.0,) * self.targets)
        f = np.concatenate([at.location + at.reach, np.log(at.wide) / 2], axis=1)
        covariance = None
        if components.covariance is not None:
            covariance = np.zeros((len(f), f.shape[1], *f.shape[1:]))
            covariance[:, target, target] = components.variance(target)
        far = Components(
            stepped, f, np.ones_like(near.noise), near.tail, components.share * chance, covariance
        )
        return Blend(
            components.share, chance, chance_variance, self.core.part(near, target), stepped.part(far, target)
        )

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        at = self._pieces(f, noise, tail)
        stepped = rng.uniform(size=at.chance.shape) < at.chance
        sd = np.sqrt(np.where(stepped, at.wide, at.variance))
        return self.core.to_user(rng.normal(at.location + stepped * at.reach, sd))

    def dispersion(self, f: Array, noise: Array, tail: Array) -> Array:
        return self.core.dispersion(f[..., self.core_outputs, :], noise, tail)
