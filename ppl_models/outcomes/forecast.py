"""Predictions set beside what was observed: their scores, their calibration and their worst rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes.calibration import Calibration, coverage, neighbour_correlation, normal_scores

_TRIMMED_TO = 0.9


def prefixes(targets: Sequence[str]) -> list[str]:
    return [f"{target}_" for target in targets] if len(targets) > 1 else [""]


@dataclass(frozen=True)
class Forecast(ABC):
    y: Array  # (target, row)
    log_density: Array  # (target, row)
    mean: Array  # (response, row)

    @staticmethod
    def joined[T: Forecast](pieces: Sequence[T]) -> T:
        return type(pieces[0])(*map(np.hstack, zip(*(vars(piece).values() for piece in pieces), strict=True)))

    def at(self, rows: Array) -> Self:
        return type(self)(*(array[:, rows] for array in vars(self).values()))

    @property
    def row_log_density(self) -> Array:
        return self.log_density.sum(axis=0)

    def scores(self, targets: Sequence[str]) -> dict[str, float]:
        return {"rows": self.y.shape[1], "log_density": float(self.row_log_density.mean())}

    @abstractmethod
    def rival(self, mean: Array, discrete: bool) -> tuple[Array, dict[str, Any]]:
        """For a baseline that predicts only `mean`: each row's log density, and its plainest score."""

    @abstractmethod
    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        """`regions` are masks over the rows, and `x` places the rows so that alike ones are near."""

    @abstractmethod
    def least_expected(
        self, responses: Sequence[Any], numbers: Array, count: int
    ) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class NumberForecast(Forecast):
    sd: Array
    lower: Array
    upper: Array
    pit: Array

    def scores(self, targets: Sequence[str], crps: Array | None = None) -> dict[str, float]:
        summary = super().scores(targets)
        for at, prefix in enumerate(prefixes(targets)):
            y = self.y[at]
            errors = np.sort(np.abs(y - self.mean[at]))
            own = {
                "log_density": self.log_density[at].mean(),
                "rmse": np.sqrt(np.mean(errors**2)),
                "mae": errors.mean(),
                "trimmed_mse": np.mean(errors[: int(np.ceil(_TRIMMED_TO * len(y)))] ** 2),
                **({} if crps is None else {"crps": crps[at].mean()}),
                "coverage": np.mean((self.lower[at] <= y) & (y <= self.upper[at])),
            }
            summary |= {prefix + name: float(value) for name, value in own.items()}
        return summary

    def rival(self, mean: Array, discrete: bool) -> tuple[Array, dict[str, Any]]:
        """Its noise is normal, with the sd of these very errors, which if anything flatters it."""
        errors = np.abs(self.y - mean)
        rmse = np.sqrt(np.mean(errors**2, axis=1))
        sd = np.maximum(rmse, 1e-150)[:, None]
        if discrete:
            logs = np.log(
                np.maximum(special.ndtr((0.5 - errors) / sd) - special.ndtr((-0.5 - errors) / sd), 1e-300)
            )
        else:
            logs = -((errors / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))
        return logs.sum(axis=0), {"rmse": tuple(rmse.tolist())}

    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        scores = normal_scores(self.pit)
        named = list(zip(targets, scores, strict=True))
        parts = [
            coverage(target, name, values[rows], len(regions) * len(named))
            for target, values in named
            for name, rows in regions.items()
        ]
        return Calibration(
            overall=tuple(coverage(target, "overall", values) for target, values in named),
            worst_region=min(parts, key=lambda part: (part.chance, part.coverage), default=None),
            central=tuple(np.mean(np.abs(self.pit - 0.5) < 0.25, axis=1).tolist()),
            chi_squared=tuple(np.mean(((self.y - self.mean) / self.sd) ** 2, axis=1).tolist()),
            neighbour_correlation=neighbour_correlation(x, scores),
        )

    def least_expected(self, responses: Sequence[Any], numbers: Array, count: int) -> list[dict[str, Any]]:
        beyond = np.abs(self.y - self.mean) / (self.upper - self.lower + 1e-3 * self.sd)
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
    @classmethod
    def of(cls, y: Array, probabilities: Array) -> Self:
        observed = np.take_along_axis(probabilities, y.astype(int), axis=0)
        return cls(y, np.log(np.maximum(observed, 1e-300)), probabilities)

    @property
    def happened(self) -> Array:
        """(class, row)."""
        return np.arange(len(self.mean))[:, None] == self.y

    @property
    def right(self) -> Array:
        return self.mean.argmax(axis=0) == self.y[0]

    def confusion(self) -> Array:
        """(observed class, predicted class)."""
        return self.happened.astype(int) @ np.eye(len(self.mean), dtype=int)[self.mean.argmax(axis=0)]

    def scores(self, targets: Sequence[str]) -> dict[str, float]:
        squares = (self.mean - self.happened) ** 2
        # Two classes are scored on one probability, as scikit-learn does.
        brier = squares[1].mean() if len(squares) == 2 else squares.sum(axis=0).mean()
        return super().scores(targets) | {"accuracy": float(self.right.mean()), "brier": float(brier)}

    def rival(self, mean: Array, discrete: bool) -> tuple[Array, dict[str, Any]]:
        other = self.of(self.y, mean)
        return other.row_log_density, {"accuracy": float(other.right.mean())}

    def calibration(
        self, targets: Sequence[str], regions: dict[str, Array], x: Array, clusters: Array | None
    ) -> Calibration:
        excess, error = mean_and_error(self.mean.max(axis=0) - self.right, clusters)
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
