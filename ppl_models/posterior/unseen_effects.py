"""What no weight covers: levels that training never saw, and times beyond it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import GroupEffect, KnownLevels, Lookup, Trend

_NODES, _NODE_SHARES = np.polynomial.hermite_e.hermegauss(7)
_MOST_WIDENING = 1.5


class _NewLevel(NamedTuple):
    """The effect of one new level on some rows.

    Its outputs are those of no level, plus `shift`, plus standard normal values times `roots`.
    """

    feature: int
    rows: Array
    shift: Array | float  # (component, output, row)
    roots: Array  # (component, root, output, row)


@dataclass(frozen=True)
class UnseenEffects:
    """The effects of new levels and of times beyond training, at some rows."""

    network: Network
    weights: Array  # (component, weight)
    scale: Array  # (component, class)
    x: Array  # Encoded, but not prepared.

    def moments(self) -> tuple[Array, Array] | None:
        """Return a shift of the outputs, and their covariance as (component, output, output, row)."""
        if not self._new_levels and self._trend is None:
            return None
        outputs, rows = self.network.outputs, self.x.shape[1]
        shift, covariance = (np.zeros((len(self.weights), *[outputs] * axes, rows)) for axes in (1, 2))
        for new in self._new_levels:
            shift[..., new.rows] += new.shift
            covariance[..., new.rows] += np.einsum("ckar,ckbr->cabr", new.roots, new.roots)
        if self._trend is not None:
            trend, place = self._trend
            own = np.arange(trend.width)
            for kind, variance in trend.variance_beyond(place).items():
                covariance[:, own, own] += self._scales(trend, kind)[..., None] ** 2 * variance
        return shift, covariance

    def draw(self, identities: Mapping[int, Array], rng: np.random.Generator) -> Array:
        """Return a draw of what they add to the first component, as (output, row).

        `identities` tell new levels apart, by first feature.
        """
        added = np.zeros((self.network.outputs, self.x.shape[1]))
        for new in self._new_levels:
            which = np.unique(
                identities.get(new.feature, np.arange(len(added.T)))[new.rows], return_inverse=True
            )[1]
            standard = rng.standard_normal((new.roots.shape[1], which.max() + 1))[:, which]
            added[:, new.rows] += (new.shift + np.einsum("ckar,kr->car", new.roots, standard))[0]
        if self._trend is not None:
            trend, place = self._trend
            for kind, variance in trend.variance_beyond(place).items():
                for output, scale in enumerate(self._scales(trend, kind)[0]):
                    added[output] += scale * np.sqrt(variance) * trend.path_beyond(kind, place, rng)
        return added

    def _scales(self, term: Lookup, kind: str) -> Array:
        return self.scale[:, [self.network.classes.index(name) for name in term.named(kind)]]

    @cached_property
    def _trend(self) -> tuple[Trend, Array] | None:
        for term in self.network.lookups:
            if isinstance(term, Trend) and term.horizon(place := term.place(self.x[term.feature])).any():
                return term, place
        return None

    @cached_property
    def _new_levels(self) -> list[_NewLevel]:
        return list(self._find_new_levels())

    def _find_new_levels(self) -> Iterator[_NewLevel]:
        for term in self.network.terms:
            if isinstance(term, KnownLevels):
                if len(rows := np.flatnonzero(~self.x[term.features].any(axis=0))):
                    yield self._like_known_levels(term, rows)
            elif isinstance(term, GroupEffect):
                rows = np.flatnonzero(term.place(self.x[term.feature]) < 0)
                if len(rows):
                    yield self._shifted(term, rows) if term.shapes_inputs else self._added(term, rows)

    def _added(self, term: GroupEffect, rows: Array) -> _NewLevel:
        roots = self._scales(term, "group")[:, :, None] * np.eye(term.width, self.network.outputs)
        return _NewLevel(term.feature, rows, 0.0, np.repeat(roots[..., None], len(rows), axis=-1))

    def _shifted(self, term: GroupEffect, rows: Array) -> _NewLevel:
        """Return the effect of a new level's learned input, by quadrature.

        A row is given the first level, whose weight is set to each node in turn.
        """
        inputs = term.with_place(self.network.prepare(self.x[:, rows]), np.zeros(len(rows)))
        weights = self.weights.astype(float)
        outputs = []
        for node in _NODES:
            weights[:, self.network.parts[term].start] = node * self._scales(term, "shift")[:, 0]
            outputs.append(self.network.run_many(weights, inputs))
        shares = (_NODE_SHARES / _NODE_SHARES.sum())[:, None, None]
        mean = np.sum(shares * (each := np.stack(outputs, axis=1)), axis=1)
        return _NewLevel(
            term.feature, rows, mean - outputs[len(_NODES) // 2], np.sqrt(shares) * (each - mean[:, None])
        )

    def _like_known_levels(self, term: KnownLevels, rows: Array) -> _NewLevel:
        """Return a normal distribution with the known levels' mean, and their spread widened for their
        number.
        """
        x, outputs, count = self.x[:, rows], [], term.codes.shape[1]
        for code in (np.zeros(len(term.codes)), *term.codes.T):
            x[term.features] = code[:, None]
            outputs.append(self.network.run_many(self.weights.astype(float), self.network.prepare(x)))
        mean, widening = np.mean(outputs[1:], axis=0), min((count + 1) / max(count - 1, 1), _MOST_WIDENING)
        roots = (np.stack(outputs[1:], axis=1) - mean[:, None]) * np.sqrt(widening / count)
        return _NewLevel(term.feature, rows, mean - outputs[0], roots)
