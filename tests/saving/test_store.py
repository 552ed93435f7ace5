import dataclasses
import errno
import json
import os
import subprocess
import sys
import zlib

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ppl_models as pp
from ppl_models.answers.training_table import TrainingTable
from ppl_models.posterior.posterior import Posterior
from ppl_models.saving import codecs, schema
from ppl_models.saving.record import FitRecord
from tests.samples import HOSTILE, QUICK, ROOT, mixed_table

SAVED = ROOT / "tests" / "saved"
OPEN_ENDED = {"options", "versions", "seconds", "scores", "rhat", "ess", "statistics", "figures"}
# The rows being predicted, where a model was opened, and what only the file of rows holds.
NOT_SAVED = {Posterior: {"sizes"}, TrainingTable: {"rows_file"}, FitRecord: {"table"}}


@pytest.mark.slow_except("nuts_fit")
def test_a_new_process_gives_the_same_answers_without_pymc(either_fit, tmp_path):
    path = either_fit.save(tmp_path / "model.nc")
    code = (
        "import json, sys, ppl_models as pp; result ="
        " pp.load(sys.argv[1]);print(json.dumps([result.predict({'x1': [0.3], 'x2': [1.0]}).to_dict('list'),"
        " result.summary(), 'pymc' in sys.modules]))"
    )
    predicted, summary, imported = json.loads(subprocess.check_output([sys.executable, "-c", code, path]))
    assert predicted == either_fit.predict({"x1": [0.3], "x2": [1.0]}).to_dict("list")
    assert summary == either_fit.summary()
    assert not imported


def test_arviz_opens_the_file(nuts_fit, tmp_path):
    with az.from_netcdf(nuts_fit.save(tmp_path / "model.nc")) as opened:
        xr.testing.assert_allclose(az.rhat(opened)["noise"], az.rhat(nuts_fit.trace)["noise"])


@settings(max_examples=8, phases=[Phase.generate])
@given(
    st.lists(
        st.sampled_from(HOSTILE) | st.text(st.characters(categories=["L", "P", "S"]), min_size=1, max_size=8),
        min_size=5,
        max_size=5,
        unique_by=str.casefold,
    ),
    st.integers(0, 4),
    st.booleans(),
)
@pytest.mark.slow
def test_round_trip_keeps_everything(tmp_path_factory, names, seed, classes):
    table = (
        mixed_table(seed=seed)
        .assign(when=pd.date_range("2020-01-01", periods=90, freq="9D"))
        .set_axis([*names, "a date column"], axis=1)
    )
    result = pp.fit(table, names[1 if classes else 4], **QUICK, hidden=())
    loaded = pp.load(result.save(tmp_path_factory.mktemp("round") / "model.nc"))
    pd.testing.assert_frame_equal(loaded.predict(table), result.predict(table), check_exact=True)
    assert loaded.summary() == result.summary()


@pytest.mark.parametrize("name", ["regression", "classes", "average"])
def test_format_version_1_still_opens(name):
    expected = json.loads((SAVED / "expected.json").read_text())[name]
    model = pp.load(SAVED / f"{name}-1.nc")
    pd.testing.assert_frame_equal(
        model.predict(pd.DataFrame(expected["rows"])), pd.DataFrame(expected["predicted"]), rtol=1e-6
    )
    if name != "average":
        assert [model.verdict.reasons, model.options] == [expected["reasons"], expected["options"]]
        assert model.laplace.log_evidence == pytest.approx(expected["log_evidence"])


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def renumber(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = schema.FORMAT_VERSION + 1


def nudge_a_weight(path):
    with h5py.File(path, "r+") as file:
        place = json.loads(file["ppl_models"].attrs["record"])["committee"]["ensemble"]["weights"]
        file[place["variable"]][0, 0] += 1e-9


def change_a_digit(path):
    with h5py.File(path, "r+") as file:
        attributes = file["ppl_models"].attrs
        attributes["record"] = attributes["record"].replace('"nu": 3', '"nu": 4', 1)


def gut(path):
    with h5py.File(path, "r+") as file:
        del file["ppl_models/array_0"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (truncate, "truncated"),
        (gut, "damaged"),
        (nudge_a_weight, "damaged"),
        (change_a_digit, "damaged"),
        (renumber, f"format version {schema.FORMAT_VERSION + 1}, newer"),
        (
            lambda path: xr.Dataset({"rain": ("day", np.ones(3))}).to_netcdf(path, engine="h5netcdf"),
            "another program's",
        ),
        (
            lambda path: xr.Dataset({"rain": ("day", np.ones(3))}).to_netcdf(path, engine="scipy"),
            "another program's",
        ),
        (lambda path: path.write_text("x,y\n1,2\n"), "not a netCDF file"),
        (lambda path: path.unlink(), "No such file"),
    ],
)
def test_bad_files_say_what_is_wrong(laplace_fit, tmp_path, damage, cause):
    path = laplace_fit.save(tmp_path / "model.nc")
    damage(path)
    with pytest.raises(pp.InputError, match=cause):
        pp.load(path)


def records_in(part):
    """Every JSON object with fixed field names."""
    if isinstance(part, dict):
        yield part
        part = [inner for name, inner in part.items() if name not in OPEN_ENDED]
    for inner in part if isinstance(part, list) else ():
        yield from records_in(inner)


@pytest.mark.parametrize("version", [1, 2])
def test_an_unknown_field_is_refused_wherever_it_is(version, tmp_path):
    path = tmp_path / "model.nc"
    if version == 1:
        path.write_bytes((SAVED / "regression-1.nc").read_bytes())
    else:
        pp.load(SAVED / "regression-1.nc").save(path)
    with h5py.File(path) as file:
        record = json.loads(file["ppl_models"].attrs["record"])
    shapes = {tuple(part): part for part in records_in(record) if part}
    assert len(shapes) > 20
    for part in shapes.values():
        part["colour"] = 2.0
        with h5py.File(path, "r+") as file:
            text = json.dumps(record)
            file["ppl_models"].attrs.update(record=text, checksum=f"{zlib.crc32(text.encode()):08x}")
        with pytest.raises(pp.InputError, match="holds 'colour', which this release does not know"):
            pp.load(path)
        del part["colour"]


def schema_records(codec):
    if isinstance(codec, codecs.Record):
        yield codec
        inner = [each for _, each in codec.fields.values()]
    elif isinstance(codec, codecs.OneOf):
        inner = [each for name, each in codec.records.items() if name != "hurdle"]  # It holds an outcome.
    else:
        inner = [codec.codec] if hasattr(codec, "codec") else []
    for each in inner:
        yield from schema_records(each)


def test_the_schema_leaves_out_no_attribute():
    for record in (*schema_records(codecs.OneOf(schema.KINDS)), *schema_records(schema._OUTCOMES["hurdle"])):
        attributes = {field.name for field in dataclasses.fields(record.kind) if field.init}
        attributes -= NOT_SAVED.get(record.kind, set())
        assert {attribute for attribute, _ in record.fields.values()} == attributes, record.kind


def test_a_full_disk_leaves_the_earlier_model_intact(laplace_fit, mixed_fit, tmp_path, monkeypatch):
    path = laplace_fit.save(tmp_path / "model.nc")
    earlier = path.read_bytes()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(pp.InputError, match="No space left"):
        mixed_fit.save(path)
    assert path.read_bytes() == earlier
    assert {each.name for each in tmp_path.iterdir()} == {"model.nc", "model.rows.nc"}
    assert pp.load(path).summary() == laplace_fit.summary()
