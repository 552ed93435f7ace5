"""Predictions set beside what was observed: their scores, their calibration and their worst rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import special

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes.calibration import Calibration, coverage, neighbour_correlation, normal_scores
from ppl_models.outcomes.density import Density
from ppl_models.outcomes.ranking import concordance, ranking_scores
from ppl_models.rows import Rows

_TRIMMED_TO = 0.9


def prefixes(targets: Sequence[str]) -> list[str]:
    """Return what each target's columns begin with, which is nothing if there is only one."""
    return [f"{target}_" for target in targets] if len(targets) > 1 else [""]


@dataclass(frozen=True)
class Forecast(ABC):
    """Predictions of some rows, beside their observed targets."""

    y: Array  # (target, row)
    log_density: Array  # (target, row)
    mean: Array  # (response, row)
    weights: Array | None = field(default=None, kw_only=True)

    loss_name: ClassVar[str]  # What users call the average of `losses`.

    @staticmethod
    def joined[T: Forecast](pieces: Sequence[T]) -> T:
        """Return the rows of several forecasts, in turn."""
        present = [name for name, array in vars(pieces[0]).items() if array is not None]
        return type(pieces[0])(
            **{name: np.hstack([getattr(each, name) for each in pieces]) for name in present}
        )

    def at(self, rows: Array) -> Self:
        """Return the forecast of some of the rows."""
        return type(self)(**{name: each[..., rows] for name, each in vars(self).items() if each is not None})

    def mixed(self, forecasts: Sequence[Self], shares: Array) -> Self:
        """Return its rows, as forecast by a mixture of these forecasts of them."""
        log_density = special.logsumexp(
            [each.log_density for each in forecasts], axis=0, b=shares[:, None, None]
        )
        mean = np.average([each.mean for each in forecasts], axis=0, weights=shares)
        return replace(self, log_density=log_density, mean=mean)

    @property
    def row_log_density(self) -> Array:
        """Each row's log density, summed over the targets."""
        return self.log_density.sum(axis=0)

    @property
    def row_weights(self) -> Array:
        """Each row's weight, which is 1 if there are none."""
        return np.ones(self.y.shape[1]) if self.weights is None else self.weights

    def average(self, values: Array) -> Any:
        """Return the weighted mean over the rows."""
        return np.average(values, axis=-1, weights=self.weights)

    def scores(self, targets: Sequence[str]) -> dict[str, float]:
        """Return the scores that `score` reports, by name."""
        return {"rows": self.y.shape[1], "log_density": float(self.average(self.row_log_density))}

    def coverages(self) -> list[float]:
        """Return the share of rows in each target's 90% interval, by the PIT. Classes have none."""
        return []

    def is_in_order(self) -> bool:
        """Return whether the first target's predictions surely rank the rows, by Spearman's correlation."""
        return False

    @abstractmethod
    def observed_and_sd(self) -> tuple[Array, Array]:
        """Return the values whose means are the responses, and their predicted sds, each (response, row)."""

    @abstractmethod
    def plain_guess(self, training: Rows, rows: Rows) -> Array:
        """Return the means for these rows of a model that knows the training targets and no input."""

    @abstractmethod
    def baseline_scores(
        self, mean: Array, outcome: Density, scales: Array | float = 1.0
    ) -> tuple[Array, dict[str, Any]]:
        """Return each row's log density and the plainest scores of a baseline that gives only `mean`."""

    @abstractmethod
    def losses(self, mean: Array) -> tuple[Array, float]:
        """Return each row's loss, as (target, row), and the power of their average that people quote."""

    @abstractmethod
    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        """Return how well the stated uncertainty matches the errors.

        `regions` are masks over the rows, and `x` places the rows so that alike ones are near.
        """

    @abstractmethod
    def least_expected(self, responses: Sequence[Any], numbers: Array, count: int) -> list[dict[str, Any]]:
        """Return the rows that were predicted worst, as the report lists them."""


