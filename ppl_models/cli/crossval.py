"""The `crossval` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import as_json, emit, tell
from ppl_models.options import FIELDS


@flags.with_flags(*FIELDS)
def crossval(
    data: flags.Data,
    target: flags.Target,
    folds: Annotated[int, typer.Option(help="How many times to refit.")] = 5,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
    **options: Any,
) -> None:
    """Refit everything on folds, and score it beside baselines, as JSON."""
    from ppl_models.api import crossvalidation

    table, targets, options = flags.training_table(data, target, options)
    scores = crossvalidation.crossval(table, targets, folds, progress=not quiet, **options)
    emit(as_json(scores))
    for baseline in scores["baselines"]:
        if baseline["wins"]:
            tell(f"The network lost to the {baseline['name']}.")
