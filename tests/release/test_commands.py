"""A shell script written against release 0.1, which every later release must run unchanged.

It uses each command, flag and exit status, and asserts their meaning. Defaults and wording may change.
"""

import io
import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from matplotlib.figure import Figure

import ppl_models as pp
from ppl_models.cli import main

GERMAN = "--sep ; --decimal , --encoding cp1252 --dates day-first"
QUICK = "--method laplace --effort quick --cores 1"
LINE = "--hidden none --likelihood normal --noise constant"
NUMBERS = "--target y --ignore z,visits --ignore grade"
ROLES = "--target y --task regression --ignore note --categorical code --keep batch --groups site"
IN_TIME = "--target y --time day --ignore größe,note,code,batch,site"
SAMPLING = (
    "--method nuts --effort quick --cores 1 --hidden 2 --likelihood student --noise varying --direct separate"
    " --regularisation layer --weight-power 2 --chains 2 --draws 20 --tune 30 --start laplace --backend numba"
    " --seed 3"
)
COMMANDS = ["fit", "predict", "score", "inspect", "report", "decide", "crossval", "compare", "demo"]


@pytest.fixture(scope="module")
def folder(files, train, tmp_path_factory):
    folder = shutil.copytree(files, tmp_path_factory.mktemp("commands") / "work")
    options = {"method": "laplace", "effort": "quick", "cores": 1, "hidden": (), "noise": "constant"}
    pp.fit(train[["x1", "x2", "y"]], "y", likelihood="normal", **options).save(folder / "both.nc")
    pp.fit(train[["x2", "y"]], "y", likelihood="normal", **options).save(folder / "poor.nc")
    pp.fit(train[["x1", "grade"]], "grade", **options).save(folder / "grades.nc")
    (folder / "costs.csv").write_text("action,low,mid,high\nact,3,3,0\nwait,0,0,9\n")
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(command, status=0):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        captured = capsys.readouterr()
        assert (ended.value.code or 0) == status, captured.err
        return captured

    return run


def table(captured):
    return pd.read_csv(io.StringIO(captured.out))


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def test_help_and_version(run):
    assert run("--version").out.strip() == pp.__version__
    assert all(command in run("-h").out for command in COMMANDS)
    assert run("--help").out == run("-h").out
    for command in COMMANDS:
        assert command in run(f"{command} -h").out
        assert run(f"{command} --help").out == run(f"{command} -h").out


def test_fit_writes_a_folder_that_other_commands_take(run):
    shown = run(f"fit train.csv {NUMBERS} {SAMPLING} --rows --out sampled")
    result, summary = pp.load("sampled/model.nc"), read_json("sampled/summary.json")
    assert summary == result.summary()
    assert summary["verdict"] in shown.out
    assert summary["verdict"] in Path("sampled/report.html").read_text(encoding="utf-8")
    given = {"hidden": [2], "direct": "separate", "regularisation": "layer", "tune": 30, "seed": 3}
    assert summary["options"].items() >= given.items()
    assert result.trace["log_likelihood"]["y"].shape == (2, 20, 40)
    assert len(table(run("predict sampled fresh.csv"))) == 12


def test_fit_takes_roles_and_leaves_rows_out(run):
    run(f"fit survey-german.csv {ROLES} {GERMAN} {QUICK} {LINE} --no-rows --quiet --out private")
    result = pp.load("private/model.nc")
    assert set(result.inputs) == {"x1", "größe", "code", "batch", "day"}
    with pytest.raises(pp.InputError):
        result.pymc_model()


def test_strict_gives_status_3_and_still_saves(run, client):
    # A known noise far below the true one makes the intervals useless.
    run(
        f"fit survey.xlsx --sheet final {IN_TIME} {QUICK} --basis polynomial:1 --likelihood normal"
        f" --noise 0.01 --scheduler {client.scheduler.address} --strict --out strict",
        status=3,
    )
    assert pp.load("strict/model.nc").verdict != "trust"
    assert read_json("strict/summary.json")["rows"] == 40


def test_a_failed_report_gives_status_1_and_still_saves(run, monkeypatch):
    def fail(*arguments, **options):
        raise RuntimeError("no figures today")

    monkeypatch.setattr(Figure, "savefig", fail)
    run(f"fit train.csv --target y --target z --ignore visits,grade {QUICK} {LINE} --out bare", status=1)
    assert pp.load("bare/model.nc").targets == ["y", "z"]


def test_bad_input_and_bad_usage_give_status_2(run):
    refused = run("inspect train.csv --target absent", status=2)
    assert "absent" in refused.err
    assert not refused.out
    assert "--absent" in run("inspect train.csv --absent", status=2).err


def test_an_interrupt_gives_status_130(run, monkeypatch):
    class Interrupted(io.BytesIO):
        def read(self, size=-1):
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=Interrupted()))
    assert not run("inspect - --target y", status=130).out


