"""The kernels' tables. Warps, groups and the trend each read one, and indexed features a row of weights."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.blocks import zeros
from ppl_models.sampling.compiling import compiled
from ppl_models.sampling.lanes import WIDTH, load, repeated, store
from ppl_models.sampling.wiring import Encoded, Wiring


@compiled
def unpack(weights: Array, wiring: Wiring) -> Array:
    """Return the weights in their slots, with every table filled in."""
    slots, first_layer = zeros(len(wiring.order)), wiring.layers[1]
    for slot, weight in enumerate(wiring.order):
        if weight >= 0:
            slots[np.uintp(slot)] = weights[np.uintp(weight)]
    for feature in wiring.indexed:
        for unit in range(0, first_layer.size, WIDTH):
            own, bias = load(slots, feature.slot + unit), first_layer.biases + unit
            store(slots, bias, load(slots, bias) + repeated(feature.common) * own)
            store(slots, feature.slot + unit, repeated(feature.step) * own)
    for number, warp in enumerate(wiring.warps):
        table, means, height = slots[warp.slot :], wiring.ramp_means[number], np.float32(0)
        for ramp in range(len(means)):
            height -= means[ramp] * table[ramp + 1]
        for cell in range(len(means) + 1):
            height += table[cell]
            table[cell] = warp.gain * height
    for trend in wiring.trends:
        table = slots[trend.table :]
        for weight in range(wiring.trend_basis.shape[0]):
            value = slots[trend.slot + weight]
            for cell in range(wiring.trend_basis.shape[1]):
                table[cell] += value * wiring.trend_basis[weight, cell]
    return slots


@compiled
def gradient_of(sums: Array, wiring: Wiring, weights: int) -> Array:
    """Return the gradient in the weights from that in the slots, by the transpose of `unpack`."""
    first_layer = wiring.layers[1]
    for feature in wiring.indexed:
        for unit in range(0, first_layer.size, WIDTH):
            own = repeated(feature.step) * load(sums, feature.slot + unit)
            common = repeated(feature.common) * load(sums, first_layer.biases + unit)
            store(sums, feature.slot + unit, own + common)
    for number, warp in enumerate(wiring.warps):
        table, means = sums[warp.slot :], wiring.ramp_means[number]
        for cell in range(len(means), 0, -1):
            table[cell - 1] += table[cell]
        for ramp in range(len(means)):
            table[ramp + 1] = warp.gain * (table[ramp + 1] - means[ramp] * table[0])
    for trend in wiring.trends:
        for cell in range(wiring.trend_basis.shape[1]):
            value, own = sums[trend.table + cell], sums[trend.slot :]
            for weight in range(wiring.trend_basis.shape[0]):
                own[weight] += value * wiring.trend_basis[weight, cell]
    gradient = np.zeros(weights)
    for slot, weight in enumerate(wiring.order):
        if weight >= 0:
            gradient[np.uintp(weight)] += sums[np.uintp(slot)]
    return gradient


@compiled
def look_up(slots: Array, wiring: Wiring, encoded: Encoded, rows: Array, lines: Array, stride: int) -> None:
    """Add to these rows' lines what their links read, and the weights of their indexed features."""
    for line, row in enumerate(rows):
        for link in range(len(wiring.linked)):
            cell, share = encoded.cells[np.uintp(row), link], encoded.shares[np.uintp(row), link]
            low, high = slots[np.uintp(cell)], slots[np.uintp(cell + 1)]
            lines[np.uintp(line * stride + wiring.linked[link])] += low + share * (high - low)
    first_layer = wiring.layers[1]
    for unit in range(0, first_layer.size if len(wiring.indexed) else 0, WIDTH):
        for line, row in enumerate(rows):
            at = line * stride + first_layer.start + unit
            summed = load(lines, at)
            for entry in range(encoded.starts[np.uintp(row)], encoded.starts[np.uintp(row + 1)]):
                summed = summed + load(slots, encoded.entries[np.uintp(entry)] + unit)
            store(lines, at, summed)


@compiled
def accumulate(
    sums: Array, wiring: Wiring, encoded: Encoded, rows: Array, deltas: Array, stride: int
) -> None:
    """Add these rows' deltas to the sums of the slots that `look_up` read."""
    for line, row in enumerate(rows):
        for link in range(len(wiring.linked)):
            cell, share = encoded.cells[np.uintp(row), link], encoded.shares[np.uintp(row), link]
            delta = deltas[np.uintp(line * stride + wiring.linked[link])]
            sums[np.uintp(cell)] += delta - share * delta
            sums[np.uintp(cell + 1)] += share * delta
    first_layer = wiring.layers[1]
    for unit in range(0, first_layer.size if len(wiring.indexed) else 0, WIDTH):
        for line, row in enumerate(rows):
            lanes = load(deltas, line * stride + first_layer.start + unit)
            for entry in range(encoded.starts[np.uintp(row)], encoded.starts[np.uintp(row + 1)]):
                at = encoded.entries[np.uintp(entry)] + unit
                store(sums, at, load(sums, at) + lanes)
