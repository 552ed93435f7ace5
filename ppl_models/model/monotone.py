"""Predictions that can move only one way with some inputs, by the signs of weights (Sill, 1997).

Most of each layer's units rise with those inputs, and pass that on by positive weights. The rest never see
them. Every unit sees the free inputs, so the two kinds still act together. Outputs of the noise read only the
units that do not rise, since noise can move a mean too.
"""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, InputWarp

_RISING = 0.75  # Of a layer's units.
FREE = np.nan  # In place of a sign. A weight whose sign is 0 is held at zero.
# A signed weight is sd * SIZE * softplus(STEEPNESS * raw - MIDDLE). Most are then near zero, so units differ.
STEEPNESS, MIDDLE, SIZE = 4.0, 3.0, 1.0


def signs_of(network: Network, directions: dict[int, int], locations: int) -> Array:
    """Return each weight's sign, given features' directions and the number of outputs that follow them."""
    signs = np.full(network.size, FREE)
    if warp := network.find(InputWarp):
        by_warp = signs[network.parts[warp]].reshape(len(warp.names), -1)
        by_warp[np.isin(warp.features * warp.channels, list(directions))] = 1
        first = network.layers.sizes[0] - len(warp.further_inputs)
        further = enumerate(warp.further_inputs, first)
        directions = directions | {at: directions[each] for at, each in further if each in directions}
    inputs, ways = list(directions), np.array(list(directions.values()))
    sources, passed = inputs, ways
    for depth, (matrix, _) in enumerate(network.layers.split(signs[network.parts[network.layers]])):
        rising = int(np.ceil(_RISING * len(matrix))) if depth < len(network.hidden) else locations
        matrix[:rising, sources], matrix[rising:, sources] = passed, 0
        sources, passed = list(range(rising)), np.ones(rising)
    if direct := network.find(Direct):
        matrix = direct.matrix(signs[network.parts[direct]])
        matrix[:locations, inputs], matrix[locations:, inputs] = ways, 0
    return signs


def from_raw(raw: Array, signs: Array, free: Array) -> Array:
    """Return w / sd, which is `free` where a weight has no sign."""
    return np.where(np.isnan(signs), free, signs * SIZE * np.logaddexp(0, STEEPNESS * raw - MIDDLE))


def to_raw(standard: Array, signs: Array, free: Array) -> Array:
    """Return the standard normal values for which `from_raw` gives these."""
    size = np.maximum(np.abs(standard) / SIZE, 1e-12)
    raw = (size + np.log(-np.expm1(-size)) + MIDDLE) / STEEPNESS
    return np.where(np.isnan(signs), free, raw * np.abs(signs))
