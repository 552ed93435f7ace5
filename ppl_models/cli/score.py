"""The `score` command."""

from typing import Any

from ppl_models.cli import flags
from ppl_models.cli.output import as_json, emit, tell


@flags.with_flags("reading")
def score(model: flags.Model, data: flags.Data, level: flags.Level = 0.9, **options: Any) -> None:
    """Score a model on rows whose targets are known, as JSON."""
    fit = flags.open_model(model)
    emit(as_json(fit.score(data, level, **options)))
    if fit.positive is not None:
        tell(f"The positive class is {fit.positive!r}.")
