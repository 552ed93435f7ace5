"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.errors import InputError

Data = Annotated[
    str, typer.Argument(help="A CSV, Excel, Parquet, Feather or JSON lines file, or - for standard input.")
]
Model = Annotated[Path, typer.Argument(help="A saved model, or the folder that fit wrote.")]
Target = Annotated[
    list[str], typer.Option(help="The column to predict. Repeat it, or use commas, for several.")
]
Out = Annotated[
    Path | None, typer.Option(help="Write to this file, in the format of its suffix, not to standard output.")
]
Level = Annotated[float, typer.Option(help="The share of new observations that intervals should hold.")]
Moderation = Annotated[
    str, typer.Option(help="Where doubtful probabilities drift: standard (equal odds), base-rate, or none.")
]
BaseRates = Annotated[
    list[str] | None,
    typer.Option("--base-rate", help="CLASS=SHARE in the population to be predicted. Repeat it."),
]

type Flags = dict[str, tuple[Any, str]]
_NAMES = list[str]

READING: Flags = {
    "sep": (str, "The separator, or 'tab'."),
    "decimal": (str, "The decimal mark: . or ,"),
    "encoding": (str, "The text encoding."),
    "sheet": (str, "The spreadsheet's sheet."),
    "dates": (str, "day-first or month-first."),
}
ROLES: Flags = {
    "task": (str, "auto (default), regression or classification."),
    "ignore": (_NAMES, "Columns to leave out."),
    "categorical": (_NAMES, "Columns whose numbers are category codes."),
    "keep": (_NAMES, "Columns to use although they look like identifiers or constants."),
    "groups": (_NAMES, "Columns of patients, sites or the like. Each level gets a pooled effect."),
    "time": (str, "A column of times. It gets a trend, and the checks forecast."),
    "holidays": (str, "A country's code, such as US, whose holidays become inputs."),
    "order": (_NAMES, "A rating's levels, lowest first."),
    "positive": (str, "Of two classes, the one that answers speak of; by default yes, or the rarer."),
    "trials": (str, "A column with each row's number of trials; the target counts successes."),
    "exposure": (str, "A column, such as years at risk, to which the target's mean is proportional."),
    "row_weights": (str, "A column with the number of times that each row counts, or its relative weight."),
    "event": (str, "A column that is true or 1 where the target was seen, or COLUMN=VALUE."),
    "censored": (str, "A column of left, right or blank: the side on which the target is censored."),
}
FITTING: Flags = {
    "method": (str, "nuts (default) or laplace."),
    "hidden": (str, "auto (default), none, or widths such as 16,16."),
    "likelihood": (
        str,
        "auto (default), normal, student, laplace, power, poisson, negative-binomial, gamma, hurdle, beta,"
        " binomial, beta-binomial or ordinal.",
    ),
    "bounds": (str, "LOW,HIGH that the target cannot pass; either may be none."),
    "noise": (str, "auto (default), constant, varying, or a known sd."),
    "effort": (str, "quick, standard (default) or thorough."),
    "chains": (int, "NUTS chains; by default set by --effort."),
    "draws": (int, "Draws in each chain."),
    "tune": (int, "Tuning steps in each chain."),
    "start": (str, "Where chains start: auto (default), laplace or prior."),
    "regularisation": (str, "ard (default), layer or shared."),
    "direct": (str, "Input-to-output connections: none (default), separate or coupled."),
    "weight_power": (float, "p in the weight prior exp(-|w|^p), from 1 to 2 (default)."),
    "flexible": (bool, "Input warps and heavy-tailed weights; by default on for hidden layers."),
    "basis": (str, "In place of a network: polynomial[:degree], radial[:radius] or spline[:segments]."),
    "backend": (str, "numba (default) or jax."),
    "cores": (int, "Processes to use; by default one for each core, up to 8."),
    "scheduler": (str, "The address of a Dask scheduler."),
    "resume": (str, "A folder for finished work, from which a fit resumes. By default it is inside --out."),
    "seed": (int, "Default 0."),
}


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add flags to a command. Those that the user gives reach its **options; READING's as one `reading`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [
            parameter
            for parameter in inspect.signature(command).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        flags = {name: flag for group in groups for name, flag in group.items()}
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[kind | None, typer.Option(help=text)],
            )
            for name, (kind, text) in flags.items()
        ]

        @wraps(command)
        def run(**arguments: Any) -> None:
            if READING in groups:
                from ppl_models.files.table import Reading

                arguments["reading"] = Reading(**{name: arguments.pop(name) for name in READING})
            command(
                **{name: value for name, value in arguments.items() if value is not None or name not in flags}
            )

        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        return run

    return decorate


def split_names(table: Any, names: list[str]) -> list[str]:
    """At commas, unless a column has that very name."""
    return [
        part
        for name in names
        for part in ([name] if table.matches(name) else name.split(","))
        if part.strip()
    ]


def training_table(
    data: str, target: list[str], options: dict[str, Any]
) -> tuple[Any, list[str], dict[str, Any]]:
    """Read the table, and split the lists of columns."""
    from ppl_models.files.reading import read_table

    table = read_table(data, options["reading"], [part for name in target for part in name.split(",")])
    lists = {name: split_names(table, value) for name, value in options.items() if isinstance(value, list)}
    if len(options.get("order", ())) > 1:  # Levels that hold commas are given one at a time.
        del lists["order"]
    return table, split_names(table, target), options | lists


def model_files(model: Path) -> tuple[Path, Path]:
    """The model's file, and that of its rows."""
    from ppl_models.saving.names import model_file, rows_file

    return model_file(model), rows_file(model_file(model))


def open_model(model: Path) -> Any:
    from ppl_models.api.loading import load

    return load(model)


def read_base_rates(pairs: list[str] | None) -> dict[str, float] | None:
    try:
        return (
            {label: float(share) for label, share in (pair.rsplit("=", 1) for pair in pairs)}
            if pairs
            else None
        )
    except ValueError:
        raise InputError(
            f"--base-rate takes CLASS=SHARE, such as yes=0.35; got {' '.join(pairs or ())}."
        ) from None
