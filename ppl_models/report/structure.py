"""Figures of groups and of time."""

from typing import Any, cast

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, evenly_spaced
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.report.canvas import MAIN, MUTED, SECOND, Panel, canvas, label, legend
from ppl_models.report.digits import rounded
from ppl_models.report.effects import name_the_steps
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.report.series_scores import series_names
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Date, Number, shown_values

_MOST_NAMED, _MOST_LEVELS, _MOST_TIMES = 25, 200, 260


def groups(view: FitView, column: str | None = None) -> Panel:
    """Draw the levels' effects in order, with their intervals."""
    effects = view.fit.fitted.group_effects()
    name = effects["group"].iloc[0] if column is None else view.encoder.find(column).name
    effects = effects[effects["group"] == name]
    if effects.empty:
        raise NothingToShow(f"{name!r} has no group effects.")
    mean, lower, upper = effects.columns[3:6]
    clear = np.sum((effects[lower] > 0) | (effects[upper] < 0))
    ranked = effects.sort_values(mean)
    shown = ranked.iloc[evenly_spaced(len(ranked), _MOST_LEVELS)]
    title = next(iter(view.plotted(None).values()))
    figure, axes = canvas(f"change in {label(title, 36)}", label(name), 3.8)
    axes.hlines(range(len(shown)), shown[lower], shown[upper], color=MAIN, alpha=0.5, linewidth=1)
    axes.plot(shown[mean], range(len(shown)), "o", color=MAIN, markersize=3)
    axes.axvline(0, color=MUTED, linewidth=1, linestyle="--")
    named = [label(level, 14) for level in shown["level"]] if len(shown) <= _MOST_NAMED else []
    axes.set_yticks(range(len(named)), named, fontsize=7)
    return Panel(
        figure,
        f"Each level of {name} against a typical one, from {rounded(ranked[mean].iloc[0], 3, '+')} for"
        f" {ranked['level'].iloc[0]} to {rounded(ranked[mean].iloc[-1], 3, '+')} for"
        f" {ranked['level'].iloc[-1]}. The 90% intervals of {clear:,} of {len(ranked):,} leave out zero."
        " Levels with few rows are pulled towards it.",
    )


def series(view: FitView, target: str | None = None) -> Panel:
    """Draw the target over time, with the folds' forecasts."""
    encoder, rows, at = view.encoder, view.record.rows, view.target_position(target)
    column = encoder.inputs.get(str(encoder.time))
    if column is None or isinstance(column, Category) or rows is None or encoder.targets.labels:
        raise NothingToShow("This figure needs a number that was fitted with time, and the training rows.")
    number = column.trend if isinstance(column, Date) else column

    def times_of(each: Rows) -> Array:
        return number.decode(each.x[encoder.features_by_name[column.name]])

    forecast, unseen = cast(NumberForecast, view.unseen[0]), view.unseen[1]
    ahead, name = times_of(unseen), view.fit.targets[at]
    times, y = times_of(rows), rows.y[at]
    if view.test is not None:
        times, y = np.append(times, ahead), np.append(y, forecast.y[at])
    recent = times >= ahead.min() - np.ptp(ahead)
    distinct = np.unique(times[recent])
    per_step = int(np.ceil(len(distinct) / _MOST_TIMES))
    per_step = 7 * int(np.ceil(per_step / 7)) if per_step > 1 else 1  # So that weekdays do not alias.
    figure, axes = canvas(label(column.name), label(name))

    def by_step(when: Array, *values: Array) -> list[Any]:
        steps = np.searchsorted(distinct, when) // per_step
        middle, *means = pd.DataFrame(np.column_stack([when, *values])).groupby(steps).mean().to_numpy().T
        return [name_the_steps(axes, shown_values(column, middle)), *means]

    x, mean, lower, upper = by_step(ahead, forecast.mean[at], forecast.lower[at], forecast.upper[at])
    entries = [
        (axes.plot(*by_step(times[recent], y[recent]), color=SECOND, linewidth=0.8)[0], "observed"),
        (axes.plot(x, mean, color=MAIN, linewidth=1)[0], "forecast"),
        (axes.fill_between(x, lower, upper, color=MAIN, alpha=0.2, linewidth=0), "90% for one row"),
    ]
    legend(axes, entries)
    averaged = f" Each point averages the rows of {per_step} times." if per_step > 1 else ""
    return Panel(
        figure,
        f"Forecasts of {name} for the {view.unseen_name}, each from earlier rows alone. Their intervals hold"
        f" {forecast.average(forecast.covered()[at]):.0%} of them.{averaged}",
    )


def one_series(view: FitView, name: str) -> Panel:
    """Draw one series' first target over time, with the forecasts from each origin."""
    encoder, held_out, rows = view.encoder, view.record.held_out, view.record.rows
    assert held_out and held_out.rows is not None and rows is not None and rows.times is not None
    column, forecast = (
        cast(Date | Number, encoder.find(str(encoder.time))),
        cast(NumberForecast, held_out.forecast),
    )
    own, ahead = (series_names(view, rows) == name).to_numpy(), rows.times[held_out.rows]
    shown = own & (rows.times >= ahead.min() - np.ptp(ahead))
    observed = pd.Series(rows.y[0, shown]).groupby(rows.times[shown]).mean()
    stated = pd.DataFrame({"mean": forecast.mean[0], "lower": forecast.lower[0], "upper": forecast.upper[0]})
    stated = stated[own[held_out.rows]].groupby(ahead[own[held_out.rows]]).mean()
    figure, axes = canvas(label(column.name), label(view.fit.targets[0]))
    past, future = (
        name_the_steps(axes, shown_values(column, each.index.to_numpy())) for each in (observed, stated)
    )
    entries = [
        (axes.plot(past, observed, color=SECOND, linewidth=0.8)[0], "observed"),
        (axes.plot(future, stated["mean"], color=MAIN, linewidth=1)[0], "forecast"),
        (
            axes.fill_between(future, stated["lower"], stated["upper"], color=MAIN, alpha=0.2, linewidth=0),
            "90%",
        ),
    ]
    legend(axes, entries)
    return Panel(
        figure,
        f"{name}, one of the series that were forecast worst. Each stretch starts afresh from its origin.",
    )
