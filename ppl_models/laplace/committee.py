"""Members from several starts, predicting together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.answers.training_table import TrainingTable
from ppl_models.arrays import Array
from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.member import Member, Training, find_mode, train
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.model.transfer import transfer
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.series.forecasting import with_outlook
from ppl_models.timeline import Timeline

_FREE_NOISE = 0.5  # The first scale of varying noise. From far less, re-estimation never finds it.


@dataclass(frozen=True)
class Committee:
    """Several fits by the Laplace method, whose predictions are averaged.

    Members have equal votes: at these sizes the evidence's error exceeds its differences.
    """

    ensemble: Ensemble
    evidences: tuple[Evidence, ...]

    @classmethod
    def of(cls, description: Description, members: Sequence[Member]) -> "Committee":
        """Gather trained members."""
        weights = np.array([member.weights for member in members])
        hyper = np.array([member.hyper for member in members])
        ensemble = Ensemble.equal(description, weights, hyper, tuple(member.covariance for member in members))
        return cls(ensemble, tuple(member.evidence for member in members))

    @property
    def description(self) -> Description:
        """The model that every member fits."""
        return self.ensemble.description

    @property
    def posterior(self) -> Posterior:
        """The equal mixture of the members' Gaussians."""
        return Posterior((self.ensemble,))

    @property
    def best(self) -> Evidence:
        """The highest of the members' evidences."""
        return max(self.evidences, key=lambda evidence: evidence.log_evidence)

    def with_outlook(
        self, timeline: Timeline | None, rows: Rows, like: Description | None = None
    ) -> "Committee":
        """Return the committee with forecasts that start from the last of these rows."""
        description = with_outlook(self.ensemble, timeline, rows, like)
        return replace(self, ensemble=replace(self.ensemble, description=description))

    def fitted(self, training: TrainingTable, rows: Rows | None) -> FittedModel:
        """Return the committee as answers read it, with its best member's evidence."""
        best = self.best
        return FittedModel(
            training,
            self.posterior,
            rows,
            log_evidence=best.log_evidence,
            log_integrated_evidence=best.log_integrated_evidence,
        )


def first_mode(
    recipe: Recipe, layout: Layout, rows: Rows, training: Training, seed: int
) -> tuple[Array, Array]:
    """Return weights and hyperparameters, without the work of weighing their evidence."""
    problem, position, *_ = find_mode(describe(recipe, layout, rows), rows, training, seed)
    return position.weights, problem.hyper


def train_member(recipe: Recipe, layout: Layout, rows: Rows, training: Training, seed: int) -> Member:
    """Train one member by way of the plain model.

    From scratch, varying noise would explain the signal away, and warps would memorise.
    """
    description, simpler = describe(recipe, layout, rows), recipe.plain()
    if simpler == recipe:
        return train(description, rows, training, seed)
    mode = first_mode(simpler, layout, rows, training, seed)
    shorter = (
        replace(training, rounds=max(training.rounds // 3, 1)) if description.network.hidden else training
    )
    origin = transfer(describe(simpler, layout, rows), description, *mode, seed, _FREE_NOISE)
    return train(description, rows, shorter, seed, origin)
