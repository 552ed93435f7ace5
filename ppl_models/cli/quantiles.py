"""The `quantiles` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file
from ppl_models.errors import InputError


@flags.with_flags("reading")
def quantiles(
    model: flags.Model,
    data: flags.Data,
    levels: Annotated[str, typer.Option(help="Probabilities, with commas between.")] = "0.05,0.5,0.95",
    out: flags.Out = None,
    **options: Any,
) -> None:
    """Predict quantiles of each row, as CSV."""

    require_table_file(out, *flags.model_files(model), data)
    try:
        wanted = [float(level) for level in levels.split(",")]
    except ValueError:
        raise InputError(f"--levels takes probabilities such as 0.1,0.5,0.9; got {levels}.") from None
    emit_table(flags.open_model(model).quantiles(data, wanted, **options).rename(columns=str), out)
