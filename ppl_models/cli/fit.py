"""The `fit` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.folder import PARTIAL, UNFINISHED, claimed, drafts_folder, publish
from ppl_models.cli.output import as_json, emit, tell
from ppl_models.options import FIELDS, Options
from ppl_models.runtime.faults import one_line


@flags.with_flags(*FIELDS)
def fit(
    data: flags.Data,
    target: flags.Target,
    out: Annotated[Path, typer.Option(help="The folder for model.nc, report.html and summary.json.")],
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with status 3 unless the verdict is trust.")
    ] = False,
    rows: Annotated[
        bool, typer.Option(help="Write the training rows, as model.rows.nc, beside the model.")
    ] = True,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
    **options: Any,
) -> None:
    """Fit a model, check it, and write it with its report."""
    with claimed(out):
        table, targets, options = flags.training_table(data, target, options)
        verdict = fit_and_write(table, targets, out, rows, progress=not quiet, **options)
    if strict and verdict != "trust":
        raise typer.Exit(3)


def fit_and_write(table: Any, targets: list[str], out: Path, rows: bool = True, **options: Any) -> str:
    """Fit a table, write the fit to its folder, and return the verdict. A fault keeps what had finished."""
    from ppl_models.api.result import Result
    from ppl_models.fitting.running import run_fit

    kept = []
    options.setdefault("resume", out / UNFINISHED)

    def keep(record: Any) -> None:
        kept.append(Result(record).save(out / PARTIAL, rows=rows))

    try:
        record = run_fit(table, targets, Options(**options), keep_unfinished=keep)
    except Exception as error:
        if not kept:
            raise
        tell(f"Error: unexpected {one_line(error)} {_resuming(kept[0])}")
        raise typer.Exit(1) from None
    return write_fit(Result(record), out, rows)


def _resuming(kept: Path) -> str:
    return f"What had finished is in {kept}, and the same command resumes."


def write_fit(result: Any, out: Path, rows: bool = True) -> str:
    """Write a fit's model, summary and report together, and return its verdict."""
    if result.partial:
        tell(f"{result.verdict.reasons[0]} {_resuming(result.save(out / PARTIAL, rows=rows))}")
        raise typer.Exit(130)
    drafts = drafts_folder(out)
    result.save(drafts / "model.nc", rows=rows)
    try:
        emit(as_json(result.summary()), drafts / "summary.json")
        emit(f"{result!r}\n")
        result.report(drafts / "report.html")
    except Exception as error:
        tell(f"The model is saved, but its report could not be made: {error}")
        raise typer.Exit(1) from None
    finally:
        written = sorted(str(out / file.name) for file in drafts.iterdir())
        if earlier := publish(drafts, out):
            tell(f"What this fit replaces is kept in {earlier}")
    tell(f"Wrote {', '.join(written)}")
    return result.verdict
