"""An update reads all the rows as a fresh fit would."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ppl_models as pp
from tests.samples import QUICK, ROOT, SMALL, base_table, mixed_table

LINE = QUICK | {"hidden": ()}
NORMAL_LINE = SMALL | {"hidden": ()}


def changing_table(seed, classes):
    """From row 60 on a constant varies, a rare level is common, markers appear, and the dates span years."""
    rng, late = np.random.default_rng(seed), np.arange(100) >= 60
    table = base_table(100, seed).assign(
        batch=np.where(late, rng.normal(size=100), 1),
        kind=np.where(late, "z", rng.choice(list("abxyz"), 100, p=[0.47, 0.47, 0.02, 0.02, 0.02])),
        level=np.where(late & (rng.uniform(size=100) < 0.1), -9999, rng.uniform(1, 9, 100)),
        day=pd.Timestamp("2020-01-01")
        + pd.to_timedelta(np.where(late, 9 * np.arange(100), np.arange(100) // 9), "D"),
    )
    if classes:
        return table.assign(
            y=np.where(late & (table["x1"] > 1), "new", np.where(table["y"] > 0, "up", "down"))
        )
    return table.assign(y=np.where(late, table["y"], np.exp(table["y"])))


@settings(max_examples=4, phases=[Phase.generate])
@given(seed=st.integers(0, 1000), cut=st.integers(40, 95), classes=st.booleans())
@pytest.mark.slow
def test_it_gives_the_encoding_and_the_outcome_of_a_fresh_fit(tmp_path_factory, seed, cut, classes):
    table, path = changing_table(seed, classes), tmp_path_factory.mktemp("update") / "model.nc"
    updated = pp.load(pp.fit(table[:cut], "y", **LINE).save(path)).update(table[cut:])
    fresh = pp.fit(table, "y", **LINE)
    assert (updated.fitted.encoder.columns, updated.model.outcome) == (
        fresh.fitted.encoder.columns,
        fresh.model.outcome,
    )
    pd.testing.assert_frame_equal(updated.predict(table), fresh.predict(table))


@pytest.mark.slow
def test_further_rows_may_be_written_another_way(tmp_path):
    table = mixed_table().assign(day=pd.date_range("2021-01-01", periods=90, freq="5D"), note="same")
    german = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "index": False}
    further = (
        table[70:].drop(columns="note").assign(member=lambda rows: np.where(rows["member"], "yes", "no"))
    )
    further.rename(columns=str.upper).to_csv(tmp_path / "new.csv", **german)
    table[:70].to_csv(tmp_path / "old.csv", index=False)
    expected = pp.fit(table, "price", **NORMAL_LINE).fitted.rows
    for old in (table[:70], tmp_path / "old.csv"):
        found = pp.fit(old, "price", **NORMAL_LINE).update(tmp_path / "new.csv").fitted.rows
        np.testing.assert_allclose(np.vstack([found.x, found.y]), np.vstack([expected.x, expected.y]))


def test_rows_without_their_weights_are_refused():
    fit = pp.fit(base_table().assign(count=[1, 3] * 60), "y", row_weights="count", **NORMAL_LINE)
    with pytest.raises(pp.InputError, match="need the column 'count'"):
        fit.update(base_table(10, 1))


def test_a_released_model_updates_within_its_encoding_and_says_so():
    saved = ROOT / "tests" / "saved"
    rows = pd.DataFrame(json.loads((saved / "answers-2.json").read_text())["shares"]["rows"])
    old = pp.load(saved / "shares-2.nc")
    with pytest.warns(pp.TableWarning, match="stays within that encoding"):
        updated = old.update(rows, cores=1)
    assert updated.inspection.rows == old.inspection.rows + len(rows)
    assert updated.fitted.encoder.columns[0].centre == old.fitted.encoder.columns[0].centre
