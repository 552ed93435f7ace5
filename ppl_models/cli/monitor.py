"""The `monitor` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file


@flags.with_flags("reading")
def monitor(
    model: flags.Model,
    data: flags.Data,
    out: flags.Out = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 3 if any input has shifted.")
    ] = False,
    **options: Any,
) -> None:
    """Say which inputs of new rows have shifted since training, and with what effect, as CSV."""
    require_table_file(out, *flags.model_files(model), data)
    found = flags.open_model(model).monitor(data, **options)
    emit_table(found.reset_index(), out)
    if strict and found["shifted"].any():
        raise typer.Exit(3)
