"""A learned, piecewise linear warp of each numeric input: the thresholds that trees find so easily."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint, Term
from ppl_models.rounding import rounded_knots

RAMPS = 12
ALL_WARPS = "all_warps"
_MOST_UNWARPED_VALUES = 4
_UNIT = 0.3


def _knots(values: Array) -> Array:
    """Return rounded quantiles, with tied ones spread towards their neighbours."""
    quantiles = np.quantile(values, np.linspace(0, 1, RAMPS + 1))
    distinct, which = np.unique(quantiles, return_inverse=True)
    places = np.bincount(which, np.arange(RAMPS + 1)) / np.bincount(which)
    places[0], places[-1] = 0, RAMPS
    return np.interp(np.arange(RAMPS + 1), places, rounded_knots(distinct) if len(distinct) > 1 else distinct)


def _ramps(positions: Array) -> Array:
    """Return each ramp's value, as (warp, ramp, row)."""
    return np.clip(positions[:, None] - np.arange(RAMPS, dtype=positions.dtype)[:, None], 0, 1)


@dataclass(frozen=True, eq=False)
class InputWarp(Term):
    """The warp x + gain * sum(weight * (ramp(x) - mean)) of each numeric feature."""

    features: tuple[int, ...]
    names: tuple[str, ...]  # Of each warp's class.
    knots: Array  # (warp, ramp + 1)
    means: Array  # (warp, ramp)
    gains: Array  # (warp,): they give each warp's centred ramps a mean square of one.
    shared_scale: bool

    shapes_inputs = True

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        if not blueprint.flexible or blueprint.x is None or blueprint.basis is not None:
            return None
        x = blueprint.x[:, random_rows(blueprint.x.shape[1], 10_000)]
        features = [
            at
            for at, values in enumerate(x)
            if len(np.unique(values)) > _MOST_UNWARPED_VALUES
            and at not in (*blueprint.groups, blueprint.time)
        ]
        if not features:
            return None
        knots = np.array([_knots(x[at]) for at in features])
        moments = []
        for values, own in zip(x[features], knots, strict=True):
            ramps = _ramps(np.interp(values, own, np.arange(RAMPS + 1))[None])[0]
            moments.append([*ramps.mean(axis=1), ramps.var(axis=1).mean() ** -0.5])
        by_column = [f"warp:{blueprint.columns[blueprint.column_of_feature[at]]}" for at in features]
        one_class = {"layer": "warps", "shared": "weights"}.get(blueprint.regularisation)
        names = tuple(one_class or name for name in by_column)
        means, gains = np.array(moments)[:, :-1], np.array(moments)[:, -1]
        return cls(tuple(features), names, knots, means, gains, blueprint.shared_scales)

    @property
    def notes(self) -> list[str]:
        shared = f" * {ALL_WARPS}" if self.shared_scale else ""
        return [f"a warp adds {RAMPS} ramps to its input, each with sd = {_UNIT} * scale{shared}"]

    def prepare(self, inputs: Inputs) -> Inputs:
        pairs = zip(inputs.dense[self._warped], self.knots, strict=True)
        positions = [np.interp(values, knots, np.arange(RAMPS + 1)) for values, knots in pairs]
        return replace(inputs, positions=np.array(positions))

    @property
    def size(self) -> int:
        return RAMPS * len(self.features)

    def classes(self) -> Array:
        return np.repeat(np.array(self.names, object), RAMPS)

    def parents(self) -> dict[str, str]:
        return dict.fromkeys(self.names, ALL_WARPS) if self.shared_scale else {}

    def unit(self) -> Array:
        return np.full(self.size, _UNIT)

    def starting_sd(self, sharpness: float) -> Array:
        return np.zeros(self.size)

    @cached_property
    def _warped(self) -> Array:
        return np.array(self.features)

    def _basis(self, inputs: Inputs) -> Array:
        """Return the centred and scaled ramps, as (warp, ramp, row)."""
        assert inputs.positions is not None
        ramps = _ramps(inputs.positions)
        ramps -= self.means.astype(ramps.dtype)[:, :, None]
        ramps *= self.gains.astype(ramps.dtype)[:, None, None]
        return ramps

    def _bends(self, weights: Array, basis: Array) -> Array:
        return (weights.reshape(len(basis), 1, RAMPS) @ basis)[:, 0]

    def values(self, weights: Array, inputs: Inputs) -> list[Array]:
        basis, warped = self._basis(inputs), inputs.dense.astype(np.result_type(weights, inputs.dense))
        warped[self._warped] += self._bends(weights, basis)
        return [inputs.dense, basis, warped]

    def many_values(self, weights: Array, inputs: Inputs) -> Array:
        warped = np.repeat(inputs.dense[None], len(weights), axis=0)
        bends = weights.reshape(len(weights), -1, RAMPS).swapaxes(0, 1) @ self._basis(inputs)
        warped[:, self._warped] += bends.swapaxes(0, 1)
        return warped

    def pull_back(self, weights: Array, values: list[Array], cotangent: Array, gradient: Array) -> Array:
        basis, own = values[1], cotangent[self._warped]
        if gradient.ndim == 1:
            gradient[:] = (basis @ own[:, :, None]).ravel()
        else:
            np.multiply(basis, own[:, None], out=gradient.reshape(basis.shape))
        return cotangent

    def push_forward(self, weights: Array, values: list[Array], step: Array, moved: Array | None) -> Array:
        change = np.zeros_like(values[-1])
        change[self._warped] = self._bends(step, values[1])
        return change
