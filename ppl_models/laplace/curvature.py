"""The misfit's curvature in the weights, three ways."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.laplace.factors import Curvature, MatrixCurvature, RootCurvature
from ppl_models.laplace.problem import Problem

CURVATURES = ("gauss-newton", "exact", "differences")
_ROWS_PER_WEIGHT = 0.7  # Under this, the rows-by-rows form is the quicker.


def _root_blocks(problem: Problem, weights: Array) -> Iterator[Array]:
    description = problem.description
    _, noise, tail = description.split(problem.hyper)
    for chunk in row_chunks(len(problem.rows), description.network.rows_per_chunk):
        run = description.network.run(weights, problem.rows.x[:, chunk])
        for root in description.outcome.information_roots(run.outputs, noise, tail):
            yield description.network.pull_back(run, root, by_row=True)


def gauss_newton(problem: Problem, weights: Array, multiplier: float = 1.0) -> Curvature:
    """J' (Fisher information) J, in whichever form is smaller. `multiplier` scales up a sample of rows."""
    if len(problem.rows) * problem.description.network.outputs < _ROWS_PER_WEIGHT * len(weights):
        return RootCurvature(np.hstack(list(_root_blocks(problem, weights))) * np.sqrt(multiplier))
    matrix = np.zeros((len(weights), len(weights)))
    for block in _root_blocks(problem, weights):
        matrix += block @ block.T
    matrix *= multiplier
    return MatrixCurvature(matrix)


def hessian_product(problem: Problem, weights: Array, direction: Array) -> Array:
    """Pearlmutter's exact product, by carrying the direction as an imaginary part."""
    tiny = 1e-30
    return problem.misfit(weights + 1j * tiny * direction)[1].imag / tiny


def gradient_difference(problem: Problem, weights: Array, direction: Array, step: float = 1e-5) -> Array:
    ahead, behind = (problem.misfit(weights + sign * step * direction)[1] for sign in (1, -1))
    return (ahead - behind) / (2 * step)


def hessian(problem: Problem, weights: Array, method: str) -> Array:
    product = hessian_product if method == "exact" else gradient_difference
    matrix = np.array([product(problem, weights, direction) for direction in np.eye(len(weights))])
    return (matrix + matrix.T) / 2


def curvature_by(method: str, problem: Problem, weights: Array) -> tuple[Curvature, int]:
    """The curvature, and how many negative eigenvalues were set to zero."""
    if method == "gauss-newton":
        return gauss_newton(problem, weights), 0
    values, vectors = np.linalg.eigh(hessian(problem, weights, method))
    clipped = int(np.sum(values < -1e-8 * np.abs(values).max()))
    return MatrixCurvature((vectors * np.maximum(values, 0)) @ vectors.T), clipped
