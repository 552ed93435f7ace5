"""The `explain` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file


@flags.with_flags("reading")
def explain(
    model: flags.Model,
    data: flags.Data,
    level: Annotated[
        float | None, typer.Option(help="Add intervals that hold this share, such as 0.9.")
    ] = None,
    out: flags.Out = None,
    **options: Any,
) -> None:
    """Split each row's prediction into a baseline and each input's contribution, as CSV."""

    require_table_file(out, *flags.model_files(model), data)
    emit_table(flags.open_model(model).explain(data, level, **options), out)
