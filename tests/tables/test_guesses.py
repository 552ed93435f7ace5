"""A value is changed or dropped only beyond doubt, and ordinary tables are read."""

import io
import itertools
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow
import pytest

import ppl_models as pp
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from tests.samples import SMALL, base_table, command

LINE = SMALL | {"hidden": ()}


def learned(source, **roles):
    return load_dataset(source, "y", Options(**roles))


def values(dataset, name, rows=None):
    encoder = dataset.encoder
    return encoder.find(name).read(dataset.table if rows is None else encoder.table(rows))


def test_real_values_that_look_like_markers_stay():
    table = base_table().assign(dose=[0, 1, 3, 10, 30, 1000] * 20, cold=np.r_[[-200] * 6, np.arange(114) / 9])
    table["y"] = np.where(table.index % 10, 500 + 100 * table["y"], 9999)
    dataset = learned(table)
    np.testing.assert_array_equal(dataset.rows.y[0], table["y"])
    for name in ("dose", "cold"):
        np.testing.assert_array_equal(values(dataset, name), table[name])
    assert "In 'y', 9999 lies far from the other values, and is kept" in repr(dataset.inspection)


def test_a_lone_negative_marker_among_positive_readings_is_missing():
    table = base_table().assign(level=np.r_[-9999, np.linspace(1, 50, 119)])
    assert np.flatnonzero(np.isnan(values(learned(table), "level"))).tolist() == [0]


@pytest.mark.parametrize("centre", [0, 150])
def test_a_factorial_design_keeps_its_centre_points(centre):
    table = pd.DataFrame([*itertools.product((-1, 1), repeat=4), *[(0,) * 4] * 3], columns=list("abcd"))
    table = (table + centre).assign(y=50 + table @ [3, 2, 1, 0.5])
    assert len(learned(table).rows) == 19


@pytest.mark.parametrize("earlier", ["Average", "Poor"])
def test_a_last_row_rated_average_stays_though_one_of_its_numbers_is_the_mean(earlier):
    table = base_table(40).assign(quality=[*["Good", earlier] * 19, "Good", "Average"])
    table.loc[39, "x1"] = table["x1"][:39].mean()
    assert len(learned(table).rows) == 40


def test_a_word_that_recurs_among_a_few_numbers_is_a_level():
    grades = ["9", "10", "11", "12"] * 50
    grades[7::60] = ["other"] * 4
    assert learned(base_table(200).assign(grade=grades)).encoder.find("grade").levels[-1] == "other"


def test_an_old_programs_mark_at_the_end_of_a_file_costs_no_cell(tmp_path):
    table = base_table(60)[["y", "x1"]].round(2)
    (tmp_path / "old.csv").write_text(table.to_csv(index=False).rstrip() + "\x1a")
    np.testing.assert_array_equal(values(learned(tmp_path / "old.csv"), "x1"), table["x1"])


def test_a_last_row_that_is_only_called_total_stays():
    table = base_table(30).assign(firm=[*["Shell", "BP"] * 14, "Eni", "Total"], year=2020)
    assert len(learned(pd.read_csv(io.StringIO(table.to_csv(index=False)))).rows) == 30


def test_a_whole_number_index_of_something_is_an_input():
    table = base_table().assign(wage_index=np.random.default_rng(0).permutation(120) + 100, index=range(120))
    assert learned(table).encoder.names == ("x1", "x2", "wage_index")


@pytest.mark.parametrize(
    ("ended", "lasting", "event"),
    [
        ("1:RELAPSE", "0:CENSORED", "status"),
        ("Dead", "Alive", ("status", "dead")),
        (2, 1, ("status", 2)),
        (2, 1, "status=2"),
    ],
)
def test_an_event_column_in_any_words(ended, lasting, event):
    table = base_table().assign(y=lambda rows: np.exp(rows["y"]), status=[ended, ended, lasting] * 40)
    found = load_dataset(table, "y", Options(event=event))
    assert found.rows.censoring[0].tolist() == [0, 0, 1] * 40
    if event != "status":
        with pytest.raises(pp.InputError, match="--event status=VALUE"):
            pp.inspect(table, "y", event="status")
    with pytest.raises(pp.InputError, match="never holds 'gone'"):
        pp.inspect(table, "y", event=("status", "gone"))


def test_an_estimator_predicts_without_its_event_and_weights():
    table = base_table().assign(status=["Dead", "Dead", "Alive"] * 40, count=[1, 2] * 60)
    X, y = table.drop(columns="y"), np.exp(table["y"])
    fitted = pp.BNNRegressor(**LINE, event=("status", "Dead"), row_weights="count").fit(X, y)
    np.testing.assert_array_equal(fitted.predict(X[["x1", "x2"]]), fitted.predict(X))
    assert pp.inspect(table, "y", event=fitted.result_.options["event"]).rows == 120


@pytest.mark.parametrize("dtype", [object, "category"])
def test_years_with_open_ends_are_a_category(dtype):
    levels = ["<1", *map(str, range(1, 21)), ">20"]
    table = base_table(220).assign(years=pd.Series(levels * 10, dtype=dtype))
    assert set(learned(table).encoder.find("years").levels) == set(levels)


STATION = """Somewhere (a town)
Location 507800E 176700N, Lat 51.479 Lon -0.449, 25m amsl
Missing data (more than 2 days missing in month) is marked by  ---.
   yyyy  mm      y    rain
              degC      mm
"""


