"""A linear model, boosted trees and the forecaster's simple rules, on the network's held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ppl_models.arrays import Array, mean_and_error
from ppl_models.checks import baseline_models
from ppl_models.checks.series_rules import History
from ppl_models.comparing import lead
from ppl_models.outcomes import Outcome
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.tables.encoder import Encoder

LINE, TREES, SEASONAL = "linear model", "boosted trees", "seasonal naive forecast"
SMOOTHING = "exponential smoothing"
_LEAST_LEAD = 0.02  # Nats a row.


@dataclass(frozen=True)
class Baseline:
    """One simpler model's scores, beside the network's on the same rows."""

    name: str
    log_density: float
    gain: float  # The network's log density less this baseline's, per row.
    error: float  # Standard error of the gain.
    rmse: tuple[float, ...] = ()
    accuracy: float | None = None
    loss_ratio: float | None = None  # The network's RMSE, scaled error or log loss, over this baseline's.
    loss_error: float | None = None  # Standard error of that ratio's logarithm.
    concordance: tuple[float, ...] = ()  # If targets are censored; for classes, the ROC AUC.

    @property
    def wins(self) -> bool:
        """Whether its log density is clearly higher than the network's."""
        return self.gain < -2 * self.error - _LEAST_LEAD

    def against(self, old: Forecast, new: Forecast) -> "Baseline":
        """Return a copy with the lead of a new forecast, which is of the same rows as the old one."""
        gain = self.gain + float(new.average(new.row_log_density - old.row_log_density))
        if self.loss_ratio is None:
            return replace(self, gain=gain)
        (before, power), (after, _) = old.losses(old.mean), new.losses(new.mean)
        change = np.max((new.average(after) + 1e-300) / (old.average(before) + 1e-300)) ** power
        return replace(self, gain=gain, loss_ratio=float(self.loss_ratio * change))


def score_baselines(
    pairs: list[tuple[Rows, Rows]],
    network: Forecast,
    clusters: Array | None,
    outcome: Outcome,
    encoder: Encoder,
    workers: Workers,
) -> tuple[Baseline, ...]:
    """Fit each baseline, and return its scores beside the network's.

    Each pair holds training rows and test rows. `network` and `clusters` are of the test rows, in turn.
    """
    predicted = workers.run([partial(baseline_models.predict, outcome, encoder, *pair) for pair in pairs])
    means = dict(zip((LINE, TREES), np.concatenate(predicted, axis=-1), strict=True))
    scales = series_scales(pairs, encoder)
    if scales is not None:
        means[SEASONAL] = _by_series(History.seasonal_naive, pairs, encoder)
        means[SMOOTHING] = _by_series(History.smoothed, pairs, encoder)
    elif all(each.times is not None for pair in pairs for each in pair) and outcome.kind == "numbers":
        means[SEASONAL] = baseline_models.seasonal_naive(pairs)
        if encoder.timeline is not None:
            means[SMOOTHING] = _by_series(History.smoothed, pairs, encoder)
    return tuple(_score(name, each, network, outcome, clusters, scales) for name, each in means.items())


def series_scales(pairs: list[tuple[Rows, Rows]], encoder: Encoder) -> Array | None:
    """Return the scale of each test row's series, as (target, row), for numbers in many series."""
    has_series = encoder.timeline is not None and encoder.timeline.series and not encoder.targets.labels
    return _by_series(History.scales, pairs, encoder) if has_series else None


def _by_series(
    rule: Callable[[History, Rows], Array], pairs: list[tuple[Rows, Rows]], encoder: Encoder
) -> Array:
    assert encoder.timeline is not None
    return np.hstack(
        [
            [rule(History(encoder.timeline, train, at), new) for at in range(len(new.y))]
            for train, new in pairs
        ]
    )


def _score(
    name: str, means: Array, network: Forecast, outcome: Outcome, clusters: Array | None, scales: Array | None
) -> Baseline:
    log_density, plainest = network.baseline_scores(means, outcome, 1.0 if scales is None else scales)
    gain = lead(network.row_log_density, log_density, clusters, network.weights)
    (ours, power), (theirs, _) = network.losses(network.mean), network.losses(means)
    if scales is not None:
        ours, theirs, power = ours**power / scales, theirs**power / scales, 1.0
    ratios = []
    for own, other in zip(ours, theirs, strict=True):
        own_mean, other_mean = network.average(own) + 1e-300, network.average(other) + 1e-300
        _, error = mean_and_error(own / own_mean - other / other_mean, clusters, network.weights)
        ratios.append((own_mean / other_mean, error))
    ratio, error = max(ratios)
    loss: dict[str, Any] = {"loss_ratio": float(ratio**power), "loss_error": error * power}
    return Baseline(name, float(network.average(log_density)), *gain, **plainest | loss)
