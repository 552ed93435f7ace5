"""What an analyst would fit instead. Each gives means, or probabilities, as (response, row)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from ppl_models.arrays import Array, levels_of
from ppl_models.outcomes import Outcome
from ppl_models.rows import Rows
from ppl_models.runtime.quiet import without_warnings
from ppl_models.runtime.workers import one_thread
from ppl_models.tables.columns import Category, Group, Number
from ppl_models.tables.encoder import Encoder

_IMPUTATIONS = 8
_FEWEST_TO_STOP_EARLY = 300
_PERIODS_IN_STEPS, _PERIODS_IN_DAYS = (1, 4, 7, 12, 24, 52), (1, 7, 364, 365.25)
_POOLING, _CROSS_FITS = 5, 5


def predict(outcome: Outcome, encoder: Encoder, train: Rows, new: Rows) -> Array:
    """Return the predictions of the linear model and of the trees, as (2, response, row)."""
    import sklearn.ensemble  # noqa: F401  Its thread pool must be loaded to be limited.

    x = _with_level_means(encoder, train, new)
    inputs, categorical = _native(encoder, x)
    designs = [np.split(each.T, [len(train)]) for each in (x, inputs)]
    with without_warnings(), one_thread():
        if outcome.kind == "classes":
            return _probabilities(train, designs, categorical, len(encoder.targets.labels))
        means = _means(train, designs, categorical, outcome.is_logarithmic)
    return means * new.units


def _with_level_means(encoder: Encoder, train: Rows, new: Rows) -> Array:
    """Return both sets' features.

    A group's code gives way to its level's mean target in other training rows.
    """
    x, y = np.hstack([train.x, new.x]), (train.y[0] - train.y[0].mean()) / (train.y[0].std() or 1)
    turns = np.append(np.random.default_rng(0).integers(_CROSS_FITS, size=len(train)), np.full(len(new), -1))
    for feature, column in encoder.first_features:
        if isinstance(column, Group):
            levels, x[feature] = levels_of(x[feature]) + 1, 0
            known = levels[: len(train)]
            if np.isin(levels[len(train) :], known).mean() <= 0.5:  # The new rows are of other levels.
                continue
            for turn in range(-1, _CROSS_FITS):
                others = turns[: len(train)] != turn
                sums, counts = (
                    np.bincount(known[others], each, levels.max() + 1) for each in (y[others], None)
                )
                x[feature, turns == turn] = (sums / (counts + _POOLING))[levels[turns == turn]]
    return x


def _native(encoder: Encoder, x: Array) -> tuple[Array, list[bool]]:
    """Return the features with blanks as NaN and each category as one, and which of them are categories."""
    features, categorical = [], []
    for column in encoder.columns:
        own = x[encoder.features_of(column)]
        if isinstance(column, Number):
            own = column.decode(own)[None]
        is_category = type(column) is Category and column.role != "ordered" and len(own) > 1
        features.append(own.argmax(axis=0)[None] if is_category else own)
        categorical += [is_category] * len(features[-1])
    return np.vstack(features), categorical


def _trees(kind: Any, rows: int, categorical: list[bool], **options: Any) -> Any:
    stops = rows >= _FEWEST_TO_STOP_EARLY
    return kind(
        learning_rate=0.08,
        max_iter=400 if stops else 70,
        min_samples_leaf=int(np.clip(rows // 100, 2, 20)),
        max_leaf_nodes=int(np.clip(rows // 70, 5, 31)),
        max_features=0.4 if len(categorical) > 4 else 1.0,
        max_bins=127,
        l2_regularization=1.0,
        categorical_features=categorical,
        early_stopping=stops,
        n_iter_no_change=15,
        random_state=0,
        **options,
    )


def _completed(train: Rows, at: int, x: Array, linear: Any) -> Array:
    """Return a target for each unit of size.

    A censored value is replaced by its expectation under the line.
    """
    y = limit = train.y[at] / train.units
    sides = np.zeros(len(y)) if train.censoring is None else train.censoring[at]
    variance = np.zeros(len(y))
    for _ in range(_IMPUTATIONS if sides.any() else 0):
        mean = y.std() * linear.fit(x, y / y.std(), sample_weight=train.weights).predict(x)
        sd = np.sqrt(np.average((y - mean) ** 2 + variance, weights=train.weights))
        z = sides * (limit - mean) / sd
        hazard = np.sqrt(2 / np.pi) / special.erfcx(z / np.sqrt(2))
        y = np.where(sides == 0, limit, mean + sides * sd * hazard)
        variance = np.abs(sides) * sd**2 * (1 + z * hazard - hazard**2)
    return y


def _means(train: Rows, designs: list[Any], categorical: list[bool], logarithmic: bool) -> Array:
    from sklearn import ensemble, linear_model

    line, by_target = linear_model.BayesianRidge(), []
    weights = train.weights if train.sizes is None else train.counts * train.sizes / train.sizes.mean()
    for at in range(len(train.y)):
        y = _completed(train, at, designs[0][0], line)
        # A log link, unlike a logarithm of the target, leaves the trees predicting the mean.
        loss = "poisson" if logarithmic and y.min() >= 0 and np.mean(y > 0) > 0.05 else "squared_error"
        trees = _trees(ensemble.HistGradientBoostingRegressor, len(y), categorical, loss=loss)
        sd = y.std() or 1
        fits = zip((line, trees), designs, strict=True)
        by_target.append(
            [sd * model.fit(x, y / sd, sample_weight=weights).predict(new) for model, (x, new) in fits]
        )
    return np.swapaxes(by_target, 0, 1)


def _probabilities(train: Rows, designs: list[Any], categorical: list[bool], classes: int) -> Array:
    from sklearn import ensemble, linear_model

    labels, stated = train.y[0].astype(int), np.zeros((2, classes, len(designs[0][1])))
    trees = _trees(ensemble.HistGradientBoostingClassifier, len(train), categorical)
    seen, counts = np.unique(labels, return_counts=True)
    if counts.min() < 2 or len(seen) > len(labels) / 20:  # Too few to be shared with the rows that stop it.
        trees.set_params(early_stopping=False, max_iter=60)
    models = linear_model.LogisticRegression(max_iter=300), trees
    for own, model, (x, new) in zip(stated, models, designs, strict=True):
        own[seen] = (
            model.fit(x, labels, sample_weight=train.weights).predict_proba(new).T if len(seen) > 1 else 1
        )
    # One imaginary row of each class, so that a class missing from a fold has a finite score.
    return (stated * len(labels) + 1) / (len(labels) + classes)


def seasonal_naive(folds: Sequence[tuple[Rows, Rows]]) -> Array:
    """Return the last value at the same point of a cycle.

    The period is the one that suits these very rows best.
    """
    times = np.unique(np.asarray(folds[-1][0].times))
    step = np.median(np.diff(times)) if len(times) > 1 else 1.0
    periods = {step * count for count in _PERIODS_IN_STEPS} | {
        each for each in _PERIODS_IN_DAYS if each > step
    }
    tried = [
        np.hstack([_repeating(train, new, period) for train, new in folds]) for period in sorted(periods)
    ]
    observed = np.hstack([new.y for _, new in folds])
    return min(tried, key=lambda means: np.log(np.mean((means - observed) ** 2, axis=1) + 1e-300).sum())


def _repeating(train: Rows, new: Rows, period: float) -> Array:
    assert train.times is not None and new.times is not None
    times, which = np.unique(train.times, return_inverse=True)
    sizes = np.bincount(which, train.counts * train.units)
    means = np.array([np.bincount(which, train.counts * y) / sizes for y in train.y])
    earlier = new.times - period * np.ceil((new.times - times[-1]) / period - 1e-6)
    nearest = np.interp(earlier, times, np.arange(len(times))).round().astype(int)
    return means[:, nearest] * new.units
