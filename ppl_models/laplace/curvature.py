"""The misfit's curvature in the weights, three ways."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Array, random_rows, row_chunks
from ppl_models.laplace.factors import Curvature, MatrixCurvature, RootCurvature
from ppl_models.laplace.problem import Problem

CURVATURES = ("gauss-newton", "exact", "differences")
_SKETCH_RANK = 160
_MOST_SKETCHED_CELLS = 40_000_000
_RESOLVED = 1e-12  # Of the strongest direction's square, in single precision.
_ROWS_PER_WEIGHT = 0.7  # Under this, the rows-by-rows form is the quicker.


def _root_blocks(problem: Problem, weights: Array) -> Iterator[Array]:
    description = problem.description
    for chunk in row_chunks(len(problem.rows), description.network.rows_per_chunk):
        run = problem.run(weights, chunk)
        for root in problem.likelihood_at(chunk).information_roots(run.outputs):
            yield description.network.pull_back(run, root, by_row=True)


def gauss_newton(problem: Problem, weights: Array, multiplier: float = 1.0) -> Curvature:
    """J' (Fisher information) J, in whichever form is smaller. `multiplier` scales up a sample of rows."""
    observations = len(problem.rows) * problem.description.network.outputs
    if problem.rough and min(observations, len(weights)) > _SKETCH_RANK:
        return _sketch(problem, weights, multiplier)
    if observations < _ROWS_PER_WEIGHT * len(weights):
        return RootCurvature(
            np.hstack(list(_root_blocks(problem, weights)), dtype=float) * np.sqrt(multiplier)
        )
    matrix = np.zeros((len(weights), len(weights)))
    for block in _root_blocks(problem, weights):
        double = block.astype(float, copy=False)
        matrix += double @ double.T
    matrix *= multiplier
    return MatrixCurvature(matrix)


def _sketch(problem: Problem, weights: Array, multiplier: float) -> RootCurvature:
    """The strongest directions, by random probes (Halko and others, 2011), and the rest's diagonal."""
    kept = random_rows(
        len(problem.rows), _MOST_SKETCHED_CELLS // (len(weights) * problem.description.network.outputs)
    )
    multiplier *= len(problem.rows) / len(kept)
    blocks = list(_root_blocks(problem.take(kept), weights))
    variance = (1 / problem.precision(weights)).astype(np.float32)
    # Each probe is a sum of a few observations' gradients, so that all of them are seen.
    probes = np.zeros((len(weights), _SKETCH_RANK), np.float32)
    rng = np.random.default_rng(0)
    for block in blocks:
        for chunk in row_chunks(block.shape[1], _SKETCH_RANK):
            part = block[:, chunk]
            probes[:, : part.shape[1]] += part * rng.choice(np.array([-1, 1], np.float32), part.shape[1])
    probes *= variance[:, None]
    span = np.vstack([block.T @ probes for block in blocks], dtype=float)
    strength, axes = np.linalg.eigh(span.T @ span)
    resolved = strength > _RESOLVED * strength[-1]
    span = (span @ (axes[:, resolved] / np.sqrt(strength[resolved]))).astype(np.float32)
    parts = np.split(span, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    root = np.sum([block @ part for block, part in zip(blocks, parts, strict=True)], axis=0).astype(float)
    rest = sum(np.einsum("kr,kr->k", block, block) for block in blocks) - np.einsum("kr,kr->k", root, root)
    return RootCurvature(root * np.sqrt(multiplier), np.maximum(rest, 0) * multiplier)


def hessian_product(problem: Problem, weights: Array, direction: Array) -> Array:
    """Pearlmutter's exact product, by carrying the direction as an imaginary part."""
    tiny = 1e-30
    return problem.misfit(weights + 1j * tiny * direction)[1].imag / tiny


def gradient_difference(problem: Problem, weights: Array, direction: Array, step: float = 1e-5) -> Array:
    ahead, behind = (problem.misfit(weights + sign * step * direction)[1] for sign in (1, -1))
    return (ahead - behind) / (2 * step)


def hessian(problem: Problem, weights: Array, method: str) -> Array:
    # Censored values' chances take no complex outputs.
    product = hessian_product if method == "exact" and problem.rows.censoring is None else gradient_difference
    matrix = np.array([product(problem, weights, direction) for direction in np.eye(len(weights))])
    return (matrix + matrix.T) / 2


def curvature_by(method: str, problem: Problem, weights: Array) -> tuple[Curvature, int]:
    """The curvature, and how many negative eigenvalues were set to zero."""
    if method == "gauss-newton":
        return gauss_newton(problem, weights), 0
    values, vectors = np.linalg.eigh(hessian(problem, weights, method))
    clipped = int(np.sum(values < -1e-8 * np.abs(values).max()))
    return MatrixCurvature((vectors * np.maximum(values, 0)) @ vectors.T), clipped