@dataclass(frozen=True)
class NumberForecast(Forecast):
    """A forecast of numbers. Each array is (target, row), and `pit` is the predictive cdf at y."""

    sd: Array
    lower: Array
    upper: Array
    pit: Array
    censoring: Array | None = field(default=None, kw_only=True)

    loss_name = "error"

    @property
    def sides(self) -> Array:
        """The side on which each value is censored, or 0."""
        return np.zeros(self.y.shape, int) if self.censoring is None else self.censoring

    def mixed(self, forecasts: Sequence[Self], shares: Array) -> Self:
        """Return the mixture's forecast.

        Its intervals are only the mean of theirs. Coverage is judged by the PIT, which is exact.
        """
        mixture = super().mixed(forecasts, shares)
        squares = [each.sd**2 + (each.mean - mixture.mean) ** 2 for each in forecasts]
        lower, upper, pit = np.average([(each.lower, each.upper, each.pit) for each in forecasts], 0, shares)
        return replace(mixture, sd=np.sqrt(np.average(squares, 0, shares)), lower=lower, upper=upper, pit=pit)

    def errors(self, predicted: Array | None = None) -> Array:
        """Return y less its prediction.

        A censored row's counts only if the prediction is on the wrong side of it.
        """
        errors = self.y - (self.mean if predicted is None else predicted)
        return np.where(self.sides * errors < 0, 0.0, errors)

    def concordances(self, predicted: Array) -> tuple[float, ...]:
        """Return each target's concordance if censoring leaves errors unknown, and otherwise nothing."""
        if self.censoring is None:
            return ()
        by_target = zip(self.y, self.censoring, predicted, strict=True)
        return tuple(concordance(*each, self.row_weights) for each in by_target)

    def covered(self, level: float = 0.9) -> Array:
        """Return which values lie in their intervals, whose `level` this is.

        A censored row is judged by its PIT.
        """
        inside = (self.lower <= self.y) & (self.y <= self.upper)
        return np.where(self.sides == 0, inside, np.abs(self.pit - 0.5) <= level / 2)

    def scores(
        self, targets: Sequence[str], crps: Array | None = None, level: float = 0.9
    ) -> dict[str, float]:
        summary, weights = super().scores(targets), self.row_weights
        for at, (prefix, errors) in enumerate(zip(prefixes(targets), np.abs(self.errors()), strict=True)):
            order = np.argsort(errors)
            scaled = weights[order] * max(1, 1 / weights.mean())
            kept = np.diff(np.minimum(scaled.cumsum(), np.ceil(_TRIMMED_TO * scaled.sum())), prepend=0)
            own = {
                "log_density": self.average(self.log_density[at]),
                "rmse": np.sqrt(self.average(errors**2)),
                "mae": self.average(errors),
                "trimmed_mse": np.average(errors[order] ** 2, weights=kept),
                **({} if crps is None else {"crps": self.average(crps[at])}),
                "coverage": self.average(self.covered(level)[at]),
            }
            if self.censoring is not None:
                own["censored"] = self.average(self.censoring[at] != 0)
                own["concordance"] = concordance(self.y[at], self.censoring[at], self.mean[at], weights)
            summary |= {prefix + name: float(value) for name, value in own.items()}
        return summary

    def coverages(self) -> list[float]:
        return self.average(np.abs(self.pit - 0.5) <= 0.45).tolist()

    def is_in_order(self) -> bool:
        pairs = pd.DataFrame(np.column_stack([self.mean[0], self.y[0]]))
        return bool(pairs.corr("spearman").iloc[0, 1] > 2.5 / len(pairs) ** 0.5)

    def observed_and_sd(self) -> tuple[Array, Array]:
        """Return the targets and their predicted sds.

        A censored value counts as its mean beyond the limit, were the noise normal.
        """
        sides, sd = self.sides, np.maximum(self.sd, 1e-150)
        hazard = np.sqrt(2 / np.pi) / special.erfcx(sides * (self.y - self.mean) / sd / np.sqrt(2))
        return np.where(sides == 0, self.y, self.mean + sides * sd * hazard), self.sd

    def plain_guess(self, training: Rows, rows: Rows) -> Array:
        return np.outer(training.y @ training.counts / (training.units @ training.counts), rows.units)

    def losses(self, mean: Array) -> tuple[Array, float]:
        return self.errors(mean) ** 2, 0.5

    def baseline_scores(
        self, mean: Array, outcome: Density, scales: Array | float = 1.0
    ) -> tuple[Array, dict[str, Any]]:
        """Return a baseline's log densities and RMSE.

        Its noise is normal, with the sd of these very errors, which if anything flatters it. It is in
        proportion to each row's entry in `scales`.
        """
        rmse, errors = np.sqrt(self.average(self.errors(mean) ** 2)), self.y - mean
        sd = np.maximum(np.sqrt(self.average((self.errors(mean) / scales) ** 2)), 1e-150)[:, None] * scales
        sides = self.sides
        plainest = {"rmse": tuple(rmse.tolist()), "concordance": self.concordances(mean)}
        if outcome.discrete:
            mass = special.ndtr((0.5 - np.abs(errors)) / sd) - special.ndtr((-0.5 - np.abs(errors)) / sd)
            return np.log(np.maximum(mass, 1e-300)).sum(axis=0), plainest
        # Where our score is a probability, so is its: that of reaching the heap or the limit.
        sides = np.where(np.isin(self.y, outcome.heaps), np.where(self.y > self.y.min(), 1, -1), sides)

        def logs(sd: Array) -> Array:
            exact = -((errors / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
            return np.where(sides == 0, exact, special.log_ndtr(-sides * errors / sd)).sum(axis=0)

        tried = (logs(sd * factor) for factor in (np.geomspace(0.5, 4, 25) if sides.any() else [1]))
        return max(tried, key=self.average), plainest

    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        scores, weights = normal_scores(self.pit), self.row_weights
        named = list(zip(targets, scores, strict=True))
        parts, searched = [], len(regions) * len(named)
        for target, values in named:
            for name, rows in regions.items():
                own = None if clusters is None else clusters[rows]
                parts.append(coverage(target, name, values[rows], searched, weights[rows], own))
        standard = np.where(self.sides == 0, (self.y - self.mean) / np.maximum(self.sd, 1e-150), scores)
        return Calibration(
            overall=tuple(
                coverage(target, "overall", values, 1, weights, clusters) for target, values in named
            ),
            worst_region=min(parts, key=lambda part: (part.chance, part.coverage), default=None),
            central=tuple(self.average(np.abs(self.pit - 0.5) < 0.25).tolist()),
            chi_squared=tuple(self.average(standard**2).tolist()),
            neighbour_correlation=neighbour_correlation(x, scores),
        )

    def least_expected(self, responses: Sequence[Any], numbers: Array, count: int) -> list[dict[str, Any]]:
        beyond = np.abs(self.errors()) / (self.upper - self.lower + 1e-3 * self.sd)
        shown = {"observed": self.y, "predicted": self.mean, "90% from": self.lower, "to": self.upper}
        return [
            {"row": numbers[row]}
            | ({"target": responses[at]} if len(responses) > 1 else {})
            | {name: values[at, row] for name, values in shown.items()}
            for at, row in np.transpose(
                np.unravel_index(np.argsort(-beyond, axis=None)[:count], beyond.shape)
            )
        ]


@dataclass(frozen=True)
class ClassForecast(Forecast):
    """A forecast of classes, whose `mean` holds their probabilities."""

    loss_name = "log loss"

    @classmethod
    def of(cls, y: Array, probabilities: Array, weights: Array | None = None) -> Self:
        """Return the forecast for probabilities that are (class, row)."""
        observed = np.take_along_axis(probabilities, y.astype(int), axis=0)
        return cls(y, np.log(np.maximum(observed, 1e-300)), probabilities, weights=weights)

    @property
    def happened(self) -> Array:
        """Whether each class was the observed one, as (class, row)."""
        return np.arange(len(self.mean))[:, None] == self.y

    @property
    def right(self) -> Array:
        """Whether each row's likeliest class was the observed one."""
        return self.mean.argmax(axis=0) == self.y[0]

    def confusion(self) -> Array:
        """Return the confusion matrix, as (observed class, predicted class)."""
        happened = self.happened * (1 if self.weights is None else self.weights)
        return happened @ np.eye(len(self.mean), dtype=int)[self.mean.argmax(axis=0)]

    def scores(self, targets: Sequence[str], positive: int = 1) -> dict[str, float]:
        squares = (self.mean - self.happened) ** 2
        # Two classes are scored on the positive one's probability, as scikit-learn does.
        scored = [positive] if len(squares) == 2 else range(len(squares))
        ranked = np.array(
            [ranking_scores(self.mean[at], self.happened[at], self.row_weights) for at in scored]
        )
        ranked = ranked[~np.isnan(ranked[:, 0])]
        own = {"accuracy": self.average(self.right), "brier": self.average(squares[scored].sum(axis=0))}
        own |= zip(
            ("roc_auc", "average_precision"),
            ranked.mean(axis=0) if len(ranked) else [np.nan] * 2,
            strict=True,
        )
        return super().scores(targets) | {name: float(value) for name, value in own.items()}

    def observed_and_sd(self) -> tuple[Array, Array]:
        return 1.0 * self.happened, np.sqrt(self.mean * (1 - self.mean))

    def plain_guess(self, training: Rows, rows: Rows) -> Array:
        counts = np.bincount(training.y[0].astype(int), training.counts, len(self.mean))
        return np.outer(counts / counts.sum(), np.ones(len(rows)))

    def losses(self, mean: Array) -> tuple[Array, float]:
        return -self.of(self.y, mean).log_density, 1.0

    def baseline_scores(
        self, mean: Array, outcome: Density, scales: Array | float = 1.0
    ) -> tuple[Array, dict[str, Any]]:
        other = self.of(self.y, mean, self.weights)
        scores = other.scores(())
        return other.row_log_density, {"accuracy": scores["accuracy"], "concordance": (scores["roc_auc"],)}

    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        excess, error = mean_and_error(self.mean.max(axis=0) - self.right, clusters, self.weights)
        return Calibration(overconfidence=excess, overconfidence_error=error)

    def least_expected(self, responses: Sequence[Any], numbers: Array, count: int) -> list[dict[str, Any]]:
        return [
            {
                "row": numbers[row],
                "observed": responses[int(self.y[0, row])],
                "predicted": responses[int(self.mean[:, row].argmax())],
                "probability given to the observed class": np.exp(self.log_density[0, row]),
            }
            for row in np.argsort(self.log_density[0])[:count]
        ]
