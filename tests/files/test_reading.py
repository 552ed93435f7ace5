import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ppl_models as pp
from ppl_models.files import limits
from ppl_models.files.writing import csv_bytes
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from tests.samples import mixed_table


def arrays(source, **reading):
    dataset = load_dataset(source, "price", Options(reading=pp.Reading(**reading)))
    return np.vstack([dataset.rows.x, dataset.rows.y])


@given(
    sep=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    blank=st.sampled_from(["", "NA", "n/a", "NULL", "-", "#N/A"]),
    title=st.sampled_from(["", "Sales by town\n", "Sales\n\n"]),
    case=st.sampled_from([str.upper, str.title, " {} ".format]),
    gap=st.sampled_from(["\n", "\n\n"]),
)
def test_any_way_of_saving_gives_the_clean_result(
    tmp_path_factory, sep, decimal, ending, encoding, blank, title, case, gap
):
    text = (
        mixed_table()
        .rename(columns=case)
        .to_csv(sep=sep, decimal=decimal, na_rep=blank, index=False, lineterminator="\n")
    )
    path = tmp_path_factory.mktemp("saved") / "table.csv"
    path.write_bytes((title + text.replace("\n", gap, 5)).replace("\n", ending).encode(encoding))
    np.testing.assert_allclose(arrays(path), arrays(mixed_table()))


def test_a_carriage_return_in_a_cell_does_not_end_the_row(tmp_path):
    table = mixed_table()
    table.insert(0, "remark", [f"seen|on day {row}" for row in range(len(table))])
    (path := tmp_path / "table.csv").write_bytes(table.to_csv(index=False).replace("|", "\r").encode())
    np.testing.assert_allclose(arrays(path), arrays(mixed_table()))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_excel_and_parquet(tmp_path, suffix):
    table, path = mixed_table(), tmp_path / f"table.{suffix}"
    (table.to_excel if suffix == "xlsx" else table.to_parquet)(path, index=False)
    np.testing.assert_allclose(arrays(path), arrays(table))


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(mixed_table().to_csv(index=False).encode())))
    np.testing.assert_allclose(arrays("-"), arrays(mixed_table()))


def test_two_likely_sheets_need_the_option(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for seed in (0, 1):
            mixed_table(seed=seed).to_excel(book, sheet_name=f"year {seed}", index=False)
    with pytest.raises(pp.InputError, match="--sheet"):
        arrays(path)
    np.testing.assert_allclose(arrays(path, sheet="Year 1"), arrays(mixed_table(seed=1)))


def test_a_mark_that_could_be_either_needs_the_option(tmp_path):
    (path := tmp_path / "table.csv").write_text("x;price\n1;1,234\n2;2,345\n3;5,100\n4;7,250\n")
    with pytest.raises(pp.InputError, match="--decimal"):
        arrays(path)
    assert [arrays(path, decimal=mark)[-1, 0] for mark in ",."] == [1.234, 1234]


def test_dates_that_could_be_either_need_the_option(tmp_path):
    (path := tmp_path / "table.csv").write_text(
        "day,price\n01/02/2024,1\n03/07/2024,2\n05/04/2024,3\n11/12/2024,5\n"
    )
    with pytest.raises(pp.InputError, match="--dates"):
        arrays(path)
    assert "2024-02-01 to 2024-12-11" in str(pp.inspect(path, "price", reading=pp.Reading(dates="day-first")))


def test_prediction_reads_a_file_by_the_roles_of_training(mixed_fit, tmp_path):
    table = mixed_table()[:8]
    table.assign(
        town=table["town"].str.upper(), member=table["member"].map({True: "yes", False: "no"})
    ).rename(columns=str.title).to_csv(path := tmp_path / "new.csv", sep=";", decimal=",", index=False)
    np.testing.assert_allclose(mixed_fit.predict(path)["mean"], mixed_fit.predict(table)["mean"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"x,price\n", "row"),
        (b"x,x,price\n1,2,3\n2,3,4\n3,1,1\n4,4,4\n", "Two columns are named 'x'"),
        (b"x,price\n1,2\n2,3\n12 kg,4\n4,1\n5,5\n6,2\n", "row 4: '12 kg'"),
        (b"x,price\n1,2\ninf,3\n3,4\n4,1\n", "infinite"),
        (b"x,price\n1,2\n2,2\n3,2\n4,2\n", "constant"),
        (b"x,price\n1,a\n2,a\n3,a\n4,a\n", "only one class"),
        (b"x,cost\n1,2\n2,3\n3,4\n4,1\n", "no column 'price'"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, cause):
    (path := tmp_path / "table.csv").write_bytes(content)
    with pytest.raises(pp.InputError, match=cause):
        arrays(path)


def test_input_past_a_limit_is_refused(tmp_path):
    with pytest.raises(pp.InputError, match="columns; the limit is 1,000"):
        arrays(pd.DataFrame(np.zeros((5, 1001))))
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MOST_FILE_BYTES + 1)
    with pytest.raises(pp.InputError, match="bytes; the limit"):
        arrays(path)
    with pytest.raises(pp.InputError, match="classes in 'price'; the limit is 50"):
        arrays(pd.DataFrame({"x": range(200), "price": [f"c{i % 60}" for i in range(200)]}))


def test_csv_output_keeps_text_as_text():
    assert csv_bytes(pd.DataFrame({"=name": ["=1+1", "ok"], "n": [-1, 2]})) == b"'=name,n\n'=1+1,-1\nok,2\n"


def test_rare_characters_stay_unicode(tmp_path):
    mixed_table().replace({"Köln": "沪猜咕眷"}).to_csv(path := tmp_path / "table.csv", index=False)
    assert "沪猜咕眷" in str(pp.inspect(path, "price"))


def test_a_row_of_units_is_skipped_with_a_note(mixed_fit, tmp_path):
    (path := tmp_path / "new.csv").write_text(
        mixed_table().to_csv(index=False).replace("\n", "\n(m2),-,[years],,$\n", 1)
    )
    with pytest.warns(pp.TableWarning, match="units"):
        np.testing.assert_allclose(mixed_fit.predict(path)["mean"], mixed_fit.predict(mixed_table())["mean"])
