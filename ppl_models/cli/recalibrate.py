"""The `recalibrate` command."""

from pathlib import Path
from typing import Annotated

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit, protect, tell


def recalibrate(
    model: flags.Model,
    out: Annotated[Path | None, typer.Option(help="By default, recalibrated.nc beside the model.")] = None,
) -> None:
    """Scale a model's intervals to cover 90% of its held-out rows, and save it as a new model."""
    file, rows = flags.model_files(model)
    out = out or file.with_name("recalibrated.nc")
    protect(out, file, rows)
    result = flags.open_fit(model, "has no held-out rows of its own.")
    result = result.recalibrate()
    emit(f"{result.verdict.explain()}\n")
    tell(f"Wrote {result.save(out)}")
