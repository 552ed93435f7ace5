"""A linear model and boosted trees, scored on the rows that the network was."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes import Outcome
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers, one_thread
from ppl_models.tables.folds import Fold, held_out_rows

_LEAST_LEAD = 0.02  # Nats a row.
_IMPUTATIONS = 8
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
        return self.gain < -2 * self.error - _LEAST_LEAD


def _trees(kind: Any, rows: int) -> Any:
    return kind(
        min_samples_leaf=int(np.clip(rows // 30, 2, 20)),
        max_leaf_nodes=int(np.clip(rows // 25, 4, 31)),
        early_stopping=False,
        random_state=0,
    )


def _completed(train: Rows, at: int, linear: Any) -> Array:
    """A target for each unit of size. A censored value is replaced by its expectation under the line."""
    y = limit = train.y[at] / (1 if train.sizes is None else train.sizes)
    sides = np.zeros(len(y)) if train.censoring is None else train.censoring[at]
    variance = np.zeros(len(y))
    for _ in range(_IMPUTATIONS if sides.any() else 0):
        mean = y.std() * linear.fit(train.x.T, y / y.std(), sample_weight=train.weights).predict(train.x.T)
        sd = np.sqrt(np.average((y - mean) ** 2 + variance, weights=train.weights))
        z = sides * (limit - mean) / sd
        hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        y = np.where(sides == 0, limit, mean + sides * sd * hazard)
        variance = np.abs(sides) * sd**2 * (1 + z * hazard - hazard**2)
    return y


def _means(train: Rows, new: Rows, targets: int) -> Array:
    from sklearn import ensemble, linear_model

    models = linear_model.BayesianRidge(), _trees(ensemble.HistGradientBoostingRegressor, len(train))
    weights = train.weights if train.sizes is None else train.counts * train.sizes / train.sizes.mean()
    scaled = [
        (y / (sd := y.std() or 1), sd) for y in (_completed(train, at, models[0]) for at in range(targets))
    ]
    means = [
        [model.fit(train.x.T, y, sample_weight=weights).predict(new.x.T) * sd for y, sd in scaled]
        for model in models
    ]
    return np.array(means) * (1 if new.sizes is None else new.sizes)


def _probabilities(train: Rows, new: Rows, classes: int) -> Array:
    from sklearn import ensemble, linear_model

    labels, stated = train.y[0].astype(int), np.zeros((2, classes, len(new)))
    trees = _trees(ensemble.HistGradientBoostingClassifier, len(train)).set_params(
        max_iter=50, l2_regularization=1.0
    )
    for own, model in zip(stated, (linear_model.LogisticRegression(max_iter=300), trees), strict=True):
        own[np.unique(labels)] = (
            model.fit(train.x.T, labels, sample_weight=train.weights).predict_proba(new.x.T).T
            if np.ptp(labels)
            else 1
        )
    # One imaginary row of each class, so that a class missing from a fold has a finite score.
    return (stated * len(labels) + 1) / (len(labels) + classes)


def _predict(kind: str, train: Rows, new: Rows, responses: int) -> Array:
    """(baseline, response, row)."""
    import sklearn.ensemble  # noqa: F401  Its thread pool must be loaded to be limited.

    with warnings.catch_warnings(action="ignore"), one_thread():
        return {"numbers": _means, "classes": _probabilities}[kind](train, new, responses)


def score_baselines(
    rows: Rows, folds: list[Fold], network: Forecast, outcome: Outcome, workers: Workers
) -> tuple[Baseline, ...]:
    """`network` holds the folds' test rows, in their order."""
    tasks = [
        partial(_predict, outcome.kind, rows.take(fold.train), rows.take(fold.test), len(network.mean))
        for fold in folds
    ]
    baselines, clusters = [], rows.take(held_out_rows(folds)).groups
    for name, predicted in zip(_NAMES, np.concatenate(workers.run(tasks), axis=-1), strict=True):
        log_density, plainest = network.rival(predicted, outcome)
        lead = mean_and_error(network.row_log_density - log_density, clusters, network.weights)
        baselines.append(Baseline(name, float(network.average(log_density)), *lead, **plainest))
    return tuple(baselines)
