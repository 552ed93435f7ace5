import inspect
import re
import shlex

import pytest
import typer

import ppl_models as pp
from ppl_models.cli import app, main
from tests.samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"


def examples(page):
    """Python blocks, and our own commands in shell blocks."""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.S | re.M):
        yield from (
            [(language, code)]
            if language == "python"
            else ((language, line) for line in code.splitlines() if line.startswith("ppl-models"))
        )


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(code, comments=True)[1:])
        assert ended.value.code == 0, code


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)


def names_in_code(page):
    """Whole identifiers inside backticks, so that no name passes as part of another or of a sentence."""
    return {
        name for span in re.findall(r"`([^`\n]+)`", page.read_text()) for name in re.findall(r"\w+", span)
    }


def test_every_public_name_is_in_the_reference():
    kinds = (pp.Result, pp.basis.BasisFit, pp.basis.GridPosterior)
    members = {name for kind in kinds for name in dir(kind) if not name.startswith("_")}
    options = {
        name
        for function in (pp.fit, pp.laplace.fit, pp.network)
        for name in inspect.signature(function).parameters
    }
    documented = names_in_code(REFERENCE) | names_in_code(ROOT / "docs" / "models.md")
    assert {*pp.__all__, *members, *options} - documented == set()


def test_the_reference_gives_the_true_defaults():
    section = REFERENCE.read_text().split("## Options of")[1].split("\n## ")[0]
    stated = dict(re.findall(r"^\| `(\w+)` \| `?(\w+)`? \|", section, re.M))
    assert len(stated) > 8
    assert stated == {name: str(inspect.signature(pp.fit).parameters[name].default) for name in stated}


def test_every_flag_that_the_manual_names_exists():
    commands = typer.main.get_command(app)
    flags = {
        flag
        for command in (commands, *commands.commands.values())
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
    }
    pages = [
        page for page in PAGES if page.stem not in ("benchmarks", "results")
    ]  # These name the workflows' flags.
    named = {flag for page in pages for flag in re.findall(r"`(--[a-z-]+)", page.read_text())}
    assert len(named) > 15
    assert named - flags <= {"--help"}
