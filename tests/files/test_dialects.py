"""Tables that used to be misread without a word, or refused though ordinary."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ppl_models as pp
from ppl_models.files import limits
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from tests.samples import base_table, mixed_table

DAYS = pd.date_range("2021-01-05", periods=40, freq="9D")


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def learned(source, target="y"):
    if isinstance(source, list | pd.Index):
        source = pd.DataFrame({"x": source, "y": np.sin(np.arange(len(source)))})
    return load_dataset(source, target, Options())


def read(dataset, rows):
    """The first input's values."""
    return dataset.encoder.columns[0].read(dataset.encoder.table(rows))


def test_the_decimal_mark_of_training_holds(file):
    trained = learned(file("x;y\n1.234,50;1\n2,25;2\n905,00;4\n12,75;3\n"))
    assert read(trained, file("x\n3.100\n4.200\n")).tolist() == [3100, 4200]
    assert "decimal comma" in repr(trained.inspection)


def test_a_date_that_contradicts_training_is_named():
    trained = learned(DAYS.strftime("%d/%m/%Y"))
    assert read(trained, {"x": ["01/02/1970"]}) == 31
    with pytest.raises(pp.InputError, match="row 1: '12/31/2023' is not day-first"):
        read(trained, {"x": ["01/02/2023", "12/31/2023"]})


def test_two_digit_years_keep_their_century():
    trained = learned([f"20/06/{year}" for year in range(40, 99)])
    assert "1940-06-20 to 1998-06-20" in repr(trained.inspection)
    assert read(trained, {"x": ["20/06/45"]}) < 0


def test_a_percentage_is_the_same_as_text_and_in_a_spreadsheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *((share / 100, np.sin(share)) for share in range(35, 55))]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 1).number_format = "0%"
    book.save(sheet := tmp_path / "table.xlsx")
    from_text, from_sheet = learned([f"{share}%" for share in range(0, 90, 3)]), learned(sheet)
    assert read(from_text, sheet)[0] == pytest.approx(35)
    assert read(from_sheet, {"x": ["35%"]}) == read(from_sheet, sheet)[0] == read(from_sheet, {"x": [0.35]})
    with pytest.raises(pp.InputError, match="fraction or a percentage"):
        read(from_text, {"x": [0.35]})


def test_every_row_given_is_predicted_in_order(laplace_fit, file):
    rows = file("id,x1,x2\n007,1,1\n,,\n\nb,-1,0\nAverage,0,0.5\n")
    predicted = laplace_fit.predict(rows, carry="id")
    assert predicted["id"].tolist() == ["007", "", "b", "Average"]
    assert predicted["unfamiliar"].tolist() == [False, True, False, False]
    with pytest.warns(pp.TableWarning, match="row 3: 'Average' is not a number, and is taken as missing"):
        assert len(laplace_fit.predict(file("x1,x2\n1,1\nAverage,1\n"))) == 2


@pytest.mark.parametrize("summaries", [["sum"], ["mean"], ["sum", "mean"]])
def test_rows_of_totals_are_left_out_whatever_their_label(summaries, file):
    table = base_table().round(3)
    text = pd.concat([table, table.agg(summaries).round(3).rename("Σ {}".format)]).to_csv()
    found = pp.inspect(file(text), "y")
    assert found.rows == len(table)
    assert "sums or means" in repr(found)


def test_a_target_in_another_order_is_aligned_or_refused():
    table = base_table().set_axis(range(100, 220))
    inputs = table[["x1", "x2"]].sort_values("x1")
    aligned = learned(inputs, table["y"])
    np.testing.assert_array_equal(aligned.rows.y[0], table.sort_values("x1")["y"])
    assert "paired by label" in repr(aligned.inspection)
    for inputs, target in (
        (base_table()[["x1", "x2"]].sample(frac=1, random_state=0), base_table()["y"]),
        (base_table()[["x1", "x2"]], base_table()["y"].sample(frac=1, random_state=0)),
        (table[["x1", "x2"]][:60], table["y"][60:]),
    ):
        with pytest.raises(pp.InputError, match="not clear which rows belong together"):
            learned(inputs, target)


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.table])
def test_other_libraries_frames_are_matched_by_name(convert, mixed_fit):
    table = mixed_table()
    swapped = convert(table[table.columns[::-1]])
    pd.testing.assert_frame_equal(mixed_fit.predict(swapped), mixed_fit.predict(table))
    np.testing.assert_array_equal(learned(convert(table), "price").rows.x, learned(table, "price").rows.x)


