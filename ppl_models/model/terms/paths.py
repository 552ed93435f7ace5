"""Each series' slow path and its size, which put many series on one footing for the network.

They are found by least squares before the network is fitted, together with straight effects of the inputs,
so that a path does not take up what an input explains. The network then sees no time but the calendar.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint, Term
from ppl_models.timeline import Timeline

_FEWEST_STEPS, _USUAL_KNOTS, _MOST_KNOTS = 4, 12, 100  # Between knots, so that a path is not its rows.
_STIFFNESS = 0.01  # Just enough to carry a path over knots that have no rows.
_POOLED_ROWS = 2  # That a series' spread borrows from the typical one.
_LEAST_SPREAD = 1e-4  # In the model's units: what single-precision layers resolve.


class Levelled(NamedTuple):
    """One target's least-squares fit. Arrays have a first axis of series."""

    paths: Array  # (series, knot)
    gains: Array  # The size of what is left for the network.
    noises: Array  # The size of what straight effects leave of that.
    misfit: float  # Minus the log likelihood, up to a constant.


def _between(knots: Array, steps: Array) -> tuple[Array, Array]:
    """Return the knot below each step, and the share of the next one."""
    position = np.interp(steps, knots, np.arange(len(knots)))
    below = np.minimum(position.astype(int), len(knots) - 2)
    return below, position - below


class Levelling:
    """The least-squares problem of some rows' paths."""

    def __init__(self, timeline: Timeline, x: Array, groups: tuple[int, ...]) -> None:
        self.keys, self.series = np.unique(timeline.keys(x), return_inverse=True)
        steps = timeline.steps(x)
        span = max(np.ptp(steps), 1)
        # Knots that were closer than a season would take the season for a change of level.
        longest = timeline.year if span >= 0.9 * timeline.year > 0 else span / _USUAL_KNOTS
        count = int(np.clip(span / max(longest, timeline.cycle, _FEWEST_STEPS), 1, _MOST_KNOTS)) + 1
        self.knots = steps.min() + np.linspace(0, span, count)
        below, share = _between(self.knots, steps)
        cells, rows = self.series * count + below, np.tile(np.arange(len(steps)), 2)
        self.design = sparse.csr_array(
            (np.append(1 - share, share), (rows, np.append(cells, cells + 1))),
            (len(steps), len(self.keys) * count),
        )
        rises = sparse.kron(sparse.eye_array(len(self.keys)), np.diff(np.eye(count), axis=0))
        self.solver = splu(sparse.csc_array(self.design.T @ self.design + _STIFFNESS * rises.T @ rises))
        self.inputs = (x - x.mean(axis=1, keepdims=True)).T
        self.inputs[:, [timeline.feature, *groups]] = 0
        self.fast_inputs = self._less_paths(self.inputs)

    def _paths(self, values: Array) -> Array:
        return self.solver.solve(self.design.T @ values)

    def _less_paths(self, values: Array) -> Array:
        return values - self.design @ self._paths(values)

    def spreads(self, values: Array) -> Array:
        """Return each series' root mean square, drawn a little towards the typical one if that is less."""
        rows, squares = np.bincount(self.series), np.bincount(self.series, values**2)
        typical = np.median(squares / rows)
        borrowed = _POOLED_ROWS * np.where(
            squares < 1e-6 * typical, typical, np.minimum(typical, squares / rows)
        )
        return np.maximum(np.sqrt((squares + borrowed) / (rows + _POOLED_ROWS)), _LEAST_SPREAD)

    def fit(self, z: Array) -> Levelled:
        """Fit one target. Effects are equal, or in proportion to each series' spread if that fits better."""
        fast, tried = self._less_paths(z), []
        own = self.spreads(fast)
        for sizes in (np.full(len(own), np.median(own)), own):
            design = self.fast_inputs * (sizes / own)[self.series, None]
            gram = design.T @ design + np.eye(design.shape[1])
            slopes = np.linalg.solve(gram, design.T @ (fast / own[self.series]))
            paths = self._paths(z - sizes[self.series] * (self.inputs @ slopes))
            noises = self.spreads(fast - sizes[self.series] * (self.fast_inputs @ slopes))
            gains = sizes * np.median(self.spreads(z - self.design @ paths) / sizes)
            misfit = float(np.log(noises)[self.series].sum())
            tried.append(Levelled(paths.reshape(len(own), -1), gains, noises, misfit))
        return min(tried, key=lambda each: each.misfit)

    def describing(self, levelled: Levelled) -> tuple[Array, Array]:
        """Return slopes of the features that are constant within series, and the levels that they leave."""
        from sklearn.linear_model import RidgeCV

        first = self.inputs[np.unique(self.series, return_index=True)[1]]
        fixed = (self.inputs == first[self.series]).all(axis=0) & (np.ptp(first, axis=0) > 0)
        slopes, levels = np.zeros(len(fixed)), self.design @ levelled.paths.ravel()
        levels = np.bincount(self.series, levels) / np.bincount(self.series)
        if fixed.any() and len(levels) > 2:
            slopes[fixed] = RidgeCV(np.geomspace(1e-3, 1e4, 15)).fit(first[:, fixed], levels).coef_
        return slopes, levels - first @ slopes


