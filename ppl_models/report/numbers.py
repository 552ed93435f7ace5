"""Figures for a numeric target."""

from typing import cast

import numpy as np

from ppl_models.arrays import random_rows
from ppl_models.outcomes.calibration import normal_scores
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.report.canvas import MAIN, MUTED, SECOND, Panel, canvas, diagonal, dots, label, legend
from ppl_models.report.fit_view import FitView
from ppl_models.report.surfaces import contour_caption, surface, training_points
from ppl_models.tables.columns import Number

_MOST_POINTS = 500


def _numbers(view: FitView, target: str | None) -> tuple[NumberForecast, int, str]:
    at = view.target_position(target)
    return cast(NumberForecast, view.unseen[0]), at, label(view.fit.targets[at])


def predictions(view: FitView, target: str | None = None) -> Panel:
    whole, at, name = _numbers(view, target)
    inside = (whole.lower[at] <= whole.y[at]) & (whole.y[at] <= whole.upper[at])
    rows = random_rows(len(inside), _MOST_POINTS)
    forecast, shown = whole.at(rows), inside[rows]
    figure, axes = canvas(f"observed {name}", f"predicted {name}")
    axes.vlines(
        forecast.y[at],
        forecast.lower[at],
        forecast.upper[at],
        color=MAIN,
        alpha=0.15,
        linewidth=1,
        rasterized=True,
    )
    legend(
        axes,
        [
            (dots(axes, forecast.y[at][mask], forecast.mean[at][mask], colour), text)
            for mask, colour, text in ((shown, MAIN, "inside its interval"), (~shown, SECOND, "outside"))
        ],
    )
    diagonal(axes, forecast.y[at], forecast.mean[at])
    rmse = np.sqrt(np.mean((whole.y[at] - whole.mean[at]) ** 2))
    return Panel(
        figure,
        f"Predictions for {view.unseen_name} are off by {rmse:.3g} (RMSE), against {whole.y[at].std():.3g}"
        f" for guessing the mean. Lines are 90% intervals; {inside.mean():.0%} hold the observed value.",
    )


def residuals(view: FitView, target: str | None = None) -> Panel:
    forecast, at, name = _numbers(view, target)
    scores, rows = normal_scores(forecast.pit)[at], random_rows(forecast.y.shape[1], 3 * _MOST_POINTS)
    figure, axes = canvas(f"predicted {name}", "error, as a normal score")
    axes.axhspan(-1.645, 1.645, color=MUTED, alpha=0.15, linewidth=0)
    dots(axes, forecast.mean[at, rows], scores[rows])
    halves = [
        np.sqrt(np.mean(half**2)) if len(half) else np.nan
        for half in np.array_split(scores[np.argsort(forecast.mean[at])], 2)
    ]
    return Panel(
        figure,
        "Errors should scatter evenly, nine in ten inside the band, with a spread of 1. Their spread is"
        f" {halves[0]:.2f} for the lower half of predictions and {halves[1]:.2f} for the upper.",
    )


def pit(view: FitView, target: str | None = None) -> Panel:
    forecast, at, name = _numbers(view, target)
    figure, axes = canvas(f"quantile at which {name} fell", "rows")
    counts = axes.hist(forecast.pit[at], np.linspace(0, 1, 11), color=MAIN, edgecolor="white")[0]
    expected = counts.mean()
    margin = 2 * np.sqrt(0.9 * expected)
    axes.axhspan(max(expected - margin, 0), expected + margin, color=MUTED, alpha=0.3, linewidth=0)
    return Panel(
        figure,
        "If the predicted distributions have the right shape, these bars (the PIT) are level."
        f" {np.sum(np.abs(counts - expected) <= margin)} of 10 end in the band that chance allows.",
    )


def calibration(view: FitView, target: str | None = None) -> Panel:
    forecast, at, name = _numbers(view, target)
    levels = np.linspace(0, 1, 21)
    covered = np.mean(2 * np.abs(forecast.pit[at] - 0.5) <= levels[:, None], axis=1)
    margin = 2 * np.sqrt(levels * (1 - levels) / forecast.y.shape[1])
    figure, axes = canvas(f"stated level of intervals for {name}", "share of rows covered")
    axes.fill_between(levels, levels - margin, levels + margin, color=MUTED, alpha=0.3, linewidth=0)
    axes.plot(levels, covered, color=MAIN)
    return Panel(
        figure,
        "Honest intervals stay in the grey band; below it they are too narrow. 50% intervals cover"
        f" {covered[10]:.0%} of {view.unseen_name}, and 95% intervals {covered[19]:.0%}.",
    )


def cross_check(view: FitView, target: str | None = None) -> Panel:
    at, (ours, theirs) = view.target_position(target), view.moments_by_method()
    gaps = view.record.posterior.outcome.gaps(ours, theirs)[at]
    figure, axes = canvas(
        "mean, NUTS less Laplace, in predictive sds",
        "error bar, NUTS over Laplace",
    )
    dots(axes, gaps, ours[1, at] / theirs[1, at])
    axes.plot(0, 1, "+", color=SECOND, markersize=18, markeredgewidth=2)
    return Panel(
        figure,
        "Each dot is a row like the training rows; the cross is perfect agreement. For"
        f" {np.mean(np.abs(gaps) < 0.5):.0%} of them the means of {view.fit.targets[at]} are within half a"
        " predictive sd.",
    )


def curve(view: FitView, column: Number, at: int) -> Panel:
    grid = np.interp(np.linspace(0, 1, 200), np.linspace(0, 1, len(column.grid())), column.grid())
    summary = {
        name: values[at] for name, values in view.record.posterior.summary(column.encode(grid), 0.9).items()
    }
    figure, axes = canvas(label(column.name), label(view.fit.targets[at]))
    outer = axes.fill_between(grid, summary["lower"], summary["upper"], color=MAIN, alpha=0.15, linewidth=0)
    inner = axes.fill_between(
        grid,
        *(summary["mean"] + sign * 1.645 * summary["mean_sd"] for sign in (-1, 1)),
        color=MAIN,
        alpha=0.35,
        linewidth=0,
    )
    x, y = training_points(view, [column])
    dots(axes, x[0], y[at], "black")
    legend(
        axes,
        [
            (axes.plot(grid, summary["mean"], color=MAIN)[0], "mean"),
            (inner, "90% for the curve"),
            (outer, "90% for a new row"),
        ],
    )
    width = summary["upper"] - summary["lower"]
    return Panel(
        figure,
        f"The fitted curve. Its interval is narrowest ({width.min():.3g}) where {column.name} is"
        f" {grid[width.argmin()]:.4g}, and widest ({width.max():.3g}) where it is"
        f" {grid[width.argmax()]:.4g}.",
    )


def contours(view: FitView, columns: list[Number], at: int) -> Panel:
    (across, up, heights), name = surface(view, columns), view.fit.targets[at]
    figure, axes = canvas(label(columns[0].name), label(columns[1].name), 3.6)
    figure.colorbar(axes.contourf(across, up, heights[at], 10, cmap="viridis"), label=label(name, 36))
    x = training_points(view, columns)[0]
    dots(axes, x[0], x[1], "white")
    return Panel(figure, contour_caption(columns, f"predicted {name}", heights[at]))
