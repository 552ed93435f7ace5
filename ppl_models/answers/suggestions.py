"""Which rows to try next. A batch is chosen greedily, on joint draws of the function.

To reach a goal, each row adds most to the batch's expected improvement on the best row so far. To learn, it
most lowers the uncertainty over the whole space (MacKay, 1992).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from ppl_models.answers.design_space import DesignSpace
from ppl_models.answers.residual_process import ResidualProcess
from ppl_models.arrays import Array, random_rows
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.files.text import listed
from ppl_models.options import readers
from ppl_models.posterior.functions import FunctionDraw
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.targets import Targets

_POOL, _SHORTLIST, _MOST_CANDIDATES, _WATCHED = 1200, 30, 4000, 400
_FEW_ROWS = 300
_NEGLIGIBLE_NOISE, _FEWEST_TO_SHOW_NOISE = 0.2, 30  # In sds of the target; rows.
_HOPELESS, _UNLIKELY = 0.02, 0.25  # Chances of meeting the limits.
_MARGIN = 0.25  # Of an input's range in training. A row gets no credit for what lies further out.
_SOFTNESS = 0.1  # Of a draw's usual sd: a row that just fails to improve may still be the next best.


@dataclass(frozen=True)
class Goal:
    """What a search aims at, for which response, and the limits on the others."""

    aim: str | float
    response: int
    limits: dict[int, tuple[float, float]]

    @classmethod
    def of(cls, goal: Any, target: Any, limits: Any, targets: Targets) -> Self:
        """Check the arguments of `suggest`."""
        aim: Any = (
            {"maximize": "maximise", "minimize": "minimise"}.get(goal, goal)
            if isinstance(goal, str)
            else goal
        )
        if aim not in ("maximise", "minimise", "learn") and not (
            isinstance(aim, Real) and np.isfinite(float(aim))
        ):
            raise InputError(f"goal must be maximise, minimise, learn or a number to hit; got {goal!r}.")
        if target is None and aim != "learn" and len(targets.responses) > (2 if targets.labels else 1):
            raise InputError(f"Name the goal's target, one of {', '.join(map(repr, targets.responses))}.")
        if not isinstance(limits, Mapping | None):
            raise InputError(f"limits must map targets to a low and a high value; got {limits!r}.")
        ends = {
            targets.position(name): readers.bounds("A limit", each) or (None, None)
            for name, each in (limits or {}).items()
        }
        closed = {
            at: (-np.inf if low is None else low, np.inf if high is None else high)
            for at, (low, high) in ends.items()
        }
        return cls(aim, targets.position(target), closed)

    def merit(self, values: Array) -> Array:
        """Return how good each value is for the goal, as (draw, row), from (draw, response, row)."""
        own = values[:, self.response]
        if self.aim == "maximise":
            return own
        return -own if self.aim == "minimise" else -np.abs(own - float(self.aim))

    def allowed(self, values: Array) -> Array:
        """Return whether every limit is met, as (draw, row)."""
        return self.excess(values) == 0

    def excess(self, values: Array) -> Array:
        """Return how far the limits are passed, in sds of their responses over these rows, as (draw, row)."""
        total = np.zeros_like(values[:, 0])
        for at, (low, high) in self.limits.items():
            own = values[:, at]
            total += np.abs(own - own.clip(low, high)) / (own.std() or 1)
        return total


@dataclass(frozen=True)
class BatchSelector:
    """The greedy choice of a batch of rows for a goal."""

    posterior: Posterior
    functions: list[FunctionDraw]
    encoder: Encoder
    known: Array  # The training rows, or some of them.
    goal: Goal
    residual_process: ResidualProcess | None = None
    exhausted: Array | None = None  # (feature, row): rows of which another try would tell nothing.

    def given_training_rows(self, rows: Rows | None) -> Self:
        """Return a copy that knows the training rows' residuals, and which of them need no second try."""
        selector = self._with_residual_process(rows)
        return replace(selector, exhausted=rows.x) if rows and not self._is_noisy(rows) else selector

    def _is_noisy(self, rows: Rows) -> bool:
        """Return whether the noise is worth a second try, by repeated rows if there are any.

        A fit to very few rows cannot tell noise from its own uncertainty.
        """
        if self.encoder.targets.labels:
            return True
        setting, y = np.unique(rows.x, axis=1, return_inverse=True)[1], rows.y
        if repeats := len(rows) - setting.max() - 1:
            means = np.array([np.bincount(setting, each) for each in y]) / np.bincount(setting)
            variance = np.square(y - means[:, setting]).sum(axis=1) / repeats
        elif len(rows) < _FEWEST_TO_SHOW_NOISE:
            return False
        else:
            _, sd, mean_sd = self.posterior.moments(self.known)
            variance = np.median(sd**2 - mean_sd**2, axis=1)
        at = self.goal.response
        return bool(variance[at] > _NEGLIGIBLE_NOISE**2 * y[at].var())

    def _with_residual_process(self, rows: Rows | None) -> Self:
        """Return a copy with a process for the training rows' residuals, if those are a few plain numbers."""
        if rows is None or len(rows) > _FEW_ROWS or self.goal.aim == "learn" or self.encoder.targets.labels:
            return self
        if any(each is not None for each in (rows.censoring, rows.sizes, rows.weights)):
            return self
        at = self.goal.response
        return replace(
            self, residual_process=ResidualProcess.of(rows.x, rows.y[at] - self._values(rows.x)[:, at])
        )

    def _held_near(self, x: Array) -> tuple[Array, Array]:
        """Return the rows moved back to the margin, since tanh levels off, and how far that is."""
        held = x.copy()
        for feature, column in self.encoder.first_features:
            if isinstance(column, Number):
                low, high = column.encode(np.array([column.low, column.high]))[0]
                held[feature] = x[feature].clip(low - _MARGIN * (high - low), high + _MARGIN * (high - low))
        return held, np.linalg.norm(x - held, axis=0)

    def _values(self, x: Array) -> Array:
        values = np.array([function.per_unit(x) for function in self.functions])
        if self.residual_process is not None:
            values[:, self.goal.response] += self.residual_process.at(x)
        return values

    def choose(self, x: Array, count: int) -> Array:
        """Return positions of distinct rows. Exhausted ones only fill what the others leave of the batch."""
        distinct = np.sort(np.unique(x, axis=1, return_index=True)[1])
        tried = np.zeros(len(distinct), bool)
        if self.exhausted is not None:
            # Rounded, since a suggested value has been through its column's own units.
            both = np.hstack([x[:, distinct], self.exhausted]).round(9) + 0
            settings = np.unique(both, axis=1, return_inverse=True)[1]
            tried = np.isin(settings[: len(distinct)], settings[len(distinct) :])
        chosen = self._best(x, distinct[~tried], count)
        return np.concatenate([chosen, self._best(x, distinct[tried], count - len(chosen))])

    def _best(self, x: Array, positions: Array, count: int) -> Array:
        if not (count := min(count, len(positions))):
            return positions[:0]
        held, beyond = self._held_near(x[:, positions])
        values, discount = self._values(held), 1 / (1 + beyond)
        allowed = self.goal.allowed(values).mean(axis=0)
        if allowed.max() < _HOPELESS:
            return positions[np.argsort(self.goal.excess(values).mean(axis=0), kind="stable")[:count]]
        if self.goal.aim == "learn":
            return positions[self._most_informative(held, values, count, discount * allowed)]
        return positions[self._most_promising(values, count, discount)]

    def unmet_limits(self, x: Array) -> list[str]:
        """Return what to tell the user if some of these rows are unlikely to meet the limits."""
        if not self.goal.limits:
            return []
        chances = self.goal.allowed(self._values(x)).mean(axis=0)
        names = listed(self.encoder.targets.responses[at] for at in self.goal.limits)
        if chances.max() < _HOPELESS:
            return [f"The limits on {names} cannot be met by any row that was open. These rows come nearest."]
        if unlikely := np.count_nonzero(chances < _UNLIKELY):
            return [f"{unlikely} of these {len(chances)} rows are unlikely to meet the limits on {names}."]
        return []

    def _most_promising(self, values: Array, count: int, discount: Array) -> list[int]:
        known, merit, allowed = self._values(self.known), self.goal.merit(values), self.goal.allowed(values)
        best = np.where(self.goal.allowed(known), self.goal.merit(known), merit.min()).max(axis=1)
        softness = _SOFTNESS * np.median(merit.std(axis=0)) + 1e-12
        chosen: list[int] = []
        for _ in range(count):
            excess = (merit - best[:, None]) / softness
            # Its tail is heavy, so that rows far below the best still have an order.
            gain = np.where(excess > 0, excess + 1, 1 / (1 + np.abs(excess)) ** 3)
            worth = np.mean(gain * (allowed + 1e-12), axis=0) * discount
            worth[chosen] = -1
            chosen.append(int(worth.argmax()))
            best = np.where(allowed[:, chosen[-1]], np.maximum(best, merit[:, chosen[-1]] + softness), best)
        return chosen

    def _most_informative(self, x: Array, values: Array, count: int, discount: Array) -> list[int]:
        _, sd, function_sd = self.posterior.moments(x) / self.posterior.outcome.size
        noise = np.sqrt(np.maximum(sd**2 - function_sd**2, 1e-6 * sd**2))
        apart = (
            (values - values.mean(axis=0)).swapaxes(0, 1)
            / np.sqrt(len(values))
            / np.median(noise, axis=1)[:, None, None]
        )
        noise, watched = noise / np.median(noise, axis=1)[:, None], random_rows(x.shape[1], _WATCHED)
        chosen: list[int] = []
        for _ in range(count):
            total, seen = np.square(apart).sum(axis=1) + noise**2, apart[..., watched]
            worth = (
                np.sum(np.sum(apart * (seen @ seen.swapaxes(1, 2) @ apart), axis=1) / total, axis=0)
                * discount
            )
            worth[chosen] = -1
            chosen.append(at := int(worth.argmax()))
            # Potter's update: the draws as they would be once that row had been seen.
            own, step = apart[..., [at]], 1 / (total[:, at] + noise[:, at] * np.sqrt(total[:, at]))
            apart = apart - step[:, None, None] * own * (own.swapaxes(1, 2) @ apart)
        return chosen

    def among(self, table: Table, space: DesignSpace, count: int) -> pd.DataFrame:
        """Return the best of a table's candidates that lie within the space."""
        kept = np.flatnonzero(space.allows(table))
        if not len(kept):
            raise InputError("No candidate is left within the bounds and at the fixed values.")
        x = self.encoder.encode(table.at(kept))[0]
        if len(kept) > _MOST_CANDIDATES:
            rough = replace(
                self, functions=self.functions[:: len(self.functions) // 20 + 1], residual_process=None
            )
            parts = np.array_split(np.arange(len(kept)), len(kept) // _MOST_CANDIDATES + 1)
            listed = np.concatenate([part[rough.choose(x[:, part], count + _SHORTLIST)] for part in parts])
            kept, x = kept[listed], x[:, listed]
        return table.passed_on(table.frame).iloc[kept[self.choose(x, count)]]

    def within(self, space: DesignSpace, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Return rows from a random search, and then a finer one around its best rows and the best that are
        known.
        """

        def encoded(values: Array) -> Array:
            return self.encoder.encode(Table(space.frame(values)))[0]

        values = space.draw(_POOL + count, rng)
        if self.goal.aim != "learn":
            known = self._values(self.known)
            is_allowed = self.goal.allowed(known).mean(axis=0) > 0.5
            ranked = np.argsort(-np.where(is_allowed, self.goal.merit(known).mean(axis=0), -np.inf))
            values = np.hstack(
                [values, space.near(space.values_of(self.known[:, ranked[:5]]), _POOL // 2, rng)]
            )
            values = values[:, self.choose(encoded(values), count + _SHORTLIST)]
            values = np.hstack([values, space.near(values[:, : count + 5], _POOL, rng)])
        return space.frame(values[:, self.choose(encoded(values), count)])
