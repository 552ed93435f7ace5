from typing import Any

from ppl_models.cli import flags
from ppl_models.cli.output import emit, protect, tell


@flags.with_flags(flags.READING)
def predict(
    model: flags.Model,
    data: flags.Data,
    out: flags.Out = None,
    level: flags.Level = 0.9,
    moderation: flags.Moderation = "standard",
    base_rates: flags.BaseRates = None,
    **options: Any,
) -> None:
    """Predict each row, with intervals or class probabilities, as CSV."""
    from ppl_models.files.writing import csv_text

    protect(out, flags.model_file(model), data)
    predicted = flags.open_model(model).predict(
        data, level, moderation=moderation, base_rates=flags.read_base_rates(base_rates), **options
    )
    emit(csv_text(predicted), out)
    if unfamiliar := predicted.iloc[:, -1].sum():
        tell(f"{unfamiliar:,} of {len(predicted):,} rows are marked unfamiliar: unlike the training data.")
