"""A verdict for rows that the user brings, and how their inputs differ from the training rows'."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks.advice import Advice
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.regions import find_regions
from ppl_models.checks.rules import accuracy, intervals
from ppl_models.checks.verdict import CAUTION, DISTRUST, TRUST, Finding
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Group
from ppl_models.tables.encoder import Encoder

_SHIFTED = 0.15  # Of the rows, beyond chance: Kolmogorov's distance, or the change in a level's share.
_WORSE = (0.3, 1.0)  # Nats a row, below the held-out rows.
_REFIT = "These rows are unlike the training rows. Refit with some of them among the training rows."


def shifted_inputs(encoder: Encoder, known: Array, new: Array) -> list[str]:
    """The most shifted first."""
    chance, distances = np.sqrt(1 / known.shape[1] + 1 / new.shape[1]), {}
    for feature, column in encoder.first_features:
        if isinstance(column, Group):
            continue
        own = known[encoder.features_by_name[column.name]], new[encoder.features_by_name[column.name]]
        if isinstance(column, Category):
            distance = np.abs(np.mean(own[0] > 0, axis=1) - np.mean(own[1] > 0, axis=1)).max()
        else:
            points = np.concatenate([known[feature], new[feature]])
            below = (np.searchsorted(np.sort(x[feature]), points, "right") / x.shape[1] for x in (known, new))
            distance = np.abs(np.subtract(*below)).max()
        if distance > max(_SHIFTED, 2 * chance):
            distances[column.name] = distance
    return sorted(distances, key=lambda name: -distances[name])


def judge_test_rows(
    forecast: Forecast, rows: Rows, training: Rows, encoder: Encoder, held_out: HeldOut | None, advice: Advice
) -> Iterator[Finding]:
    unseen = intervals.Unseen(forecast, rows, training, "test rows")
    calibration = forecast.calibration(
        encoder.targets.names, find_regions(encoder, rows.x, forecast), rows.x, None
    )
    for each in (
        *intervals.all_rules(unseen, calibration, advice),
        *accuracy.totals(unseen, (0.0, 0.0), advice),
    ):
        yield each if each.level == TRUST else replace(each, next_step=_REFIT)
    if held_out is not None:
        score, error = unseen.mean(forecast.row_log_density.clip(-1e3))
        if (fall := held_out.scores["log_density"] - score) > _WORSE[0] + 2 * np.hypot(error, held_out.error):
            said = (
                f"The test rows are predicted much worse than the held-out rows were. Their log density is"
                f" lower by {fall:.2f} nats a row."
            )
            yield Finding(DISTRUST if fall > _WORSE[1] else CAUTION, said, _REFIT)
