"""The network's outputs and their derivatives, in NumPy. Every function accepts complex weights."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.network import Network


def activations(network: Network, weights: Array, x: Array) -> list[Array]:
    """The inputs, each hidden layer and the outputs, all as (unit, row)."""
    values = [x]
    for depth, (matrix, biases) in enumerate(network.layers(weights)):
        summed = matrix @ values[-1]
        summed += biases[:, None]
        values.append(np.tanh(summed, out=summed) if depth < len(network.hidden) else summed)
    if network.has_direct:
        values[-1] += network.direct_matrix(weights) @ x
    return values


def outputs(network: Network, weights: Array, x: Array) -> Array:
    return activations(network, weights, x)[-1]


def _sensitivities(network: Network, weights: Array, values: list[Array], cotangent: Array) -> list[Array]:
    layers = network.layers(weights)
    deltas = [cotangent]
    for depth in range(len(layers) - 1, 0, -1):
        delta, slope = np.dot(layers[depth][0].T, deltas[0]), values[depth] * values[depth]
        delta *= np.subtract(1, slope, out=slope)
        deltas.insert(0, delta)
    return deltas


def pull_back(network: Network, weights: Array, values: list[Array], cotangent: Array) -> Array:
    """Gradient in the weights of sum(cotangent * outputs)."""
    gradient = np.empty_like(weights)
    deltas = _sensitivities(network, weights, values, cotangent)
    for (matrix, biases), delta, sources in zip(network.layers(gradient), deltas, values, strict=False):
        matrix[:] = delta @ sources.T
        biases[:] = delta.sum(axis=1)
    if network.has_direct:
        network.direct_matrix(gradient)[:] = cotangent @ values[0].T
    return gradient


def row_gradients(network: Network, weights: Array, values: list[Array], cotangent: Array) -> Array:
    """As `pull_back`, with the rows kept apart: (weight, row)."""
    gradients = np.empty((network.size, cotangent.shape[1]))
    deltas = _sensitivities(network, weights, values, cotangent)
    for (matrix, biases), delta, sources in zip(network.layers(gradients), deltas, values, strict=False):
        np.multiply(delta[:, None], sources, out=matrix)
        biases[:] = delta
    if network.has_direct:
        np.multiply(cotangent[:, None], values[0], out=network.direct_matrix(gradients))
    return gradients


def output_gradients(network: Network, weights: Array, values: list[Array], output: int) -> Array:
    cotangent = np.zeros_like(values[-1])
    cotangent[output] = 1
    return row_gradients(network, weights, values, cotangent)


def linearised(network: Network, weights: Array, step: Array, x: Array) -> Array:
    """Outputs at weights + step, to first order."""
    values = activations(network, weights, x)
    change = np.zeros_like(x)
    for depth, ((matrix, _), (matrix_step, bias_step)) in enumerate(
        zip(network.layers(weights), network.layers(step), strict=True)
    ):
        change = matrix_step @ values[depth] + bias_step[:, None] + (matrix @ change if depth else 0)
        if depth < len(network.hidden):
            change *= 1 - values[depth + 1] ** 2
    return values[-1] + change + (network.direct_matrix(step) @ x if network.has_direct else 0)


def rows_per_chunk(network: Network) -> int:
    """Rows whose gradients take about 8 MB."""
    return max(256, 1_000_000 // network.size)
