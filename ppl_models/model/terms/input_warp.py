"""Learned, piecewise linear warps of each numeric input: the thresholds that trees find so easily."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import USUAL_RAMPS, Blueprint, Term
from ppl_models.rounding import rounded_knots
from ppl_models.tuning import TUNING

ALL_WARPS = "all_warps"
_MOST_UNWARPED_VALUES = 4
_UNIT = 0.3  # With the usual number of ramps. Finer ramps share the same variance.


def _knots(values: Array, ramps: int) -> Array:
    """Return rounded quantiles, with tied ones spread towards their neighbours."""
    quantiles = np.quantile(values, np.linspace(0, 1, ramps + 1))
    distinct, which = np.unique(quantiles, return_inverse=True)
    places = np.bincount(which, np.arange(ramps + 1)) / np.bincount(which)
    places[0], places[-1] = 0, ramps
    return np.interp(np.arange(ramps + 1), places, rounded_knots(distinct) if len(distinct) > 1 else distinct)


def _ramp_values(positions: Array, ramps: int) -> Array:
    """Return each ramp's value, as (feature, ramp, row)."""
    values = positions[:, None] - np.arange(ramps, dtype=positions.dtype)[:, None]
    return values.clip(0, 1, out=values)


@dataclass(frozen=True, eq=False)
class InputWarp(Term):
    """The warp x + gain * sum(weight * (ramp(x) - mean)) of each numeric feature.

    Each further channel is one more input of the layers, with bends of its own and no straight part.
    Weights are (channel, feature, ramp).
    """

    features: tuple[int, ...]
    names: tuple[str, ...]  # Of each warp's class, channel after channel.
    knots: Array  # (feature, ramp + 1)
    means: Array  # (feature, ramp)
    gains: Array  # (feature,): they give each feature's centred ramps a mean square of one.
    shared_scale: bool
    reach: float = np.inf  # Beyond so many sds, the straight part levels off within one more.

    shapes_inputs = True

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        if not blueprint.flexible or blueprint.x is None or blueprint.basis is not None:
            return None
        x, count = blueprint.x[:, random_rows(blueprint.x.shape[1], 10_000)], blueprint.ramps
        features = [
            at
            for at, values in enumerate(x)
            if len(np.unique(values)) > _MOST_UNWARPED_VALUES
            and at not in (*blueprint.groups, blueprint.time, *blueprint.unwarped)
        ]
        if not features:
            return None
        knots = np.array([_knots(x[at], count) for at in features])
        moments = []
        for values, own in zip(x[features], knots, strict=True):
            ramps = _ramp_values(np.interp(values, own, np.arange(count + 1))[None], count)[0]
            moments.append([*ramps.mean(axis=1), ramps.var(axis=1).mean() ** -0.5])
        channels = min(blueprint.channels, TUNING.most_warps // len(features))
        endings = ["", *(f":{channel + 1}" for channel in range(1, channels))]
        by_column = [f"warp:{blueprint.column(at)}{ending}" for ending in endings for at in features]
        one_class = {"layer": "warps", "shared": "weights"}.get(blueprint.regularisation)
        names = tuple(one_class or name for name in by_column)
        means, gains = np.array(moments)[:, :-1], np.array(moments)[:, -1]
        reach = TUNING.reach if blueprint.hidden else np.inf
        return cls(tuple(features), names, knots, means, gains, blueprint.shared_scales, reach)

    @property
    def ramps(self) -> int:
        """The number of ramps in each warp."""
        return self.means.shape[1]

    @property
    def channels(self) -> int:
        """The number of warps of each feature."""
        return len(self.names) // len(self.features)

    @property
    def further_inputs(self) -> tuple[int, ...]:
        """The feature behind each input that the further channels add."""
        return self.features * (self.channels - 1)

    @cached_property
    def reaches(self) -> Array:
        """The reach of each feature, as a column. It holds only for those whose training rows go past it.

        Their long tails will bring further such rows. For any other, doubt goes on growing with distance.
        """
        return np.where(np.abs(self.knots).max(axis=1, keepdims=True) > self.reach, self.reach, np.inf)

    @cached_property
    def added_to(self) -> Array:
        """The input that each warp adds to. Those of the further channels are counted from the last."""
        return np.array([*self.features, *range(-len(self.further_inputs), 0)])

    @property
    def notes(self) -> list[str]:
        shared = f" * {ALL_WARPS}" if self.shared_scale else ""
        notes = [
            f"a warp adds {self.ramps} ramps to its input, each with sd = {self._unit:.2g} * scale{shared}"
        ]
        if np.isfinite(self.reaches).any():
            notes.append(f"a long-tailed number's straight part levels off beyond {self.reach:g} sds")
        if self.channels > 1:
            notes.append(f"each number enters by {self.channels} warps; only the first has a straight part")
        return notes

    def passes_on(self, blueprint: Blueprint) -> Blueprint:
        further = (blueprint.column_of_feature[at] for at in self.further_inputs)
        return replace(blueprint, column_of_feature=(*blueprint.column_of_feature, *further))

    def prepare(self, inputs: Inputs) -> Inputs:
        own = inputs.dense[list(self.features)]
        positions = [
            np.interp(x, knots, np.arange(self.ramps + 1)) for x, knots in zip(own, self.knots, strict=True)
        ]
        dense = np.vstack([inputs.dense, np.zeros((len(self.further_inputs), own.shape[1]), own.dtype)])
        near = own.clip(-self.reaches, self.reaches)
        dense[list(self.features)] = near + np.tanh(own - near)
        return replace(inputs, dense=dense, positions=np.array(positions))

    @property
    def size(self) -> int:
        return self.ramps * len(self.names)

    def matrices(self, positions: Array) -> list[Array]:
        return [positions.reshape(-1, self.ramps)]

    def classes(self) -> Array:
        return np.repeat(np.array(self.names, object), self.ramps)

    def parents(self) -> dict[str, str]:
        return dict.fromkeys(self.names, ALL_WARPS) if self.shared_scale else {}

    @property
    def _unit(self) -> float:
        return _UNIT * (USUAL_RAMPS / self.ramps) ** 0.5

    def unit(self) -> Array:
        return np.full(self.size, self._unit)

    def starting_sd(self, sharpness: float) -> Array:
        return np.zeros(self.size)

    def _basis(self, inputs: Inputs) -> Array:
        """Return the centred and scaled ramps, as (feature, ramp, row)."""
        assert inputs.positions is not None
        ramps = _ramp_values(inputs.positions, self.ramps)
        ramps -= self.means.astype(ramps.dtype)[:, :, None]
        ramps *= self.gains.astype(ramps.dtype)[:, None, None]
        return ramps

    def _bends(self, weights: Array, basis: Array) -> Array:
        """Return what the warps add, as (warp, row)."""
        by_feature = weights.reshape(-1, len(basis), self.ramps).swapaxes(0, 1) @ basis
        return by_feature.swapaxes(0, 1).reshape(len(self.names), basis.shape[2])

    def values(self, weights: Array, inputs: Inputs) -> list[Array]:
        basis, warped = self._basis(inputs), inputs.dense.astype(np.result_type(weights, inputs.dense))
        warped[self.added_to] += self._bends(weights, basis)
        return [inputs.dense, basis, warped]

    def many_values(self, weights: Array, inputs: Inputs) -> Array:
        warped, basis = np.repeat(inputs.dense[:, None], len(weights), axis=1), self._basis(inputs)
        by_warp = weights.reshape(len(weights), -1, self.ramps).astype(float)
        for warp, at in enumerate(self.added_to):
            warped[at] += by_warp[:, warp] @ basis[warp % len(basis)]
        return warped.swapaxes(0, 1)

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        basis = values[1]
        own = cotangent[self.added_to].reshape(self.channels, len(basis), -1)
        if gradient.ndim == 1:
            gradient[:] = (basis @ own[..., None]).ravel()
        else:
            np.multiply(basis, own[:, :, None], out=gradient.reshape(self.channels, *basis.shape))
        return cotangent

    def push_forward(self, weights: Array, values: list[Array], step: Array, moved: Array | None) -> Array:
        change = np.zeros_like(values[-1])
        change[self.added_to] = self._bends(step, values[1])
        return change
