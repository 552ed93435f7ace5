import doctest
import inspect
import re
import shlex
from functools import cached_property

import pytest
import typer

import ppl_models as pp
from ppl_models.cli import app, main
from ppl_models.report.glossary import WORDS
from tests.samples import ROOT
from workflows.manual import with_tables

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = typer.main.get_command(app)
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (pp, pp.laplace, pp.basis, pp.examples)
    for name in module.__all__
    if callable(getattr(module, name))
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Examples run in it, on fewer columns: explanations and the report grow with their pairs."""
    load, unused = pp.examples.load, ["s1", "s2", "s3", "s4", "s6"]
    monkeypatch.setattr(pp.examples, "load", lambda name: load(name).drop(columns=unused, errors="ignore"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def examples(page):
    """Python blocks, and our own commands in shell blocks."""
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.S | re.M):
        yield from (
            [(language, code)]
            if language == "python"
            else ((language, line) for line in code.splitlines() if line.startswith("ppl-models"))
        )


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run(page, folder):
    names = {}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
            continue
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(code, comments=True)[1:])
        assert ended.value.code == 0, code


def own_members(kind):
    for base in (each for each in kind.__mro__ if each.__module__.startswith("ppl_models")):
        for name, member in vars(base).items():
            generated = name.startswith("set_") and name.endswith("_request")  # By scikit-learn.
            if not (name.startswith("_") or generated):
                yield member


def documented():
    """Every public function and class, each class followed by its methods."""
    found = [pp.fit]
    for each in PUBLIC.values():
        is_prior = each in (pp.HalfStudentT, pp.LogNormal, pp.GammaPrecision)
        has_methods = inspect.isclass(each) and not is_prior
        found += [each, *filter(inspect.isfunction, own_members(each) if has_methods else ())]
    return list(dict.fromkeys(found))


def test_every_public_name_has_a_docstring_with_its_arguments_and_an_example():
    made_for_users = (pp.Result, pp.Average, pp.InputError, pp.TableWarning, pp.laplace.Evidence)
    made_for_users += (pp.laplace.LaplaceFit, pp.basis.BasisFit, pp.basis.GridPosterior)
    for each in documented():
        assert ">>> " in each.__doc__, each
        described = re.findall(r"^([\w, *]+)\n    \S", inspect.cleandoc(each.__doc__), re.M)
        arguments = set() if each in made_for_users else set(inspect.signature(each).parameters) - {"self"}
        assert set(re.findall(r"\w+", " ".join(described))) == arguments, each
    for kind in filter(inspect.isclass, PUBLIC.values()):
        assert all(each.__doc__ for each in own_members(kind) if isinstance(each, property | cached_property))


@pytest.mark.slow
def test_the_docstrings_examples_run(folder):
    names, sources = {}, doctest.DocTestParser().get_examples
    for each in documented():
        for example in sources(each.__doc__):
            exec(example.source, names)
    assert (folder / "report.html").exists()


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: (\S+)", (ROOT / "docs" / "reference.md").read_text(), re.M)
    assert set(PUBLIC) - set(listed) == set()


def test_the_glossary_has_the_reports_words():
    text = " ".join((ROOT / "docs" / "glossary.md").read_text().split())
    assert [word.name for word in WORDS if f"**{word.name}.** {word.meaning}" not in text] == []


def test_the_manuals_thresholds_are_the_codes():
    marked = [text for page in PAGES if "<!-- workflows.manual" in (text := page.read_text())]
    assert len(marked) == 2
    for text in marked:
        assert with_tables(text) == text, "Run python -m workflows.manual."
        assert with_tables(re.sub(r"(-->\n\n\|)", r"\1 stale", text)) == text


def test_links_lead_somewhere():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), (page.name, link)
        for link, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / (link or page.name)).read_text(), re.M)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs or link.endswith("reference.md"), (page.name, anchor)


def test_the_help_and_the_manual_list_every_command_and_the_help_puts_the_main_options_first(capsys):
    for arguments in (["--help"], ["fit", "--help"]):
        with pytest.raises(SystemExit):
            main(arguments)
    overview, fit = capsys.readouterr().out.split("Usage: ppl-models fit")
    for name in COMMANDS.commands:
        assert f"\n  {name} " in overview
        assert f"| `{name} " in (ROOT / "docs" / "commands.md").read_text()
    main_options = fit.split("Main options:")[1].split("\n\n")[0]
    assert re.findall(r"--[a-z]+", main_options) == ["--target", "--out", "--effort", "--help"]


def test_every_flag_that_the_manual_names_exists():
    flags = {
        flag
        for command in (COMMANDS, *COMMANDS.commands.values())
        for each in command.params
        for flag in (*each.opts, *each.secondary_opts)
    }
    pages = [page for page in PAGES if page.stem != "benchmarks"]  # It names the workflows' flags.
    named = {flag for page in pages for flag in re.findall(r"`(--[a-z-]+)", page.read_text())}
    assert len(named) > 15
    assert named - flags <= {"--help"}


def test_every_workflows_page_names_its_command():
    for page in (ROOT / "reports").rglob("README.md"):
        (module,) = re.findall(r"Made by `python -m ([\w.]+)", page.read_text())
        assert (ROOT / f"{module.replace('.', '/')}.py").exists(), page
