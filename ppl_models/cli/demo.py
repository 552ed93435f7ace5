"""The `demo` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.fit import fit_and_write
from ppl_models.cli.folder import claimed


@flags.with_flags("method", "effort", "cores", "seed")
def demo(
    example: Annotated[
        str, typer.Argument(help="robot-arm, diabetes, breast-cancer, wine or iris.")
    ] = "robot-arm",
    out: Annotated[Path, typer.Option(help="The folder for the model and its report.")] = Path("demo"),
    **options: Any,
) -> None:
    """Fit an embedded example and write its report."""
    from ppl_models import examples

    with claimed(out):
        fit_and_write(examples.load(example), examples.TARGETS[example], out, progress=True, **options)
