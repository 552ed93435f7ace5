"""The `compare` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, protect, tell


@flags.with_flags("reading")
def compare(
    models: Annotated[list[Path], typer.Argument(help="Two or more models, fitted to the same rows.")],
    test: Annotated[
        str | None, typer.Option(help="Rows to score them on, in place of their held-out ones.")
    ] = None,
    average: Annotated[Path | None, typer.Option(help="Save their average as a model here.")] = None,
    weights: Annotated[str, typer.Option(help="For --average: stacking, evidence or equal.")] = "stacking",
    **options: Any,
) -> None:
    """Set models side by side, by evidence and held-out score, as CSV."""
    from ppl_models.api import comparison

    protect(average, test, *(file for model in models for file in flags.model_files(model)))
    fits = {str(model): flags.open_model(model) for model in models}
    table = comparison.compare(fits, test, **options)
    emit_table(table.reset_index())
    if table["disagree"].any():
        tell(
            "Evidence and held-out rows disagree, so suspect the models' assumptions. Held-out rows are the"
            " better guide to future error."
        )
    if table["held_out"].nunique() > 1:
        tell(
            "The models held rows out in different ways, and folds undersell a model. --test compares like"
            " with like."
        )
    if average is not None:
        mixed = comparison.average(fits, weights)
        tell(f"{mixed.verdict.explain()}\nWrote {mixed.save(average)}")
