"""Figures and tables of predictions for rows that the fit did not see."""

from typing import Any

import numpy as np

from ppl_models.arrays import Array, random_rows
from ppl_models.checks.calibration import normal_scores
from ppl_models.predictive.forecast import Forecast
from ppl_models.report.canvas import MAIN, MUTED, SECOND, Panel, canvas, diagonal, dots, label, legend
from ppl_models.report.subject import NothingToShow, Subject

_MOST_POINTS = 500


def _numbers(subject: Subject, target: str | None) -> tuple[Forecast, int, str]:
    if subject.fit.classes:
        raise NothingToShow("This figure is for numbers. For classes, see plot_calibration.")
    at = subject.target_position(target)
    return subject.unseen[0], at, label(subject.fit.targets[at])


def predictions(subject: Subject, target: str | None = None) -> Panel:
    whole, at, name = _numbers(subject, target)
    inside = (whole.lower[at] <= whole.y[at]) & (whole.y[at] <= whole.upper[at])
    rows = random_rows(len(inside), _MOST_POINTS)
    found, shown = whole.at(rows), inside[rows]
    figure, axes = canvas(f"observed {name}", f"predicted {name}")
    axes.vlines(
        found.y[at], found.lower[at], found.upper[at], color=MAIN, alpha=0.15, linewidth=1, rasterized=True
    )
    legend(
        axes,
        [
            (dots(axes, found.y[at][mask], found.mean[at][mask], colour), text)
            for mask, colour, text in ((shown, MAIN, "inside its interval"), (~shown, SECOND, "outside"))
        ],
    )
    diagonal(axes, found.y[at], found.mean[at])
    rmse = np.sqrt(np.mean((whole.y[at] - whole.mean[at]) ** 2))
    return Panel(
        figure,
        f"Predictions for {subject.unseen_name} are off by {rmse:.3g} (RMSE), against {whole.y[at].std():.3g}"
        f" for guessing the mean. Lines are 90% intervals; {inside.mean():.0%} hold the observed value.",
    )


def residuals(subject: Subject, target: str | None = None) -> Panel:
    found, at, name = _numbers(subject, target)
    scores, rows = normal_scores(found)[at], random_rows(found.y.shape[1], 3 * _MOST_POINTS)
    figure, axes = canvas(f"predicted {name}", "error, as a normal score")
    axes.axhspan(-1.645, 1.645, color=MUTED, alpha=0.15, linewidth=0)
    dots(axes, found.mean[at, rows], scores[rows])
    halves = [
        np.sqrt(np.mean(half**2)) if len(half) else np.nan
        for half in np.array_split(scores[np.argsort(found.mean[at])], 2)
    ]
    return Panel(
        figure,
        "Errors should scatter evenly, nine in ten inside the band, with a spread of 1. Their spread is"
        f" {halves[0]:.2f} for the lower half of predictions and {halves[1]:.2f} for the upper.",
    )


def pit(subject: Subject, target: str | None = None) -> Panel:
    found, at, name = _numbers(subject, target)
    figure, axes = canvas(f"quantile at which {name} fell", "rows")
    counts = axes.hist(found.pit[at], np.linspace(0, 1, 11), color=MAIN, edgecolor="white")[0]
    expected = counts.mean()
    margin = 2 * np.sqrt(0.9 * expected)
    axes.axhspan(max(expected - margin, 0), expected + margin, color=MUTED, alpha=0.3, linewidth=0)
    return Panel(
        figure,
        "If the predicted distributions have the right shape, these bars (the PIT) are level."
        f" {np.sum(np.abs(counts - expected) <= margin)} of 10 end in the band that chance allows.",
    )


def calibration(subject: Subject, target: str | None = None) -> Panel:
    if subject.fit.classes:
        return _reliability(subject)
    found, at, name = _numbers(subject, target)
    levels = np.linspace(0, 1, 21)
    covered = np.mean(2 * np.abs(found.pit[at] - 0.5) <= levels[:, None], axis=1)
    margin = 2 * np.sqrt(levels * (1 - levels) / found.y.shape[1])
    figure, axes = canvas(f"stated level of intervals for {name}", "share of rows covered")
    axes.fill_between(levels, levels - margin, levels + margin, color=MUTED, alpha=0.3, linewidth=0)
    axes.plot(levels, covered, color=MAIN)
    return Panel(
        figure,
        "Honest intervals stay in the grey band; below it they are too narrow. 50% intervals cover"
        f" {covered[10]:.0%} of {subject.unseen_name}, and 95% intervals {covered[19]:.0%}.",
    )


def _reliability(subject: Subject) -> Panel:
    found = subject.unseen[0]
    happened = np.arange(len(found.mean))[:, None] == found.y
    stated, happened = (
        (found.mean[1], happened[1]) if len(happened) == 2 else (found.mean.ravel(), happened.ravel())
    )
    bins = np.unique(np.minimum(stated * 8, 7).astype(int), return_inverse=True)[1]
    counts = np.bincount(bins)
    means, shares = np.bincount(bins, stated) / counts, np.bincount(bins, happened) / counts
    figure, axes = canvas(
        "stated probability" + f" of {label(subject.fit.classes[1])}" * (len(found.mean) == 2),
        "how often it happened",
    )
    margin = 2 * np.sqrt(means * (1 - means) / counts)
    axes.vlines(
        means,
        np.maximum(means - margin, 0),
        np.minimum(means + margin, 1),
        color=MUTED,
        alpha=0.4,
        linewidth=5,
    )
    axes.plot(means, shares, "o-", color=MAIN)
    diagonal(axes, [0, 1])
    return Panel(
        figure,
        "Honest probabilities lie on the diagonal, within the grey bars that chance allows. On"
        f" {subject.unseen_name} they are off by {np.average(np.abs(means - shares), weights=counts):.1%} on"
        " average.",
    )


def confusion(subject: Subject) -> Array:
    """(observed class, predicted class)."""
    found = subject.unseen[0]
    table = np.zeros((len(found.mean),) * 2, int)
    np.add.at(table, (found.y[0].astype(int), found.mean.argmax(axis=0)), 1)
    return table


def least_expected(subject: Subject, count: int = 8) -> list[dict[str, Any]]:
    (found, numbers), labels = subject.unseen, subject.fit.classes
    if labels:
        return [
            {
                "row": numbers[row],
                "observed": labels[int(found.y[0, row])],
                "predicted": labels[found.mean[:, row].argmax()],
                "probability given to the observed class": np.exp(found.log_density[0, row]),
            }
            for row in np.argsort(found.log_density[0])[:count]
        ]
    beyond = np.abs(found.y - found.mean) / (found.upper - found.lower + 1e-3 * found.sd)
    cells = zip(*np.unravel_index(np.argsort(-beyond, axis=None)[:count], beyond.shape), strict=True)
    return [
        {"row": numbers[row]}
        | ({"target": subject.fit.targets[at]} if len(beyond) > 1 else {})
        | {
            "observed": found.y[at, row],
            "predicted": found.mean[at, row],
            "90% from": found.lower[at, row],
            "to": found.upper[at, row],
        }
        for at, row in cells
    ]
