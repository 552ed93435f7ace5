"""The fitted function and the prior's functions, over the inputs themselves."""

import numpy as np

from ppl_models.answers.explanation import partial_dependence
from ppl_models.arrays import Array, evenly_spaced
from ppl_models.posterior.functions import prior_functions
from ppl_models.report.canvas import MAIN, MUTED, Panel, canvas, label, legend
from ppl_models.report.digits import rounded
from ppl_models.report.effects import name_the_steps
from ppl_models.report.fit_view import FitView, NothingToShow
from ppl_models.tables.columns import Number, shown_values


def training_points(view: FitView, columns: list[Number]) -> tuple[Array, Array]:
    """Return the training rows' values in these columns, and their targets.

    Both are empty without the rows.
    """
    encoder, rows = view.encoder, view.record.rows
    if rows is None:
        return np.zeros((len(columns), 0)), np.zeros((len(view.fit.targets), 0))
    rows = rows.sample(1000)
    return np.array(
        [column.decode(rows.x[encoder.features_by_name[column.name]]) for column in columns]
    ), rows.y


def surface(view: FitView, columns: list[Number]) -> tuple[Array, Array, Array]:
    """Return a grid over two columns, and the average responses on it as (response, up, across)."""
    training, functions = view.record.training, view.fit.fitted.functions
    across, up = np.meshgrid(*(column.grid() for column in columns))
    kept = [
        functions[index] for index in evenly_spaced(len(functions), 100 if len(view.fit.inputs) == 2 else 12)
    ]
    grid = {columns[0].name: across.ravel(), columns[1].name: up.ravel()}
    heights = partial_dependence(kept, training.encoder, training.reference[:, :30], grid).mean(axis=0)
    return across, up, heights.reshape(-1, *across.shape)


def contour_caption(columns: list[Number], name: str, height: Array) -> str:
    """Return the caption of a figure over two inputs."""
    return (
        f"Over {columns[0].name} and {columns[1].name}, the {name} runs from {rounded(height.min(), 3)} to"
        f" {rounded(height.max(), 3)}. Far from the dots, which are training rows, it is a guess."
    )


def prior(view: FitView, target: str | None = None) -> Panel:
    """Draw functions from the prior along the most relevant input."""
    if not view.curved_columns:
        raise NothingToShow("Free text has no curve.")
    training, column, grid = view.record.training, view.curved_columns[0], view.curved_columns[0].grid()
    at, title = next(iter(view.plotted(target).items()))
    functions = prior_functions(view.record.posterior, 25, np.random.default_rng(0))
    drawn, learned = (
        partial_dependence(each, training.encoder, training.reference[:, :1], {column.name: grid})[:, at]
        for each in (functions, view.fit.fitted.functions)
    )
    figure, axes = canvas(label(column.name), label(title, 36))
    x = name_the_steps(axes, shown_values(column, grid))
    before = axes.plot(x, drawn.T, color=MUTED, linewidth=0.7)[0]
    after = axes.plot(x, learned.mean(axis=0), color=MAIN, linewidth=2)[0]
    legend(axes, [(before, "drawn from the prior"), (after, "fitted")])
    return Panel(
        figure,
        f"What the model allowed before it saw data, as {column.name} varies in one row. Half of these curves"
        f" span more than {rounded(np.median(np.ptp(drawn, axis=1)), 3)}; the fitted one spans"
        f" {rounded(np.ptp(learned.mean(axis=0)), 3)}.",
    )
