"""The `inspect` command."""

from typing import Any

from ppl_models.cli import flags
from ppl_models.cli.output import emit
from ppl_models.options import INSPECT_OPTIONS


@flags.with_flags(*INSPECT_OPTIONS)
def inspect(data: flags.Data, target: flags.Target, **options: Any) -> None:
    """Show how each column will be read and used. Fits nothing."""
    from ppl_models.api import inspecting

    table, targets, options = flags.training_table(data, target, options)
    emit(f"{inspecting.inspect(table, targets, **options)}\n")
