"""The fitted function and the prior's functions, over the inputs themselves."""

import numpy as np

from ppl_models.arrays import Array, evenly_spaced, random_rows
from ppl_models.predictive.explanation import partial_dependence
from ppl_models.predictive.functions import prior_functions
from ppl_models.report.canvas import MAIN, MUTED, Panel, canvas, class_colour, dots, label, legend
from ppl_models.report.effects import effect, name_the_steps
from ppl_models.report.subject import NothingToShow, Subject
from ppl_models.tables.columns import Number, shown_values


def _training_points(subject: Subject, columns: list[Number]) -> tuple[Array, Array]:
    """Their values in these columns, and their targets. None if the model was saved without rows."""
    encoder, rows = subject.record.setting.encoder, subject.record.rows
    if rows is None:
        return np.zeros((len(columns), 0)), np.zeros((len(subject.fit.targets), 0))
    kept = random_rows(rows.x.shape[1], 1000)
    return (
        np.array(
            [column.decode(rows.x[encoder.features_by_name[column.name]][:, kept]) for column in columns]
        ),
        rows.y[:, kept],
    )


def fitted(subject: Subject, target: str | None = None) -> Panel:
    numbers = [
        column for column in subject.ranked_columns if isinstance(column, Number) and column.high > column.low
    ]
    if len(numbers) > 1:
        return _contours(subject, numbers[:2], subject.target_position(target))
    if len(subject.fit.inputs) > 1 or not numbers:
        raise NothingToShow("This figure needs one numeric input alone, or two or more. See plot_effect.")
    return (
        effect(subject, numbers[0].name)
        if subject.fit.classes
        else _curve(subject, numbers[0], subject.target_position(target))
    )


def _curve(subject: Subject, column: Number, at: int) -> Panel:
    grid = np.interp(np.linspace(0, 1, 200), np.linspace(0, 1, len(column.grid())), column.grid())
    found = {
        name: values[at]
        for name, values in subject.record.posterior.summary(column.encode(grid), 0.9).items()
    }
    figure, axes = canvas(label(column.name), label(subject.fit.targets[at]))
    outer = axes.fill_between(grid, found["lower"], found["upper"], color=MAIN, alpha=0.15, linewidth=0)
    inner = axes.fill_between(
        grid,
        *(found["mean"] + sign * 1.645 * found["mean_sd"] for sign in (-1, 1)),
        color=MAIN,
        alpha=0.35,
        linewidth=0,
    )
    x, y = _training_points(subject, [column])
    dots(axes, x[0], y[at], "black")
    legend(
        axes,
        [
            (axes.plot(grid, found["mean"], color=MAIN)[0], "mean"),
            (inner, "90% for the curve"),
            (outer, "90% for a new row"),
        ],
    )
    width = found["upper"] - found["lower"]
    return Panel(
        figure,
        f"The fitted curve. Its interval is narrowest ({width.min():.3g}) where {column.name} is"
        f" {grid[width.argmin()]:.4g}, and widest ({width.max():.3g}) where it is"
        f" {grid[width.argmax()]:.4g}.",
    )


def _contours(subject: Subject, columns: list[Number], at: int) -> Panel:
    setting, classes, functions = subject.record.setting, subject.fit.classes, subject.fit._functions
    across, up = np.meshgrid(*(column.grid() for column in columns))
    alone = len(subject.fit.inputs) == 2
    functions = [functions[index] for index in evenly_spaced(len(functions), 100 if alone else 12)]
    surface = (
        partial_dependence(
            functions,
            setting.encoder,
            setting.reference[:, :30],
            {columns[0].name: across.ravel(), columns[1].name: up.ravel()},
        )
        .mean(axis=0)
        .reshape(-1, *across.shape)
    )
    name = (
        f"probability of {classes[1]}"
        if len(classes) == 2
        else "probability of the likeliest class"
        if classes
        else subject.fit.targets[at]
    )
    height = surface.max(axis=0) if len(classes) > 2 else surface[1 if classes else at]
    figure, axes = canvas(label(columns[0].name), label(columns[1].name), 3.6)
    filled = axes.contourf(
        across,
        up,
        height,
        np.linspace(0, 1, 11) if classes else 10,
        cmap="Greys" if classes else "viridis",
        alpha=0.6 if classes else 1,
    )
    figure.colorbar(filled, label=label(name, 36))
    x, y = _training_points(subject, columns)
    if classes:
        legend(
            axes,
            [
                (dots(axes, x[0, y[0] == code], x[1, y[0] == code], class_colour(code)), text)
                for code, text in enumerate(classes[:10])
            ],
        )
    else:
        dots(axes, x[0], x[1], "white")
    return Panel(
        figure,
        f"Over {columns[0].name} and {columns[1].name}, the {'predicted ' * (not classes)}{name} runs from"
        f" {height.min():.3g} to {height.max():.3g}. Far from the dots, which are training rows, it is a"
        " guess.",
    )


def prior(subject: Subject, target: str | None = None) -> Panel:
    setting, column, classes = subject.record.setting, subject.ranked_columns[0], subject.fit.classes
    at, grid = 1 if classes else subject.target_position(target), column.grid()
    functions = prior_functions(subject.record.posterior, 25, np.random.default_rng(0))
    drawn, learned = (
        partial_dependence(each, setting.encoder, setting.reference[:, :1], {column.name: grid})[:, at]
        for each in (functions, subject.fit._functions)
    )
    figure, axes = canvas(
        label(column.name), label(f"probability of {classes[1]}" if classes else subject.fit.targets[at], 36)
    )
    x = name_the_steps(axes, shown_values(column, grid))
    legend(
        axes,
        [
            (axes.plot(x, drawn.T, color=MUTED, linewidth=0.7)[0], "drawn from the prior"),
            (axes.plot(x, learned.mean(axis=0), color=MAIN, linewidth=2)[0], "fitted"),
        ],
    )
    return Panel(
        figure,
        f"What the model allowed before it saw data, as {column.name} varies in one row. Half of these curves"
        f" span more than {np.median(np.ptp(drawn, axis=1)):.3g}; the fitted one spans"
        f" {np.ptp(learned.mean(axis=0)):.3g}.",
    )
