"""Writing to a folder destroys nothing, and never mixes two fits."""

import json

import pytest

import ppl_models as pp
from ppl_models.cli.folder import claimed
from tests.samples import base_table, command

FIT = "fit data.csv --target y --out run --method laplace --effort quick --hidden none --quiet"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ppl_models.report.page.render", lambda view: f"{view.record.inspection.rows} rows")
    base_table().to_csv("data.csv", index=False)
    return tmp_path / "run"


def test_what_a_fit_replaces_is_kept(folder):
    folder.mkdir()
    for name in ("report.html", "notes.txt"):
        (folder / name).write_text("mine")
    command(FIT)
    base_table(80).to_csv("data.csv", index=False)
    command(f"{FIT} --no-rows")
    mine, first = sorted((folder / "earlier").iterdir())
    assert [path.read_text() for path in (*mine.iterdir(), folder / "notes.txt")] == ["mine", "mine"]
    assert len(pp.load(first).fitted.rows) == json.loads((first / "summary.json").read_text())["rows"] == 120
    assert (pp.load(folder).inspection.rows, (folder / "report.html").read_text()) == (80, "80 rows")
    assert not (folder / "model.rows.nc").exists()


def test_an_update_may_replace_its_own_model(folder):
    command(FIT)
    base_table(20, 1).to_csv("more.csv", index=False)
    command("update run more.csv --out run --quiet")
    assert [pp.load(each).inspection.rows for each in (folder, *(folder / "earlier").iterdir())] == [140, 120]


def test_a_folder_in_use_is_refused_at_once(folder, capsys):
    with claimed(folder):
        command(FIT, 2)
        command(FIT, 2)
    assert capsys.readouterr().err.count("Another fit is writing to run") == 2
    assert not folder.exists()
