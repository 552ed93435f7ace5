"""Numbers observed with symmetric noise, whose scale is constant or follows a network output."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.likelihoods.normal import Normal
from ppl_models.model.likelihoods.power import Laplace, Power
from ppl_models.model.likelihoods.student import Student

SHAPES = {"normal": Normal(), "student": Student(), "laplace": Laplace(), "power": Power()}
LOG_NOISE_LIMIT = 12.0


@dataclass(frozen=True)
class Continuous:
    family: Literal["normal", "student", "laplace", "power"]
    floor: tuple[float, ...]  # For each target, the least noise scale.
    varying: bool = False

    @property
    def shape(self) -> Normal:
        return SHAPES[self.family]

    @property
    def targets(self) -> int:
        return len(self.floor)

    @property
    def outputs(self) -> int:
        return self.targets * (1 + self.varying)

    @property
    def has_tail(self) -> bool:
        return self.shape.has_tail

    def noise_variance(self, f: Array, noise: Array) -> tuple[Array, Array]:
        """The squared noise scale, and the share of it that lies above the floor."""
        free = noise[..., None] ** 2
        if self.varying:
            free = free * np.exp(2 * np.clip(f[..., self.targets :, :], -LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))
        variance = free + np.square(self.floor)[:, None]
        return variance, free / variance

    def log_density(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        variance, _ = self.noise_variance(f, noise)
        square = ((y - f[: self.targets]) ** 2 + blur) / variance
        return self.shape.log_density(square, tail[:, None]) - np.log(variance) / 2

    def slope(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        variance, share = self.noise_variance(f, noise)
        residual = y - f[: self.targets]
        square = (residual**2 + blur) / variance
        precision = self.shape.precision(square, tail[:, None])
        in_mean = precision * residual / variance
        return np.vstack([in_mean, (precision * square - 1) * share]) if self.varying else in_mean

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        """(root, output, row): the roots' outer products sum to each row's Fisher information."""
        variance, share = self.noise_variance(f, noise)
        location, log_scale = self.shape.information(tail[:, None])
        diagonal = np.sqrt(location / variance)
        if self.varying:
            diagonal = np.vstack([diagonal, np.sqrt(log_scale) * share])
        return np.eye(self.outputs)[:, :, None] * np.broadcast_to(diagonal, f.shape)
