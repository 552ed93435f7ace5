import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ppl_models as pp
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.tables.dataset import load_dataset
from ppl_models.tables.folds import make_folds
from tests.samples import QUICK, base_table


def roles(table, **options):
    return pp.inspect(table, "y", **options).to_frame()["role"]


@pytest.mark.parametrize(
    "values",
    [7.0, np.nan, range(120), [f"note {i}" for i in range(120)]],
    ids=["constant", "blank", "counter", "free text"],
)
def test_useless_columns_are_left_out_and_the_user_is_told(values):
    table = base_table().assign(row_id=values)
    assert roles(table)["row_id"] == "left out"
    assert "Left out 'row_id'" in str(pp.inspect(table, "y"))
    assert (roles(table, keep="row_id")["row_id"] == "left out") == (values is np.nan)


@pytest.mark.parametrize("name", ["year", "dose", "time"])
def test_a_quantity_that_counts_up_is_kept(name):
    assert roles(base_table().assign(**{name: range(1900, 2020)}))[name] == "number"


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (object, "ab"),
        ("string", "ab"),
        ("category", "ab"),
        ("Int64", (1, 5)),
        ("boolean", (True, False)),
        (object, (1.5, 2.5)),
    ],
)
def test_every_kind_of_blank_is_missing(blank, dtype, values):
    table = base_table().assign(column=pd.Series([*values, blank] * 40, dtype=dtype))
    assert pp.inspect(table, "y").to_frame().loc["column", "blanks"] == 40


@pytest.mark.parametrize("marker", ["n/a", "-"])
def test_a_missing_marker_does_not_turn_numbers_into_categories(marker):
    table = base_table().astype({"x1": object})
    table.loc[4, "x1"] = marker
    assert pp.inspect(table, "y").to_frame().loc["x1", ["role", "blanks"]].tolist() == ["number", 1]


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ("ab", "classification"),
        ((True, False), "classification"),
        ((3.5, 7), "classification"),
        ((1, 2, 3), "regression"),
    ],
)
def test_the_task_follows_the_target(values, task):
    found = pp.inspect(base_table().assign(y=np.resize(list(values), 120)), "y")
    assert found.task == task
    assert ("class codes" in str(found)) == (task == "regression")


def test_a_category_has_one_scale_and_pools_rare_levels():
    table = base_table().assign(kind=["a", "b", "c"] * 39 + ["x", "y", "z"])
    assert "3 rare levels pooled" in str(pp.inspect(table, "y"))
    assert [
        name for name in pp.laplace.fit(table, "y", hidden=()).hyperparameters().index if "kind" in name
    ] == ["input:kind"]


def test_dates_give_a_trend_and_cycles():
    days = pd.date_range("2021-01-01", periods=800)
    y = np.sin(2 * np.pi * days.day_of_year / 365.25) + (days.day_of_week >= 5) + np.arange(800) / 800
    table = pd.DataFrame(
        {"day": days.strftime("%Y-%m-%d"), "y": y + np.random.default_rng(0).normal(0, 0.05, 800)}
    )
    assert pp.fit(table[:700], "y", **QUICK, hidden=()).score(table[700:])["rmse"] < 0.06


cells = st.sampled_from(
    [st.floats(-1e9, 1e9), st.integers(-5, 5), st.sampled_from(["red", "green", "été"]), st.booleans()]
)


@given(
    cells.flatmap(lambda kind: st.lists(st.none() | kind, min_size=12, max_size=12)),
    st.permutations(range(12)),
)
def test_encoding_is_finite_and_row_by_row(values, order):
    table = base_table(12).assign(column=values)
    dataset = load_dataset(table, "y", Options())
    assert np.isfinite(dataset.rows.x).all()
    for row in order[:4]:
        np.testing.assert_allclose(
            dataset.encoder.encode(dataset.encoder.table(table.iloc[[row]]))[0][:, 0], dataset.rows.x[:, row]
        )


@given(st.integers(0, 100), st.booleans(), st.booleans())
def test_folds_respect_groups_and_time(seed, grouped, timed):
    rng = np.random.default_rng(seed)
    groups, times = rng.integers(9, size=80), rng.integers(30, size=80)
    rows = Rows(*np.zeros((2, 1, 80)), None, groups if grouped else None, times if timed else None)
    folds = make_folds(rows, np.zeros(80), 4, seed)
    tested = np.concatenate([fold.test for fold in folds])
    assert len(set(tested)) == len(tested) > (0 if timed else 79)
    for fold in folds:
        assert not set(fold.train) & set(fold.test)
        assert not grouped or not set(groups[fold.train]) & set(groups[fold.test])
        assert not timed or times[fold.train].max() < times[fold.test].min()


def test_a_daily_series_gets_its_weekdays_and_holidays():
    days = pd.date_range("2015-01-01", "2019-12-31")
    holidays = pd.to_datetime(
        ["2018-03-30", "2019-04-19", "2018-11-22", "2019-11-28", "2019-05-27", "2019-12-25"]
    )
    (column,) = load_dataset(
        pd.DataFrame({"day": days, "y": np.sin(np.arange(len(days)))}), "y", Options()
    ).encoder.columns
    features = column.encode((days - pd.Timestamp(0)).days.to_numpy(float))
    special = pd.DataFrame(features[-len(column.holidays) :].T > 0, days)
    yearly = special.loc[:, special.sum() == 5]
    alike = yearly.loc[holidays].idxmax(axis=1).to_numpy()
    assert yearly.loc[holidays].any(axis=1).all()
    assert pd.factorize(alike)[0].tolist() == [0, 0, 1, 1, 2, 3]
    assert not special.loc["2019-08-14"].any()
    np.testing.assert_array_equal(features[5:12].argmax(axis=0), days.day_of_week)


@pytest.mark.parametrize(("written", "shown"), [("Z", "UTC+00:00"), ("-03:30", "UTC-03:30")])
def test_inspect_shows_a_fixed_offset_as_people_write_it(written, shown):
    table = pd.DataFrame({"at": [f"2024-03-{day:02}T09:00:00{written}" for day in range(1, 21)]})
    assert shown in pp.inspect(table.assign(y=np.arange(20) % 7 / 3), "y").to_frame().loc["at", "summary"]
