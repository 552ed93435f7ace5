"""The report's first screen, for a reader who knows no statistics."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.checks.baselines import TREES
from ppl_models.checks.held_out import KNOWN_GROUPS
from ppl_models.outcomes.forecast import prefixes
from ppl_models.report.effects import as_text
from ppl_models.report.fit_view import FitView
from ppl_models.tables.columns import Category, Column, Date
from ppl_models.tables.free_text import Text

_MOST_INPUTS = 5
_SLIGHT = 0.1  # Of the largest effect.
_NOTHING, _FULL_BAR = 0.02, 0.25  # Effects, in sds of the target.
_USUAL = 0.75  # A class's share of the rows.
_ONE_WAY = 0.8  # The share of a curve's movement that is in one direction.


@dataclass(frozen=True)
class ErrorSummary:
    """How near one target's predictions come, by the measure that suits it."""

    target: str
    measure: str  # rmse, or the share of rows (accuracy) or of pairs (concordance) that are wrong
    unit: str
    ours: float
    trees: float | None
    guess: float | None
    known_groups: float | None
    coverage: float | None


@dataclass(frozen=True)
class Influence:
    """One input's bar on the first screen, with the direction of its effect in words."""

    column: str
    share: float  # Of a full bar.
    direction: str


def closeness(view: FitView, summary: dict[str, Any]) -> list[ErrorSummary]:
    """Return each target's error, beside those of the trees and of a plain guess."""
    scores, targets = summary["test"] or summary["held_out"], view.encoder.targets
    if scores is None:
        return []
    known = {} if summary["test"] else scores["parts"].get(KNOWN_GROUPS, {})
    trees = next((vars(each) for each in view.baselines if each.name == TREES), {})
    guess, found = _guess(view) | {"concordance": [0.5] * len(targets.names)}, []
    for at, prefix in enumerate(prefixes(targets.names)):
        measure = score = "accuracy" if targets.labels else "rmse"
        if scores.get(f"{prefix}concordance") is not None:  # Censoring hides the errors, but not the order.
            measure = score = "concordance"
        elif _has_usual_class(view) and scores.get("roc_auc") is not None:
            measure, score = "concordance", "roc_auc"
        ours, by_trees, by_guess, of_known = (
            _as_error(each, measure)
            for each in (
                scores[prefix + score],
                _of_target(trees, measure, at),
                _of_target(guess, measure, at),
                known.get(prefix + score),
            )
        )
        unit = targets.units[at] if targets.units and measure == "rmse" else ""
        coverage = view.coverages[at] if view.coverages else None
        found.append(
            ErrorSummary(targets.names[at], measure, unit, ours, by_trees, by_guess, of_known, coverage)
        )
    return found


def _class_shares(view: FitView) -> Array:
    return np.array(view.record.posterior.outcome.class_shares)


def _has_usual_class(view: FitView) -> bool:
    """Return whether one class is so common that every model names it, and only their rankings tell them
    apart.
    """
    return bool(np.any(_class_shares(view) > _USUAL))


def _as_error(score: float | None, measure: str) -> Any:
    return score if score is None or measure == "rmse" else 1 - score


def _of_target(scores: dict[str, Any], measure: str, at: int) -> Any:
    values = np.ravel(scores.get(measure, ()))
    return values[at] if len(values) else None


def _guess(view: FitView) -> dict[str, Any]:
    if view.record.rows is None:
        return {}
    forecast, rows = view.unseen
    return forecast.baseline_scores(
        forecast.plain_guess(view.record.rows, rows), view.record.posterior.outcome
    )[1]


def influences(view: FitView) -> list[Influence]:
    """Return the leading inputs.

    Bars are short if even the first has little effect, and absent if it has none.
    """
    effects, shares = view.fit.relevance()["effect"].to_numpy(), _class_shares(view)
    if len(shares):  # A class's effects are in probability, so they are set against its own sd.
        effects = effects / np.sqrt(np.mean(shares * (1 - shares)))
    found = []
    for column, effect in zip(view.ranked_columns[:_MOST_INPUTS], effects, strict=False):
        if column.name in view.fit.fitted.understated:
            direction = "more than the model shows"
        elif effect < _NOTHING:
            direction = "no effect found"
        else:
            direction = _direction(view, column) if effect > _SLIGHT * effects[0] else "little effect"
        share = 0.0 if effect < _NOTHING else effect / max(effects[0], _FULL_BAR)
        found.append(Influence(column.name, share, direction))
    return found


def followed_response(view: FitView) -> int | None:
    """Return the response whose direction is told.

    Of many classes, no one stands for the rest, unless it is the top.
    """
    targets = view.encoder.targets
    if len(targets.labels) > 2:
        return len(targets.labels) - 1 if targets.ordered else None
    return targets.position(None)


def _direction(view: FitView, column: Column) -> str:
    if isinstance(column, Text):
        return "by its words"
    if (response := followed_response(view)) is None:
        return ""
    head = view.encoder.targets.heads[response]
    curve: pd.Series = view.effect(column.name)[f"{head}mean"]
    if isinstance(column, Category):
        return f"highest for {as_text(curve.idxmax())}, lowest for {as_text(curve.idxmin())}"
    steps = np.diff(curve)
    rising = steps[steps > 0].sum() / (np.abs(steps).sum() or 1)
    if max(rising, 1 - rising) < _ONE_WAY:
        return "follows the calendar" if isinstance(column, Date) else "both rises and falls"
    way = "rises" if rising > 0.5 else "falls"
    return f"{way} over time" if isinstance(column, Date) else f"{way} with it"
