"""Successes in a known number of trials, with a logit link."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.numbers import Numbers, diagonal_roots, logit_link, output_nodes, typical_size
from ppl_models.outcomes.parts import Part
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows


def log_ways(y: Array, trials: Array) -> Array:
    """Return the log of the binomial coefficient."""
    return -np.log(trials + 1) - special.betaln(y + 1, trials - y + 1)


def _log_mass(y: Array, trials: Array, chance: Array) -> Array:
    return log_ways(y, trials) + y * np.log(chance) + (trials - y) * np.log1p(-chance)


@dataclass(frozen=True)
class Binomial(Numbers):
    """The binomial likelihood."""

    offsets: tuple[float, ...]  # For each target, the logit when its output is zero.
    size: Any = 1.0

    family, size_role = "binomial", "trials"
    discrete = is_logistic = True

    @classmethod
    def learn(cls, request: Request, rows: Rows, responses: Sequence[str]) -> Self:
        assert rows.sizes is not None
        shares = (rows.y.sum(axis=1) + 0.5) / (rows.sizes.sum() + 1)
        return cls(tuple(special.logit(shares).tolist()), typical_size(rows))

    @property
    def targets(self) -> int:
        return len(self.offsets)

    def chance(self, f: Array) -> Array:
        """Return the chance of success in one trial, as (target, row)."""
        return logit_link(f + np.array(self.offsets)[:, None])

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return _log_mass(y, self.size, self.chance(f))

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        return y - self.size * self.chance(f)

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        chance = self.chance(f)
        return diagonal_roots(self.size * chance * (1 - chance), f)

    def part(self, components: Components, target: int) -> "BinomialPart":
        return BinomialPart(self, components, target)

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        return rng.binomial(np.asarray(self.size, int), self.chance(f))


class BinomialPart(Part):
    """One ensemble's binomial distributions."""

    def __init__(self, outcome: Binomial, components: Components, target: int) -> None:
        f, self.share = output_nodes(components, target)
        self.trials, self.chance = outcome.size, logit_link(f + outcome.offsets[target])

    def moments(self) -> tuple[Array, Array, Array]:
        mean = self.trials * self.chance
        return mean, mean * (1 - self.chance), np.zeros((1, 1, 1))

    def each_log_mass(self, y: Array) -> Array:
        """Return each component's log probability of y, which is from 0 to the trials."""
        return _log_mass(y, self.trials, self.chance)

    def each_cdf(self, y: Array, trials: Array, rows: Array | slice) -> Array:
        """Return each component's chance of at most y, which is from 0 to one less than the trials."""
        return special.betainc(trials - y, y + 1, 1 - self.chance[..., rows])

    def log_density(self, y: Array) -> Array:
        each = self.each_log_mass(np.clip(y, 0, self.trials))
        possible = is_count(y) & (y <= self.trials)
        return np.where(possible, special.logsumexp(each, axis=(0, 1), b=self.share), -np.inf)

    def cdf(self, y: Array, rows: Array | slice = slice(None)) -> Array:
        trials = np.broadcast_to(self.trials, self.chance.shape[-1:])[rows]
        each = self.each_cdf(np.clip(np.floor(y), 0, trials - 1), trials, rows)
        return (self.share_at(rows) * np.where(y >= trials, 1.0, each * (y >= 0))).sum(axis=(0, 1))
