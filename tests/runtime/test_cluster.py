import os
import signal
import threading

import numpy as np
import pytest
from distributed import Client, LocalCluster

import ppl_models as pp
from tests.samples import SMALL_NUTS, base_table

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
