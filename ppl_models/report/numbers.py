"""Figures for a numeric target."""

from typing import cast

import numpy as np

from ppl_models.arrays import random_rows
from ppl_models.outcomes.calibration import normal_scores
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.outcomes.ranking import share_above
from ppl_models.report.canvas import MAIN, MUTED, SECOND, Panel, canvas, diagonal, dots, label, legend
from ppl_models.report.digits import rounded
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.report.surfaces import contour_caption, surface, training_points
from ppl_models.tables.columns import Number

_MOST_POINTS = 500
_LOPSIDED = 30  # The largest value over the median, beyond which axes are logarithmic.


def _numbers(view: FitView, target: str | None) -> tuple[NumberForecast, int, str]:
    at = view.target_position(target)
    return cast(NumberForecast, view.unseen[0]), at, label(view.fit.targets[at])


def predictions(view: FitView, target: str | None = None) -> Panel:
    """Draw the predictions and their intervals against the observed values."""
    whole, at, name = _numbers(view, target)
    inside = whole.covered()[at]
    rows = random_rows(len(inside), _MOST_POINTS)
    forecast, shown, exact = whole.at(rows), inside[rows], whole.sides[at, rows] == 0
    kinds = [(shown & exact, MAIN, "inside its interval"), (~shown & exact, SECOND, "outside")]
    kinds += [] if exact.all() else [(~exact, MUTED, "censored, at its limit")]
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
    y, mean = forecast.y[at], forecast.mean[at]
    legend(axes, [(dots(axes, y[mask], mean[mask], colour), text) for mask, colour, text in kinds])
    diagonal(axes, forecast.y[at], forecast.mean[at])
    if forecast.y[at].min() >= 0 and np.median(forecast.y[at]) < forecast.y[at].max() / _LOPSIDED:
        linear = np.median(forecast.y[at][forecast.y[at] > 0]) / 10
        axes.set_xscale("symlog", linthresh=linear, linscale=0.5)
        axes.set_yscale("symlog", linthresh=linear, linscale=0.5)
        axes.set(xlim=(-linear / 2, None), ylim=(-linear / 2, None))
    rmse = np.sqrt(whole.average(whole.errors()[at] ** 2))
    return Panel(
        figure,
        f"Predictions for {view.unseen_name} are off by {rounded(rmse, 3)} (RMSE). Lines are 90% intervals;"
        f" they cover {view.coverages[at]:.0%}.",
    )


def residuals(view: FitView, target: str | None = None) -> Panel:
    """Draw the errors, as normal scores, against the predictions."""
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
    """Draw the histogram of the probability integral transform."""
    forecast, at, name = _numbers(view, target)
    figure, axes = canvas(f"quantile at which {name} fell", "rows")
    weights = forecast.row_weights / forecast.row_weights.mean()
    counts = axes.hist(
        forecast.pit[at], np.linspace(0, 1, 11), weights=weights, color=MAIN, edgecolor="white"
    )[0]
    expected = counts.mean()
    margin = 2 * np.sqrt(0.9 * expected)
    axes.axhspan(max(expected - margin, 0), expected + margin, color=MUTED, alpha=0.3, linewidth=0)
    return Panel(
        figure,
        "If the predicted distributions have the right shape, these bars (the PIT) are level."
        f" {np.sum(np.abs(counts - expected) <= margin)} of 10 end in the band that chance allows.",
    )


def calibration(view: FitView, target: str | None = None) -> Panel:
    """Draw the coverage of intervals against their stated level."""
    forecast, at, name = _numbers(view, target)
    levels = np.linspace(0, 1, 21)
    covered = forecast.average(2 * np.abs(forecast.pit[at] - 0.5) <= levels[:, None])
    margin = 2 * np.sqrt(levels * (1 - levels) / forecast.y.shape[1])
    figure, axes = canvas(f"stated level of intervals for {name}", "share of rows covered")
    axes.fill_between(levels, levels - margin, levels + margin, color=MUTED, alpha=0.3, linewidth=0)
    axes.plot(levels, covered, color=MAIN)
    return Panel(
        figure,
        "Honest intervals stay in the grey band; below it they are too narrow. 50% intervals cover"
        f" {covered[10]:.0%} of {view.unseen_name}, and 95% intervals {covered[19]:.0%}.",
    )


