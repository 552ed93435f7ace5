"""What passes through comes out as it went in."""

import datetime
import gzip
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppl_models.files.reading import read_table
from ppl_models.files.writing import plain_cells, writer_for
from tests.samples import base_table, command

MOMENTS = st.datetimes(datetime.datetime(1800, 1, 1), datetime.datetime(2200, 1, 1))
TEXTS = st.text("ab,;é\"' \n\t_x01", min_size=1).filter(lambda text: text == text.strip())
# Each kind of cell, its dtype, and how it is read back from text.
KINDS = {
    "whole": (st.integers(-(2**63) + 1, 2**63 - 1), "Int64", int),
    "real": (st.floats(allow_nan=False), "float64", float),
    "text": (TEXTS | st.sampled_from(["-0.5", "007", "None", "+1e3"]), object, str),
    "truth": (st.booleans(), "boolean", lambda text: text == "True"),
    "moment": (MOMENTS, "datetime64[us]", pd.Timestamp),
    "zoned": (MOMENTS.map(lambda at: pd.Timestamp(at, tz="UTC")), "datetime64[us, Etc/GMT-9]", pd.Timestamp),
    "day": (st.dates(datetime.date(1800, 1, 1)), object, datetime.date.fromisoformat),
    "level": (st.sampled_from(["low", "high"]), pd.CategoricalDtype(["low", "high"]), str),
}


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet", ".feather", ".jsonl"])
@given(data=st.data(), kind=st.sampled_from(list(KINDS)))
def test_a_column_of_any_type_comes_back_with_its_values(tmp_path_factory, suffix, data, kind):
    cells, dtype, from_text = KINDS[kind]
    values = data.draw(st.lists(st.none() | cells, min_size=1, max_size=4))
    frame = pd.DataFrame({"n": range(len(values)), "carried": pd.Series(values, dtype=dtype), "m": 1.5})
    path = tmp_path_factory.mktemp("out") / f"table{suffix}"
    path.write_bytes(writer_for(path)(frame))
    if suffix in (".csv", ".tsv", ".csv.gz"):
        back = pd.read_csv(path, sep="\t" if suffix == ".tsv" else ",", dtype=str, na_filter=False)["carried"]
    else:
        back = read_table(path, every_row=True).frame["carried"]
    found = [(from_text(cell) if cell else None) if type(cell) is str else cell for cell in plain_cells(back)]
    if kind == "moment":  # A sheet gives a midnight as a day.
        found = [cell and pd.Timestamp(cell) for cell in found]
    assert found == values
    if suffix in (".parquet", ".feather") and dtype is not object:
        assert back.dtype == frame["carried"].dtype


@pytest.fixture
def carried(laplace_fit, tmp_path):
    def carried(source, name):
        model = laplace_fit.save(tmp_path / "model.nc")
        command(f"predict {model} {source} --carry change,id,note --out {tmp_path / name}")
        return tmp_path / name

    return carried


IDS = [2**62 + 1, None, 2**62 + 3]


def test_a_csvs_cells_are_carried_as_they_were_written(carried, tmp_path):
    lines = ["change,id,note", f"-0.5,{IDS[0]},=1+1", "1.25,,007", f"-3.0,{IDS[2]},-"]
    inputs = ["x1,x2", "0,1", "1,0", "1,1"]
    (source := tmp_path / "new.csv").write_text("\n".join(map(",".join, zip(lines, inputs, strict=True))))
    written = [line.split(",")[:3] for line in carried(source, "out.csv").read_text().splitlines()]
    assert list(map(",".join, written)) == [line.replace("=", "'=") for line in lines]
    typed = pd.read_parquet(carried(source, "out.parquet"))
    assert [plain_cells(typed[name]) for name in ("change", "id")] == [[-0.5, 1.25, -3], IDS]


@pytest.mark.parametrize("suffix", [".parquet", ".jsonl"])
def test_long_identifiers_and_blanks_survive_typed_files(carried, tmp_path, suffix):
    import pyarrow.parquet

    columns = base_table(3).to_dict("list") | {"change": [1, 2, 3], "id": IDS, "note": ["a", None, "b"]}
    cells, source = pyarrow.table(columns), tmp_path / f"new{suffix}"
    if suffix == ".parquet":
        pyarrow.parquet.write_table(cells, source)
    else:
        source.write_text("\n".join(map(json.dumps, cells.to_pylist())))
    back = pyarrow.parquet.read_table(carried(source, "out.parquet")).to_pydict()
    assert [back["id"], back["note"]] == [IDS, columns["note"]]
    assert str(IDS[2]).encode() in gzip.decompress(carried(source, "out.csv.gz").read_bytes())


def test_a_format_that_cannot_be_written_is_refused_before_the_work(tmp_path, capsys):
    command(f"predict absent.nc absent.csv --out {tmp_path}/out.xls", 2)
    assert "Cannot write a table as .xls" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_column_of_mixed_objects_loses_nothing():
    cells = [datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 3, 4), np.nan]
    content = writer_for(Path("out.parquet"))(pd.DataFrame({"at": pd.Series(cells, dtype=object)}))
    back = pd.read_parquet(io.BytesIO(content))["at"]
    assert plain_cells(back) == ["2020-01-02", "2020-01-02T03:04:00", None]
