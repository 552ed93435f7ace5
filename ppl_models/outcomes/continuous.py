"""Numbers observed with symmetric noise, whose scale is constant or follows a network output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.outcomes.continuous_part import ContinuousPart
from ppl_models.outcomes.numbers import Numbers
from ppl_models.outcomes.parts import Blend
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import UNBOUNDED, Request
from ppl_models.outcomes.shapes import SHAPES, Normal
from ppl_models.outcomes.warp import Warp, learn_warp, rounding_sd
from ppl_models.rows import Rows

LOG_NOISE_LIMIT = 12.0
LEAST_NOISE = 1e-4  # Of the target's sd: single-precision layers resolve no less.
_FLOOR_SHARES = (0.02, 0.6)  # Of the typical residual: repeated rows would pull varying noise lower still.


def _learn_warps(request: Request, y: Array, censored: bool = False) -> tuple[Warp, ...]:
    inside = request.inside(y)
    # A near knee keeps the mean of heavy-tailed noise in bounds, but would cut that of normal noise short.
    # Censored values may lie far beyond the largest that was seen.
    reach = 50 if censored else 10 if request.family == "normal" else 2
    knees = request.knees or [reach * float(values.max()) for values in inside]
    return tuple(
        learn_warp(values, target in request.logarithmic, knees[target])
        for target, values in enumerate(inside)
    )


@dataclass(frozen=True)
class Continuous(Numbers):
    """The likelihood of a warped target that is an output plus symmetric noise."""

    family: str
    warps: tuple[Warp, ...]
    floor: tuple[float, ...]  # For each target, the least noise scale.
    varying: bool = False
    bounds: tuple[float, float] = UNBOUNDED  # What would pass one is seen on it.
    heaps: tuple[float, ...] = ()  # A training row on one of these bounds counts as censored.

    has_noise = noise_can_vary = can_be_censored = can_be_widened = True

    @classmethod
    def require_noise(cls, family: str, noise: str | float) -> None:
        if not isinstance(noise, str) and SHAPES[family].tail_prior_scale:
            raise InputError(
                f"A known noise sd needs a likelihood of known shape, normal or laplace, not {family}."
            )

    @classmethod
    def floor_for(cls, request: Request, y: Array, typical: Array | None) -> tuple[float, ...]:
        """Return each target's least noise scale.

        Noise that varies or has heavy tails could collapse onto repeated values. Its floor is the sd of
        rounding, unless the residuals are smaller still, as they are for values on an exact grid.
        """
        if request.family == "normal" and request.noise != "varying":
            return ()
        floor = np.array(list(map(rounding_sd, request.inside(y), _learn_warps(request, y))))
        if typical is not None:
            floor = floor * np.minimum(typical / np.maximum(floor, 1e-300), 1) ** 4
            floor = np.clip(floor, *np.outer(_FLOOR_SHARES, typical))
        return tuple(np.maximum(floor, LEAST_NOISE).tolist())

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        floor = request.floor or (LEAST_NOISE,) * len(rows.y)
        warps = _learn_warps(request, rows.y, rows.censoring is not None)
        limits = (UNBOUNDED, ()) if request.hurdled else (request.bounds, request.heaps)
        return cls(request.family, warps, floor, request.noise == "varying", *limits)

    def censoring(self, rows: Rows) -> Array | None:
        if not self.heaps:
            return rows.censoring
        heaped = np.isin(rows.y, self.heaps) * np.where(rows.y == self.bounds[0], -1, 1)
        return heaped if rows.censoring is None else np.where(rows.censoring, rows.censoring, heaped)

    def to_model(self, y: Array) -> Array:
        return np.array([warp.to_model(values) for warp, values in zip(self.warps, y, strict=True)])

    def linked(self, rows: Rows) -> Array:
        return self.to_model(rows.y)

    def log_jacobian(self, scaled: Array) -> Array:
        return -np.log([warp.stretch(z) for warp, z in zip(self.warps, scaled, strict=True)])

    def noise_of_sd(self, sd: float) -> Array:
        return sd / np.sqrt(self.shape.variance(np.zeros(1))) / np.array([warp.scale for warp in self.warps])

    @property
    def shape(self) -> Normal:
        """The noise's shape."""
        return SHAPES[self.family]

    @property
    def targets(self) -> int:
        return len(self.floor)

    @property
    def noise_outputs(self) -> int:
        return self.targets if self.varying else 0

    @property
    def tail_prior_scale(self) -> float | None:
        return self.shape.tail_prior_scale

    @property
    def is_gaussian(self) -> bool:
        return self.family == "normal" and not self.varying and not self.heaps

    @property
    def is_logarithmic(self) -> bool:
        return any(warp.knee for warp in self.warps)

    @property
    def output_scales(self) -> Array | None:
        return None if self.is_logarithmic else np.array([warp.scale for warp in self.warps])

    @property
    def title(self) -> str:
        parts = {self.family: True, "varying noise": self.varying, "log scale": self.is_logarithmic}
        parts |= {f"heaped at {heap:g}": True for heap in self.heaps}
        return ", ".join(part for part, holds in parts.items() if holds)

    @property
    def notes(self) -> list[str]:
        floors = ", ".join(f"{floor:.2g}" for floor in self.floor)
        kept = "" if self.bounds == UNBOUNDED else "values are kept from {:g} to {:g}".format(*self.bounds)
        return [
            self.shape.tail_meaning,
            f"noise is in units of the target's sd, with a floor of {floors}",
            kept,
        ]

    def noise_variance(self, f: Array, noise: Array) -> tuple[Array, Array]:
        """Return the squared noise scale, and the share of it that lies above the floor."""
        free = noise[..., None] ** 2
        if self.varying:
            free = free * np.exp(2 * np.clip(f[..., self.targets :, :], -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
        variance = free + np.square(self.floor)[:, None]
        return variance, free / variance

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        variance, _ = self.noise_variance(f, noise)
        square = ((y - f[: self.targets]) ** 2 + output_variance) / variance
        return self.shape.log_density(square, tail[:, None]) - np.log(variance) / 2

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        variance, share = self.noise_variance(f, noise)
        residual = y - f[: self.targets]
        square = (residual**2 + output_variance) / variance
        precision = self.shape.precision(square, tail[:, None])
        in_mean = precision * residual / variance
        return np.vstack([in_mean, (precision * square - 1) * share]) if self.varying else in_mean

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        variance, share = self.noise_variance(f, noise)
        location, log_scale = self.shape.information(tail[:, None])
        diagonal = np.sqrt(location / variance)
        if self.varying:
            diagonal = np.vstack([diagonal, np.sqrt(log_scale) * share])
        return np.eye(self.outputs)[:, :, None] * np.broadcast_to(diagonal, f.shape)

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        variance, share = self.noise_variance(f, noise)
        square = (y - f[: self.targets]) ** 2
        weight = self.shape.precision((square + output_variance) / variance, tail[:, None]) / variance
        return share * weight * square, share * (1 - weight * output_variance)

    def log_beyond(self, f: Array, y: Array, noise: Array, tail: Array, side: Array) -> Array:
        z = side * (f[: self.targets] - y) / np.sqrt(self.noise_variance(f, noise)[0])
        return self.shape.log_cdf(z, tail[:, None])

    def residuals(self, f: Array, y: Array) -> Array:
        return y - f[: self.targets]

    def part(self, components: Components, target: int) -> ContinuousPart | Blend:
        if components.unknown is None or self.family == "normal":
            return self._plain_part(components, target)
        # Heavy-tailed noise plus a far wider normal effect is nearly normal.
        unknown, noise = components.unknown[:, target], self.noise_variance(components.f, components.noise)[0]
        normal = np.clip((unknown / (unknown + 2 * noise[:, target])) ** 2, 1e-12, 1 - 1e-3)
        parts = (
            outcome._plain_part(replace(components, share=components.share * share), target)
            for outcome, share in ((self, 1 - normal), (replace(self, family="normal"), normal))
        )
        return Blend(components.share, normal, np.zeros((1, 1)), *parts)

    def _plain_part(self, components: Components, target: int) -> ContinuousPart:
        return ContinuousPart(
            components, target, self.family, self.warps[target], self.bounds, self.noise_variance
        )

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        standard = self.shape.draw(tail[:, None], (self.targets, f.shape[1]), rng)
        z = f[: self.targets] + np.sqrt(self.noise_variance(f, noise)[0]) * standard
        return self.to_user(z)

    def to_user(self, z: Array) -> Array:
        """Return values in the targets' own units, within the bounds."""
        return np.clip(
            [warp.to_user(values) for warp, values in zip(self.warps, z, strict=True)], *self.bounds
        )

    def dispersion(self, f: Array, noise: Array, tail: Array) -> Array:
        return np.log(self.noise_variance(f, noise)[0]).mean(axis=2)
