"""Whole functions drawn from a posterior or a prior, so that draws are joint across rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior


@dataclass(frozen=True)
class FunctionDraw:
    """One draw of the whole function.

    A draw from a Gaussian member is a `step` through the linearised network.
    """

    single: Ensemble
    step: Array | None = None
    added: Array | float = 0.0  # To its outputs, at the rows that it was made for.

    def with_unseen_effects(
        self, x: Array, identities: Mapping[int, Array], rng: np.random.Generator
    ) -> "FunctionDraw":
        """Return a copy for these rows alone, with a draw of their new levels and of the time beyond
        training.
        """
        if self.single.features:
            identities = {
                at: identities[each] for at, each in enumerate(self.single.features) if each in identities
            }
        return replace(self, added=self.single.unseen_effects(x).draw(identities, rng))

    def outputs(self, x: Array) -> Array:
        """Return the network's outputs at encoded rows, as (output, row)."""
        network, weights = self.single.description.network, self.single.weights[0]
        pieces = (self.single.inputs(x[:, chunk]) for chunk in row_chunks(x.shape[1], 4096))
        runs = (network.run(weights, inputs.astype(weights.dtype)) for inputs in pieces)
        return self.added + np.hstack(
            [run.outputs if self.step is None else network.linearised(run, self.step) for run in runs],
            dtype=float,
        )

    def response(self, x: Array, sizes: Array | None = None) -> Array:
        """Return expected values as (target, row), or probabilities as (class, row)."""
        components = self.single.components(self.outputs(x)[None], None, sizes)
        return components.outcome.responses(components)[0]

    def per_unit(self, x: Array) -> Array:
        """Return the responses for one unit of exposure or one trial. Rows may run along several axes."""
        flat = self.response(x.reshape(len(x), -1)) / self.single.description.outcome.size
        return flat.reshape(-1, *x.shape[1:])

    def observe(self, x: Array, rng: np.random.Generator, sizes: Array | None = None) -> Array:
        """Return new observations, as (target, row)."""
        description = self.single.description
        _, noise, tail = description.split(self.single.hyper[0])
        return description.outcome.sized(sizes).draw(self.outputs(x), noise, tail, rng)


def posterior_functions(posterior: Posterior, count: int, rng: np.random.Generator) -> list[FunctionDraw]:
    """Return draws of the function from the posterior, in random order."""
    # Systematic resampling: no component is repeated until it has to be.
    return functions_at(posterior, rng.permutation((np.arange(count) + rng.uniform()) / count), rng)


def functions_at(posterior: Posterior, points: Array, rng: np.random.Generator) -> list[FunctionDraw]:
    """Return a draw from each component that lies at these points, from 0 to 1, of the cumulative shares."""
    components = [(each, index) for each in posterior.ensembles for index in range(len(each.share))]
    cumulative = np.concatenate([each.share for each in posterior.ensembles]).cumsum()
    chosen = np.searchsorted(cumulative / cumulative[-1], points).tolist()
    centres = {at: FunctionDraw(components[at][0].component(components[at][1])) for at in set(chosen)}
    functions = []
    for at in chosen:
        ensemble, index = components[at]
        has_steps = bool(ensemble.covariances)
        functions.append(
            replace(centres[at], step=ensemble.covariances[index].draw(rng)) if has_steps else centres[at]
        )
    return functions


def map_draws[T](compute: Callable[[FunctionDraw], T], functions: list[FunctionDraw]) -> list[T]:
    """Return `compute` of each function. One that was drawn several times is computed once."""
    distinct = {id(each): each for each in functions}
    found = {key: compute(each) for key, each in distinct.items()}
    return [found[id(each)] for each in functions]


def responses_of(functions: list[FunctionDraw], x: Array, sizes: Array | None) -> Array:
    """Return each function's `response`, as (function, response, row).

    Plain draws of one model go through the network together, which shapes each row only once.
    """
    first = functions[0].single
    if any(each.step is not None or each.single.description is not first.description for each in functions):
        return np.array([each.response(x, sizes) for each in functions])
    weights = np.vstack([each.single.weights for each in functions])
    pairs = zip(functions, first.description.network.run_each(weights, first.inputs(x)), strict=True)
    components = (each.single.components((f + each.added)[None], None, sizes) for each, f in pairs)
    return np.array([each.outcome.responses(each)[0] for each in components])


def widened(functions: list[FunctionDraw], x: Array, posterior: Posterior) -> list[FunctionDraw]:
    """Return draws for these rows, spread as widely as a recalibrated fit's predictions are."""
    ensemble, *others = posterior.ensembles
    if others or not ensemble.widening:
        return functions
    outputs = np.array([each.outputs(x) for each in functions])
    moves = (ensemble.stretch - 1) * (outputs - outputs.mean(axis=0))
    return [replace(each, added=each.added + move) for each, move in zip(functions, moves, strict=True)]


def prior_functions(posterior: Posterior, count: int, rng: np.random.Generator) -> list[FunctionDraw]:
    """Return draws of the function from the prior, hyperparameters included."""
    shares = np.array([ensemble.share.sum() for ensemble in posterior.ensembles])
    functions = []
    for number in rng.choice(len(shares), count, p=shares / shares.sum()):
        ensemble = posterior.ensembles[number]
        description = ensemble.description
        hyper = description.draw_hyperparameters(rng)
        weights = description.draw_weights(hyper, rng)
        functions.append(
            FunctionDraw(Ensemble(description, np.ones(1), weights[None], hyper[None], (), ensemble.features))
        )
    return functions
