"""The map between weights and hyperparameters, and a sampler's unconstrained vector."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import by_family


class Coordinates:
    """The PyMC model's value variables, end to end and in its order."""

    def __init__(self, description: Description) -> None:
        self.description = description
        groups = [
            (family, np.array(at) + part.start)
            for part in description.hyper_slices.values()
            for family, at in by_family(description.priors[part]).items()
            if family != "fixed"
        ]
        self.order = np.array([index for _, at in groups for index in at], int)
        self.exponent = np.array(
            [-2.0 if family == "gamma_precision" else 1.0 for family, at in groups for _ in at]
        )
        self.ends = np.cumsum([0, description.network.size, *(len(at) for _, at in groups)])

    @property
    def matrices(self) -> list[Array]:
        """The positions of the coordinates that form matrices."""
        positions = np.arange(self.description.network.size)
        parts = self.description.network.parts.items()
        return [matrix for term, part in parts for matrix in term.matrices(positions[part])]

    def flatten(self, weights: Array, hyper: Array) -> Array:
        """Return the sampler's vector for weights and hyperparameters."""
        raw = self.description.to_raw(weights, hyper)
        return np.concatenate([raw, self.exponent * np.log(hyper[self.order])])

    def unflatten(self, points: Array) -> tuple[Array, Array]:
        """Return the weights and hyperparameters of points that are (..., coordinate)."""
        description, size = self.description, self.description.network.size
        hyper = np.tile([prior.quantile(0.5) for prior in description.priors], (*points.shape[:-1], 1))
        hyper[..., self.order] = np.exp(points[..., size:] / self.exponent)
        return description.from_raw(points[..., :size], hyper), hyper
