"""The misfit's curvature in the weights, three ways."""

from collections.abc import Iterator

import numpy as np

from ppl_models.arrays import Array, random_rows, row_chunks
from ppl_models.laplace.blocks import BlockCurvature, Coupling
from ppl_models.laplace.factors import Curvature, MatrixCurvature, RootCurvature
from ppl_models.laplace.problem import Problem

CURVATURES = ("gauss-newton", "exact", "differences")
_SKETCH_RANK = 160
_MOST_SKETCHED_CELLS = 40_000_000
_RESOLVED = 1e-12  # Of the strongest direction's square, in single precision.
_ROWS_PER_WEIGHT = 0.7  # Under this, the rows-by-rows form is the quicker.


def _root_blocks(problem: Problem, weights: Array, coupling: Coupling | None) -> Iterator[Array]:
    network = problem.description.network
    for chunk in row_chunks(len(problem.rows), network.rows_per_chunk):
        if coupling is None:
            yield from problem.roots_at(weights, chunk)
            continue
        own = network.own_weights(problem.inputs.take(chunk))
        yield from (coupling.residual(block, own) for block in problem.roots_at(weights, chunk))
        yield from coupling.prior_roots(own)


def gauss_newton(problem: Problem, weights: Array, rows: Array | None = None) -> Curvature | BlockCurvature:
    """Return the curvature J' (Fisher information) J, from all rows or scaled up from these."""
    network, sample = problem.description.network, problem if rows is None else problem.take(rows)
    coupling = Coupling.of(problem, weights) if network.blocked else None
    dense = _in_smaller_form(sample, weights, len(problem.rows) / len(sample.rows), coupling)
    return dense if coupling is None else BlockCurvature(dense, network.dense, coupling)


def _in_smaller_form(
    problem: Problem, weights: Array, multiplier: float, coupling: Coupling | None
) -> Curvature:
    network = problem.description.network
    size, per_row = len(network.dense), network.outputs + sum(term.width for term in network.blocked)
    observations = len(problem.rows) * per_row
    if problem.rough and min(observations, size) > _SKETCH_RANK:
        kept = random_rows(len(problem.rows), _MOST_SKETCHED_CELLS // (size * per_row))
        blocks = list(_root_blocks(problem.take(kept), weights, coupling))
        return _sketch(
            blocks, problem.precision(weights)[network.dense], multiplier * len(problem.rows) / len(kept)
        )
    if observations < _ROWS_PER_WEIGHT * size:
        return RootCurvature(
            np.hstack(list(_root_blocks(problem, weights, coupling)), dtype=float) * np.sqrt(multiplier)
        )
    matrix = np.zeros((size, size))
    for block in _root_blocks(problem, weights, coupling):
        double = block.astype(float, copy=False)
        matrix += double @ double.T
    matrix *= multiplier
    return MatrixCurvature(matrix)


def _sketch(blocks: list[Array], precision: Array, multiplier: float) -> RootCurvature:
    """Return the strongest directions, by random probes (Halko and others, 2011), and the rest's diagonal."""
    variance = (1 / precision).astype(np.float32)
    # Each probe is a sum of a few observations' gradients, so that all of them are seen.
    probes = np.zeros((len(precision), _SKETCH_RANK), np.float32)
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
    """Return Pearlmutter's exact product, by carrying the direction as an imaginary part."""
    tiny = 1e-30
    return problem.misfit(weights + 1j * tiny * direction)[1].imag / tiny


def gradient_difference(problem: Problem, weights: Array, direction: Array, step: float = 1e-5) -> Array:
    """Return the Hessian times a direction, by central differences of the gradient."""
    ahead, behind = (problem.misfit(weights + sign * step * direction)[1] for sign in (1, -1))
    return (ahead - behind) / (2 * step)


def hessian(problem: Problem, weights: Array, method: str) -> Array:
    """Return the misfit's Hessian, `exact` or by `differences`, as (weight, weight)."""
    # Censored values' chances take no complex outputs.
    product = hessian_product if method == "exact" and problem.rows.censoring is None else gradient_difference
    matrix = np.array([product(problem, weights, direction) for direction in np.eye(len(weights))])
    return (matrix + matrix.T) / 2


def curvature_by(method: str, problem: Problem, weights: Array) -> tuple[Curvature | BlockCurvature, int]:
    """Return the curvature, and how many negative eigenvalues were set to zero."""
    if method == "gauss-newton":
        return gauss_newton(problem, weights), 0
    values, vectors = np.linalg.eigh(hessian(problem, weights, method))
    clipped = int(np.sum(values < -1e-8 * np.abs(values).max()))
    return MatrixCurvature((vectors * np.maximum(values, 0)) @ vectors.T), clipped
