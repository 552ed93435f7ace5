"""The `interactions` command."""

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file


def interactions(model: flags.Model, level: flags.Level = 0.9, out: flags.Out = None) -> None:
    """List the pairs of inputs that act together, strongest first, as CSV."""

    require_table_file(out, *flags.model_files(model))
    emit_table(flags.open_model(model).interactions(level), out)
