"""One ensemble's terms of a predictive mixture. Arrays are (node, component, row), weighted by `share`."""

import numpy as np
from scipy import special

from ppl_models.arrays import Array

_NONE = np.zeros((1, 1, 1))


class Part:
    """One ensemble's terms of one target's mixture.

    Those for counts need `cdf`, and others `cdf_and_density`.
    """

    share: Array
    atoms: tuple[float, ...] = ()  # Values that have a probability, though their neighbours have a density.

    def moments(self) -> tuple[Array, Array, Array]:
        """Return each component's mean, the variance of a new observation, and that of the function."""
        raise NotImplementedError

    def log_density(self, y: Array) -> Array:
        """Return the log of the share-weighted sum of the components' densities, for each row."""
        raise NotImplementedError

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        """Return the share-weighted chance of at most y, for these rows."""
        return self.cdf_and_density(y, rows)[0]

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Return that chance, and the share-weighted density."""
        raise NotImplementedError

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        """Return values below, near and above each row's quantile."""
        raise NotImplementedError

    def mass(self, value: float) -> Array | float:
        """Return the probability of one of its atoms, in each row."""
        return 0.0

    def share_at(self, rows: Array | slice) -> Array:
        """Return the shares of some rows."""
        return self.share if self.share.shape[-1] == 1 else self.share[..., rows]

    def average(self, each: Array) -> Array:
        """Return the mean of the components' values, in each row."""
        return (self.share * each).sum(axis=(0, 1)) / self.share.sum(axis=(0, 1))

    def range_of(self, each: Array) -> tuple[Array, Array, Array]:
        """Return the least, the mean and the greatest of the components' values."""
        return each.min(axis=(0, 1)), self.average(each), each.max(axis=(0, 1))


class Atom(Part):
    """A part with all its probability on one value."""

    def __init__(self, value: float, share: Array) -> None:
        self.value, self.atoms, self.share, self.total = value, (value,), share[None], share.sum(axis=0)

    def mass(self, value: float) -> Array:
        return self.total * (value == self.value)

    def moments(self) -> tuple[Array, Array, Array]:
        return _NONE + self.value, _NONE, _NONE

    def log_density(self, y: Array) -> Array:
        return np.where(y == self.value, np.log(self.total), -np.inf)

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        return self.total[rows] * (y >= self.value)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        return self.cdf(y, rows), np.zeros_like(self.total[rows])

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        return self.range_of(np.full(self.share.shape, self.value))


def moderated_chance(logit: Array, variance: Array) -> tuple[Array, Array]:
    """Return the mean and variance of a probability whose logit is Gaussian. It is never quite 0 or 1."""
    chance = special.expit(np.clip(logit / np.sqrt(1 + np.pi * variance / 8), -30, 30))
    spread = chance * (1 - chance)
    return chance, spread * (1 - 1 / (1 + spread * variance))


class Blend(Part):
    """Two parts that share each component.

    In each component, `rare` has a `chance` and `usual` has the rest. Their shares already say so.
    """

    def __init__(self, share: Array, chance: Array, chance_variance: Array, usual: Part, rare: Part) -> None:
        self.share, self.chance, self.chance_variance = share[None], chance, chance_variance
        self.parts, self.atoms = (usual, rare), (*usual.atoms, *rare.atoms)

    def mass(self, value: float) -> Array | float:
        return self.parts[0].mass(value) + self.parts[1].mass(value)

    def moments(self) -> tuple[Array, Array, Array]:
        (mean, variance, function_variance), (other, other_variance, other_function_variance) = map(
            _over_nodes, self.parts
        )
        p, gap = self.chance, other - mean
        # The two parts' uncertainties are taken to move together, as those of a core and its tail do.
        function_variances = (
            (1 - p) * np.sqrt(function_variance) + p * np.sqrt(other_function_variance)
        ) ** 2 + self.chance_variance * gap**2
        variances = (1 - p) * variance + p * other_variance + p * (1 - p) * gap**2
        return (mean + p * gap)[None], variances[None], function_variances[None]

    def log_density(self, y: Array) -> Array:
        return np.logaddexp(*(part.log_density(y) for part in self.parts))

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        return self.parts[0].cdf(y, rows) + self.parts[1].cdf(y, rows)

    def cdf_and_density(self, y: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        usual, rare = (part.cdf_and_density(y, rows) for part in self.parts)
        return usual[0] + rare[0], usual[1] + rare[1]

    def bracket(self, probability: float) -> tuple[Array, Array, Array]:
        usual, rare = (part.bracket(probability) for part in self.parts)
        return np.minimum(usual[0], rare[0]), usual[1], np.maximum(usual[2], rare[2])


def _over_nodes(part: Part) -> tuple[Array, Array, Array]:
    means, variances, function_variances = part.moments()
    share = part.share / np.maximum(part.share.sum(axis=0), 1e-300)
    mean = (share * means).sum(axis=0)
    between = (share * (means - mean) ** 2).sum(axis=0)
    return mean, between + (share * variances).sum(axis=0), between + (share * function_variances).sum(axis=0)
