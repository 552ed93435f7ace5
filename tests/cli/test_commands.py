import io
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.cli import main
from tests.samples import base_table, class_table

FAST = ["--method", "laplace", "--effort", "quick", "--cores", "1", "--quiet"]
SMALL = [*FAST, "--hidden", "6", "--likelihood", "normal", "--noise", "constant"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, laplace_fit):
    monkeypatch.chdir(tmp_path)
    base_table().to_csv("data.csv", index=False)
    laplace_fit.save("saved.nc")

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main(list(arguments))
        captured = capsys.readouterr()
        assert ended.value.code == status, captured.err
        return captured

    return run


def table(captured):
    return pd.read_csv(io.StringIO(captured.out))


def test_fit_predict_and_score_agree_with_python(run, laplace_fit, tmp_path):
    assert "Verdict: trust" in run("fit", "data.csv", "--target", "y", "--out", "out", "--strict", *SMALL).out
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "model.nc",
        "model.rows.nc",
        "report.html",
        "summary.json",
    }
    assert json.loads((tmp_path / "out/summary.json").read_text())["verdict"] == "trust"
    pd.testing.assert_frame_equal(
        table(run("predict", "out/model.nc", "data.csv", "--level", "0.5")),
        laplace_fit.predict(base_table(), 0.5),
        atol=1e-4,
    )
    assert json.loads(run("score", "out", "data.csv").out) == pytest.approx(
        laplace_fit.score(base_table()), abs=1e-4
    )


def test_strict_fails_on_a_doubtful_fit_and_still_saves_it(run):
    run("fit", "data.csv", "--target", "y", "--out", "out", "--strict", *FAST, "--hidden", "none", status=3)
    assert pp.load("out/model.nc").verdict != "trust"


def test_inspect_takes_lists_of_columns(run):
    base_table().assign(**{"a,b": range(120), "c": 1}).to_csv("wide.csv", index=False)
    shown = run("inspect", "wide.csv", "--target", "y,x2", "--ignore", "a,b").out
    assert (shown.count("target"), shown.count("ignored on request"), "Left out 'c'" in shown) == (2, 1, True)


def test_decide(run, laplace_fit, classifier, tmp_path):
    decided = table(run("decide", "saved.nc", "data.csv", "--over", "1", "--under", "19", "--threshold", "0"))
    assert decided["action"].to_numpy() == pytest.approx(
        laplace_fit.predict(base_table())["upper"].to_numpy()
    )
    assert decided["p_above"].between(0, 1).all()
    classifier.save("classes.nc")
    (tmp_path / "costs.csv").write_text("action;No;Yes\nwait;0;4\n=treat;1;0\n")
    actions = table(run("decide", "classes.nc", "data.csv", "--costs", "costs.csv"))["action"]
    assert ((actions == "'=treat") == (classifier.predict(base_table())["p_yes"] > 0.2)).all()


def test_compare_and_average(run):
    pp.fit("data.csv", "y", method="laplace", hidden=(), cores=1).save("line.nc")
    assert table(run("compare", "line.nc", "saved.nc", "--average", "both.nc"))["model"].tolist() == [
        "saved.nc",
        "line.nc",
    ]
    assert len(table(run("predict", "both.nc", "data.csv"))) == 120


def test_crossval(run):
    class_table().to_csv("classes.csv", index=False)
    found = json.loads(
        run("crossval", "classes.csv", "--target", "y", "--folds", "3", *FAST, "--hidden", "none").out
    )
    assert (len(found["folds"]), found["rows"]) == (3, 150)


def test_report_with_test_rows(run, tmp_path):
    run("report", "saved.nc", "--test", "data.csv")
    assert "on the test rows" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_demo(run):
    assert "Verdict" in run("demo", "iris", *FAST[:-1]).out
    assert pp.load("demo/model.nc").classes == ["setosa", "versicolor", "virginica"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit absent.csv --target y --out out", "Cannot read absent.csv"),
        ("fit data.csv --target z --out out", "no column 'z'"),
        ("fit data.csv --target y --out data.csv", "is a file"),
        ("fit data.csv --target y --out out --effort huge", "effort must be one of"),
        ("predict data.csv data.csv", "not a saved model"),
        ("predict saved.nc data.csv --out data.csv", "replace an input"),
        ("predict saved.nc data.csv --level 90", "level must be"),
        ("predict saved.nc data.csv --base-rate high", "CLASS=SHARE"),
        ("report saved.nc --out saved.nc", "replace an input"),
        ("decide saved.nc data.csv", "over and under"),
        ("compare saved.nc", "two or more"),
    ],
)
def test_bad_input_gets_one_line_and_damages_nothing(run, tmp_path, command, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    captured = run(*command.split(), status=2)
    assert cause in captured.err
    assert (captured.out, captured.err.count("\n")) == ("", 1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failing_report_never_costs_the_model(run, monkeypatch):
    monkeypatch.setattr("ppl_models.report.page.render", lambda view: 1 / 0)
    assert (
        "The model is saved" in run("fit", "data.csv", "--target", "y", "--out", "out", *SMALL, status=1).err
    )
    assert pp.load("out/model.nc").verdict == "trust"


def test_help_imports_nothing_heavy():
    code = "import sys, ppl_models.cli; print({'numpy', 'pandas', 'pymc'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("cores", ["1", "2"])
@pytest.mark.slow
def test_ctrl_c_keeps_the_laplace_fit_and_an_earlier_model(run, tmp_path, cores):
    earlier = (tmp_path / "saved.nc").rename(tmp_path / "model.nc").read_bytes()
    command = [
        sys.executable,
        "-m",
        "ppl_models",
        "fit",
        "data.csv",
        "--target",
        "y",
        "--out",
        ".",
        *SMALL[7:],
        "--draws",
        "100000",
        "--cores",
        cores,
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert any("Sampling" in line for line in process.stderr)
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(120) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    with pytest.warns(UserWarning, match="partial"):
        assert pp.load("model.partial.nc").score("data.csv")["rmse"] < 0.15
    assert (tmp_path / "model.nc").read_bytes() == earlier
