"""A network, and its training rows, as the arrays that the kernels read.

The kernels keep one line of values for each row: the dense inputs, then each layer's units. They keep the
weights in slots, in single precision, and padded to whole lanes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.network import Network
from ppl_models.model.terms import Direct, InputWarp, Trend
from ppl_models.model.terms.trend import CELLS
from ppl_models.sampling.lanes import WIDTH

_ROWS_AT_ONCE = 50_000
_EMPTY = -1  # In a slot that holds no weight, and so is zero.


class Wiring(NamedTuple):
    """A network's shape. A record array's fields are named in its comment."""

    order: Array  # The weight in each slot.
    layers: Array  # start, size, biases: each layer's place in a line, with the inputs first.
    connections: Array  # source, target, by_source, by_target: two layers, and their matrix in both layouts.
    # An indexed feature has two values, as a category's indicator does, and costs only where it is rare.
    indexed: Array  # slot, common, step: its weights, its common value, and the step to its rare one.
    linked: Array  # The place in a line to which each link adds what it reads from a table.
    warps: Array  # slot, gain: ramps' weights, which become the table of their running sums.
    ramp_means: Array  # (warp, ramp)
    trends: Array  # slot, table: a trend's weights for one output, and its table.
    trend_basis: Array  # (weight, cell)


class Encoded(NamedTuple):
    """The rows, as the kernels read them."""

    x: Array  # (row, dense input)
    cells: Array  # (row, link): the slot that it reads, together with the next one.
    shares: Array  # (row, link): the share of the next one.
    entries: Array  # The slots of the indexed features that have their rare value, row after row.
    starts: Array  # Each row's first entry, and then the number of entries.


def _records(rows: list[Any], whole: str, real: str = "") -> Array:
    fields = [(name, np.int64) for name in whole.split()] + [(name, np.float32) for name in real.split()]
    return np.array(rows, fields)


def _in_lanes(weights: Array) -> Array:
    """Pad the last axis with empty slots."""
    padding = [(0, 0)] * (weights.ndim - 1) + [(0, -weights.shape[-1] % WIDTH)]
    return np.pad(weights, padding, constant_values=_EMPTY)


class _Slots:
    """Slots that are handed out in turn."""

    def __init__(self) -> None:
        self.blocks: list[Array] = []
        self.count = 0

    def add(self, weights: Array) -> int:
        """Give these weights the next slots, and return the first."""
        self.blocks.append(weights.ravel())
        self.count += weights.size
        return self.count - weights.size


@dataclass(frozen=True)
class WiredNetwork:
    """A network, with the features that the kernels index."""

    network: Network
    indexed: Array  # Features.
    common: Array  # Each one's common value, and its rare one.
    rare: Array

    @classmethod
    def of(cls, network: Network, x: Array | None = None) -> "WiredNetwork":
        """Index those features of the encoded rows that have two values, and feed only the first layer."""
        if x is None or any(isinstance(term, Direct) for term in network.terms) or not network.hidden:
            return cls(network, np.zeros(0, int), np.zeros(0), np.zeros(0))
        read = [term.feature for term in network.lookups if term.takes_feature or isinstance(term, Trend)]
        found = []
        for feature, values in enumerate(x):
            low, high = values.min(), values.max()
            lows, highs = np.count_nonzero(values == low), np.count_nonzero(values == high)
            if lows + highs == len(values) and feature not in read:
                found.append((feature, low, high) if lows >= highs else (feature, high, low))
        indexed, common, rare = np.reshape(found, (-1, 3)).T
        return cls(network, indexed.astype(int), common, rare)

    @cached_property
    def _dense(self) -> Array:
        return np.setdiff1d(np.arange(self.network.layers.sizes[0]), self.indexed)

    @property
    def wiring(self) -> Wiring:
        """The arrays from which the kernels read the network's shape."""
        return self._laid_out[0]

    @property
    def links(self) -> Array:
        """Each link's first slot as `table`, its number of `steps`, and the `position` that it reads."""
        return self._laid_out[1]

    @cached_property
    def _laid_out(self) -> tuple[Wiring, Array]:
        network, slots = self.network, _Slots()
        numbers = {term: np.arange(network.size)[part] for term, part in network.parts.items()}
        matrices, biases = zip(*network.layers.split(numbers[network.layers]), strict=True)
        joined = [(depth, depth + 1, matrix) for depth, matrix in enumerate(matrices)]
        joined += [(0, len(matrices), t.matrix(numbers[t])) for t in numbers if isinstance(t, Direct)]
        sizes = [len(self._dense), *network.layers.sizes[1:]]
        starts = np.cumsum([0, *(size + -size % WIDTH for size in sizes)])
        bias_slots = [0, *(slots.add(_in_lanes(each)) for each in biases)]
        connections = []
        for source, target, matrix in sorted(joined, key=lambda each: each[1]):
            matrix = matrix[:, self._dense] if source == 0 else matrix
            by_target = _in_lanes(_in_lanes(matrix.T).T)
            connections.append((source, target, slots.add(_in_lanes(matrix.T)), slots.add(by_target)))
        indexed = [
            (slots.add(_in_lanes(matrices[0][:, feature])), common, rare - common)
            for feature, common, rare in zip(self.indexed, self.common, self.rare, strict=True)
        ]
        links, *tables = self._tables(numbers, slots, starts[-2])
        wiring = Wiring(
            np.concatenate(slots.blocks).astype(np.int32),
            _records(list(zip(starts[:-1], sizes, bias_slots, strict=True)), "start size biases"),
            _records(connections, "source target by_source by_target"),
            _records(indexed, "slot", "common step"),
            links["unit"].astype(np.int32),
            *tables,
        )
        return wiring, links

    def _tables(self, numbers: dict, slots: _Slots, first_output: int) -> tuple[Array, ...]:
        """Return the wiring's links, and what their tables are made from."""
        links, warps, trends = [], [], []
        means, basis, place = np.zeros((0, 0)), np.zeros((0, 0)), 0
        unit_of_input = np.searchsorted(self._dense, np.arange(self.network.layers.sizes[0]))
        for term, own in numbers.items():
            if isinstance(term, InputWarp):
                means, place = np.tile(term.means, (term.channels, 1)), len(term.features)
                for warp, ramps in enumerate(own.reshape(-1, term.ramps)):
                    slot = slots.add(np.append(_EMPTY, ramps))
                    warps.append((slot, term.gains[warp % place]))
                    links.append((unit_of_input[term.added_to[warp]], slot, term.ramps, warp % place))
        for term in self.network.lookups:
            for output, own in enumerate(numbers[term].reshape(term.width, -1)):
                if isinstance(term, Trend):
                    basis = term.basis[:, CELLS : 2 * CELLS + 1]  # Training rows lie in the middle third.
                    table, last = slots.add(np.full(CELLS + 1, _EMPTY)), CELLS
                    trends.append((slots.add(own), table))
                else:  # The first cell is for a row with no level.
                    table, last = slots.add(np.append(_EMPTY, own)), len(own)
                unit = unit_of_input[term.feature] if term.shapes_inputs else first_output + output
                links += [(unit, table, last, place + link) for link in range(term.links)]
            place += term.links
        return (
            _records(links, "unit table steps position"),
            _records(warps, "slot", "gain"),
            means.astype(np.float32),
            _records(trends, "slot table"),
            np.ascontiguousarray(basis, np.float32),
        )

    def encode(self, x: Array) -> Encoded:
        """Return the training rows' features as the kernels read them."""
        pieces = [self._encode(x[:, chunk]) for chunk in row_chunks(x.shape[1], _ROWS_AT_ONCE)]
        dense, cells, shares, entries, counts = map(np.concatenate, zip(*pieces, strict=True))
        return Encoded(dense, cells, shares, entries, np.append(0, np.cumsum(counts)))

    def _encode(self, x: Array) -> tuple[Array, ...]:
        inputs = self.network.prepare(x)
        positions = [] if inputs.positions is None else list(inputs.positions)
        for term in self.network.lookups:
            place = term.place_in(inputs)
            cells, shares = term.cells(place)
            positions += [place * CELLS] if isinstance(term, Trend) else list((cells + 1) * shares)
        read = np.reshape(positions, (-1, x.shape[1]))[self.links["position"]].T
        below = np.minimum(read.astype(int), self.links["steps"] - 1)
        row, feature = np.nonzero(self.common != inputs.dense[self.indexed].T)
        return (
            np.ascontiguousarray(inputs.dense[self._dense].T, np.float32),
            np.ascontiguousarray(self.links["table"] + below, np.int32),
            np.ascontiguousarray(read - below, np.float32),
            self.wiring.indexed["slot"][feature].astype(np.int32),
            np.bincount(row, minlength=x.shape[1]),
        )
