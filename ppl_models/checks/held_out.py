"""Scores on rows that a refit did not see: in all, for known and new groups, and by horizon."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ppl_models.arrays import Array, mean_and_error
from ppl_models.checks.baselines import Baseline, score_baselines, series_scales
from ppl_models.outcomes import Outcome
from ppl_models.outcomes.forecast import Forecast, prefixes
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.tables.columns import Date
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.folds import Fold, are_known, held_out_rows

NEW_GROUPS, KNOWN_GROUPS = "new groups", "known groups"
NEW_SERIES = "new series"
_HORIZONS = 3


@dataclass(frozen=True)
class HeldOut:
    """The folds' predictions of the rows that they held out, with their scores."""

    method: str  # nuts-folds or laplace-folds
    baselines: tuple[Baseline, ...]
    independent: bool  # False when folds follow groups, time or blocks.
    # The figures for single rows, which are dropped with the rows. Positions are among the training rows.
    rows: Array | None = None
    forecast: Forecast | None = None
    known_rows: Array | None = None  # Those held out of groups that their fold trained on.
    known: Forecast | None = None
    ahead: Array | None = None  # How far beyond its fold's training rows each of `rows` lies in time.
    scales: Array | None = None  # (target, row): with numbers in many series, the scale of each row's.
    # Whether `rows` are the futures of known series. `known` then holds some with their labels hidden.
    of_series: bool = False
    # What those come to.
    scores: dict[str, float] = field(default_factory=dict)  # With groups, for new ones.
    error: float = np.nan  # Standard error of the log density.
    parts: dict[str, dict[str, float]] = field(default_factory=dict)  # By kind of group, or by horizon.

    @property
    def gain_of_known_groups(self) -> float:
        """How much higher the log density is for known groups than for new ones."""
        return self.parts.get(KNOWN_GROUPS, self.scores)["log_density"] - self.scores["log_density"]

    def without_rows(self) -> "HeldOut":
        """Return a copy with only the scores."""
        return replace(self, rows=None, forecast=None, known_rows=None, known=None, ahead=None, scales=None)

    def horizons(self, encoder: Encoder) -> Iterator[tuple[str, Array]]:
        """Yield named masks over the held-out rows, by how far ahead of its origin each was forecast."""
        if (ahead := self.ahead) is None:
            return
        band = np.searchsorted(np.quantile(ahead, np.arange(1, _HORIZONS) / _HORIZONS), ahead)
        for within in (band == number for number in np.unique(band)):
            first, last = f"{ahead[within].min():.4g}", f"{ahead[within].max():.4g}"
            span = first if first == last else f"{first} to {last}"
            yield f"{span}{horizon_unit(encoder)} ahead", within

    def scored(self, rows: Rows, encoder: Encoder) -> "HeldOut":
        """Return a copy with the scores of its own forecasts. `rows` are the training rows."""
        assert self.forecast is not None and self.rows is not None
        forecast, parts = self.forecast, {}
        if rows.groups is not None and not self.of_series:
            parts[NEW_GROUPS] = forecast
            if self.known is not None:
                parts[KNOWN_GROUPS] = self.known
        by_part = {name: encoder.targets.scores(each) for name, each in parts.items()}
        by_part |= {name: self._scores(within, encoder) for name, within in self.horizons(encoder)}
        if self.of_series and self.known is not None:
            by_part[NEW_SERIES] = encoder.targets.scores(self.known)
        _, error = mean_and_error(forecast.row_log_density, rows.take(self.rows).clusters, forecast.weights)
        return replace(
            self, scores=self._scores(np.arange(len(self.rows)), encoder), error=error, parts=by_part
        )

    def _scores(self, within: Array, encoder: Encoder) -> dict[str, float]:
        """Return the scores of some rows. Many series also get the mean absolute error over their scales."""
        assert self.forecast is not None
        forecast = self.forecast.at(within)
        scores = encoder.targets.scores(forecast)
        if self.scales is not None:
            scaled = forecast.average(np.abs(forecast.y - forecast.mean) / self.scales[:, within])
            scores |= {
                f"{prefix}scaled_error": float(each)
                for prefix, each in zip(prefixes(encoder.targets.names), scaled, strict=True)
            }
        return scores

    def at(self, positions: Array) -> "HeldOut":
        """Return a copy for some of its rows. The scores stay until it is `scored` again."""
        assert self.forecast is not None and self.rows is not None
        ahead = None if self.ahead is None else self.ahead[positions]
        scales = None if self.scales is None else self.scales[:, positions]
        return replace(
            self, rows=self.rows[positions], forecast=self.forecast.at(positions), ahead=ahead, scales=scales
        )

    def forecasting(self, forecast: Forecast, known: Forecast | None) -> "HeldOut":
        """Return a copy with other forecasts of the same rows, which take over the lead on each baseline."""
        assert self.forecast is not None
        baselines = tuple(each.against(self.forecast, forecast) for each in self.baselines)
        known_rows = None if known is None else self.known_rows
        return replace(self, baselines=baselines, forecast=forecast, known=known, known_rows=known_rows)


def horizon_unit(encoder: Encoder) -> str:
    """Return what follows a horizon's number, with its space."""
    return " days" if isinstance(encoder.inputs.get(str(encoder.time)), Date) else ""


def score_held_out(
    method: str,
    predicted: Forecast,
    rows: Rows,
    folds: list[Fold],
    outcome: Outcome,
    encoder: Encoder,
    workers: Workers,
) -> HeldOut:
    """Score the folds' predictions beside the baselines.

    `predicted` holds all that the folds predict, the rows of known groups included.
    """
    known = are_known(folds)
    forecast = predicted.at(~known)
    origins = [each for fold in folds for each in fold.by_origin(rows)]
    pairs = [(each.training_rows(rows), each.test_rows(rows)) for each in origins]
    clusters = rows.take(held_out_rows(folds)).clusters
    baselines = score_baselines(pairs, forecast, clusters, outcome, encoder, workers)
    held_out = HeldOut(method, baselines, rows.independent, held_out_rows(folds), forecast)
    if folds[0].origins:
        held_out = replace(held_out, scales=series_scales(pairs, encoder), of_series=True)
    if known.any():
        known_rows = np.concatenate([fold.known for fold in folds])
        held_out = replace(held_out, known_rows=known_rows, known=predicted.at(known))
    if rows.times is not None:
        ahead = [rows.times[fold.test] - rows.times[fold.train].max() for fold in origins]
        held_out = replace(held_out, ahead=np.concatenate(ahead))
    return held_out.scored(rows, encoder)
