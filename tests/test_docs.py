import re
import shlex

import pytest

import ppl_models as pp
from ppl_models.cli import main
from tests.samples import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_every_public_name_is_documented():
    text = " ".join(page.read_text() for page in PAGES)
    members = [
        name
        for kind in (pp.Result, pp.basis.BasisFit, pp.basis.GridPosterior)
        for name in dir(kind)
        if not name.startswith("_")
    ]
    assert [name for name in (*pp.__all__, *members) if name not in text] == []
    assert all(getattr(pp, name) for name in pp.__all__)
