"""Help in sections, with what most people need first."""

from collections.abc import Iterable
from typing import Any

from typer.core import TyperCommand, TyperGroup

_MAIN = "Main options"
_OPTIONS = {
    "Columns": "task ignore categorical keep",
    "What the target is": "likelihood bounds order positive trials exposure row-weights event censored",
    "Groups and time": "groups time holidays",
    "Reading the file": "sep decimal encoding sheet dates",
    "Further options": "strict rows quiet cores scheduler resume seed backend",
    "The model, for experts": "hidden noise flexible regularisation direct weight-power basis",
    "Sampling, for experts": "method chains draws tune start",
}
_COMMANDS = {
    "Start here": "demo inspect fit predict",
    "Ask a model": "explain contrast interactions quantiles decide suggest",
    "Check and improve it": "score report crossval compare update recalibrate",
}


def _write(formatter: Any, title: str, lines: Iterable[tuple[str, str]]) -> None:
    if lines := list(lines):
        with formatter.section(title):
            formatter.write_dl(lines)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        titles = {f"--{name}": title for title, names in _OPTIONS.items() for name in names.split()}
        sections: dict[str, list[Any]] = {title: [] for title in ("Arguments", _MAIN, *_OPTIONS)}
        for each in self.get_params(ctx):
            is_argument = each.param_type_name == "argument"
            title = "Arguments" if is_argument else titles.get(each.opts[0], _MAIN)
            sections[title].append(each.get_help_record(ctx))
        for title, lines in sections.items():
            _write(formatter, title, filter(None, lines))


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in _COMMANDS.items():
            lines = ((name, self.commands[name].get_short_help_str(200)) for name in names.split())
            _write(formatter, title, lines)