def test_none_is_a_level_apart_from_blank():
    assert len(np.unique(learned(["None", "Basic", "Full", ""] * 10).rows.x, axis=1).T) == 4


def test_ordered_levels_keep_their_order():
    levels = ["low", "middle", "high", "top"]
    x = learned(pd.CategoricalIndex(levels * 10, levels, ordered=True)).rows.x[:, :4]
    np.testing.assert_allclose(np.square(x - x[:, :1]).sum(axis=0), [0, 1, 2, 3], atol=1e-12)


@pytest.mark.parametrize("cell", ["{:.1f}kg".format, lambda value: f"{value:.2f}" if value > 60 else "<0.5"])
def test_a_measured_target_is_never_classes(cell):
    assert (
        pp.inspect(base_table(40).assign(y=list(map(cell, np.linspace(40, 70, 40)))), "y").task
        == "regression"
    )


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (lambda table: table.to_csv(sep=" ", index_label=False, quoting=2), "r.txt"),
        (lambda table: table.to_csv(sep="\t", index_label=False), "r.tsv"),
        (lambda table: '# a "note, with; marks\n' * 60 + table.to_csv(index=False), "notes.csv"),
        (lambda table: gzip.compress(table.to_csv(index=False).encode()), "t.csv.gz"),
        (lambda table: table.to_json(orient="records", lines=True, double_precision=15), "t.jsonl"),
    ],
)
def test_ordinary_files_give_the_frames_arrays(write, name, file):
    np.testing.assert_allclose(learned(file(write(base_table()), name)).rows.x, learned(base_table()).rows.x)


def test_a_parquet_index_of_dates_is_a_column_and_a_merged_label_fills_its_rows(tmp_path):
    pd.DataFrame({"y": np.sin(range(40))}, DAYS.rename("day")).to_parquet(tmp_path / "t.parquet")
    assert pp.inspect(tmp_path / "t.parquet", "y").to_frame().loc["day", "role"] == "date"
    table = base_table(12).assign(site=np.repeat(["a", "b"], 6)).set_index(["site", "x1"])
    table.to_excel(tmp_path / "t.xlsx")
    np.testing.assert_allclose(learned(tmp_path / "t.xlsx").rows.x, learned(table.reset_index()).rows.x)


def test_a_stray_cell_far_down_a_sheet_is_only_a_row(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *zip(range(30), np.sin(range(30)), strict=True)]:
        book.active.append(row)
    book.active.cell(1_000_000, 1, 5)
    book.save(tmp_path / "t.xlsx")
    assert "the first in row 1000000" in repr(pp.inspect(tmp_path / "t.xlsx", "y"))


def test_powers_of_ten_are_not_run_together():
    assert read(learned(list(range(30))), {"x": ["10³", "2.5\N{MULTIPLICATION SIGN}10⁻²"]}).tolist() == [
        1000,
        0.025,
    ]
    with pytest.raises(pp.InputError, match="not a number"):
        read(learned(list(range(30))), {"x": ["2³"]})


@pytest.mark.parametrize(
    ("encoding", "towns", "shown"),
    [
        ("cp1252", "Århus Tromsø", "Århus"),
        ("cp1252", "Montréal Paris", "Montréal"),
        ("cp1252", "£5 °C", "£5"),
        ("mac_roman", "München Berlin", "MŸnchen"),
        ("cp1251", "Москва Казань", "Ìîñêâà"),
    ],
)
def test_text_that_is_not_unicode_is_read_and_its_encoding_stated(encoding, towns, shown, file):
    path = file(base_table().assign(town=towns.split() * 60).to_csv(index=False).encode(encoding))
    assert f"read as Windows-1252, as in {shown!r}" in repr(pp.inspect(path, "y"))
    named = repr(pp.inspect(path, "y", reading=pp.Reading(encoding=encoding)))
    assert towns.split()[0] in named
    assert "Windows-1252" not in named


@pytest.mark.parametrize(
    "labels", [["1. Yes", "2. No"], ["1 Low", "3 High"], ["0", "1", "2", "3+"], ["2WD", "4WD"]]
)
def test_labels_that_begin_with_numbers_are_categories(labels):
    assert learned(labels * 20).encoder.columns[0].levels == tuple(labels)


def test_durations_are_numbers_and_dotted_times_are_times_of_day():
    durations = learned([f"{hours}:05:00" for hours in range(5, 45)])
    assert read(durations, {"x": ["31:05:00", "2:00:30"]}).tolist() == [111_900, 7230]
    clocks = learned([f"{hour:02}.00.00" for hour in range(24)])
    assert read(clocks, {"x": ["18.00.00", "12.10.12"]}) == pytest.approx([0.75, 43_812 / 86_400])


