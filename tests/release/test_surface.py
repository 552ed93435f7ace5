"""Everything that release 0.1 made public is still there, and the program in this folder uses all of it.

Release 0.1 (commit edcaaa8) wrote `surface.json` and `summary_keys.json`. Never regenerate them.
Signatures are in Python's notation, with `=` after a parameter that has a default. Classes that only the
library constructs have their members listed, but no signature.
"""

import ast
import inspect
import json
import re
from functools import reduce
from pathlib import Path

import pytest

import ppl_models as pp
from ppl_models.cli import main

HERE = Path(__file__).parent
SURFACE = json.loads((HERE / "surface.json").read_text())


def find(name):
    return reduce(getattr, name.split(".")[1:], pp)


def parameters(signature):
    """Those that may be given by position, all that may be given by name, and those that must be given."""
    words = [word for word in signature.split(", ") if word and not word.startswith("**")]
    positional = words[: words.index("*")] if "*" in words else words
    named = [word for word in words if word != "*"]
    return (
        [word.rstrip("=") for word in positional],
        [word.rstrip("=") for word in named],
        [word for word in named if not word.endswith("=")],
    )


class Program:
    def __init__(self, file):
        tree = ast.parse((HERE / file).read_text(encoding="utf-8"))
        self.nodes = list(ast.walk(tree))
        self.constants = {
            ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)
        }

    def calls(self, pattern):
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.Call) and re.fullmatch(pattern, ast.unparse(node.func))
        ]

    def keywords(self, call):
        for keyword in call.keywords:
            if keyword.arg:
                yield keyword.arg
            elif ast.unparse(keyword.value) in self.constants:
                yield from ast.literal_eval(self.constants[ast.unparse(keyword.value)])

    def text(self, node):
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self.text, node.values))
        if isinstance(node, ast.FormattedValue):
            return self.text(self.constants.get(ast.unparse(node.value), ast.Constant("?")))
        return node.value


@pytest.fixture(scope="module")
def python():
    return Program("test_python.py")


def test_the_names_are_still_exported():
    for module, names in SURFACE["exports"].items():
        assert set(names) <= set(find(module).__all__)


@pytest.mark.parametrize("name", SURFACE["signatures"])
def test_calls_that_the_release_accepted_are_still_accepted(name):
    positional, named, required = parameters(SURFACE["signatures"][name])
    today = inspect.signature(find(name))
    instance = ["self"] if "self" in today.parameters else []
    assert list(today.parameters)[: len(instance + positional)] == instance + positional
    today.bind(*instance, *positional, **{word: word for word in named if word not in positional})
    today.bind(*instance, **dict.fromkeys(named))
    today.bind(*instance, **dict.fromkeys(required))


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_the_help_still_lists_every_flag(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    assert set(SURFACE["flags"][command]) <= set(re.findall(r"--?[a-z-]+", capsys.readouterr().out))


def test_the_program_uses_every_name(python):
    attributes = [node for node in python.nodes if isinstance(node, ast.Attribute)]
    exported = {f"{module}.{name}" for module, names in SURFACE["exports"].items() for name in names}
    assert exported - set(map(ast.unparse, attributes)) == set()
    assert set().union(*SURFACE["members"].values()) - {node.attr for node in attributes} == set()


def test_the_program_gives_every_argument_by_name_and_by_position(python):
    unused = []
    for name, signature in SURFACE["signatures"].items():
        owner, _, last = name.rpartition(".")
        # The source does not say what a method's receiver is, so methods go by their own name.
        calls = python.calls(rf"(?!pp\.[a-z.]*{last}$).*\.{last}" if owner in SURFACE["members"] else name)
        positional, named, _ = parameters(signature)
        given = {word for call in calls for word in python.keywords(call)}
        unused += [f"{name}({word}=)" for word in named if word not in given]
        if not any(len(call.args) >= len(positional) for call in calls):
            unused.append(f"{name}({', '.join(positional)})")
    assert unused == []


def test_the_script_gives_every_flag_to_every_command():
    script = Program("test_commands.py")
    lines = [script.text(call.args[0]).split() for call in script.calls("run")]
    for command, flags in SURFACE["flags"].items():
        given = {word for line in lines if line[0] == command or not command for word in line}
        assert set(flags) - given - {"-h", "--help"} == set(), command
