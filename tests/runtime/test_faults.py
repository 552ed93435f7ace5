"""Work that used to be lost, and harm that used to be done."""

import os
import signal
import stat
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest

import ppl_models as pp
from ppl_models.fitting import rounds, stages
from ppl_models.runtime import workers
from ppl_models.saving import store
from tests.samples import HOSTILE, QUICK, ROOT, SMALL, SMALL_NUTS, base_table, command

FLAGS = "--target y --method laplace --effort quick --hidden 3 --quiet"


@pytest.mark.slow
def test_a_fit_stopped_at_any_task_resumes_to_the_same_predictions(tmp_path, monkeypatch):
    table, run, ran = base_table(60), workers._run, []

    def stopping(limit, task):
        if len(ran) == limit:
            raise SystemExit
        ran.append(task)
        return run(task)

    monkeypatch.setattr(workers, "_run", partial(stopping, None))
    unbroken, tasks = pp.fit(table, "y", **SMALL_NUTS), len(ran)
    ran.clear()
    for limit in range(1, tasks):
        monkeypatch.setattr(workers, "_run", partial(stopping, limit))
        with pytest.raises(SystemExit):
            pp.fit(table, "y", **SMALL_NUTS, resume=tmp_path)
    monkeypatch.setattr(workers, "_run", partial(stopping, None))
    next(tmp_path.glob("*/3.npz")).write_bytes(b"damaged")
    resumed = pp.fit(table, "y", **SMALL_NUTS, resume=tmp_path)
    assert len(ran) == tasks + 1 > 10
    pd.testing.assert_frame_equal(resumed.predict(table), unbroken.predict(table), check_exact=True)
    assert resumed.verdict.reasons == unbroken.verdict.reasons
    pp.fit(table[1:], "y", **SMALL_NUTS, resume=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2


def test_a_killed_workers_task_runs_again(tmp_path):
    def dies_once(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    assert workers.Workers(2).run([partial(dies_once, number) for number in range(5)]) == [0, 1, 4, 9, 16]
    assert (tmp_path / "died").exists()


def test_no_worker_outlives_a_killed_parent(tmp_path):
    script = (
        "import time; from ppl_models.runtime.workers import Workers\n"
        "Workers(2).run([lambda: (print(flush=True), time.sleep(100))] * 2)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=ROOT
    ) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    deadline = time.monotonic() + 30
    while (alive := [each for each in children if running(each)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(children) >= 2
    assert alive == []


def running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_fault_in_the_checks_keeps_the_fit_and_the_same_command_finishes_it(tmp_path, monkeypatch, capsys):
    base_table().to_csv(tmp_path / "t.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(stages, "run_checks", lambda *arguments: 1 / 0)
        command(f"fit {tmp_path}/t.csv --out {tmp_path}/run {FLAGS}", 1)
    (line,) = capsys.readouterr().err.splitlines()
    with open(line.partition("traceback is in ")[2].partition(". What")[0]) as log:
        assert "ZeroDivisionError" in log.read()
    with pytest.warns(UserWarning, match="partial"):
        assert pp.load(tmp_path / "run" / "model.partial.nc").partial
    command(f"fit {tmp_path}/t.csv --out {tmp_path}/run {FLAGS}")
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "model.nc",
        "model.rows.nc",
        "report.html",
        "summary.json",
    }


def test_a_home_that_cannot_be_written_moves_the_cache(tmp_path):
    script = (
        "import os, ppl_models.runtime.workers as w\nwith w.open_workers(1): import pytensor;"
        " print(pytensor.config.compiledir)"
    )
    environment = {"HOME": str(tmp_path / "file"), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    (tmp_path / "file").touch()
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True, cwd=ROOT
    )
    assert printed.stdout.startswith(f"{tmp_path}/ppl-models-cache")


def test_output_is_written_through_with_its_mode_and_in_its_format(laplace_fit, tmp_path):
    rows = base_table(4).assign(name=HOSTILE)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    predict = (
        f"predict {laplace_fit.save(tmp_path / 'model.nc')} {tmp_path}/rows.csv --carry name --out {tmp_path}"
    )
    (tmp_path / "real.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real.csv")
    os.mkfifo(tmp_path / "pipe")
    piped = []
    reader = threading.Thread(target=lambda: piped.append((tmp_path / "pipe").read_text()), daemon=True)
    reader.start()
    for name in ("link.csv", "pipe", "out.xlsx", "out.parquet"):
        command(f"{predict}/{name}")
    reader.join(10)
    assert (tmp_path / "link.csv").is_symlink()
    assert stat.S_IMODE((tmp_path / "real.csv").stat().st_mode) == 0o600
    assert piped == [(tmp_path / "real.csv").read_text()]
    for table in (
        pd.read_excel(tmp_path / "out.xlsx", engine="calamine"),
        pd.read_parquet(tmp_path / "out.parquet"),
    ):
        pd.testing.assert_frame_equal(table, laplace_fit.predict(rows, carry="name"))
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A5"].data_type == "s"


def test_no_flipped_bit_changes_a_model_silently(nuts_fit):
    content, rng, refused = store.to_bytes(nuts_fit.record), np.random.default_rng(0), 0
    for position in [*rng.integers(len(content), size=200), len(content) - 20]:
        flipped = bytearray(content)
        flipped[position] ^= 1 << rng.integers(8)
        try:
            record = store.from_bytes(bytes(flipped), "model")
        except pp.InputError:
            refused += 1
        else:
            np.testing.assert_array_equal(record.draws.weights, nuts_fit.record.draws.weights)
    assert refused == 200


def test_a_results_options_give_the_same_fit():
    priors = {"biases": pp.LogNormal(1, 2), "noise:y": 0.1}
    fit = pp.fit(base_table(), "y", **SMALL | {"noise": "varying"}, priors=priors, bounds=(-9, None))
    assert fit.model.outcome.floor == (0.0,)
    pd.testing.assert_frame_equal(
        pp.fit(base_table(), "y", **fit.options).predict(base_table()), fit.predict(base_table())
    )


def test_a_probability_is_not_compared_with_a_density():
    table = base_table().assign(y=np.random.default_rng(0).poisson(0.4, 120))
    fits = [pp.laplace.fit(table, "y", hidden=(), likelihood=name) for name in ("poisson", "normal")]
    with pytest.raises(pp.InputError, match="cannot be compared"):
        pp.compare(fits, table)


def test_an_average_is_not_weighed_by_probabilities_against_densities():
    table = base_table().assign(y=lambda frame: np.exp(frame["y"]) * (frame["x2"] > -1))
    fits = [pp.fit(table, "y", **QUICK, hidden=(), likelihood=name) for name in ("hurdle", "normal")]
    for weights in ("stacking", "evidence"):
        with pytest.raises(pp.InputError, match="cannot be compared"):
            pp.average(fits, weights)


def test_a_fault_while_sampling_is_raised_and_what_had_finished_resumes(tmp_path, monkeypatch):
    X, y, ran, run = base_table(60)[["x1", "x2"]], base_table(60)["y"], [], workers._run
    monkeypatch.setattr(workers, "_run", lambda task: (ran.append(task), run(task))[1])
    with monkeypatch.context() as patch:
        patch.setattr(rounds, "run_chains", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            pp.fit(X, y, **SMALL_NUTS)
        estimator = pp.BNNRegressor(**SMALL_NUTS, resume=tmp_path)
        with pytest.raises(ZeroDivisionError):
            estimator.fit(X, y)
        assert not hasattr(estimator, "result_")
        finished = len(ran)
        with pytest.raises(ZeroDivisionError):
            estimator.fit(X, y)
    assert len(ran) == finished > 0
    assert not estimator.fit(X, y).result_.partial
