"""Predictions set beside what was observed, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.predictive.posterior import Posterior


@dataclass(frozen=True)
class Forecast:
    """Arrays are (target, row). A classifier's `mean` is (class, row), and its later arrays are (0, row)."""

    y: Array
    log_density: Array
    mean: Array
    sd: Array
    lower: Array
    upper: Array
    pit: Array

    @classmethod
    def of_classes(cls, y: Array, probabilities: Array) -> "Forecast":
        log_density = np.log(np.maximum(np.take_along_axis(probabilities, y.astype(int), axis=0), 1e-300))
        return cls(y, log_density, probabilities, *np.zeros((4, 0, y.shape[1])))

    @classmethod
    def joined(cls, pieces: Sequence["Forecast"]) -> "Forecast":
        return cls(
            *(np.hstack(arrays) for arrays in zip(*(vars(piece).values() for piece in pieces), strict=True))
        )

    def at(self, rows: Array) -> "Forecast":
        return Forecast(*(array[:, rows] for array in vars(self).values()))

    @property
    def is_classifier(self) -> bool:
        return not len(self.sd)

    @property
    def row_log_density(self) -> Array:
        return self.log_density.sum(axis=0)


def forecast(
    posterior: Posterior, x: Array, y: Array, level: float = 0.9, row_shares: Array | None = None
) -> Forecast:
    if posterior.is_classifier:
        return Forecast.of_classes(y, posterior.probabilities(x, row_shares=row_shares))
    rng = np.random.default_rng(0)

    def compute(chunk: slice) -> Array:
        mixtures = posterior.mixtures(x[:, chunk], None if row_shares is None else row_shares[:, chunk])
        return np.array(
            [
                [
                    mixture.log_density(values),
                    *mixture.moments[:2],
                    mixture.quantile((1 - level) / 2),
                    mixture.quantile((1 + level) / 2),
                    mixture.pit(values, rng),
                ]
                for mixture, values in zip(mixtures, y[:, chunk], strict=True)
            ]
        )

    return Forecast(y, *posterior.by_chunks(x.shape[1], compute).swapaxes(0, 1))


def crps(posterior: Posterior, x: Array, y: Array) -> Array:
    def compute(chunk: slice) -> Array:
        return np.array(
            [
                mixture.crps(values)
                for mixture, values in zip(posterior.mixtures(x[:, chunk]), y[:, chunk], strict=True)
            ]
        )

    return posterior.by_chunks(x.shape[1], compute)


def prefixes(targets: Sequence[str]) -> list[str]:
    return [f"{target}_" for target in targets] if len(targets) > 1 else [""]


def scores(found: Forecast, targets: Sequence[str], row_crps: Array | None = None) -> dict[str, float]:
    rows = found.y.shape[1]
    summary = {"rows": rows, "log_density": float(found.row_log_density.mean())}
    if found.is_classifier:
        observed = np.arange(len(found.mean))[:, None] == found.y
        squares = (found.mean - observed) ** 2
        # Two classes are scored on one probability, as scikit-learn does.
        brier = squares[1].mean() if len(squares) == 2 else squares.sum(axis=0).mean()
        return summary | {
            "accuracy": float(np.mean(found.mean.argmax(axis=0) == found.y[0])),
            "brier": float(brier),
        }
    for target, prefix in enumerate(prefixes(targets)):
        y = found.y[target]
        errors = np.sort(np.abs(y - found.mean[target]))
        each = {
            "log_density": found.log_density[target].mean(),
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": errors.mean(),
            "trimmed_mse": np.mean(errors[: int(np.ceil(0.9 * rows))] ** 2),
            **({} if row_crps is None else {"crps": row_crps[target].mean()}),
            "coverage": np.mean((found.lower[target] <= y) & (y <= found.upper[target])),
        }
        summary |= {prefix + name: float(value) for name, value in each.items()}
    return summary


def mean_and_error(values: Array, clusters: Array | None = None) -> tuple[float, float]:
    """A mean over rows and its standard error. Rows of one cluster count as dependent."""
    if not np.isfinite(values).all():
        return (
            float(np.nan_to_num(values, nan=0.0, neginf=-np.inf, posinf=np.inf).clip(-1e9, 1e9).mean()),
            0.0,
        )
    centred = values - values.mean()
    sums = centred if clusters is None else np.bincount(np.unique(clusters, return_inverse=True)[1], centred)
    return float(values.mean()), float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / len(values))