@pytest.mark.parametrize(
    "cells",
    [DAYS.strftime("%Y-%m-%d"), [f"{at % 24}:{at}:00" for at in range(10, 50)], list(map(str, range(40)))],
)
def test_a_few_stray_cells_are_missing_and_named_but_many_are_an_error(cells):
    stray = "9.12" if ":" in cells[0] else "see note"
    found = learned([*cells[:7], stray, *cells[8:]]).inspection
    assert f"row 7: {stray!r}" in repr(found)
    assert found.to_frame().loc["x", "blanks"] == 1
    with pytest.raises(pp.InputError, match="row 7"):
        learned([*cells[:7], *[stray] * 6, *cells[13:]])


def test_a_stray_cell_in_the_target_is_an_error():
    table = base_table().astype(object)
    table.loc[7, "y"] = "see note"
    with pytest.raises(pp.InputError, match="row 7"):
        pp.inspect(table, "y")


def test_limits_hold_for_the_unpacked_size(file, monkeypatch):
    monkeypatch.setattr(limits, "MOST_FILE_BYTES", 100_000)
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "x,y\n" + "1,2\n" * 50_000)
    pd.DataFrame({"x": np.zeros(50_000), "y": 1}).to_feather(feather := io.BytesIO(), compression="zstd")
    for content, name in ((packed, "t.zip"), (packed, "t.xlsx"), (feather, "t.feather")):
        with pytest.raises(pp.InputError, match="bytes; the limit"):
            pp.inspect(file(content.getvalue(), name), "y")


@given(
    seed=st.integers(0, 1000),
    decimal=st.sampled_from(".,"),
    grouped=st.booleans(),
    unit=st.sampled_from(["{}", "{} kg", "{}kg", "€{}", "{}%"]),
    date=st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y"]),
    form=st.sampled_from(["csv", "csv.gz", "zip", "xlsx", "parquet", "feather", "jsonl"]),
)
def test_any_dialect_and_format_gives_the_frames_arrays_row_by_row(
    tmp_path_factory, seed, decimal, grouped, unit, date, form
):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": (rng.normal(size=40) * 10.0 ** rng.integers(4)).round(rng.integers(1, 4)),
            "day": DAYS[rng.permutation(40)],
            "kind": rng.choice(["None", "été", "a, b"], 40),
            "y": rng.normal(size=40),
        }
    )
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    written = frame.assign(
        amount=[unit.format(f"{value:{',' * grouped}.4f}".translate(marks)) for value in frame["amount"]],
        day=frame["day"].dt.strftime(date),
    )

    def saved(rows):
        path = tmp_path_factory.mktemp("forms") / f"table.{form}"
        writers = {
            "xlsx": lambda: rows.to_excel(path, index=False),
            "parquet": lambda: rows.to_parquet(path),
            "feather": lambda: rows.to_feather(path),
            "jsonl": lambda: rows.to_json(path, orient="records", lines=True, double_precision=15),
        }
        writers.get(form, lambda: rows.to_csv(path, index=False))()
        return path

    dataset, expected = learned(saved(written)), learned(frame).rows.x
    np.testing.assert_allclose(dataset.rows.x, expected, atol=1e-9)
    for rows in (rng.choice(40, 1), rng.choice(40, 5)):
        x = dataset.encoder.encode(dataset.encoder.table(saved(written.iloc[rows].reset_index(drop=True))))[0]
        np.testing.assert_allclose(x, expected[:, rows], atol=1e-9)


@pytest.mark.parametrize(("cell", "day"), [("1970 Feb", 31), ("1970 Q2", 90), ("1970 W02", 4), ("25570", 1)])
def test_periods_and_serial_numbers_are_dates(cell, day):
    assert read(learned(DAYS), {"x": [cell]}) == day


def test_a_date_column_of_serial_numbers_gives_the_dates_arrays():
    table = pd.DataFrame({"date": DAYS, "y": np.sin(range(40))})
    serials = table.assign(date=(DAYS - pd.Timestamp("1899-12-30")).days)
    np.testing.assert_allclose(learned(serials).rows.x, learned(table).rows.x)


def test_numbered_codes_with_letters_are_a_category():
    assert learned([*map(str, range(20)), "7a", "7b"] * 4).encoder.columns[0].role == "category"
