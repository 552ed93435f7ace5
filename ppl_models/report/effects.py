"""Figures of what matters, and how."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates

from ppl_models.arrays import evenly_spaced
from ppl_models.report.canvas import MAIN, SECOND, Panel, canvas, class_colour, label, legend
from ppl_models.report.digits import rounded
from ppl_models.report.fit_view import FitView

_MOST_BARS = 15
_MOST_LEVELS = 12
_MOST_CLASSES = 10


def relevance(view: FitView) -> Panel:
    """Draw the leading inputs' effects, by both methods."""
    whole = view.fit.relevance()
    top = whole.head(_MOST_BARS)
    figure, axes = canvas(
        f"effect on {view.encoder.targets.effect_unit}", "", max(2.4, 1.2 + 0.24 * len(top))
    )
    methods = [("Laplace", top, MAIN)]
    if view.record.draws is not None:
        methods = [("NUTS", top, MAIN), ("Laplace", view.laplace.relevance.to_frame().loc[top.index], SECOND)]
    entries = []
    for number, (name, table, colour) in enumerate(methods):
        heights = np.arange(len(top)) + 0.3 * (number - (len(methods) - 1) / 2)
        axes.hlines(heights, table["effect_lower"], table["effect_upper"], color=colour)
        entries.append((axes.plot(table["effect"], heights, "o", color=colour, markersize=4)[0], name))
    axes.set_yticks(range(len(top)), [label(name, 22) for name in top.index])
    axes.set(xlim=(0, None), ylim=(len(top) - 0.5, -0.5))
    axes.xaxis.label.set_fontsize(9)
    legend(axes, entries)
    slight = int(np.sum(whole["effect_upper"] < 0.1 * whole["effect"].iloc[0]))
    caption = f"{top.index[0]} matters most" + (f", then {top.index[1]}." if len(top) > 1 else ".")
    if slight:
        caption += f" {slight} of {len(whole)} inputs surely have under a tenth of its effect."
    caption += " Lines are 90% intervals."
    return Panel(figure, f"{caption} The top {len(top)} are shown." if len(top) < len(whole) else caption)


def name_the_steps(axes: Any, values: Any, axis: str = "x") -> Any:
    """Return where a column's values go along an axis, which gets ticks to suit."""
    along = getattr(axes, f"{axis}axis")
    if isinstance(values[0], str):
        named = evenly_spaced(len(values), _MOST_LEVELS)
        slanted = {"rotation": 35, "ha": "right"} if axis == "x" and len(values) > 3 else {}
        along.set_ticks(named, [label(values[at], 14) for at in named], **slanted)
        return np.arange(len(values))
    if isinstance(values[0], pd.Timestamp):
        along.set_major_locator(dates.AutoDateLocator(maxticks=7, minticks=3))
        along.set_major_formatter(dates.ConciseDateFormatter(along.get_major_locator()))
        return dates.date2num(values)
    return np.asarray(values)


def as_text(value: Any) -> str:
    """Return a column's value as a caption shows it."""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M}"
    return rounded(value) if isinstance(value, float) else str(value)


def effect(view: FitView, column: str, target: str | None = None) -> Panel:
    """Draw the average prediction as one input varies."""
    table, heads = view.effect(column), view.encoder.targets.heads
    series = {heads[at]: title for at, title in list(view.plotted(target).items())[:_MOST_CLASSES]}
    stepped = isinstance(table.index[0], str) or len(table) <= 2
    shown = [title.removeprefix("probability of ") for title in series.values()]
    widest = max(series, key=lambda head: np.ptp(table[f"{head}mean"]))
    means = table[f"{widest}mean"]
    if stepped and len(table) > _MOST_LEVELS:
        table = table.iloc[np.argsort(means.to_numpy())[np.r_[: _MOST_LEVELS // 2, -_MOST_LEVELS // 2 : 0]]]
    figure, axes = canvas(
        label(table.index.name), "probability" if len(shown) > 1 else label(series[widest], 36), 3.0
    )
    x, entries = name_the_steps(axes, list(table.index)), []
    for number, head in enumerate(series):
        colour = class_colour(number) if len(shown) > 1 else MAIN
        (mean, lower, upper) = (table[head + part] for part in ("mean", "lower", "upper"))
        if stepped:
            offset = x + 0.6 * (number - (len(series) - 1) / 2) / len(series)
            axes.vlines(offset, lower, upper, color=colour)
            entries.append(axes.plot(offset, mean, "o", color=colour)[0])
        else:
            # Several bands would only muddy each other.
            axes.fill_between(x, lower, upper, color=colour, alpha=0.18 * (head == widest), linewidth=0)
            entries.append(axes.plot(x, mean, color=colour)[0])
    if len(shown) > 1:
        legend(axes, list(zip(entries, shown, strict=True)))
    per = {"exposure": " for each unit of exposure", "trials": " for each trial", "": ""}[
        view.encoder.observing.size_role
    ]
    relative = view.encoder.relatives.get(str(table.index.name))
    how = (
        "With the other inputs as observed"
        if relative is None
        else f"By small steps, since it goes closely with {relative}"
    )
    flatter = ""
    if table.index.name in view.fit.fitted.understated:
        flatter = " This is much flatter than the corrected effect, which contrast gives."
    low, high = as_text(means.idxmin()), as_text(means.idxmax())
    return Panel(
        figure,
        f"{how}, {series[widest]}{per} averages from {rounded(means.min())}, where"
        f" {table.index.name} is {low}, to {rounded(means.max())}, where it is {high}.{flatter}",
    )
