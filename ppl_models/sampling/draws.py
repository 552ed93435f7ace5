"""What the chains of one fit produced."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model import forward
from ppl_models.model.description import Description
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.posterior import Posterior
from ppl_models.sampling.nuts import Chain, Sampler

_PREDICTIVE_DRAWS = 320  # More would slow prediction and change no score.


@dataclass(frozen=True)
class Draws:
    description: Description
    sampler: Sampler
    weights: Array  # (chain, draw, weight)
    hyper: Array  # (chain, draw, hyperparameter)
    statistics: dict[str, Array]  # Each (chain, draw).
    start_weights: Array  # (chain, weight)
    start_hyper: Array

    @classmethod
    def of(cls, description: Description, sampler: Sampler, chains: Sequence[Chain]) -> "Draws":
        return cls(
            description,
            sampler,
            np.array([chain.weights for chain in chains]),
            np.array([chain.hyper for chain in chains]),
            {name: np.array([chain.statistics[name] for chain in chains]) for name in chains[0].statistics},
            np.array([chain.start[0] for chain in chains]),
            np.array([chain.start[1] for chain in chains]),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape[:2]

    def by_chain(self, values: Array) -> Array:
        """(chain, draw, ...) from values for each component of `ensemble`."""
        return values.reshape(*self.shape, *values.shape[1:])

    @cached_property
    def ensemble(self) -> Ensemble:
        """Every draw, chain after chain."""
        return Ensemble.equal(self.description, np.concatenate(self.weights), np.concatenate(self.hyper))

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior((self.ensemble.thinned(_PREDICTIVE_DRAWS),))

    def log_likelihood(self, x: Array, y: Array) -> Array:
        """(chain, draw, row), in the targets' own units."""
        description, ensemble, scaled = self.description, self.ensemble, self.description.scale_targets(y)
        found = []
        for weights, hyper in zip(ensemble.weights, ensemble.hyper, strict=True):
            f = forward.outputs(description.network, weights, description.features(x))
            found.append(
                description.likelihood.log_density(f, scaled, *description.split(hyper)[1:]).sum(axis=0)
            )
        return np.reshape(found, (*self.shape, -1)) + description.log_jacobian(scaled)

    def log_hyperprior(self) -> Array:
        """(chain, draw): the log density of the hyperparameters' logarithms."""
        each = [
            np.vectorize(prior.log_density, otypes=[float])(self.hyper[..., index])
            for index, prior in enumerate(self.description.priors)
        ]
        return np.sum(each, axis=0)
