"""A linear model and boosted trees, scored on the rows that the network was."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.predictive.forecast import Forecast, mean_and_error
from ppl_models.runtime.workers import Workers, one_thread
from ppl_models.tables.folds import Fold

_NAMES = ("linear model", "boosted trees")


@dataclass(frozen=True)
class Baseline:
    name: str
    log_density: float
    gain: float  # The network's log density less this baseline's, per row.
    error: float  # Standard error of the gain.
    rmse: tuple[float, ...] = ()
    accuracy: float | None = None

    @property
    def wins(self) -> bool:
        return self.gain < -2 * self.error - 0.02


def _trees(kind: Any, rows: int) -> Any:
    return kind(
        min_samples_leaf=int(np.clip(rows // 30, 2, 20)),
        max_leaf_nodes=int(np.clip(rows // 25, 4, 31)),
        early_stopping=False,
        random_state=0,
    )


def _predict(x: Array, y: Array, new: Array, classes: int) -> list[Array]:
    """For each baseline, means as (target, row) or probabilities as (class, row)."""
    from sklearn import ensemble, linear_model

    with warnings.catch_warnings(action="ignore"), one_thread():
        if not classes:
            models = linear_model.BayesianRidge(), _trees(ensemble.HistGradientBoostingRegressor, x.shape[1])
            return [
                np.array(
                    [
                        model.fit(x.T, values / (values.std() or 1)).predict(new.T) * (values.std() or 1)
                        for values in y
                    ]
                )
                for model in models
            ]
        labels, found = y[0].astype(int), np.zeros((2, classes, new.shape[1]))
        trees = _trees(ensemble.HistGradientBoostingClassifier, x.shape[1]).set_params(
            max_iter=50, l2_regularization=1.0
        )
        for probabilities, model in zip(
            found, (linear_model.LogisticRegression(max_iter=300), trees), strict=True
        ):
            probabilities[np.unique(labels)] = (
                model.fit(x.T, labels).predict_proba(new.T).T if np.ptp(labels) else 1
            )
        # One imaginary row of each class, so that a class missing from a fold has a finite score.
        return list((found * len(labels) + 1) / (len(labels) + classes))


def _normal_log_density(residuals: Array, counts: bool) -> Array:
    """The sd is that of the held-out residuals themselves, which if anything flatters the baseline."""
    sd = np.maximum(np.sqrt(np.mean(residuals**2, axis=1, keepdims=True)), 1e-150)
    if counts:
        mass = special.ndtr((0.5 - np.abs(residuals)) / sd) - special.ndtr((-0.5 - np.abs(residuals)) / sd)
        return np.log(np.maximum(mass, 1e-300)).sum(axis=0)
    return (-((residuals / sd) ** 2) / 2 - np.log(sd * np.sqrt(2 * np.pi))).sum(axis=0)


def score_baselines(
    x: Array,
    y: Array,
    folds: list[Fold],
    network: Forecast,
    counts: bool,
    clusters: Array | None,
    workers: Workers,
) -> tuple[Baseline, ...]:
    """`network` holds the folds' test rows, in their order."""
    classes = len(network.mean) * network.is_classifier
    tasks = [
        partial(_predict, x[:, fold.train], y[:, fold.train], x[:, fold.test], classes) for fold in folds
    ]
    baselines = []
    for name, predicted in zip(_NAMES, np.concatenate(workers.run(tasks), axis=-1), strict=True):
        extra: dict[str, Any]
        if classes:
            log_density = Forecast.of_classes(network.y, predicted).row_log_density
            extra = {"accuracy": float(np.mean(predicted.argmax(axis=0) == network.y[0]))}
        else:
            log_density = _normal_log_density(network.y - predicted, counts)
            extra = {"rmse": tuple(np.sqrt(np.mean((network.y - predicted) ** 2, axis=1)).tolist())}
        baselines.append(
            Baseline(
                name,
                float(log_density.mean()),
                *mean_and_error(network.row_log_density - log_density, clusters),
                **extra,
            )
        )
    return tuple(baselines)
