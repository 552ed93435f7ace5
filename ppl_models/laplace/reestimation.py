"""The evidence at one setting of the hyperparameters, and the next setting to try."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from ppl_models.arrays import Array, row_chunks
from ppl_models.laplace.factors import Factor
from ppl_models.laplace.problem import Problem
from ppl_models.model.hyperpriors import Hyperprior

# Imaginary observations at the present value. They leave the fixed point where it is, and stop a
# scale that the data barely touch from leaping to its prior's mode and back.
_ANCHOR = 2.0
_LOG_RANGE = (np.log(1e-7), np.log(1e5))


@dataclass(frozen=True)
class Tally:
    """For each hyperparameter s: d log evidence / d log s = squares - count.

    For a class these are 2 alpha E_W and gamma; for normal noise, 2 beta E_D and N - gamma.
    """

    squares: Array
    count: Array
    blur: Array
    outputs: Array

    @property
    def gradient(self) -> Array:
        return self.squares - self.count


def log_occam_factor(problem: Problem, weights: Array, factor: Factor) -> float:
    precision = problem.precision
    return float(np.log(precision).sum() - precision @ weights**2 - factor.log_determinant) / 2


def tally(problem: Problem, weights: Array, factor: Factor | None, rows: Array) -> Tally:
    """Without a factor the weights count as known, which is joint maximisation."""
    description, precision = problem.description, problem.precision
    network, outcome = description.network, description.outcome
    determined = np.ones(network.size) if factor is None else 1 - precision * factor.inverse_diagonal()
    squares = [network.sum_by_class(precision * weights**2)]
    count = [np.maximum(network.sum_by_class(determined), 0)]
    f, blur = problem.outputs(weights), np.zeros(problem.rows.y.shape)
    _, noise, tail = description.split(problem.hyper)
    if outcome.has_noise:
        if factor is not None and outcome.outputs == 1:
            blur += count[0].sum() / outcome.information_roots(f, noise, tail)[0] ** 2 / len(problem.rows)
        elif factor is not None:
            blur = _output_variance(problem, weights, factor, rows)
        noise_squares, noise_count = outcome.noise_tally(f, problem.rows.y, noise, tail, blur)
        squares.append(noise_squares)
        count.append(noise_count)
    if outcome.tail_prior_scale:
        step = 1e-2
        below, at, above = (
            outcome.log_density(f, problem.rows.y, noise, tail * np.exp(shift), blur).sum(axis=1)
            for shift in (-step, 0, step)
        )
        # Matched to the slope and bend of the log likelihood, so that tails share the scales' update.
        slope = (above - below) / (2 * step)
        count.append(np.maximum((2 * at - above - below) / step**2 / 2, 0) + np.abs(slope))
        squares.append(count[-1] + slope)
    return Tally(np.concatenate(squares), np.concatenate(count), blur, f)


def _output_variance(problem: Problem, weights: Array, factor: Factor, rows: Array) -> Array:
    """Exact at `rows`; the other rows of a long table get the mean."""
    network = problem.description.network
    exact = np.empty((len(problem.rows.y), len(rows)))
    for chunk in row_chunks(len(rows), network.rows_per_chunk):
        run = network.run(weights, problem.rows.x[:, rows[chunk]])
        for target in range(len(exact)):
            exact[target, chunk] = factor.variance(network.output_gradients(run, target))
    variance = np.repeat(exact.mean(axis=1, keepdims=True), len(problem.rows), axis=1)
    variance[:, rows] = exact
    return variance


def hyperprior_slopes(problem: Problem) -> Array:
    return np.array(
        [prior.slope(value) for prior, value in zip(problem.description.priors, problem.hyper, strict=True)]
    )


def distance_from_optimum(problem: Problem, counted: Tally) -> float:
    """The largest distance of a hyperparameter from its optimum, in its own error bars."""
    distances = np.abs(counted.gradient + hyperprior_slopes(problem)) / np.sqrt(2 * counted.count + 1)
    return float(distances.max(initial=0, where=problem.description.free))


def reestimate(problem: Problem, counted: Tally) -> Problem:
    hyper = problem.hyper.copy()
    for index in np.flatnonzero(problem.description.free):
        prior = problem.description.priors[index]
        hyper[index] = _solve(prior, hyper[index], counted.squares[index], counted.count[index])
    return replace(problem, hyper=hyper, blur=counted.blur)


def _solve(prior: Hyperprior, old: float, squares: float, count: float) -> float:
    def slope(log_value: float) -> float:
        value = np.exp(log_value)
        return (squares + _ANCHOR) * (old / value) ** 2 - count - _ANCHOR + prior.slope(value)

    low, high = _LOG_RANGE
    if slope(low) <= 0 or slope(high) >= 0:
        return float(np.exp(low if slope(low) <= 0 else high))
    return float(np.exp(optimize.brentq(slope, low, high, xtol=1e-10)))
