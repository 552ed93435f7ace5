"""Members from several starts, predicting together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.member import Member, Training, train
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.model.transfer import transfer
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows


@dataclass(frozen=True)
class Committee:
    """Members have equal votes: at these sizes the evidence's error exceeds its differences."""

    ensemble: Ensemble
    evidences: tuple[Evidence, ...]

    @classmethod
    def of(cls, description: Description, members: Sequence[Member]) -> "Committee":
        weights, hyper = (
            np.array([member.weights for member in members]),
            np.array([member.hyper for member in members]),
        )
        ensemble = Ensemble.equal(description, weights, hyper, tuple(member.spread for member in members))
        return cls(ensemble, tuple(member.evidence for member in members))

    @property
    def description(self) -> Description:
        return self.ensemble.description

    @property
    def posterior(self) -> Posterior:
        return Posterior((self.ensemble,))

    @property
    def best(self) -> Evidence:
        return max(self.evidences, key=lambda evidence: evidence.log_evidence)


def train_member(recipe: Recipe, layout: Layout, rows: Rows, training: Training, seed: int) -> Member:
    """Varying noise starts from a constant-noise fit: from scratch it explains the signal away as noise."""
    description = describe(recipe, layout, rows)
    if not description.outcome.noise_outputs:
        return train(description, rows, training, seed)
    simpler = describe(replace(recipe, noise="constant"), layout, rows)
    first = train(simpler, rows, training, seed)
    return extend(simpler, (first.weights, first.hyper), description, rows, training, seed)


def extend(
    source: Description,
    point: tuple[Array, Array],
    target: Description,
    rows: Rows,
    training: Training,
    seed: int,
) -> Member:
    """Go on from a member of a simpler model."""
    shorter = replace(training, rounds=max(training.rounds // 3, 1)) if target.network.hidden else training
    return train(target, rows, shorter, seed, transfer(source, target, *point, seed))
