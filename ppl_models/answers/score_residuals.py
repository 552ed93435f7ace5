"""What the training rows say against each draw of the function, in a generalised linear model's terms."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.answers.correction import IDENTITY, LOG, LOGIT, linked, mean_slope
from ppl_models.answers.partialling import level_means
from ppl_models.arrays import Array
from ppl_models.outcomes import Outcome
from ppl_models.posterior.functions import FunctionDraw, responses_of
from ppl_models.rows import Rows

_STEP = 1e-3  # Of a finite difference in the network's outputs.


def links_for(outcome: Outcome, rows: Rows, responses: int) -> tuple[str, ...]:
    """Return the scale on which each response is corrected.

    Any removes the bias; a fitting one wastes least.
    """
    if outcome.is_logistic:
        return (LOGIT,) * responses
    return tuple(LOG if outcome.is_logarithmic and values.min() >= 0 else IDENTITY for values in rows.y)


@dataclass(frozen=True)
class ScoreResiduals:
    """Slopes of each row's log likelihood in its linked mean, and their information. Weights are included.

    A score is the plain residual, so that a contrast is of means whatever the noise's shape. Censored
    targets have no residuals, and take the likelihood's own score.
    """

    functions: list[FunctionDraw]
    links: tuple[str, ...]
    rows: Rows
    groupings: dict[int, Array]  # Each row's level, by the feature of each partially pooled column.

    def _means_at(self, x: Array) -> Array:
        """Return the means for one unit of size, as (draw, response, row)."""
        return responses_of(self.functions, x, self.rows.sizes) / self.rows.units

    @cached_property
    def _means_by_draw(self) -> Array:
        return self._means_at(self.rows.x)

    @cached_property
    def means(self) -> Array:
        """The posterior means, for one unit of size, as (response, row)."""
        return self._means_by_draw.mean(axis=0)

    @property
    def is_discrete(self) -> bool:
        """Whether a row's mean sets the least variance that it can have."""
        return self.functions[0].single.description.outcome.discrete

    @cached_property
    def _scores_and_information(self) -> tuple[Array, Array]:
        rows = self.rows
        if rows.censoring is not None:
            scores, information = zip(*map(self._censored, self.functions, self._means_by_draw), strict=True)
            return np.array(scores), np.mean(information, axis=0)
        observed = rows.y if len(rows.y) == len(self.links) else np.arange(len(self.links))[:, None] == rows.y
        return (
            (observed - self._means_by_draw * self.rows.units) * rows.counts,
            mean_slope(self.links, self.means) * self.rows.units * rows.counts,
        )

    def _censored(self, function: FunctionDraw, means: Array) -> tuple[Array, Array]:
        """Return the likelihood's score and information, carried from the network's outputs to the linked
        means.
        """
        single, rows, targets = function.single, self.rows, len(self.links)
        scaled = single.description.scaled(rows)
        likelihood, f = single.description.likelihood_of(scaled, single.hyper[0]), function.outputs(rows.x)
        step = _STEP * (np.arange(len(f)) < targets)[:, None]
        moved = replace(function, added=step).response(rows.x, rows.sizes) / self.rows.units
        rise = np.mean(linked(self.links, moved) - linked(self.links, means), axis=1, keepdims=True) / _STEP
        information = likelihood.information(f)[:targets]
        return likelihood.slope(f)[:targets] / rise, np.maximum(information, 1e-12) / rise**2

    @property
    def conditional(self) -> Array:
        """The scores, given each draw's effects of groups, as (draw, response, row)."""
        return self._scores_and_information[0]

    @property
    def information(self) -> Array:
        """The Fisher information in each linked mean, as (response, row)."""
        return self._scores_and_information[1]

    @cached_property
    def weights(self) -> Array:
        """One weight for all the responses, which averages one, as (row,)."""
        return np.mean(self.information / self.information.mean(axis=1, keepdims=True), axis=0)

    @cached_property
    def dispersion(self) -> Array:
        """The scores' variance over their information, as (response,)."""
        return np.mean(self.conditional**2 / self.rows.counts, axis=(0, 2)) / self.information.mean(axis=1)

    @property
    def working_response(self) -> Array:
        """The targets on the scale of their links, to first order, as (response, row)."""
        return linked(self.links, self.means) + self.conditional.mean(axis=0) / self.information

    @cached_property
    def _group_effects(self) -> Array:
        """What each row's levels add to its linked mean, as (draw, response, row)."""
        x = self.rows.x.copy()
        x[list(self.groupings)] = 0
        pairs = zip(self._means_by_draw, self._means_at(x), strict=True)
        return np.array([linked(self.links, known) - linked(self.links, without) for known, without in pairs])

    @cached_property
    def marginal(self) -> Array:
        """The scores with the groups' effects put back, since those absorb an input that describes groups."""
        return self.conditional + self.information * self._group_effects

    def level_shares(self, grouping: int) -> Array:
        """Return the share of each level's information that its own random effect leaves to be used, as
        (level,).
        """
        levels = self.groupings[grouping]
        between = level_means(self._group_effects[:, 0], levels, self.weights).var(axis=1).mean()
        shares = 1 / (self.dispersion[0] + between * np.bincount(levels, self.information[0]) + 1e-300)
        return shares / shares.mean()

    @property
    def clusters(self) -> Array | None:
        """A number that rows share if their errors go together once the groups' effects are known."""
        rows = replace(self.rows, groups=None, copies=self.rows.copies if self.rows.weights is None else None)
        return None if rows.clusters is None else np.unique(rows.clusters, return_inverse=True)[1]
