"""The `suggest` command."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from ppl_models.cli import flags
from ppl_models.cli.output import emit_table, require_table_file
from ppl_models.errors import InputError

Pairs = list[str] | None


def _by_name(flag: str, pairs: Pairs) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise InputError(f"{flag} takes NAME=VALUE; got {pair!r}.")
    return dict(pair.split("=", 1) for pair in pairs or ())


@flags.with_flags("reading")
def suggest(
    model: flags.Model,
    goal: Annotated[str, typer.Option(help="maximise, minimise, learn, or a number to hit.")],
    count: Annotated[int, typer.Option(help="How many rows to suggest.")] = 5,
    candidates: Annotated[str | None, typer.Option(help="A table of rows to choose among.")] = None,
    bounds: Annotated[Pairs, typer.Option(help="INPUT=LOW,HIGH, or a category's levels. Repeat it.")] = None,
    fixed: Annotated[Pairs, typer.Option(help="INPUT=VALUE. Repeat it.")] = None,
    target: Annotated[
        str | None, typer.Option(help="The goal's target or class, if there are several.")
    ] = None,
    limits: Annotated[
        Pairs, typer.Option(help="TARGET=LOW,HIGH for another target; either may be none.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the search within bounds.")] = 0,
    out: flags.Out = None,
    **options: Any,
) -> None:
    """Suggest rows to try next, with their predictions, as CSV."""

    require_table_file(out, *flags.model_files(model), candidates)
    aim: str | float = goal
    with suppress(ValueError):
        aim = float(goal)
    ranges = {name: text.split(",") for name, text in _by_name("--bounds", bounds).items()}
    given = {"target": target, "limits": _by_name("--limits", limits), "seed": seed}
    rows = flags.open_model(model).suggest(
        count, aim, candidates, ranges, _by_name("--fixed", fixed), **given, **options
    )
    emit_table(rows, out)
