"""The `contrast` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table


@flags.with_flags("reading")
def contrast(
    model: flags.Model,
    column: Annotated[str, typer.Argument(help="The input that changes.")],
    a: Annotated[str, typer.Argument(help="Its value before.")],
    b: Annotated[str, typer.Argument(help="Its value after.")],
    rows: Annotated[
        str | None, typer.Option(help="Rows to average over, in place of the training rows.")
    ] = None,
    level: flags.Level = 0.9,
    **options: Any,
) -> None:
    """Give the average change in the prediction between two values of an input, as CSV."""

    emit_table(flags.open_model(model).contrast(column, a, b, rows, level, **options))
