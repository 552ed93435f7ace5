"""Figures for a target of classes."""

from typing import Any, cast

import numpy as np

from ppl_models.arrays import Array
from ppl_models.outcomes.forecast import ClassForecast
from ppl_models.outcomes.ranking import above_thresholds
from ppl_models.report.canvas import MAIN, MUTED, Panel, canvas, class_colour, diagonal, dots, label, legend
from ppl_models.report.effects import effect
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.report.surfaces import contour_caption, surface, training_points
from ppl_models.tables.columns import Number

_MOST_CURVES = 6
_THRESHOLDS = (0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)


def _shown(view: FitView, by_class: Array) -> Array:
    """Return every class's values, or of two classes only the positive one's."""
    return by_class[view.encoder.targets.positive] if len(by_class) == 2 else by_class.ravel()


def calibration(view: FitView, target: str | None = None) -> Panel:
    """Draw how often each stated probability came true."""
    forecast = cast(ClassForecast, view.unseen[0])
    stated, happened = _shown(view, forecast.mean), _shown(view, forecast.happened)
    bins = np.unique(np.minimum(stated * 8, 7).astype(int), return_inverse=True)[1]
    weights = np.resize(forecast.row_weights / forecast.row_weights.mean(), len(stated))
    counts = np.bincount(bins, weights)
    means, shares = (np.bincount(bins, weights * each) / counts for each in (stated, happened))
    figure, axes = canvas(
        f"stated probability of {label(view.fit.positive)}"
        if len(forecast.mean) == 2
        else "stated probability",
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
        f" {view.unseen_name} they are off by {np.average(np.abs(means - shares), weights=counts):.1%} on"
        " average.",
    )


def _present_classes(view: FitView, shares: Array) -> list[int]:
    """Return the classes that occur: the positive one first, or of many the rarest."""
    order = sorted(np.flatnonzero(shares).tolist(), key=lambda at: shares[at])
    return sorted(order, key=lambda at: view.fit.classes[at] != view.fit.positive)


def lift(view: FitView) -> Panel:
    """Draw how much of a class is found by taking the likeliest rows first."""
    forecast, classes = cast(ClassForecast, view.unseen[0]), view.fit.classes
    shares = forecast.average(forecast.happened)
    shown = _present_classes(view, shares)[: 1 if len(classes) == 2 else _MOST_CURVES]
    figure, axes = canvas("share of rows taken, likeliest first", "share of the class found")
    entries, found = [], []
    for number, at in enumerate(shown):
        _, true, false = above_thresholds(forecast.mean[at], forecast.happened[at], forecast.row_weights)
        taken, caught = np.r_[0, true + false] / (true + false)[-1], np.r_[0, true] / true[-1]
        entries.append((axes.plot(taken, caught, color=class_colour(number))[0], classes[at]))
        found.append(np.interp(0.1, taken, caught))
    diagonal(axes, [0, 1])
    legend(axes, entries)
    return Panel(
        figure,
        f"The tenth of {view.unseen_name} that are likeliest to be {classes[shown[0]]} hold {found[0]:.0%}"
        f" of that class: a lift of {10 * found[0]:.1f} over taking rows at random.",
    )


def thresholds(view: FitView) -> dict[str, Any]:
    """Return what comes of flagging rows as the positive or the rarest class at each probability."""
    forecast = cast(ClassForecast, view.unseen[0])
    shares = forecast.average(forecast.happened)
    if np.count_nonzero(shares) < 2:
        raise NothingToShow("These rows hold only one class.")
    at = _present_classes(view, shares)[0]
    flagged, happened = forecast.mean[at] >= np.array(_THRESHOLDS)[:, None], forecast.happened[at]
    true, false = forecast.average(flagged & happened), forecast.average(flagged & ~happened)
    rows = []
    for level, hit, miss in zip(_THRESHOLDS, true, false, strict=True):
        precision = hit / (hit + miss) if hit + miss else None
        rows.append((level, hit + miss, precision, 1 - hit / shares[at], miss / (1 - shares[at])))
    return {"label": view.fit.classes[at], "rows": rows}


def cross_check(view: FitView, target: str | None = None) -> Panel:
    """Draw the probabilities of NUTS against those of the Laplace method."""
    ours, theirs = (moments[0] for moments in view.moments_by_method())
    figure, axes = canvas("probability by Laplace", "probability by NUTS")
    dots(axes, _shown(view, theirs), _shown(view, ours))
    diagonal(axes, [0, 1])
    same = np.mean(ours.argmax(axis=0) == theirs.argmax(axis=0))
    return Panel(
        figure, f"The two methods choose the same class for {same:.0%} of rows like the training rows."
    )


def moderation(view: FitView) -> Panel:
    """Draw the probabilities with and without the weights' uncertainty."""
    sharp, moderated = (
        view.record.committee.posterior.probabilities(view.fresh_rows, kind) for kind in ("none", "standard")
    )
    figure, axes = canvas("probability at the most probable weights", "moderated probability")
    dots(axes, _shown(view, sharp), _shown(view, moderated))
    diagonal(axes, [0, 1])
    return Panel(
        figure,
        "Doubt about the weights pulls probabilities away from 0 and 1. In the Laplace fit the likeliest"
        f" class gets {moderated.max(axis=0).mean():.0%} on average, not {sharp.max(axis=0).mean():.0%}.",
    )


def curve(view: FitView, column: Number, at: int) -> Panel:
    """Draw the probabilities along the only input."""
    return effect(view, column.name)


def contours(view: FitView, columns: list[Number], at: int) -> Panel:
    """Draw the probability over two inputs."""
    (across, up, heights), classes = surface(view, columns), view.fit.classes
    positive = view.encoder.targets.positive
    height, name = heights[positive], f"probability of {classes[positive]}"
    if len(classes) > 2:
        height, name = heights.max(axis=0), "probability of the likeliest class"
    figure, axes = canvas(label(columns[0].name), label(columns[1].name), 3.6)
    filled = axes.contourf(across, up, height, np.linspace(0, 1, 11), cmap="Greys", alpha=0.6)
    figure.colorbar(filled, label=label(name, 36))
    x, y = training_points(view, columns)
    rows = [y[0] == code for code in range(len(classes[:10]))]
    handles = [dots(axes, x[0, own], x[1, own], class_colour(code)) for code, own in enumerate(rows)]
    legend(axes, list(zip(handles, classes, strict=False)))
    return Panel(figure, contour_caption(columns, name, height))


def confusion(view: FitView) -> Array:
    """Return the confusion matrix of the unseen rows."""
    return cast(ClassForecast, view.unseen[0]).confusion()
