"""The network's outputs and their gradient, compiled, in single precision.

Rows go through all the layers a few dozen at a time, so that their lines stay in the nearest cache.
"""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling import lookups
from ppl_models.sampling.blocks import TILE, add_product, tanh, zeros
from ppl_models.sampling.compiling import inlined, kernel
from ppl_models.sampling.lanes import WIDTH, load, repeated, store
from ppl_models.sampling.wiring import Encoded, Wiring

_ROWS_PER_PASS = 64


@inlined
def _padded(size: int) -> int:
    return size + -size % WIDTH


@kernel
def forward(weights: Array, wiring: Wiring, encoded: Encoded, batch: Array) -> tuple[Array, Array, Array]:
    """Return a batch of rows' outputs as (output, row), and the slots and lines that `backward` needs."""
    count, inputs, layers, last = len(batch), encoded.x.shape[1], wiring.layers, wiring.layers[-1]
    if inputs != layers[0].size or len(weights) <= wiring.order.max():
        raise ValueError("The inputs or the weights do not have the network's shape.")
    slots, stride = lookups.unpack(weights, wiring), last.start + _padded(last.size)
    values, outputs = zeros((count + TILE) * stride), np.empty((last.size, count))
    for first in range(0, count, _ROWS_PER_PASS):
        rows, lines = batch[first : first + _ROWS_PER_PASS], values[first * stride :]
        for line, row in enumerate(rows):
            for unit in range(inputs):
                lines[np.uintp(line * stride + unit)] = encoded.x[np.uintp(row), unit]
        lookups.look_up(slots, wiring, encoded, rows, lines, stride)
        for depth in range(1, len(layers)):
            layer = layers[depth]
            for each in wiring.connections:
                if each.target == depth:
                    source = layers[each.source]
                    shape, strides = (
                        (len(rows), layer.size, source.size),
                        (stride, stride, 1, _padded(layer.size)),
                    )
                    add_product(
                        lines[layer.start :], lines[source.start :], slots[each.by_source :], shape, strides
                    )
            for unit in range(0, layer.size, WIDTH):
                bias = load(slots, layer.biases + unit)
                for line in range(len(rows)):
                    at = line * stride + layer.start + unit
                    summed = load(lines, at) + bias
                    store(lines, at, tanh(summed) if depth < len(layers) - 1 else summed)
        for unit in range(last.size):
            for line in range(len(rows)):
                outputs[unit, np.uintp(first + line)] = lines[np.uintp(line * stride + last.start + unit)]
    return outputs, slots, values


@kernel
def backward(
    cotangent: Array,
    slots: Array,
    values: Array,
    wiring: Wiring,
    encoded: Encoded,
    batch: Array,
    weights: int,
) -> Array:
    """Return the gradient of sum(cotangent * outputs) in the network's so many `weights`."""
    count, layers, last = len(batch), wiring.layers, wiring.layers[-1]
    stride = last.start + _padded(last.size)
    sums, deltas = zeros(len(slots)), zeros(_ROWS_PER_PASS * stride)
    for first in range(0, count, _ROWS_PER_PASS):
        rows, lines = batch[first : first + _ROWS_PER_PASS], values[first * stride :]
        for at in range(0, len(deltas), WIDTH):
            store(deltas, at, repeated(0.0))
        for unit in range(last.size):
            for line in range(len(rows)):
                deltas[np.uintp(line * stride + last.start + unit)] = cotangent[unit, np.uintp(first + line)]
        for depth in range(len(layers) - 1, 0, -1):
            layer = layers[depth]
            for unit in range(0, layer.size, WIDTH):
                in_bias = load(sums, layer.biases + unit)
                for line in range(len(rows)):
                    at = line * stride + layer.start + unit
                    delta, value = load(deltas, at), load(lines, at)
                    if depth < len(layers) - 1:
                        delta = delta - delta * value * value
                        store(deltas, at, delta)
                    in_bias = in_bias + delta
                store(sums, layer.biases + unit, in_bias)
            for each in wiring.connections:
                if each.target == depth:
                    source, own = layers[each.source], deltas[layer.start :]
                    width = _padded(source.size)
                    shape, strides = (layer.size, source.size, len(rows)), (width, 1, stride, stride)
                    add_product(sums[each.by_target :], own, lines[source.start :], shape, strides)
                    if each.source or len(wiring.linked):
                        shape, strides = (len(rows), source.size, layer.size), (stride, stride, 1, width)
                        add_product(deltas[source.start :], own, slots[each.by_target :], shape, strides)
        lookups.accumulate(sums, wiring, encoded, rows, deltas, stride)
    return lookups.gradient_of(sums, wiring, weights)
