"""The `report` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import protect, tell


@flags.with_flags("reading")
def report(
    model: flags.Model,
    test: Annotated[
        str | None, typer.Option(help="New rows to judge the model on, with or without targets.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="By default, report.html beside the model.")] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 3 unless the verdict is trust.")
    ] = False,
    **options: Any,
) -> None:
    """Rebuild a saved model's report."""
    from ppl_models.api.result import write_report

    file, rows = flags.model_files(model)
    out = out or file.with_name("report.html")
    protect(out, file, rows, test)
    result = flags.open_fit(model, "has no report. Report on each model in it.")
    written, verdict = write_report(result, out, test, options["reading"])
    tell(f"Wrote {written}")
    if strict and verdict != "trust":
        raise typer.Exit(3)