@dataclass(frozen=True, eq=False)
class Paths(Term):
    """The outputs become path + slopes * features + gain * outputs, and any log noise gets its series' own.

    Arrays are (target, series, ...). They end with one more series, which stands for any new one.
    """

    timeline: Timeline
    keys: Array
    knots: Array  # In steps.
    paths: Array
    slopes: Array  # (target, feature): of those that describe whole series.
    gains: Array
    log_noises: Array  # Of no targets, unless the noise varies.
    spreads: Array  # (target,): the sd of a new series' level.
    outputs: int

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        timeline, x = blueprint.timeline, blueprint.x
        if timeline is None or not timeline.series or blueprint.linked is None or x is None:
            return None
        levelling = Levelling(timeline, x, blueprint.groups)
        fits = [levelling.fit(z) for z in blueprint.linked]
        slopes, levels = map(np.array, zip(*map(levelling.describing, fits), strict=True))
        slopes[:, list(blueprint.monotone)] = 0
        first = x[:, np.unique(levelling.series, return_index=True)[1]]
        paths = np.array([each.paths for each in fits]) - (slopes @ first)[..., None]
        log_gains, log_noises = np.log([[each.gains for each in fits], [each.noises for each in fits]])

        def with_mean(values: Array) -> Array:
            return np.concatenate([values, values.mean(axis=1, keepdims=True)], axis=1)

        count = len(levelling.keys)
        between = np.maximum(levels.var(axis=1), paths[..., -1].var(axis=1)) * (count + 1) / max(count - 1, 1)
        return cls(
            timeline,
            levelling.keys,
            levelling.knots,
            with_mean(paths),
            slopes,
            np.exp(with_mean(log_gains)),
            with_mean(log_noises)[: blueprint.noise_outputs],
            np.sqrt(between),
            blueprint.outputs,
        )

    @property
    def notes(self) -> list[str]:
        return [f"each of {len(self.keys):,} series has a fitted size, and a path of {len(self.knots)} knots"]

    def passes_on(self, blueprint: Blueprint) -> Blueprint:
        return replace(blueprint, has_paths=True)

    def stretches(self, x: Array) -> Array:
        """Return a number that rows share if they lie between the same knots of one series."""
        cells = (
            self.timeline.places(x, self.keys) * len(self.knots)
            + _between(self.knots, self.timeline.steps(x))[0]
        )
        return np.unique(cells, return_inverse=True)[1]

    def at(self, x: Array) -> Array:
        """Return the paths at encoded rows, as (target, row)."""
        series = self.timeline.places(x, self.keys)
        below, share = _between(self.knots, self.timeline.steps(x))
        return (1 - share) * self.paths[:, series, below] + share * self.paths[:, series, below + 1]

    def prepare(self, inputs: Inputs) -> Inputs:
        x, targets = inputs.dense, len(self.paths)
        series, shape = self.timeline.places(x, self.keys), (self.outputs, x.shape[1])
        gain, offset = np.ones(shape), np.zeros(shape)
        gain[:targets], offset[:targets] = self.gains[:, series], self.at(x) + self.slopes @ x
        offset[targets : targets + len(self.log_noises)] = self.log_noises[:, series]
        dense = x.copy()
        dense[self.timeline.feature] = 0
        return replace(inputs.shifted(offset), dense=dense, gain=gain)
