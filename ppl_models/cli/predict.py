"""The `predict` command."""

from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file, tell


@flags.with_flags("reading")
def predict(
    model: flags.Model,
    data: flags.Data,
    out: flags.Out = None,
    level: flags.Level = 0.9,
    moderation: flags.Moderation = "standard",
    base_rates: flags.BaseRates = None,
    carry: Annotated[
        list[str] | None, typer.Option(help="Columns, such as identifiers, to copy to the output.")
    ] = None,
    **options: Any,
) -> None:
    """Predict each row, with intervals or class probabilities, as CSV."""
    from ppl_models.files.reading import read_table

    require_table_file(out, *flags.model_files(model), data)
    fit = flags.open_model(model)
    rows = read_table(data, options["reading"], fit.inputs, every_row=True)
    predicted = fit.predict(
        rows,
        level,
        carry=flags.split_names(rows, carry or []),
        moderation=moderation,
        base_rates=flags.read_base_rates(base_rates),
        **options,
    )
    emit_table(predicted, out)
    if unfamiliar := predicted.iloc[:, -1].sum():
        tell(f"{unfamiliar:,} of {len(predicted):,} rows are marked unfamiliar: unlike the training data.")
