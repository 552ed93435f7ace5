"""Each draw's slopes on the inputs, and their sampling error.

A slope is one step of a generalised linear model's fit, from that draw of the function:

    slope = sum(r * score) / sum(r * information * input)

where r is the part of the input that the others do not explain. A multiplier bootstrap over rows, or over
clusters of them, gives its error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ppl_models.answers.score_residuals import ScoreResiduals
from ppl_models.arrays import Array

_FEW = 10  # Degrees of freedom, under which an input's own rows say too little of their noise.


@dataclass(frozen=True)
class Design:
    """What one input's slope is found from."""

    name: str
    features: Array
    residuals: Array  # (feature, row): the part of it that the other inputs do not explain.
    apart: float
    grouping: int | None  # The feature of the grouping within whose levels it is constant, if any.
    shares: Array  # (row,): of each row's information, what such a grouping's random effects leave.

    @property
    def instrument(self) -> Array:
        """The residuals, weighted by each row's share of information, as (feature, row)."""
        return self.residuals * self.shares


@dataclass(frozen=True)
class Bootstrap:
    """The slopes of inputs that vary within groups, or of those that are constant within one grouping's
    levels.
    """

    scores: ScoreResiduals
    grouping: int | None
    replicates: int  # A multiple of the number of draws.

    @cached_property
    def _by_draw(self) -> Array:
        return self.scores.conditional if self.grouping is None else self.scores.marginal

    @cached_property
    def _clusters_and_people(self) -> tuple[Array, Array]:
        """Each row's cluster, and the number of independent people whose scores it sums."""
        rows = self.scores.rows
        clusters = self.scores.clusters if self.grouping is None else self.scores.groupings[self.grouping]
        if clusters is not None:
            return clusters, np.ones(len(rows))
        return np.arange(len(rows)), rows.counts if rows.counted else np.ones(len(rows))

    def slopes(self, designs: list[Design]) -> Iterator[tuple[Array, Array]]:
        """Yield, for each design, every draw's slopes and every replicate's noise, as (..., response,
        feature).
        """
        (clusters, people), rng = self._clusters_and_people, np.random.default_rng(0)
        instruments = np.vstack([each.instrument for each in designs])
        ends = np.cumsum([len(each.features) for each in designs])[:-1]
        inverses = list(map(self._inverse, designs))
        sums = np.split(self._by_draw @ instruments.T, ends, axis=-1)
        slopes = [np.einsum("kab,dkb->dka", *pair) for pair in zip(inverses, sums, strict=True)]
        noises = np.zeros((self.replicates // len(self._by_draw), *self._by_draw.shape[:2], len(instruments)))
        for noise in noises:
            by_cluster = rng.standard_normal((len(self._by_draw), clusters.max() + 1))
            multipliers = by_cluster[:, clusters] / np.sqrt(people)
            for response, information in enumerate(self.scores.information):
                # What the slopes account for is no noise, so it is taken out of the scores.
                fitted = [
                    each.instrument * information * (own[:, response].mean(axis=0) @ each.residuals)
                    for each, own in zip(designs, slopes, strict=True)
                ]
                noise[:, response] = (self._by_draw[:, response] * multipliers) @ instruments.T
                noise[:, response] -= multipliers @ np.vstack(fitted).T
        by_design = np.split(np.concatenate(noises), ends, axis=-1)
        for design, inverse, own, noise in zip(designs, inverses, slopes, by_design, strict=True):
            noise = np.einsum("kab,dkb->dka", inverse, self._allowing_for_few(design, noise, rng))
            yield own, noise - noise.mean(axis=0)

    def _inverse(self, design: Design) -> Array:
        """Return the inverse of the slopes' information, as (response, feature, feature).

        A category's indicators are collinear, so it is a pseudo-inverse.
        """
        x = self.scores.rows.x[design.features]
        x = x - np.average(x, axis=1, weights=self.scores.weights)[:, None]
        return np.linalg.pinv(
            [(design.instrument * each) @ x.T for each in self.scores.information], rcond=1e-9
        )

    def _allowing_for_few(self, design: Design, noise: Array, rng: np.random.Generator) -> Array:
        """Return the noise with Student's t tails and a floor, as suits an error judged from few rows or
        clusters.
        """
        scores, (clusters, people) = self.scores, self._clusters_and_people
        squares = design.instrument**2 * scores.weights
        total = np.array([np.bincount(clusters, each) for each in squares])
        apart = np.array([np.bincount(clusters, each / np.sqrt(people)) for each in squares])
        freedom = np.maximum(total.sum(axis=1) ** 2 / (np.square(apart).sum(axis=1) + 1e-300) - 1, 2)
        # A level in which no event happened, or which has one row, still varies as other rows do.
        least = (scores.information * scores.rows.counts / people) @ design.instrument.T**2
        if not scores.is_discrete:
            least *= scores.dispersion[:, None] * (freedom < _FEW)
        variance = np.maximum(noise.var(axis=0) * (freedom + 1) / freedom, least)
        noise = noise * np.sqrt(variance / (noise.var(axis=0) + 1e-300))
        return noise / np.sqrt(special.chdtri(freedom, rng.uniform(size=(len(noise), 1, 1))) / freedom)
