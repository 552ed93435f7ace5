"""Candidate models, fitted by the Laplace method on folds and scored on their held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.laplace.committee import Committee, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.forecast import Forecast
from ppl_models.outcomes.skewed import lopsidedness
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.series.forecasting import forecast_fold
from ppl_models.tables.folds import Fold, are_known

_LEAST_MASS = 1e-4  # Below it, a difference of distribution functions is mostly rounding.
_SLIGHT = 0.025  # Of the target's mean absolute deviation.


class MissedTotal(NamedTuple):
    """How far, and how surely, a fold's means miss the total of its training rows."""

    size: float  # In the target's mean absolute deviations for each row.
    lopsidedness: float


@dataclass(frozen=True)
class Trial:
    """One candidate's Laplace fits on the folds, and their predictions."""

    recipe: Recipe
    training: Training
    description: Description  # On the first fold.
    noise: Array  # For each target, the members' mean noise scale in the model's units.
    evidence_per_row: float
    rows: Array  # Those held out; -1 for rows of known groups.
    forecast: Forecast
    comparable: Array  # Each one's log density, or its log probability if the target is a count.
    fits: tuple[tuple[Posterior, Rows, Rows], ...]  # Each fold's, with its training rows and its test rows.

    @property
    def title(self) -> str:
        """The model's title, with its kind of start."""
        return self.description.title + (f", {self.training.start} start" if self.recipe.hidden else "")

    @cached_property
    def residuals(self) -> Array:
        """The residuals in the units of the noise, as (target, held-out row); NaN where a value says nothing
        of it.
        """
        pieces = []
        for posterior, _, test in self.fits:
            scaled = posterior.description.scaled(test)
            f = posterior.ensembles[0].outputs(test.x).mean(axis=0)
            residuals = posterior.outcome.sized(test.sizes).residuals(f, scaled.y)
            pieces.append(
                residuals if scaled.censoring is None else np.where(scaled.censoring, np.nan, residuals)
            )
        return np.hstack(pieces)

    @property
    def typical_residual(self) -> Array:
        """A robust sd of each target's residuals."""
        known = (np.abs(values[~np.isnan(values)]) for values in self.residuals)
        return np.array([np.quantile(values, 0.68) if len(values) else 1.0 for values in known])

    @cached_property
    def missed_totals(self) -> list[MissedTotal]:
        """The miss of each fold and target whose means miss the total of its own training rows more than
        slightly.
        """
        missed = []
        for posterior, train, _ in self.fits:
            for y, mean in zip(train.y, posterior.sized(train.sizes).moments(train.x)[0], strict=True):
                size = abs(train.counts @ (y - mean)) / (train.counts @ np.abs(y - np.median(y)) + 1e-150)
                if size > _SLIGHT:
                    missed.append(MissedTotal(size, lopsidedness(y - mean, train.counts)))
        return missed

    @property
    def bias(self) -> float:
        """The surest of those misses, in standard errors."""
        return max((each.lopsidedness for each in self.missed_totals), default=0.0)

    @property
    def largest_miss(self) -> float:
        """The largest of those misses."""
        return max((each.size for each in self.missed_totals), default=0.0)


@dataclass(frozen=True)
class Trials:
    """The rows, the folds and the workers on which candidates are tried."""

    layout: Layout
    rows: Rows
    folds: list[Fold]
    workers: Workers
    seed: int
    forecasts: bool = True  # Whether series get their outlooks, which a mere probe can do without.

    def run(self, entries: Sequence[tuple[Recipe, Training]], members: int = 1) -> list[Trial]:
        """Fit each candidate on every fold, with so many members, and score it."""
        counts = [members if recipe.hidden else 1 for recipe, _ in entries]
        tasks = [
            partial(
                train_member,
                recipe,
                self.layout,
                fold.training_rows(self.rows),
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
        descriptions = [describe(recipe, self.layout, fold.training_rows(self.rows)) for fold in self.folds]
        forecasts, comparable, evidences, fits = [], [], [], []
        for fold, description, members in zip(self.folds, descriptions, by_fold, strict=True):
            posterior, test = Committee.of(description, members).posterior, fold.predicted_rows(self.rows)
            forecasts.append(
                forecast_fold(posterior, self.layout.timeline if self.forecasts else None, fold, self.rows)
            )
            fits.append((posterior, fold.training_rows(self.rows), test))
            logs = forecasts[-1].log_density
            if (
                not description.outcome.discrete
                and is_count(self.rows.y).all()
                and self.rows.censoring is None
                and not (self.forecasts and self.layout.timeline)
            ):
                # A density can spike on whole numbers; a count model is scored on the mass around them.
                mass = posterior.sized(test.sizes).per_target(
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
            np.where(are_known(self.folds), -1, np.concatenate([fold.predicted for fold in self.folds])),
            *scores,
            tuple(fits),
        )
