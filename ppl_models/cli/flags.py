"""Flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.errors import InputError
from ppl_models.options import FIELDS, HELP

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

# The fields of a `Reading`, which reach a command together as its option `reading`.
READING = {
    "sep": "The separator, or 'tab'.",
    "decimal": "The decimal mark: . or ,",
    "encoding": "The text encoding.",
    "sheet": "The spreadsheet's sheet.",
    "dates": "day-first or month-first.",
}


def _flags_of(option: str) -> dict[str, Any]:
    """Return the annotations, by name, of the flags that give one field of `Options`."""
    if option == "reading":
        return {name: Annotated[str | None, typer.Option(help=text)] for name, text in READING.items()}
    about, default = FIELDS[option].metadata, FIELDS[option].default
    if about["flag"] is None:
        return {}
    text = HELP.get(option, "").replace("`", "") + ("" if default in (None, ()) else f" Default: {default}.")
    kind = about["flag"] | None
    return {option: Annotated[kind, typer.Option(help=text, metavar=about["metavar"])]}


def with_flags(*options: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add flags for these fields of `Options` to a command. Those that the user gives reach its **options."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [
            each
            for each in inspect.signature(command).parameters.values()
            if each.kind is not each.VAR_KEYWORD
        ]
        flags = {name: flag for option in options for name, flag in _flags_of(option).items()}
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=flag)
            for name, flag in flags.items()
        ]

        @wraps(command)
        def run(**arguments: Any) -> None:
            if "reading" in options:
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
    """Split names at commas, unless a column has that very name."""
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
    """Return the model's file, and that of its rows."""
    from ppl_models.saving.names import model_file, rows_file

    return model_file(model), rows_file(model_file(model))


def open_model(model: Path) -> Any:
    """Load a saved model, importing what that needs only now."""
    from ppl_models.api.loading import load

    return load(model)


def open_fit(model: Path, otherwise: str) -> Any:
    """Load a single fit. `otherwise` ends the message that refuses an average."""
    if not hasattr(result := open_model(model), "update"):
        raise InputError(f"{model_files(model)[0]} is an average of models, which {otherwise}")
    return result


def read_base_rates(pairs: list[str] | None) -> dict[str, float] | None:
    """Return the shares that `--base-rate` gave, by class."""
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
