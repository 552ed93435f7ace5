"""The `update` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.fit import write_fit
from ppl_models.cli.folder import claimed


@flags.with_flags("cores", "scheduler", "reading")
def update(
    model: flags.Model,
    data: flags.Data,
    out: Annotated[Path, typer.Option(help="The folder for the new model, its report and its summary.")],
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
    **options: Any,
) -> None:
    """Add rows to a fit, read them all anew, and check the new fit."""
    with claimed(out):
        result = flags.open_fit(model, "takes no new rows. Update each model in it, and average those.")
        write_fit(result.update(data, progress=not quiet, **options), out)
