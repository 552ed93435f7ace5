"""Which rows to try next. A batch is chosen greedily, on joint draws of the function.

To reach a goal, each row adds most to the batch's expected improvement on the best row so far. To learn, it
most lowers the doubt over the whole space (MacKay, 1992).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from ppl_models.answers.design_space import DesignSpace
from ppl_models.answers.leftovers import Leftovers
from ppl_models.arrays import Array, random_rows
from ppl_models.errors import InputError
from ppl_models.files.table import Table
from ppl_models.outcomes.requests import read_bounds
from ppl_models.posterior.functions import Function
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.targets import Targets

_POOL, _SHORTLIST, _MOST_CANDIDATES, _WATCHED = 1200, 30, 4000, 400
_FEW_ROWS = 300
_MARGIN = 0.25  # Of an input's range in training. A row gets no credit for what lies further out.
_SOFTNESS = 0.1  # Of a draw's usual doubt: a row that just fails to improve may still be the next best.


@dataclass(frozen=True)
class Goal:
    aim: str | float
    response: int
    limits: dict[int, tuple[float, float]]

    @classmethod
    def of(cls, goal: Any, target: Any, limits: Any, targets: Targets) -> Self:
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
            targets.position(name): read_bounds(each) or (None, None) for name, each in (limits or {}).items()
        }
        closed = {
            at: (-np.inf if low is None else low, np.inf if high is None else high)
            for at, (low, high) in ends.items()
        }
        return cls(aim, targets.position(target), closed)

    def merit(self, values: Array) -> Array:
        """(draw, row) from (draw, response, row)."""
        own = values[:, self.response]
        return (
            own
            if self.aim == "maximise"
            else -own
            if self.aim == "minimise"
            else -np.abs(own - float(self.aim))
        )

    def allowed(self, values: Array) -> Array:
        within = [(low <= values[:, at]) & (values[:, at] <= high) for at, (low, high) in self.limits.items()]
        return np.all([np.ones_like(values[:, 0], bool), *within], axis=0)


@dataclass(frozen=True)
class Chooser:
    posterior: Posterior
    functions: list[Function]
    encoder: Encoder
    known: Array  # The training rows, or some of them.
    goal: Goal
    leftovers: Leftovers | None = None

    def minding(self, rows: Rows | None) -> Self:
        """With the residuals of the training rows, if those are a few plain numbers."""
        plain = rows is not None and rows.censoring is None and rows.sizes is None and rows.weights is None
        if (
            rows is None
            or not plain
            or len(rows) > _FEW_ROWS
            or self.encoder.targets.labels
            or self.goal.aim == "learn"
        ):
            return self
        at = self.goal.response
        return replace(self, leftovers=Leftovers.of(rows.x, rows.y[at] - self._values(rows.x)[:, at]))

    def _held_near(self, x: Array) -> tuple[Array, Array]:
        """The rows moved back to the margin, since tanh levels off, and how far that is."""
        held = x.copy()
        for feature, column in self.encoder.first_features:
            if isinstance(column, Number):
                low, high = column.encode(np.array([column.low, column.high]))[0]
                held[feature] = x[feature].clip(low - _MARGIN * (high - low), high + _MARGIN * (high - low))
        return held, np.linalg.norm(x - held, axis=0)

    def _values(self, x: Array) -> Array:
        values = np.array([function.per_unit(x) for function in self.functions])
        if self.leftovers is not None:
            values[:, self.goal.response] += self.leftovers.at(x)
        return values

    def choose(self, x: Array, count: int) -> Array:
        """Positions of distinct rows."""
        distinct = np.sort(np.unique(x, axis=1, return_index=True)[1])
        held, beyond = self._held_near(x[:, distinct])
        values, count, discount = self._values(held), min(count, len(distinct)), 1 / (1 + beyond)
        if self.goal.aim == "learn":
            return distinct[
                self._most_telling(held, values, count, discount * self.goal.allowed(values).mean(axis=0))
            ]
        return distinct[self._most_promising(values, count, discount)]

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

    def _most_telling(self, x: Array, values: Array, count: int, discount: Array) -> list[int]:
        _, sd, doubt = self.posterior.moments(x) / self.posterior.outcome.size
        noise = np.sqrt(np.maximum(sd**2 - doubt**2, 1e-6 * sd**2))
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
        kept = np.flatnonzero(space.allows(table))
        if not len(kept):
            raise InputError("No candidate is left within the bounds and at the fixed values.")
        x = self.encoder.encode(table.at(kept))[0]
        if len(kept) > _MOST_CANDIDATES:
            rough = replace(self, functions=self.functions[:: len(self.functions) // 20 + 1], leftovers=None)
            parts = np.array_split(np.arange(len(kept)), len(kept) // _MOST_CANDIDATES + 1)
            listed = np.concatenate([part[rough.choose(x[:, part], count + _SHORTLIST)] for part in parts])
            kept, x = kept[listed], x[:, listed]
        return table.frame.iloc[kept[self.choose(x, count)]]

    def within(self, space: DesignSpace, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """A random search, and then a finer one around its best rows and the best that are known."""

        def encoded(values: Array) -> Array:
            return self.encoder.encode(Table(space.frame(values)))[0]

        values = space.draw(_POOL + count, rng)
        if self.goal.aim != "learn":
            known = self._values(self.known)
            ranked = np.argsort(
                -np.where(
                    self.goal.allowed(known).mean(axis=0) > 0.5, self.goal.merit(known).mean(axis=0), -np.inf
                )
            )
            values = np.hstack(
                [values, space.near(space.values_of(self.known[:, ranked[:5]]), _POOL // 2, rng)]
            )
            values = values[:, self.choose(encoded(values), count + _SHORTLIST)]
            values = np.hstack([values, space.near(values[:, : count + 5], _POOL, rng)])
        return space.frame(values[:, self.choose(encoded(values), count)])
