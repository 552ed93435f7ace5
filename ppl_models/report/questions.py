"""Figures of why a row is predicted as it is, of what acts together, and of what to try next."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_models.answers.explanation import partial_dependence
from ppl_models.arrays import evenly_spaced
from ppl_models.errors import InputError
from ppl_models.report.canvas import MAIN, MUTED, SECOND, Panel, canvas, class_colour, label, legend
from ppl_models.report.digits import rounded
from ppl_models.report.effects import as_text, name_the_steps
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.tables.columns import Category, shown_values
from ppl_models.tables.free_text import Text

_MOST_BARS, _MOST_CURVES, _MOST_STEPS = 12, 4, 12


def explanation(view: FitView, row: Any, target: Any = None) -> Panel:
    """Draw one row's contributions, with their intervals."""
    targets, table = view.encoder.targets, view.fit.explain(row, 0.9)
    if len(table) != 1:
        raise InputError(f"This figure explains one row; got {len(table):,}.")
    at = targets.position(None if len(targets.labels) == 2 else target)
    head = "" if len(targets.labels) == 2 else targets.heads[at]
    names = list(dict.fromkeys(view.encoder.names))
    first = table.columns.get_loc(f"{head}baseline")
    values = table.iloc[0].to_numpy()[first : first + 1 + 3 * len(names)]
    parts, (lower, upper) = values[1 : 1 + len(names)], values[1 + len(names) :].reshape(-1, 2).T
    top, title = np.argsort(-np.abs(parts))[:_MOST_BARS], view.titles[at]
    figure, axes = canvas(f"contribution to {label(title, 36)}", "", max(2.4, 1.2 + 0.24 * len(top)))
    axes.barh(range(len(top)), parts[top], color=np.where(parts[top] > 0, MAIN, SECOND))
    axes.hlines(range(len(top)), lower[top], upper[top], color="black", linewidth=1)
    axes.set_yticks(range(len(top)), [label(names[each], 22) for each in top])
    axes.invert_yaxis()
    axes.set_title(f"from {rounded(values[0])} to {rounded(values[0] + parts.sum())}", fontsize=9)
    return Panel(
        figure, f"{names[top[0]]} does most to move this row's {title}, by {rounded(parts[top[0]], 3, '+')}."
    )


def interaction(
    view: FitView, first: str | None = None, second: str | None = None, target: str | None = None
) -> Panel:
    """Draw one input's effect at several values of another."""
    training = view.record.training
    if first is None or second is None:
        pairs = view.interactions
        pairs = pairs if first is None else pairs[(pairs[["first", "second"]] == first).any(axis=1)]
        if pairs.empty:
            raise NothingToShow("This figure needs two inputs.")
        first, second = sorted(pairs.iloc[0][["first", "second"]], key=lambda name: name != first)
    across, other = sorted(
        map(training.encoder.find, (first, second)), key=lambda each: isinstance(each, Category)
    )
    if isinstance(across, Text) or isinstance(other, Text):
        raise NothingToShow("Free text has no curve.")
    grid, levels = across.grid(), other.grid()
    grid = grid[:_MOST_STEPS] if isinstance(across, Category) else grid
    if isinstance(other, Category) or len(levels) <= _MOST_CURVES:
        levels = levels[evenly_spaced(len(levels), _MOST_CURVES)]
    else:
        seen = other.decode(training.reference[training.encoder.features_by_name[other.name]])
        levels = np.unique(np.nanquantile(seen, [0.1, 0.5, 0.9], method="nearest"))
    at, title = next(iter(view.plotted(target).items()))
    both = {across.name: np.tile(grid, len(levels)), other.name: np.repeat(levels, len(grid))}
    curves = partial_dependence(
        view.fit.fitted.functions[:30], training.encoder, training.reference[:, :50], both
    )[:, at]
    curves = curves.reshape(len(curves), len(levels), len(grid))
    figure, axes = canvas(label(across.name), label(title, 36))
    x, entries = name_the_steps(axes, shown_values(across, grid)), []
    for number, (drawn, value) in enumerate(
        zip(curves.swapaxes(0, 1), shown_values(other, levels), strict=True)
    ):
        axes.fill_between(
            x, *np.quantile(drawn, [0.05, 0.95], axis=0), color=class_colour(number), alpha=0.15, linewidth=0
        )
        line = axes.plot(x, drawn.mean(axis=0), color=class_colour(number))[0]
        entries.append((line, f"{label(other.name, 11)} {as_text(value)}".replace("\\$", "$")))
    legend(axes, entries)
    return Panel(
        figure,
        f"{across.name} acts differently at different values of {other.name}, as far as these curves"
        " are not parallel.",
    )


def suggestions(view: FitView, suggested: pd.DataFrame, target: str | None = None) -> Panel:
    """Draw the predictions for suggested rows, beside the training rows' range."""
    targets, rows = view.encoder.targets, view.record.rows
    at, title = next(iter(view.plotted(target).items()))
    predicted, steps = view.fit.predict(suggested), np.arange(1, len(suggested) + 1)
    figure, axes = canvas("suggestion", label(title, 36))
    if targets.labels:
        axes.plot(steps, predicted[f"p_{targets.labels[at]}"], "o", color=MAIN)
    else:
        mean, lower, upper = (predicted[targets.heads[at] + name] for name in ("mean", "lower", "upper"))
        axes.vlines(steps, lower, upper, color=MAIN)
        axes.plot(steps, mean, "o", color=MAIN)
        if rows is not None:
            axes.axhspan(rows.y[at].min(), rows.y[at].max(), color=MUTED, alpha=0.15, linewidth=0)
    axes.set_xticks(steps[:: len(steps) // 12 + 1])
    return Panel(figure, "Predictions with 90% intervals. The grey band is the range of the training rows.")
