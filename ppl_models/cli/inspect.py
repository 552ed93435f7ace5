from typing import Any

from ppl_models.cli import flags
from ppl_models.cli.output import emit


@flags.with_flags(flags.ROLES, flags.READING)
def inspect(data: flags.Data, target: flags.Target, **options: Any) -> None:
    """Show how each column will be read and used. Fits nothing."""
    from ppl_models.tables import dataset

    table, targets, options = flags.training_table(data, target, options)
    emit(f"{dataset.inspect(table, targets, **options)}\n")
