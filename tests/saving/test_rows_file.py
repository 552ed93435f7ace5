"""A saved model holds no rows, and answers as well without the file that does."""

import base64
import io
import json
import pickle
import re
import shutil

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.saving import store
from ppl_models.tables.columns import Date, Number
from tests.samples import QUICK, ROOT, SMALL, base_table, mixed_table

ROWS = 123
LABELS = ["patient Quill", "Zebedee", "street Xanadu"]


def planted_table():
    """The last row has the largest value of every column, and labels of its own."""
    rng, last = np.random.default_rng(0), np.arange(ROWS) == ROWS - 1
    table = base_table(ROWS).assign(
        salary=np.where(last, 987_654.321, np.exp(rng.normal(10, 1, ROWS))),
        rare=np.where(last, 7.654321, rng.integers(2, size=ROWS)),
        born=pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.uniform(0, 9000, ROWS) + 9000 * last, "D"),
        patient=np.where(last, LABELS[0], [f"patient {at % 12}" for at in range(ROWS)]),
        town=np.where(last, LABELS[1], rng.choice(["Bath", "York"], ROWS)),
        street=np.where(last, LABELS[2], [f"street {at % 45}" for at in range(ROWS)]),
    )
    return table.assign(x1=table["x1"].mask(last, 2.3456789), y=np.exp(table["y"] / 2).mask(last, 5.4321987))


@pytest.fixture(scope="module")
def fit(fit_once):
    return fit_once("planted", planted_table(), "y", groups="patient", hidden=(4,), effort="quick", cores=1)


def numbers_in(content):
    """Every array of a saved file, and every number in its text."""
    arrays = []
    with h5py.File(io.BytesIO(content)) as file:
        file.visititems(lambda _, item: arrays.append(item[()]) if isinstance(item, h5py.Dataset) else None)
        text = file["ppl_models"].attrs["record"]
    written = re.findall(r"(?<![\w.])-?\d+\.\d+(?:e-?\d+)?", text)
    return [each for each in arrays if each.dtype.kind in "fi"], np.array(written, float)


def assert_holds_no_row(content, fit, table):
    arrays, written = numbers_in(content)
    assert not any(len(table) in each.shape for each in arrays)
    stored = np.concatenate([written, *(each.ravel() for each in arrays if each.dtype != np.float32)])
    # Each value that one row alone has, in its own units and in the model's.
    secrets = [table["y"].to_numpy(), fit.model.outcome.to_model(table[["y"]].to_numpy().T)[0]]
    for column in fit.fitted.encoder.columns:
        if isinstance(column, Number | Date):
            values, counts = np.unique(column.read(fit.fitted.encoder.table(table)), return_counts=True)
            secrets += [values[counts == 1], column.encode(values[counts == 1])[0]]
    secrets = np.concatenate(secrets)
    assert not np.isclose(stored[:, None], secrets, rtol=1e-11, atol=0).any()
    assert not [
        text for text in (*LABELS, "patient 3", "street 7", "98765", "5.432") if text.encode() in content
    ]


def test_no_value_or_label_of_a_row_is_in_the_model(fit, tmp_path):
    path = fit.save(tmp_path / "model.nc")
    assert_holds_no_row(path.read_bytes(), fit, planted_table())
    with pytest.raises(AssertionError):
        assert_holds_no_row((tmp_path / "model.rows.nc").read_bytes(), fit, planted_table())


@pytest.mark.parametrize(
    "options",
    [
        {"basis": "radial:2", "ignore": ["x2", "salary", "rare", "born", "town", "street"]},
        {"time": "born", "hidden": ()},
    ],
)
def test_nor_in_a_pickled_estimator(options):
    table = planted_table().drop(columns="patient")
    fitted = pp.BNNRegressor(**QUICK, **options).fit(table.drop(columns="y"), table["y"])
    content, pickled = fitted.__getstate__()["result_"], pickle.dumps(fitted)
    assert_holds_no_row(content, fitted.result_, table)
    assert len(pickled) < len(content) + 2000
    X = table.drop(columns="y")
    np.testing.assert_array_equal(pickle.loads(pickled).predict(X), fitted.predict(X))


def test_alone_it_answers_exactly_as_with_its_rows(fit, tmp_path):
    alone = pp.load(fit.save(tmp_path / "model.nc", rows=False))
    assert [path.name for path in tmp_path.iterdir()] == ["model.nc"]
    rows = planted_table().tail(6)
    rows = pd.concat([rows, rows.assign(patient=rows["patient"].str.upper(), town="new")])
    for ask in (
        lambda model: model.predict(rows),
        lambda model: model.explain(rows),
        lambda model: model.relevance(),
        lambda model: model.contrast("salary", 1e4, 5e4),
        lambda model: model.contrast("street", "street 7", LABELS[2]),
    ):
        pd.testing.assert_frame_equal(ask(alone), ask(fit), check_exact=True)
    assert alone.verdict.uses == fit.verdict.uses


