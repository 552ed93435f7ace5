"""Candidate models, fitted by the Laplace method on folds and scored on their held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.laplace.committee import Committee, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.tables.folds import Fold, held_out_rows

_LEAST_MASS = 1e-4  # Below it, a difference of distribution functions is mostly rounding.


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    training: Training
    description: Description  # On the first fold.
    noise: Array  # For each target, the members' mean noise scale in the model's units.
    evidence_per_row: float
    rows: Array  # Those held out.
    forecast: Forecast
    comparable: Array  # Each one's log density, or its log probability if the target is a count.

    @property
    def title(self) -> str:
        return self.description.title + (f", {self.training.start} start" if self.recipe.hidden else "")

    @property
    def typical_residual(self) -> Array:
        """For each target, a robust sd of the held-out residuals in the model's units."""
        scale = self.description.outcome.to_model
        return np.quantile(np.abs(scale(self.forecast.y) - scale(self.forecast.mean)), 0.68, axis=1)


@dataclass(frozen=True)
class Trials:
    layout: Layout
    rows: Rows
    folds: list[Fold]
    workers: Workers
    seed: int

    def run(self, entries: Sequence[tuple[Recipe, Training]], members: int = 1) -> list[Trial]:
        counts = [members if recipe.hidden else 1 for recipe, _ in entries]
        tasks = [
            partial(
                train_member,
                recipe,
                self.layout,
                self.rows.take(fold.train),
                training,
                derive_seed(self.seed, number, member),
            )
            for (recipe, training), count in zip(entries, counts, strict=True)
            for number, fold in enumerate(self.folds)
            for member in range(count)
        ]
        trained = iter(self.workers.run(tasks))
        return [
            self._score(*entry, [[next(trained) for _ in range(count)] for _ in self.folds])
            for entry, count in zip(entries, counts, strict=True)
        ]

    def _score(self, recipe: Recipe, training: Training, by_fold: list[list[Member]]) -> Trial:
        descriptions = [describe(recipe, self.layout, self.rows.take(fold.train)) for fold in self.folds]
        forecasts, comparable, evidences = [], [], []
        for fold, description, members in zip(self.folds, descriptions, by_fold, strict=True):
            posterior, test = Committee.of(description, members).posterior, self.rows.take(fold.test)
            forecasts.append(posterior.forecast(test))
            logs = forecasts[-1].log_density
            if not description.outcome.discrete and is_count(self.rows.y).all():
                # A density can spike on whole numbers; a count model is scored on the mass around them.
                mass = posterior.per_target(
                    test.x, lambda each, y: each.cdf(y + 0.5) - each.cdf(y - 0.5), test.y
                )
                logs = np.where(mass > _LEAST_MASS, np.log(np.maximum(mass, _LEAST_MASS)), logs)
            comparable.append(logs.sum(axis=0))
            evidences += [member.evidence.log_evidence / len(fold.train) for member in members]
        noise = np.mean([descriptions[0].split(member.hyper)[1] for member in by_fold[0]], axis=0)
        scores = Forecast.joined(forecasts), np.concatenate(comparable)
        return Trial(
            recipe,
            training,
            descriptions[0],
            noise,
            float(np.mean(evidences)),
            held_out_rows(self.folds),
            *scores,
        )
