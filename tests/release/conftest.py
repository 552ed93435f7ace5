"""Tables and a cluster for the program written against release 0.1. Other tests must not shape them."""

import numpy as np
import pandas as pd
import pytest


def make_table(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 2)).round(3), columns=["x1", "x2"])
    return table.assign(
        y=(2 * table["x1"] + np.tanh(table["x2"]) + rng.normal(0, 0.3, rows)).round(3),
        z=(table["x2"] + rng.normal(0, 0.3, rows)).round(3),
        visits=rng.poisson(np.exp(1 + table["x1"] / 2)),
        grade=np.array(["low", "mid", "high"])[np.digitize(rng.normal(table["x1"], 0.4), [-0.7, 0.7])],
    )


@pytest.fixture(scope="package")
def train():
    return make_table(40, 0)


@pytest.fixture(scope="package")
def fresh():
    return make_table(12, 1).set_axis(range(100, 112))


@pytest.fixture(scope="package")
def survey(train):
    """A column for each role. Its dates could be read either way round."""
    position = np.arange(len(train))
    return train[["x1", "y"]].assign(
        größe=train["x2"],
        note=train["z"],
        code=position % 3,
        batch=1,
        site=[f"site {number // 5}" for number in position],
        day=pd.to_datetime({"year": 2020, "month": 1 + position // 10, "day": 1 + position % 10}),
    )


@pytest.fixture(scope="package")
def files(train, fresh, survey, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, table in {"train": train, "fresh": fresh, "survey": survey}.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        table.to_csv(
            folder / f"{name}-german.csv",
            index=False,
            sep=";",
            decimal=",",
            encoding="cp1252",
            date_format="%d/%m/%Y",
        )
        with pd.ExcelWriter(folder / f"{name}.xlsx") as book:
            table[:5].to_excel(book, sheet_name="draft", index=False)
            table.to_excel(book, sheet_name="final", index=False)
    return folder


@pytest.fixture(scope="package")
def client():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
