"""The command line. Each command imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import os
import sys
import warnings
from importlib import import_module
from typing import Any

import typer

from ppl_models.cli.help import COMMANDS, Command, Commands
from ppl_models.cli.output import tell
from ppl_models.errors import InputError
from ppl_models.runtime.caches import use_writable_caches
from ppl_models.runtime.faults import one_line
from ppl_models.spelling import spelling_for

app = typer.Typer(
    cls=Commands,
    help=(
        "Bayesian neural networks for tables: predictions with honest error bars, and a verdict on how far to"
        " trust them."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _name in " ".join(COMMANDS.values()).split():
    # A contrast's ends may be negative numbers, which would pass for flags.
    _settings = {"ignore_unknown_options": _name == "contrast"}
    app.command(cls=Command, context_settings=_settings)(getattr(import_module(f"{__name__}.{_name}"), _name))


def _show_version(wanted: bool) -> None:
    if wanted:
        import ppl_models

        print(ppl_models.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Options before any command."""


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    tell(f"Note: {message}")


def main(arguments: list[str] | None = None) -> None:
    """Run a command, and turn any error into one line and an exit status."""
    # Work is spread over processes, and idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    use_writable_caches()
    atexit.register(gc.freeze)  # Otherwise Python takes seconds to collect the libraries' objects.
    with warnings.catch_warnings(), spelling_for(command_line=True):
        warnings.showwarning = _show_warning
        try:
            app(arguments, prog_name="ppl-models")
        except InputError as error:
            tell("Error: " + " ".join(str(error).splitlines()))
            sys.exit(2)
        except Exception as error:
            tell(f"Error: unexpected {one_line(error)}")
            sys.exit(1)