def test_a_stations_file_aligned_by_spaces(tmp_path):
    table = pd.DataFrame({"yyyy": np.repeat(range(2000, 2005), 12), "mm": [*range(1, 13)] * 5})
    table = table.assign(
        y=base_table(60)["y"].round(1), rain=(base_table(60)["x1"] + 3).round(1).mask(table.index == 7)
    )
    text = STATION + table.to_string(header=False, index=False, na_rep="---", col_space=7)
    (path := tmp_path / "station.txt").write_text(text)
    np.testing.assert_allclose(learned(path).rows.x, learned(table).rows.x)
    for ending, cause in (
        ("  Provisional", "Row 65 .* 'Provisional' is left over"),
        ("\n 2005 1 3.0", "Row 66"),
    ):
        path.write_text(text + ending)
        with pytest.raises(pp.InputError, match=cause):
            learned(path)


def test_a_workbook_with_an_empty_fill_and_a_far_formatted_cell(tmp_path):
    base_table().to_excel(path := tmp_path / "book.xlsx", index=False)
    book = openpyxl.load_workbook(path)
    book.create_sheet("notes").cell(1_000_000, 500).number_format = "0%"
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</fills>", b"<fill/></fills>"))
    np.testing.assert_allclose(learned(path).rows.x, learned(base_table()).rows.x)
    book["notes"].cell(1_000_000, 500, 1)
    book.save(path)
    with pytest.raises(pp.InputError, match="stray cell"):
        learned(path)


def test_json_lines_read_as_their_csv_does(tmp_path):
    days = pd.date_range("2021-01-01", periods=120).strftime("%d/%m/%Y")
    table = base_table().assign(date=days, cpu_time=np.arange(120) % 17 * 1e6 + 4e7)
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True, double_precision=15)
    np.testing.assert_allclose(learned(tmp_path / "t.jsonl").rows.x, learned(table).rows.x, atol=1e-9)


def test_a_long_regular_file_is_read_as_a_short_or_ragged_one_is(tmp_path):
    table = base_table(600).assign(town=["a, b", 'say "hi"', "", "NA", "été"] * 120)
    table.loc[5, "x1"] = np.nan
    for title, options in itertools.product(
        ("", "Towns\n"), ({"na_rep": "NA"}, {"sep": ";", "decimal": ","})
    ):
        (path := tmp_path / "t.csv").write_text(
            title + table.to_csv(index=False, **options), encoding="utf-8"
        )
        np.testing.assert_allclose(learned(path).rows.x, learned(table).rows.x)


def in_berlin(times, form):
    zoned = pd.Series(pd.to_datetime(times)).dt.tz_localize("Europe/Berlin")
    if form == "pytz":
        return zoned.dt.tz_convert(pytest.importorskip("pytz").timezone("Europe/Berlin"))
    arrow = pd.ArrowDtype(pyarrow.timestamp("us", "Europe/Berlin"))
    return {"zoneinfo": zoned, "text": zoned.astype(str), "arrow": zoned.astype(arrow)}[form]


@pytest.mark.parametrize("form", ["zoneinfo", "pytz", "arrow", "text"])
def test_noon_in_july_is_noon_after_a_winter_of_training(form):
    winter = in_berlin(pd.date_range("2021-01-01", periods=120, freq="5h"), form)
    dataset = learned(base_table().assign(at=winter))
    assert values(dataset, "at", {"at": in_berlin(["2021-07-01 12:00"], form)}) % 1 == pytest.approx(0.5)
    assert ("UTC+01:00" if form == "text" else "zone Europe/Berlin") in repr(dataset.inspection)


@pytest.mark.parametrize(
    "written",
    ["%Y/%m/%d %H:%M", "%d.%m.%y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%d-%b-%y %H:%M", "%B %d, %Y, %I:%M:%S%p"],
)
def test_dates_are_parsed_by_their_format(written):
    times = pd.Series(pd.date_range("2021-01-01", periods=120, freq="4409min"))
    found = values(learned(base_table().assign(at=times.dt.strftime(written))), "at")
    np.testing.assert_allclose(found, (times - pd.Timestamp(0)) / pd.Timedelta(days=1), atol=1e-8, rtol=0)


def test_arrow_dates_are_dates_and_a_polars_enum_has_no_order():
    days = pd.Series(pd.date_range("2021-01-01", periods=120))
    arrow = learned(base_table().assign(day=days.astype("date32[pyarrow]")))
    np.testing.assert_array_equal(arrow.rows.x, learned(base_table().assign(day=days)).rows.x)
    towns = polars.Series("town", ["a", "c", "b"] * 40, polars.Enum(["c", "b", "a"]))
    assert (
        learned(polars.from_pandas(base_table()).with_columns(towns)).encoder.find("town").role == "category"
    )


def test_one_row_as_a_dict_and_a_negative_end_on_the_command_line(laplace_fit, tmp_path, capsys):
    pd.testing.assert_frame_equal(
        laplace_fit.predict({"x1": 1, "x2": 0}), laplace_fit.predict({"x1": [1], "x2": [0]})
    )
    command(f"contrast {laplace_fit.save(tmp_path / 'model.nc')} x2 -1 1")
    assert pd.read_csv(io.StringIO(capsys.readouterr().out))["mean"][0] == pytest.approx(1, abs=0.1)


def test_crossval_takes_two_groups():
    table = base_table().assign(site=np.arange(120) % 10, rater=np.arange(120) % 7)
    assert pp.crossval(table, "y", 2, groups=["site", "rater"], **LINE)["rows"] == 120