def distribution(view: FitView, target: str | None = None) -> Panel:
    """Draw the predicted and the observed share of training rows above each value."""
    at, rows = view.target_position(target), view.record.rows
    if rows is None:
        raise NothingToShow("This figure needs the training rows, and the model was saved without them.")
    rows, name = rows.repeated(), view.fit.targets[at]
    y, sides = rows.y[at], np.zeros(len(rows)) if rows.censoring is None else rows.censoring[at]
    grid = np.unique(np.quantile(y, np.linspace(0, 0.99, 50), method="lower"))
    sample = rows.sample(_MOST_POINTS // 2)
    above = view.record.posterior.sized(sample.sizes).per_target(
        sample.x, lambda mixture: [1 - mixture.cdf(np.array([value])) for value in grid]
    )
    predicted, observed = above[at].mean(axis=1), share_above(y, sides, grid)
    figure, axes = canvas(label(name), "share of rows above")
    style = "steps-post" if view.record.posterior.outcome.discrete else "default"
    seen = axes.plot(grid, observed, color=SECOND, drawstyle=style)[0]
    expected = axes.plot(grid, predicted, color=MAIN, drawstyle=style)[0]
    axes.set_ylim(0, 1.02)
    legend(axes, [(seen, "Kaplan-Meier" if sides.any() else "observed"), (expected, "predicted")])
    return Panel(
        figure,
        f"The share of the training rows in which {name} passes each value. The model's curve is within"
        f" {np.abs(predicted - observed).max():.1%} of the observed one.",
    )


def cross_check(view: FitView, target: str | None = None) -> Panel:
    """Draw the gaps between the two methods' means and error bars."""
    at, (ours, theirs) = view.target_position(target), view.moments_by_method()
    gaps = view.record.posterior.outcome.gaps(ours, theirs)[at]
    figure, axes = canvas("mean, NUTS less Laplace, in predictive sds", "error bar, NUTS over Laplace")
    dots(axes, gaps, ours[1, at] / theirs[1, at])
    axes.plot(0, 1, "+", color=SECOND, markersize=18, markeredgewidth=2)
    return Panel(
        figure,
        "Each dot is a row like the training rows; the cross is perfect agreement. For"
        f" {np.mean(np.abs(gaps) < 0.5):.0%} of them the means of {view.fit.targets[at]} are within half a"
        " predictive sd.",
    )


def curve(view: FitView, column: Number, at: int) -> Panel:
    """Draw the fitted curve along the only input, with its bands."""
    grid = np.interp(np.linspace(0, 1, 200), np.linspace(0, 1, len(column.grid())), column.grid())
    summary = {
        name: values[at] for name, values in view.record.posterior.summary(column.encode(grid), 0.9).items()
    }
    figure, axes = canvas(label(column.name), label(view.fit.targets[at]))
    outer = axes.fill_between(grid, summary["lower"], summary["upper"], color=MAIN, alpha=0.15, linewidth=0)
    drawn = [each.response(column.encode(grid))[at] for each in view.fit.fitted.functions]
    ends = np.quantile(drawn, [0.05, 0.95], axis=0)
    inner = axes.fill_between(grid, *ends, color=MAIN, alpha=0.35, linewidth=0)
    x, y = training_points(view, [column])
    dots(axes, x[0], y[at], "black")
    line = axes.plot(grid, summary["mean"], color=MAIN)[0]
    legend(axes, [(line, "mean"), (inner, "90% for the curve"), (outer, "90% for a new row")])
    width = summary["upper"] - summary["lower"]
    return Panel(
        figure,
        f"The fitted curve. Its interval is narrowest ({rounded(width.min(), 3)}) where {column.name} is"
        f" {rounded(grid[width.argmin()])}, and widest ({rounded(width.max(), 3)}) where it is"
        f" {rounded(grid[width.argmax()])}.",
    )


def contours(view: FitView, columns: list[Number], at: int) -> Panel:
    """Draw the mean prediction over two inputs."""
    (across, up, heights), name = surface(view, columns), view.fit.targets[at]
    figure, axes = canvas(label(columns[0].name), label(columns[1].name), 3.6)
    figure.colorbar(axes.contourf(across, up, heights[at], 10, cmap="viridis"), label=label(name, 36))
    x = training_points(view, columns)[0]
    dots(axes, x[0], x[1], "white")
    return Panel(figure, contour_caption(columns, f"predicted {name}", heights[at]))
