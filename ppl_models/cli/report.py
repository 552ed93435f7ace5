"""The `report` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import protect, tell
from ppl_models.errors import InputError


@flags.with_flags("reading")
def report(
    model: flags.Model,
    test: Annotated[
        str | None, typer.Option(help="Rows with known targets, to show in place of the held-out ones.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="By default, report.html beside the model.")] = None,
    **options: Any,
) -> None:
    """Rebuild a saved model's report."""
    file, rows = flags.model_files(model)
    out = out or file.with_name("report.html")
    protect(out, file, rows, test)
    result = flags.open_model(model)
    if not hasattr(result, "report"):
        raise InputError(f"{file} is an average of models, which has no report. Report on each model in it.")
    tell(f"Wrote {result.report(out, test, **options)}")
