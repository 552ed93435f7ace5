"""Candidate models, fitted by the Laplace method on each fold and scored on its held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.laplace.committee import Committee, extend, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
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
        return self.descriptions[0].title + (f", {self.start} start" if self.recipe.hidden else "")

    @property
    def noise(self) -> Array:
        """For each target, the members' mean noise scale in the model's units."""
        return np.mean([self.descriptions[0].split(member.hyper)[1] for member in self.members], axis=0)

    @property
    def typical_residual(self) -> Array:
        """For each target, a robust sd of the held-out residuals in the model's units."""
        scale = self.descriptions[0].outcome.to_model
        return np.quantile(np.abs(scale(self.forecast.y) - scale(self.forecast.mean)), 0.68, axis=1)


def _attempt(
    recipe: Recipe,
    layout: Layout,
    train: Rows,
    test: Rows,
    training: Training,
    seed: int,
    origin: tuple[Description, Member] | None,
) -> tuple[Description, Member, Forecast, Array]:
    description = describe(recipe, layout, train)
    if origin is None:
        member = train_member(recipe, layout, train, training, seed)
    else:
        member = extend(origin[0], (origin[1].weights, origin[1].hyper), description, train, training, seed)
    posterior = Committee.of(description, [member]).posterior
    forecast = posterior.forecast(test)
    comparable = forecast.log_density
    if not description.outcome.discrete and is_count(train.y).all() and is_count(test.y).all():
        # A density can spike on whole numbers; the mass around them is what a count model is scored on.
        mass = posterior.per_target(test.x, lambda each, y: each.cdf(y + 0.5) - each.cdf(y - 0.5), test.y)
        comparable = np.where(mass > 1e-4, np.log(np.maximum(mass, 1e-4)), comparable)
    return description, member, forecast, comparable.sum(axis=0)


@dataclass
class Trials:
    layout: Layout
    rows: Rows
    folds: list[Fold]
    training: Training
    workers: Workers
    seed: int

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
                rows = self.rows.take(fold.train), self.rows.take(fold.test)
                earlier = (origin.descriptions[number], origin.members[number]) if origin else None
                training, seed = replace(self.training, start=start), derive_seed(self.seed, number, repeat)
                tasks.append(partial(_attempt, recipe, self.layout, *rows, training, seed, earlier))
        results, trials = iter(self.workers.run(tasks, advance)), []
        for recipe, start in entries:
            descriptions, members, forecasts, comparable = zip(
                *(next(results) for _ in self.folds), strict=True
            )
            joined = Forecast.joined(forecasts), np.concatenate(comparable)
            trials.append(Trial(recipe, start, descriptions, members, *joined, origin))
        return trials
