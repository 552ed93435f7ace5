"""The process is left as it was found, and what Windows needs is there."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import threadpoolctl

import ppl_models as pp
from ppl_models.runtime import caches, workers
from ppl_models.runtime.files import write_atomically
from ppl_models.sampling import compiling
from tests.samples import ROOT, base_table


def test_predicting_from_threads_changes_no_global_state():
    table = base_table().assign(day=pd.date_range("2021-01-01", periods=120).strftime("%d %b %Y"))
    fit = pp.laplace.fit(table, "y", hidden=())
    fit.predict(table)
    with threadpoolctl.threadpool_limits(2):
        filters, pools = list(warnings.filters), threadpoolctl.threadpool_info()
        with ThreadPoolExecutor(8) as pool:
            predicted = list(pool.map(fit.predict, [table] * 32))
        assert (warnings.filters, threadpoolctl.threadpool_info()) == (filters, pools)
    assert all(each.equals(predicted[0]) for each in predicted)


def test_joblibs_workers_are_untouched():
    script = (
        "import os, joblib, numpy; from ppl_models.runtime.workers import Workers\n"
        "assert os.getpid() not in Workers(2).run([os.getpid] * 2)\n"
        "big = numpy.ones(300_000)\n"
        "print(joblib.Parallel(2)(joblib.delayed(len)(big) for _ in range(2)), Workers(2).run([int]))"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT)
    assert (ran.stdout.strip(), ran.stderr) == ("[300000, 300000] [0]", "")


@pytest.mark.slow
def test_a_damaged_file_of_compiled_code_is_compiled_again(tmp_path):
    (tmp_path / "kernel.py").write_text("import numba\n@numba.njit(cache=True)\ndef one(): return 1\n")
    command = [sys.executable, "-c", "import kernel; assert kernel.one() == 1"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    (index,) = tmp_path.rglob("*.nbi")
    index.write_bytes(b"")
    assert subprocess.run(command, cwd=tmp_path, stderr=subprocess.DEVNULL).returncode != 0
    compiling._drop_damaged_files(tmp_path)
    assert [path.suffix for path in tmp_path.rglob("*.nb?")] == [".nbc"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0


def test_a_draft_lies_beside_its_file(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(os, "fsync", lambda _: seen.extend(tmp_path.iterdir()))
    write_atomically(tmp_path / "out.csv", b"1")
    assert [path.name[:9] for path in seen] == [".writing-"]
    assert list(tmp_path.iterdir()) == [tmp_path / "out.csv"]


def test_waits_have_a_timeout(monkeypatch):
    timeouts, wait = [], workers.wait
    monkeypatch.setattr(workers, "wait", lambda *given: (timeouts.append(given[1]), wait(*given))[1])
    monkeypatch.setattr(workers.Workers, "_executor", lambda _: ThreadPoolExecutor(1))
    assert workers.Workers(2).run([int]) == [0]
    assert 0 < max(timeouts) <= 1


def test_the_cache_has_a_folder_without_getuid(monkeypatch):
    monkeypatch.delattr(os, "getuid")
    assert caches._private_folder().name == "ppl-models-cache"
