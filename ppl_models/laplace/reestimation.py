"""The evidence at one setting of the hyperparameters, and the next setting to try."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from ppl_models.arrays import Array, row_chunks
from ppl_models.laplace.factors import Factor
from ppl_models.laplace.problem import Problem
from ppl_models.model import heavy_tails
from ppl_models.model.hyperpriors import Hyperprior

# Imaginary observations at the present value. They leave the fixed point where it is, and stop a
# scale that the data barely touch from leaping to its prior's mode and back.
_ANCHOR = 2.0
_MOST_SHIFT = 3.0
_LOG_RANGE = (np.log(1e-7), np.log(1e5))


@dataclass(frozen=True)
class EvidenceGradient:
    """The terms of d log evidence / d log s = squares - count, for each hyperparameter s.

    For a class these are 2 alpha E_W and gamma; for normal noise, 2 beta E_D and N - gamma. A scale also
    stretches heavy-tailed weights' prior where they stand, so each counts only by its `shares`.
    """

    squares: Array
    count: Array
    output_variance: Array
    gamma: float

    @property
    def gradient(self) -> Array:
        """The gradient in each hyperparameter's logarithm."""
        return self.squares - self.count


def log_occam_factor(problem: Problem, weights: Array, factor: Factor) -> float:
    """Return (log det prior precision - |raw weights|^2 - log det A) / 2."""
    raw = problem.raw(weights)
    return float(np.log(problem.precision(weights)).sum() - raw @ raw - factor.log_determinant) / 2


def evidence_gradient(
    problem: Problem, weights: Array, factor: Factor | None, rows: Array
) -> EvidenceGradient:
    """Return the evidence's gradient in the hyperparameters.

    Without a factor the weights count as known, which is joint maximisation.
    """
    description = problem.description
    network, outcome = description.network, description.outcome
    determined = np.ones(network.size) if factor is None else factor.determined()
    raw, gamma = problem.raw(weights), max(float(determined.sum()), 0)
    in_squares, in_count = heavy_tails.shares(raw, network.heavy)
    pairs = [(network.sum_by_class(in_squares * raw**2), network.sum_by_class(in_count * determined).clip(0))]
    f, output_variance = problem.outputs(weights), np.zeros(problem.rows.y.shape)
    if factor is not None and (outcome.has_noise or outcome.tail_is_dispersion):
        if outcome.outputs == 1:
            output_variance += problem.likelihood.even_output_variance(f, gamma)
        else:
            output_variance = _output_variance(problem, weights, factor, rows)
    if outcome.has_noise:
        pairs.append(problem.likelihood.noise_gradient_terms(f, output_variance))
    if outcome.tail_prior_scale:
        pairs.append(problem.likelihood.tail_gradient_terms(f, output_variance))
    squares, count = map(np.concatenate, zip(*pairs, strict=True))
    return EvidenceGradient(squares, count, output_variance, gamma)


def _output_variance(problem: Problem, weights: Array, factor: Factor, rows: Array) -> Array:
    """Return the outputs' posterior variance, as (target, row).

    It is exact at `rows`, and the others get the mean, in proportion to their series' size.
    """
    network = problem.description.network
    exact = np.empty((len(problem.rows.y), len(rows)))
    for chunk in row_chunks(len(rows), network.rows_per_chunk):
        run = problem.run(weights, rows[chunk])
        own = network.own_weights(problem.inputs.take(rows[chunk]))
        for target in range(len(exact)):
            exact[target, chunk] = factor.variance(network.output_gradients(run, target), own)
    gain = problem.inputs.gain
    squares = np.ones(problem.rows.y.shape) if gain is None else gain[: len(exact)].astype(float) ** 2
    variance = squares * np.mean(exact / squares[:, rows], axis=1, keepdims=True)
    variance[:, rows] = exact
    return variance


def hyperprior_slopes(problem: Problem) -> Array:
    """Return each hyperprior's slope in the logarithm of its value."""
    return np.array(
        [prior.slope(value) for prior, value in zip(problem.description.priors, problem.hyper, strict=True)]
    )


def distance_from_optimum(problem: Problem, terms: EvidenceGradient) -> float:
    """Return the largest distance of a hyperparameter from its optimum, in its own error bars."""
    distances = np.abs(terms.gradient + hyperprior_slopes(problem)) / np.sqrt(2 * terms.count + 1)
    return float(distances.max(initial=0, where=problem.description.free))


def reestimate(problem: Problem, terms: EvidenceGradient, estimated: Array) -> Problem:
    """Return the problem with the `estimated` hyperparameters moved to their fixed points."""
    description, hyper, squares = problem.description, problem.hyper.copy(), terms.squares.copy()
    parent = description.network.parent
    families = {
        int(at): np.flatnonzero(parent == at) for at in np.unique(parent[parent >= 0]) if description.free[at]
    }
    # A parent goes first, and its children then have only the rest of the way to go.
    for index in sorted(np.flatnonzero(estimated).tolist(), key=lambda index: index not in families):
        hyper[index] = _solve(
            description.priors[index], float(hyper[index]), float(squares[index]), float(terms.count[index])
        )
        squares[families.get(index, [])] *= (problem.hyper[index] / hyper[index]) ** 2
    for index, children in families.items():
        shift = _best_shift(description.priors, hyper, index, children)
        hyper[index], hyper[children] = hyper[index] * shift, hyper[children] / shift
    return replace(problem, hyper=hyper, output_variance=terms.output_variance)


def _best_shift(priors: Sequence[Hyperprior], hyper: Array, parent: int, children: Array) -> float:
    """Return the factor that moves from the children's scales to their parent's.

    The data see only each child's product with its parent, so the hyperpriors alone divide it.
    """

    def slope(log_shift: float) -> float:
        shift = math.exp(log_shift)
        return priors[parent].slope(hyper[parent] * shift) - sum(
            priors[at].slope(hyper[at] / shift) for at in children
        )

    return math.exp(_root(slope, -_MOST_SHIFT, _MOST_SHIFT))


def _solve(prior: Hyperprior, old: float, squares: float, count: float) -> float:
    def slope(log_value: float) -> float:
        value = math.exp(log_value)
        return (squares + _ANCHOR) * (old / value) ** 2 - count - _ANCHOR + prior.slope(value)

    return math.exp(_root(slope, *_LOG_RANGE))


def _root(falling: Callable[[float], float], low: float, high: float) -> float:
    if falling(low) <= 0:
        return low
    return high if falling(high) >= 0 else optimize.brentq(falling, low, high, xtol=1e-10)