def test_predict(run, fresh, monkeypatch):
    predicted = table(run("predict both.nc fresh.csv --level 0.5"))
    assert set(predicted) >= {"mean", "median", "sd", "lower", "upper", "mean_sd", "unfamiliar"}
    expected = pp.load("both.nc").predict(fresh, 0.5)
    assert list(predicted["upper"]) == pytest.approx(list(expected["upper"]), abs=1e-3)
    assert not run(f"predict both.nc fresh-german.csv {GERMAN} --level 0.5 --out predicted.csv").out
    assert pd.read_csv("predicted.csv").equals(predicted)
    assert table(run("predict both.nc fresh.xlsx --sheet final --level 0.5")).equals(predicted)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("fresh.csv").read_bytes())))
    assert table(run("predict both.nc - --level 0.5 --out -")).equals(predicted)


def test_predict_classes(run):
    usual = table(run("predict grades.nc fresh.csv --moderation base-rate"))
    assert set(usual) >= {"prediction", "p_low", "p_mid", "p_high", "unfamiliar"}
    rare = table(run("predict grades.nc fresh.csv --base-rate high=0.01 --base-rate low=0.5"))
    assert rare["p_high"].mean() < usual["p_high"].mean()


def test_score(run, fresh):
    expected = pytest.approx(pp.load("both.nc").score(fresh, 0.5))
    assert json.loads(run(f"score both.nc fresh-german.csv {GERMAN} --level 0.5").out) == expected
    assert json.loads(run("score both.nc fresh.xlsx --sheet final --level 0.5").out) == expected


def test_inspect(run, survey):
    for shown in (
        run(f"inspect survey-german.csv {ROLES} {GERMAN}"),
        run(f"inspect survey.xlsx --sheet final {IN_TIME}"),
    ):
        assert all(word in shown.out for word in ["40", *survey.columns])


def test_report(run):
    run(f"report both.nc --test fresh-german.csv {GERMAN}")
    run("report grades.nc --test fresh.xlsx --sheet final --out grades.html")
    assert pp.load("both.nc").verdict in Path("report.html").read_text(encoding="utf-8")
    assert "grade" in Path("grades.html").read_text(encoding="utf-8")


def test_decide_about_numbers(run):
    decided = table(run(f"decide both.nc fresh-german.csv {GERMAN} --over 1 --under 3 --threshold 0"))
    assert set(decided) >= {"action", "expected_cost", "unfamiliar", "p_above"}
    assert (decided["action"] > table(run("predict both.nc fresh.csv"))["median"]).all()
    run("decide both.nc fresh.xlsx --sheet final --threshold 0 --out above.csv")
    assert pd.read_csv("above.csv")["p_above"].equals(decided["p_above"])


def test_decide_about_classes(run):
    usual = table(run("decide grades.nc fresh.csv --costs costs.csv --moderation none"))["action"]
    assert set(usual) == {"act", "wait"}
    wary = table(run("decide grades.nc fresh.csv --costs costs.csv --risk-aversion inf"))["action"]
    assert set(wary) == {"act"}
    referred = table(run("decide grades.nc fresh.csv --costs costs.csv --refer -1"))["action"]
    assert set(referred) == {"refer"}
    rare = run("decide grades.nc fresh.csv --costs costs.csv --base-rate high=0.0001 --base-rate low=0.5")
    assert (table(rare)["action"] == "act").sum() < (usual == "act").sum()


def test_crossval(run, client):
    grouped = run(f"crossval survey-german.csv {ROLES} {GERMAN} {SAMPLING} --folds 2")
    found = json.loads(grouped.out)
    assert set(found) >= {"rows", "log_density", "rmse", "mae", "coverage", "error", "folds", "baselines"}
    assert (found["rows"], len(found["folds"])) == (40, 2)
    timed = run(
        f"crossval survey.xlsx --sheet final {IN_TIME} {QUICK} --basis polynomial:1 --likelihood normal"
        f" --noise constant --scheduler {client.scheduler.address} --folds 2 --quiet"
    )
    assert 0 < json.loads(timed.out)["rows"] < 40
    assert len(timed.err) < len(grouped.err)


def test_compare(run):
    compared = table(run("compare poor.nc both.nc --average blend.nc --weights equal"))
    columns = {"model", "log_density", "difference", "error", "held_out", "log_evidence", "disagree"}
    assert set(compared) >= columns | {"log_integrated_evidence", "stacking_weight", "evidence_weight"}
    assert list(compared["model"]) == ["both.nc", "poor.nc"]
    assert list(pp.load("blend.nc").weights) == pytest.approx([0.5, 0.5])
    tested = table(run(f"compare poor.nc both.nc --test fresh-german.csv {GERMAN}"))
    assert tested.equals(table(run("compare poor.nc both.nc --test fresh.xlsx --sheet final")))
    assert not tested["log_density"].equals(compared["log_density"])


def test_demo(run):
    run(f"demo iris {QUICK} --seed 1 --out flowers")
    assert {path.name for path in Path("flowers").iterdir()} >= {"model.nc", "report.html", "summary.json"}
    assert read_json("flowers/summary.json")["targets"] == ["species"]
