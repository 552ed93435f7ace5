"""What the chains of one fit produced."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, evenly_spaced
from ppl_models.model.description import Description
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.sampling.chains import Chains
from ppl_models.sampling.nuts import Nuts

# More would slow prediction and change no score. A short chain is worth little more than one draw.
_FEWEST_PREDICTIVE, _PREDICTIVE_DRAWS = 48, 320


@dataclass(frozen=True)
class Draws:
    """The draws of NUTS from every start, with the sampler's statistics."""

    description: Description
    sampler: Nuts
    weights: Array  # (chain, draw, weight)
    hyper: Array  # (chain, draw, hyperparameter)
    statistics: dict[str, Array]  # Each (chain, draw).
    start_weights: Array  # (start, weight). Each start gave as many chains, which lie together.
    start_hyper: Array
    gradients: int | None = None  # All that it took, explorers included.

    @classmethod
    def of(cls, description: Description, sampler: Nuts, by_start: Sequence[Chains]) -> "Draws":
        """Gather each start's chains."""
        return cls(
            description,
            sampler,
            np.concatenate([each.weights for each in by_start]),
            np.concatenate([each.hyper for each in by_start]),
            {
                name: np.concatenate([each.statistics[name] for each in by_start])
                for name in by_start[0].statistics
            },
            np.array([each.start[0] for each in by_start]),
            np.array([each.start[1] for each in by_start]),
            sum(each.gradients for each in by_start),
        )

    @property
    def starts(self) -> int:
        """The number of starts. Only chains from different starts are independent."""
        return len(self.start_weights)

    def by_start(self, values: Array) -> Array:
        """Return (chain, draw, ...) values as (start, draw, ...), with each start's chains end to end."""
        return values.reshape(self.starts, -1, *values.shape[2:])

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of chains, and of draws in each."""
        return self.weights.shape[:2]

    def by_chain(self, values: Array) -> Array:
        """Return values for each component of `ensemble` as (chain, draw, ...)."""
        return values.reshape(*self.shape, *values.shape[1:])

    @cached_property
    def ensemble(self) -> Ensemble:
        """Every draw, chain after chain."""
        return Ensemble.equal(self.description, np.concatenate(self.weights), np.concatenate(self.hyper))

    @cached_property
    def posterior(self) -> Posterior:
        """The draws that predictions use, which are thinned."""
        if self.sampler.adapts:
            return Posterior((self.ensemble.thinned(_PREDICTIVE_DRAWS),))
        weights, hyper = self.by_start(self.weights), self.by_start(self.hyper)
        kept = evenly_spaced(weights.shape[1], max(_FEWEST_PREDICTIVE, self.shape[0]) // self.starts)
        weights, hyper = np.concatenate(weights[:, kept]), np.concatenate(hyper[:, kept])
        return Posterior((Ensemble.equal(self.description, weights, hyper),))

    def means_by_start(self, x: Array) -> Array:
        """Return each start's mean responses, as (start, response, row).

        Of short chains, only the draws that predictions use.
        """
        ensemble = self.ensemble if self.sampler.adapts else self.posterior.ensembles[0]
        return np.mean(np.split(ensemble.responses(x), self.starts), axis=1)

    def responses(self, x: Array) -> Array:
        """Return each draw's responses, as (chain, draw, response, row)."""
        return self.by_chain(self.ensemble.responses(x))

    def log_likelihood(self, rows: Rows) -> Array:
        """Return the log likelihoods in the targets' own units, as (chain, draw, row)."""
        description, ensemble = self.description, self.ensemble
        scaled = description.log_likelihood(ensemble.weights, ensemble.hyper, rows)
        return self.by_chain(scaled) + description.log_jacobian(description.scaled(rows))

    def log_hyperprior(self) -> Array:
        """Return the log density of the variables on which the hyperpriors are placed, as (chain, draw)."""
        total = np.zeros(self.shape)
        for prior, values in zip(self.description.priors, np.moveaxis(self.hyper, -1, 0), strict=True):
            total += np.vectorize(prior.log_density, otypes=[float])(values)
            if prior.family != "fixed":  # Power scaling wants no Jacobian.
                total -= np.log(2 / values**2 if prior.family == "gamma_precision" else values)
        return total
