"""Help in sections, with what most people need first."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

from ppl_models.cli.flags import READING
from ppl_models.options import FIELDS, Section

_SECTIONS = (
    {name: each.metadata["section"] for name, each in FIELDS.items()}
    | dict.fromkeys(READING, Section.FILE)
    | dict.fromkeys(("strict", "rows", "quiet"), Section.RUNNING)
)
# Each command is the function of that name, in the module of that name.
COMMANDS = {
    "Start here": "demo inspect fit predict",
    "Ask a model": "explain contrast interactions quantiles decide suggest",
    "Check and improve it": "score report crossval compare update recalibrate",
    "Put it into service": "export monitor",
}


def _write(formatter: Any, title: str, lines: Iterable[tuple[str, str]]) -> None:
    if lines := list(lines):
        with formatter.section(title):
            formatter.write_dl(lines)


class Command(TyperCommand):
    """A command whose options are shown in sections."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments, and then each section's options."""
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", *Section)}
        for each in self.get_params(ctx):
            is_argument = each.param_type_name == "argument"
            title = "Arguments" if is_argument else _SECTIONS.get(str(each.name), Section.MAIN)
            sections[title].append(each.get_help_record(ctx))
        for title, lines in sections.items():
            _write(formatter, title, filter(None, lines))


class Commands(TyperGroup):
    """The program, whose commands are shown in sections."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Write each section's commands."""
        for title, names in COMMANDS.items():
            lines = ((name, self.commands[name].get_short_help_str(200)) for name in names.split())
            _write(formatter, title, lines)
