"""Candidate models, fitted by the Laplace method on each fold and scored on its held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.laplace.committee import Committee, extend, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe, is_count
from ppl_models.predictive.forecast import Forecast, forecast
from ppl_models.runtime.workers import Workers
from ppl_models.tables.folds import Fold


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    start: str
    descriptions: tuple[Description, ...]  # For each fold.
    members: tuple[Member, ...]
    forecast: Forecast
    comparable: Array  # Each held-out row's log density, or its log probability if the target is a count.
    origin: "Trial | None" = None  # The simpler trial whose members these went on from.

    @property
    def title(self) -> str:
        return self.descriptions[0].title + f", {self.start} start" * bool(self.recipe.hidden)

    @property
    def noise(self) -> Array:
        """For each target, the members' mean noise scale in the model's units."""
        return np.mean([self.descriptions[0].split(member.hyper)[1] for member in self.members], axis=0)

    @property
    def typical_residual(self) -> Array:
        """For each target, a robust sd of the held-out residuals in the model's units."""
        scale = self.descriptions[0].scale_targets
        return np.quantile(np.abs(scale(self.forecast.y) - scale(self.forecast.mean)), 0.68, axis=1)


def _attempt(
    recipe: Recipe,
    layout: Layout,
    x: Array,
    y: Array,
    fold: Fold,
    training: Training,
    seed: int,
    origin: tuple[Description, Member] | None,
) -> tuple[Description, Member, Forecast, Array]:
    rows = x[:, fold.train], y[:, fold.train]
    description = describe(recipe, layout, rows[1])
    if origin is None:
        member = train_member(recipe, layout, *rows, training, seed)
    else:
        member = extend(origin[0], (origin[1].weights, origin[1].hyper), description, *rows, training, seed)
    posterior, x_test, y_test = (
        Committee.of(description, [member]).posterior,
        x[:, fold.test],
        y[:, fold.test],
    )
    found = forecast(posterior, x_test, y_test)
    comparable = found.log_density
    if not (layout.classes or posterior.is_counts) and is_count(y):
        # A density can spike on whole numbers; the mass around them is what a count model is scored on.
        above, below = (forecast(posterior, x_test, y_test + shift).pit for shift in (0.5, -0.5))
        comparable = np.where(above - below > 1e-4, np.log(np.maximum(above - below, 1e-4)), comparable)
    return description, member, found, comparable.sum(axis=0)


@dataclass
class Trials:
    layout: Layout
    x: Array
    y: Array
    folds: list[Fold]
    training: Training
    workers: Workers
    seed: int

    @cached_property
    def held_out_rows(self) -> Array:
        return np.concatenate([fold.test for fold in self.folds])

    def run(
        self,
        entries: Sequence[tuple[Recipe, str]],
        advance: Callable[[], None],
        origin: Trial | None = None,
        repeat: int = 0,
    ) -> list[Trial]:
        """Each entry is a recipe and its start. With an `origin`, fits go on from that trial's members."""
        tasks = []
        for recipe, start in entries:
            for number, fold in enumerate(self.folds):
                # Each task carries its own rows alone, which on a long table is far less to send.
                used = np.concatenate([fold.train, fold.test])
                local = Fold(np.arange(len(fold.train)), np.arange(len(fold.train), len(used)))
                earlier = (origin.descriptions[number], origin.members[number]) if origin else None
                training, seed = replace(self.training, start=start), derive_seed(self.seed, number, repeat)
                tasks.append(
                    partial(
                        _attempt,
                        recipe,
                        self.layout,
                        self.x[:, used],
                        self.y[:, used],
                        local,
                        training,
                        seed,
                        earlier,
                    )
                )
        results, trials = iter(self.workers.run(tasks, advance)), []
        for recipe, start in entries:
            descriptions, members, forecasts, comparable = zip(
                *(next(results) for _ in self.folds), strict=True
            )
            trials.append(
                Trial(
                    recipe,
                    start,
                    descriptions,
                    members,
                    Forecast.joined(forecasts),
                    np.concatenate(comparable),
                    origin,
                )
            )
        return trials
