"""The `decide` command."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file


@flags.with_flags("reading")
def decide(
    model: flags.Model,
    data: flags.Data,
    costs: Annotated[
        Path | None,
        typer.Option(
            help="Classes: a table with actions in its first column, then the cost under each true class."
        ),
    ] = None,
    refer: Annotated[
        float | None, typer.Option(help="Classes: the cost of referring a row to a person.")
    ] = None,
    risk_aversion: Annotated[
        float, typer.Option(help="Classes: 0 minimises expected cost; inf is minimax.")
    ] = 0.0,
    over: Annotated[float | None, typer.Option(help="Numbers: the cost of each unit too high.")] = None,
    under: Annotated[float | None, typer.Option(help="Numbers: the cost of each unit too low.")] = None,
    threshold: Annotated[
        str | None, typer.Option(help="Numbers or ratings: give the probability of passing this value.")
    ] = None,
    moderation: flags.Moderation = "standard",
    base_rates: flags.BaseRates = None,
    out: flags.Out = None,
    **options: Any,
) -> None:
    """Choose the action of least expected cost for each row, as CSV."""
    import pandas as pd

    from ppl_models.files.reading import read_table

    require_table_file(out, *flags.model_files(model), data, costs)
    fit = flags.open_model(model)
    rows, frames = read_table(data, options["reading"], fit.inputs, every_row=True), []
    if threshold is None or any(option is not None for option in (costs, refer, over, under)):
        frames.append(
            fit.decide(
                rows,
                costs,
                refer=refer,
                over=over,
                under=under,
                risk_aversion=risk_aversion,
                moderation=moderation,
                base_rates=flags.read_base_rates(base_rates),
            )
        )
    if threshold is not None:
        value: Any = threshold
        with suppress(ValueError):
            value = threshold if fit.classes else float(threshold)
        frames.append(fit.probability_above(rows, value))
    emit_table(pd.concat(frames, axis=1), out)
