"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import protect, tell


def export(
    model: flags.Model,
    out: Annotated[Path | None, typer.Option(help="By default, model.onnx beside the model.")] = None,
    level: flags.Level = 0.9,
) -> None:
    """Write a model as an ONNX file, which runs without this package."""
    file, rows = flags.model_files(model)
    out = out or file.with_suffix(".onnx")
    protect(out, file, rows)
    result = flags.open_fit(model, "an export cannot carry. Export each of them.")
    tell(f"Wrote {result.export(out, level)}")
