import os
import pickle
import signal
import threading

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

import ppl_models as pp
from ppl_models.runtime.workers import open_workers
from tests.samples import SMALL_NUTS, base_table

pytestmark = pytest.mark.slow
OPTIONS = SMALL_NUTS | {"draws": 500, "chains": 3}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def local():
    return pp.fit(base_table(60), "y", **OPTIONS)


def same_fit(one, other):
    np.testing.assert_array_equal(
        one.trace["posterior"]["weight_value"], other.trace["posterior"]["weight_value"]
    )
    return one.summary()["held_out"] == other.summary()["held_out"]


def test_one_seed_gives_the_local_result(client, local):
    assert same_fit(pp.fit(base_table(60), "y", **OPTIONS, scheduler=client.scheduler.address), local)


def test_a_worker_killed_in_a_chain_loses_nothing(client, local):
    killed, done, processes = [], threading.Event(), client.run(os.getpid)

    def kill_a_busy_worker():
        while not killed and not done.wait(0.05):
            for address, stacks in client.call_stack().items():
                if not killed and "_wait_for" in str(stacks):
                    os.kill(processes[address], signal.SIGKILL)
                    killed.append(address)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        result = pp.fit(base_table(60), "y", **OPTIONS, scheduler=client)
    finally:
        done.set()
        killer.join()
    assert killed
    assert same_fit(result, local)


def test_an_estimator_that_holds_a_client_can_be_cloned_and_pickled(client):
    model = pp.BNNRegressor(scheduler=client, seed=3)
    assert (clone(model).scheduler, clone(model).seed) == (client, 3)
    assert pickle.loads(pickle.dumps(model)).scheduler == client.scheduler.address


def test_a_scheduler_with_no_workers_says_that_it_waits(capsys):
    with (
        LocalCluster(
            n_workers=0, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as empty,
        open_workers(None, empty) as workers,
    ):
        assert "Waiting for some" in capsys.readouterr().err
        cluster.scale(1)
        assert workers.run([lambda: 7]) == [7]


def test_inside_another_pool_a_fit_starts_no_pool_of_its_own():
    def count():
        with open_workers(None) as workers:
            return workers.count

    with joblib.parallel_config("loky", inner_max_num_threads=1), pytest.MonkeyPatch.context() as patch:
        patch.delenv("LOKY_MAX_CPU_COUNT")
        assert joblib.Parallel(2)(joblib.delayed(count)() for _ in range(2)) == [1, 1]
