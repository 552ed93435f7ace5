"""Scores on rows that a refit did not see: in all, for known and new groups, and by horizon."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ppl_models.arrays import Array, mean_and_error
from ppl_models.checks.baselines import Baseline, score_baselines
from ppl_models.outcomes import Outcome
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.tables.columns import Date
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.folds import Fold, are_known, held_out_rows

NEW_GROUPS, KNOWN_GROUPS = "new groups", "known groups"
_HORIZONS = 3


@dataclass(frozen=True)
class HeldOut:
    method: str  # nuts-folds or laplace-folds; psis-loo in format 1
    scores: dict[str, float]  # With groups, for new ones.
    error: float  # Standard error of the log density.
    baselines: tuple[Baseline, ...]
    bad_k_share: float | None  # Rows whose Pareto k is too high; None where leave-one-out does not apply.
    independent: bool  # False when folds follow groups or time.
    rows: Array | None  # Positions among the training rows. These two are dropped with the rows.
    forecast: Forecast | None
    # Scores by kind of group, or by horizon.
    parts: dict[str, dict[str, float]] = field(default_factory=dict)


def horizons(rows: Rows, folds: list[Fold], encoder: Encoder) -> Iterator[tuple[str, Array]]:
    """Masks over the held-out rows, by how far ahead of its origin each was forecast."""
    if rows.times is None:
        return
    ahead = np.concatenate([rows.times[fold.test] - rows.times[fold.train].max() for fold in folds])
    unit = " days" if isinstance(encoder.inputs.get(str(encoder.time)), Date) else ""
    band = np.searchsorted(np.quantile(ahead, np.arange(1, _HORIZONS) / _HORIZONS), ahead)
    for within in (band == number for number in np.unique(band)):
        yield f"{ahead[within].min():.4g} to {ahead[within].max():.4g}{unit} ahead", within


def score_held_out(
    method: str,
    predicted: Forecast,
    rows: Rows,
    folds: list[Fold],
    outcome: Outcome,
    encoder: Encoder,
    workers: Workers,
) -> HeldOut:
    """`predicted` holds all that the folds predict, the rows of known groups included."""
    known, held, names = are_known(folds), held_out_rows(folds), encoder.targets.names
    forecast = predicted.at(~known)
    parts = {name: forecast.at(within) for name, within in horizons(rows, folds, encoder)}
    if rows.groups is not None:
        parts = {
            NEW_GROUPS: forecast,
            **({KNOWN_GROUPS: predicted.at(known)} if known.any() else {}),
            **parts,
        }
    return HeldOut(
        method,
        forecast.scores(names),
        mean_and_error(forecast.row_log_density, rows.take(held).clusters, forecast.weights)[1],
        score_baselines(rows, folds, forecast, outcome, encoder, workers),
        None,
        rows.groups is None and rows.times is None,
        held,
        forecast,
        {name: each.scores(names) for name, each in parts.items()},
    )
