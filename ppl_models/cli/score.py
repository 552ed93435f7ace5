from typing import Any

from ppl_models.cli import flags
from ppl_models.cli.output import as_json, emit


@flags.with_flags(flags.READING)
def score(model: flags.Model, data: flags.Data, level: flags.Level = 0.9, **options: Any) -> None:
    """Score a model on rows whose targets are known, as JSON."""
    emit(as_json(flags.open_model(model).score(data, level, **options)))
