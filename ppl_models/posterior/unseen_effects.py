"""What no weight covers: levels that training never saw, and times beyond it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.model.terms import GroupEffect, KnownLevels, Lookup, Outlook, Paths, Trend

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
        if not self._new_levels and self._trend is None and self._outlook is None:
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
        if self._outlook is not None:
            own = np.arange(len(self._outlook.means))
            covariance[:, own, own] += self._outlook.variance(self.x)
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
        if self._outlook is not None:
            added[: len(self._outlook.means)] += self._outlook.draw(self.x, rng)
        return added

    def _scales(self, term: Lookup, kind: str) -> Array:
        return self.scale[:, [self.network.classes.index(name) for name in term.named(kind)]]

    @cached_property
    def _outlook(self) -> Outlook | None:
        outlook = self.network.find(Outlook)
        return outlook if outlook and outlook.variance(self.x).any() else None

    @cached_property
    def _trend(self) -> tuple[Trend, Array] | None:
        if (trend := self.network.find(Trend)) is None:
            return None
        outlook = self.network.find(Outlook)
        place = trend.place(outlook.held(self.x) if outlook else self.x)
        return (trend, place) if trend.horizon(place).any() else None

    @cached_property
    def _new_levels(self) -> list[_NewLevel]:
        return list(self._find_new_levels())

    def _find_new_levels(self) -> Iterator[_NewLevel]:
        for term in self.network.terms:
            if isinstance(term, KnownLevels):
                if len(rows := np.flatnonzero(~self.x[term.features].any(axis=0))):
                    yield self._like_known_levels(term, rows)
            elif isinstance(term, Paths):
                if len(rows := np.flatnonzero(term.timeline.places(self.x, term.keys) == len(term.keys))):
                    roots = term.spreads[:, None] * np.eye(len(term.spreads), self.network.outputs)
                    roots = np.tile(roots[..., None], (len(self.weights), 1, 1, len(rows)))
                    yield _NewLevel(term.timeline.series[0], rows, 0.0, roots)
            elif isinstance(term, GroupEffect):
                rows = np.flatnonzero(term.place(self.x) < 0)
                if len(rows):
                    yield self._shifted(term, rows) if term.shapes_inputs else self._added(term, rows)

    def _added(self, term: GroupEffect, rows: Array) -> _NewLevel:
        roots = self._scales(term, "group")[:, :, None] * np.eye(term.width, self.network.outputs)
        gain = self.network.prepare(self.x[:, rows]).gain if self.network.find(Paths) else None
        return _NewLevel(
            term.feature, rows, 0.0, roots[..., None] * (np.ones(len(rows)) if gain is None else gain)
        )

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
