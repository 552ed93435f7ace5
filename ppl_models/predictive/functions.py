"""Whole functions drawn from a posterior or a prior, so that draws are joint across rows."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model import forward
from ppl_models.model.description import Description
from ppl_models.model.likelihoods import Classes, Continuous, Counts
from ppl_models.predictive.continuous import ContinuousPart
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.posterior import Posterior


@dataclass(frozen=True)
class Function:
    """One component. A draw from a Gaussian member is a `step` through the linearised network."""

    single: Ensemble
    step: Array | None = None

    def outputs(self, x: Array) -> Array:
        network, weights = self.single.description.network, self.single.weights[0]
        pieces = (self.single.inputs(x[:, chunk]) for chunk in row_chunks(x.shape[1], 4096))
        if self.step is None:
            return np.hstack([forward.outputs(network, weights, inputs) for inputs in pieces])
        return np.hstack([forward.linearised(network, weights, self.step, inputs) for inputs in pieces])

    def response(self, x: Array) -> Array:
        """Expected values as (target, row), or probabilities as (class, row)."""
        return responses(self.single, self.outputs(x)[None])[0]

    def observe(self, x: Array, rng: np.random.Generator) -> Array:
        """(target, row): new observations. Classes are positions among the labels."""
        description, f = self.single.description, self.outputs(x)
        likelihood = description.likelihood
        _, noise, tail = description.split(self.single.hyper[0])
        if isinstance(likelihood, Classes):
            return (
                likelihood.log_probabilities(f) + rng.gumbel(size=(len(likelihood.frequencies), f.shape[1]))
            ).argmax(axis=0)[None]
        if isinstance(likelihood, Counts):
            mean = likelihood.mean(f)
            return rng.poisson(
                rng.gamma(1 / tail[:, None], tail[:, None] * mean) if likelihood.has_tail else mean
            )
        standard = likelihood.shape.draw(tail[:, None], (len(noise), f.shape[1]), rng)
        z = f[: len(noise)] + np.sqrt(likelihood.noise_variance(f, noise)[0]) * standard
        return np.array([warp.to_user(values) for warp, values in zip(description.warps, z, strict=True)])


def responses(ensemble: Ensemble, f: Array) -> Array:
    """(component, target or class, row) from outputs (component, output, row)."""
    likelihood = ensemble.description.likelihood
    if isinstance(likelihood, Continuous):
        parts = (
            ContinuousPart(ensemble, target, f, None, ensemble.share[:, None])
            for target in range(likelihood.targets)
        )
        return np.stack([part.moments()[0][0] for part in parts], axis=1)
    return likelihood.mean(f) if isinstance(likelihood, Counts) else np.exp(likelihood.log_probabilities(f))


def posterior_functions(posterior: Posterior, count: int, rng: np.random.Generator) -> list[Function]:
    components = [
        (ensemble, index) for ensemble in posterior.ensembles for index in range(len(ensemble.share))
    ]
    cumulative = np.concatenate([ensemble.share for ensemble in posterior.ensembles]).cumsum()
    # Systematic resampling: no component is repeated until it has to be.
    chosen = np.searchsorted(cumulative / cumulative[-1], (np.arange(count) + rng.uniform()) / count)
    functions = []
    for ensemble, index in (components[number] for number in rng.permutation(chosen)):
        functions.append(
            Function(
                ensemble.component(index), ensemble.spreads[index].draw(rng) if ensemble.spreads else None
            )
        )
    return functions


def prior_functions(posterior: Posterior, count: int, rng: np.random.Generator) -> list[Function]:
    shares = np.array([ensemble.share.sum() for ensemble in posterior.ensembles])
    functions = []
    for number in rng.choice(len(shares), count, p=shares / shares.sum()):
        ensemble = posterior.ensembles[number]
        description: Description = ensemble.description
        hyper = description.draw_hyperparameters(rng)
        weights = description.draw_weights(hyper, rng)
        functions.append(
            Function(Ensemble(description, np.ones(1), weights[None], hyper[None], (), ensemble.features))
        )
    return functions
