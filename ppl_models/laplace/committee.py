"""Members from several starts, predicting together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.member import Member, Training, train
from ppl_models.model.description import Description
from ppl_models.model.likelihoods import Continuous
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.model.transfer import transfer
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.posterior import Posterior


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


def with_constant_noise(recipe: Recipe) -> Recipe:
    return replace(recipe, noise="constant") if recipe.noise == "varying" else recipe


def train_member(recipe: Recipe, layout: Layout, x: Array, y: Array, training: Training, seed: int) -> Member:
    """Varying noise starts from a constant-noise fit: from scratch it explains the signal away as noise."""
    description = describe(recipe, layout, y)
    if not (isinstance(description.likelihood, Continuous) and description.likelihood.varying):
        return train(description, x, y, training, seed)
    simpler = describe(with_constant_noise(recipe), layout, y)
    first = train(simpler, x, y, training, seed)
    return extend(simpler, (first.weights, first.hyper), description, x, y, training, seed)


def extend(
    source: Description,
    point: tuple[Array, Array],
    target: Description,
    x: Array,
    y: Array,
    training: Training,
    seed: int,
) -> Member:
    """Go on from a member of a simpler model."""
    shorter = replace(training, rounds=max(training.rounds // 3, 1)) if target.network.hidden else training
    return train(target, x, y, shorter, seed, transfer(source, target, *point, seed))