@pytest.mark.slow
def test_alone_its_report_has_no_label(fit, tmp_path):
    alone = pp.load(fit.save(tmp_path / "model.nc", rows=False))
    assert "patient 3" not in alone.report(tmp_path / "report.html").read_text()


def test_alone_it_says_which_file_it_lacks(fit, tmp_path):
    alone, rows = pp.load(fit.save(tmp_path / "model.nc", rows=False)), planted_table().head()
    for ask in (
        alone.group_effects,
        alone.pymc_model,
        lambda: alone.update(rows),
        lambda: alone.effect("street"),
    ):
        with pytest.raises(pp.InputError, match=r"model\.rows\.nc"):
            ask()
    with pytest.warns(pp.TableWarning, match="cannot see which rows were tried"):
        assert len(alone.suggest(2, "maximise", rows)) == 2


def test_with_its_rows_it_is_whole(fit, tmp_path):
    fit.save(tmp_path / "model.nc")
    whole = pp.load(tmp_path)
    assert whole.summary() == fit.summary()
    pd.testing.assert_frame_equal(whole.group_effects(), fit.group_effects())
    pd.testing.assert_frame_equal(whole.record.table.frame, planted_table())
    with az.from_netcdf(tmp_path / "model.rows.nc") as opened:
        np.testing.assert_array_equal(opened["log_likelihood"]["y"], fit.trace["log_likelihood"]["y"])


def test_another_models_rows_are_not_taken(laplace_fit, mixed_fit, tmp_path):
    path = laplace_fit.save(tmp_path / "model.nc")
    mixed_fit.save(tmp_path / "other.nc")
    shutil.copy(tmp_path / "other.rows.nc", tmp_path / "model.rows.nc")
    with pytest.warns(pp.TableWarning, match="belongs to another model"):
        alone = pp.load(path)
    with pytest.raises(pp.InputError, match=r"model\.rows\.nc"):
        alone.update(base_table())
    with pytest.raises(pp.InputError, match="holds the rows of a model"):
        pp.load(tmp_path / "other.rows.nc")


def test_a_table_of_awkward_columns_comes_back(tmp_path):
    table = mixed_table().assign(
        band=pd.cut(np.arange(90), 3),
        mixed=pd.Series([1, "two", None] * 30, dtype=object),
        month=pd.period_range("2020-01", periods=90, freq="M"),
        unused=np.arange(90) * 1j,
    )
    fit = pp.fit(table, "price", ignore="unused", **SMALL | {"hidden": ()})
    back = pp.load(fit.save(tmp_path / "model.nc")).record.table
    assert back.frame["mixed"].tolist() == table["mixed"].tolist()
    assert pp.inspect(back, "price", ignore="unused") == pp.inspect(table, "price", ignore="unused")


def test_a_released_model_keeps_its_rows_and_sheds_them_when_saved_again(tmp_path):
    old = pp.load(ROOT / "tests" / "saved" / "levels-2.nc")
    rows = pd.DataFrame(
        json.loads((ROOT / "tests" / "saved" / "answers-2.json").read_text())["levels"]["rows"]
    )
    alone = store.from_bytes(old.save(tmp_path / "model.nc").read_bytes(), "model")
    assert alone.rows is None
    real, synthetic = ({row.tobytes() for row in x.T} for x in (old.fitted.rows.x, alone.training.reference))
    assert real.isdisjoint(synthetic)
    again = pp.load(tmp_path / "model.nc")
    pd.testing.assert_frame_equal(again.predict(rows), old.predict(rows))
    pd.testing.assert_frame_equal(again.group_effects().iloc[:, :3], old.group_effects().iloc[:, :3])


def test_reference_rows_keep_the_tables_means_and_dependence():
    rng = np.random.default_rng(0)
    a = rng.normal(size=500)
    table = pd.DataFrame(
        {"a": a, "twin": a + rng.normal(0, 0.2, 500), "square": a**2, "y": a + rng.normal(size=500)}
    )
    fit = pp.laplace.fit(table, "y", hidden=())
    reference, x = fit.fitted.training.reference, fit.fitted.rows.x
    np.testing.assert_allclose(reference.mean(axis=1), x.mean(axis=1), atol=0.02)
    assert np.corrcoef(reference[0], reference[1])[0, 1] > 0.95
    assert np.corrcoef(reference[0] ** 2, reference[2])[0, 1] > 0.85


@pytest.mark.slow
def test_a_report_shows_the_labels_of_at_most_40_levels(tmp_path):
    table = base_table(300).assign(ward=[f"Ward{at % 100:03}" for at in range(300)])
    table["y"] += np.arange(300) % 100 / 30
    page = pp.fit(table, "y", **SMALL).report(tmp_path / "report.html").read_text()
    figures = "".join(base64.b64decode(each).decode() for each in re.findall(r"base64,([\w+/=]+)", page))
    assert 0 < len(set(re.findall(r"Ward\d+", page + figures))) <= 40
