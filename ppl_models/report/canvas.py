"""What all figures share. No global Matplotlib setting is changed."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from ppl_models.runtime.figures import ShownFigure
from ppl_models.runtime.quiet import without_warnings

MAIN, SECOND, MUTED = "#1f5fa8", "#d9731a", "#8a8f98"


@dataclass(frozen=True)
class Panel:
    """A figure with its caption."""

    figure: Figure
    caption: str  # What the figure shows for this fit.


def label(text: object, most: int = 30) -> str:
    """Return users' text, shortened, and never read as mathematics."""
    shown = "".join(character for character in str(text) if character.isprintable())
    return (shown if len(shown) <= most else shown[: most - 1] + "\N{HORIZONTAL ELLIPSIS}").replace(
        "$", r"\$"
    )


def canvas(x: str, y: str, height: float = 3.3) -> tuple[Figure, Any]:
    """Return a new figure and its axes, with these labels."""
    figure = ShownFigure(figsize=(4.6, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.locator_params("x", nbins=5)  # More would overlap where numbers are long.
    return figure, axes


def diagonal(axes: Any, *values: Any) -> None:
    """Draw the line of equality across these values."""
    ends = [min(np.min(each) for each in values), max(np.max(each) for each in values)]
    axes.plot(ends, ends, color=MUTED, linewidth=1, linestyle="--", zorder=0)


def dots(axes: Any, x: Any, y: Any, color: Any = MAIN) -> Any:
    """Draw a scatter plot, and return its handle for a legend."""
    return axes.plot(x, y, "o", color=color, markersize=3, alpha=0.6, markeredgewidth=0, rasterized=True)[0]


def legend(axes: Any, entries: list[tuple[Any, Any]]) -> None:
    """Put a legend above the plot, where it covers no data."""
    handles, names = zip(*entries, strict=True)
    axes.figure.legend(
        handles,
        [label(name, 22) for name in names],
        loc="outside upper center",
        ncols=min(len(entries), 3),
        frameon=False,
        fontsize=8,
    )


def class_colour(position: int) -> Any:
    """Return the colour of a class or a series."""
    return matplotlib.colormaps["tab10"](position % 10)


def as_data_address(figure: Figure) -> str:
    """Return the figure as SVG whose text the browser draws, so that glyphs which Matplotlib lacks still
    show.
    """
    buffer = io.BytesIO()
    with without_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}):
        figure.savefig(
            buffer,
            format="svg",
            dpi=130,
            metadata={"Date": None, "Creator": None, "Format": None, "Type": None},
        )
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
