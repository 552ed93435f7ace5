"""A network's layers and input warps as the arrays that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import InputWarp
from ppl_models.model.terms.input_warp import RAMPS
from ppl_models.sampling.inputs import ROWS_PER_PASS
from ppl_models.sampling.lanes import WIDTH

_WORTH_INDEXING = 8  # Features saved. Turning rows into lanes and back costs about as much as these.


class Wiring(NamedTuple):
    """The arrays from which the kernels read a network's shape.

    An indexed feature has two values, as a category's indicator does, and costs only where it is rare.
    """

    sizes: Array  # Of the layers, counting only the inputs that are not indexed.
    order: Array  # The weight in each of the kernels' slots: layers, indexed features' units, then warps.
    warped: Array  # Which of those inputs are warped.
    ramps: Array  # (warp, ramp + 1): the ramps' means, and the gain.
    levels: Array  # (indexed feature, 2): its common value, and the step to its rare one.
    entries: Array  # (entry, 2): a row's place in its pass, and a feature that has its rare value there.
    starts: Array  # Each pass's first entry.
    units: Array  # (link,): the input or output that it adds to, among all layers' units.
    cells: Array  # (link, row): the slot or the trend's cell that it reads.
    shares: Array
    basis: Array  # (output, weight, cell), of the trend.
    transposed: Array


def worth_indexing(x: Array, features: int) -> Array:
    """Return the two-valued features, if there are enough of them for indexing to pay."""
    low, high = x[:features].min(axis=1, keepdims=True), x[:features].max(axis=1, keepdims=True)
    is_low = x[:features] == low
    two_valued = np.flatnonzero((is_low | (x[:features] == high)).all(axis=1) & (low < high)[:, 0])
    saved = np.maximum(share := is_low[two_valued].mean(axis=1), 1 - share).sum()
    return two_valued if saved > _WORTH_INDEXING else two_valued[:0]


def wire(
    network: Network, indexed: Array | None = None, values: Array | None = None, places: Any = ()
) -> Wiring:
    """Return a network's wiring.

    `values` holds the `indexed` features and `places` the lookups'. The kernels' inputs leave both out.
    """
    layers, number = network.layers, np.arange(network.size)
    indexed, values = (
        (np.zeros(0, int), np.zeros((0, 1))) if indexed is None or values is None else (indexed, values)
    )
    dense = np.setdiff1d(np.arange(layers.sizes[0]), indexed)
    first, *rest = layers.blocks(number[network.parts[layers]])
    # Spare slots read any weight, and add nothing to its gradient.
    slots = [first[:, dense], *rest, np.pad(first[:, indexed].T, ((0, 0), (0, -len(first) % WIDTH)))]
    warped, ramps = np.zeros(0, int), np.zeros((0, RAMPS + 1))
    for warp, part in network.parts.items():
        if isinstance(warp, InputWarp):
            slots.append(np.pad(number[part].reshape(-1, RAMPS), ((0, 0), (0, 1))))
            warped, ramps = np.searchsorted(dense, warp.features), np.column_stack([warp.means, warp.gains])
    sizes = np.array([len(dense), *layers.sizes[1:]])
    links = _links(network, places, sum(block.size for block in slots), dense, sizes[:-1].sum())
    order = np.concatenate(
        [*(block.ravel() for block in slots), *(number[network.parts[each]] for each in network.lookups)]
    )
    return Wiring(sizes, order, warped, ramps, *_entries(values), *links)


def _links(network: Network, places: Any, slot: int, dense: Array, first_output: int) -> tuple[Array, ...]:
    """Return the arrays of the lookups.

    The lookups' weights begin at `slot`. The trend's come last, and its cells after them.
    """
    units, cells, shares, basis = [], [], [], np.zeros((0, 0, 0))
    for term, place in zip(network.lookups, places, strict=True):
        (read, share), first, count = term.cells(place), slot, term.size // term.width
        slot += term.size
        if term.basis is not None:
            basis = np.repeat(term.basis[None, :, read.min() : read.max() + 1], term.width, axis=0)
            read, first, count = read - read.min(), slot, basis.shape[2]
        for at in range(term.width):
            units += [
                np.searchsorted(dense, term.feature) if term.shapes_inputs else first_output + at
            ] * len(read)
            cells += list(first + at * count + read)
            shares += list(share)
    shape = len(units), len(places[0]) if units else 0
    links = np.array(units, int), np.array(cells, int).reshape(shape), np.array(shares, float).reshape(shape)
    return *links, basis, np.ascontiguousarray(basis.swapaxes(1, 2))


def _entries(values: Array) -> tuple[Array, Array, Array]:
    low, high = values.min(axis=1), values.max(axis=1)
    common = np.where(np.mean(values == low[:, None], axis=1) >= 0.5, low, high)
    row, feature = np.nonzero((values != common[:, None]).T)
    # Neighbouring entries then have different rows, and seldom wait for each other's sums.
    order = np.lexsort((np.arange(len(row)) - np.searchsorted(row, row), row // ROWS_PER_PASS))
    entries = np.column_stack([row % ROWS_PER_PASS, feature])[order]
    starts = np.searchsorted(row, np.arange(0, values.shape[1] + ROWS_PER_PASS, ROWS_PER_PASS))
    return np.column_stack([common, low + high - 2 * common]), np.ascontiguousarray(entries), starts
