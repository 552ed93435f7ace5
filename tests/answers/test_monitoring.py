import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.cli import main
from ppl_models.tables.columns import shown_values
from tests.samples import QUICK, ROOT


def table(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "weight": rng.normal(70, 10, rows),
        "debt": rng.exponential(size=rows) * (rng.uniform(size=rows) < 0.1),
    }
    frame = pd.DataFrame(columns | {"visits": rng.poisson(2, rows), "town": rng.choice(list("abc"), rows)})
    return frame.assign(y=frame["weight"] / 2 + 4 * (frame["town"] == "a") + rng.normal(size=rows))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    fit = pp.fit(table(1000, 0), "y", hidden=(), likelihood="normal", noise="constant", **QUICK)
    return fit.save(tmp_path_factory.mktemp("run") / "model.nc", rows=False).parent


@pytest.fixture(scope="module")
def model(folder):
    return pp.load(folder)


def test_unchanged_rows_seldom_raise_an_alarm(model):
    alarms = [
        model.monitor(table(rows, seed).drop(columns="y"))["shifted"].any()
        for seed in range(1, 11)
        for rows in (30, 800)
    ]
    assert sum(alarms) <= 2


@pytest.mark.parametrize(
    ("column", "spoil"),
    [
        ("weight", lambda values: values * 2.2),
        ("debt", lambda values: values * 1000),
        ("visits", lambda values: np.nan),
        ("town", lambda values: values.replace("b", "new")),
    ],
)
def test_a_spoiled_column_is_named_alone(model, column, spoil):
    rows = table(800, 1)
    assert model.monitor(rows.assign(**{column: spoil(rows[column])})).query("shifted").index.tolist() == [
        column
    ]


def test_the_effect_is_the_shift_times_the_slope(model):
    rows = table(800, 1)
    found = model.monitor(rows.assign(weight=rows["weight"] + 10, town="a"))
    np.testing.assert_allclose(found.loc[["weight", "town", "visits"], "effect"], [5, 4 * 2 / 3, 0], atol=0.8)
    assert found.loc["weight", "shift"] == pytest.approx(0.38, abs=0.07)  # Kolmogorov's distance at one sd.


def test_a_scheduled_job_gets_an_exit_status_and_a_report_without_targets(folder, tmp_path, capsys):
    rows = table(300, 1).drop(columns="y")
    for name, factor, status in (("same", 1, 0), ("moved", 2.2, 3)):
        rows.assign(weight=rows["weight"] * factor).to_csv(path := tmp_path / f"{name}.csv", index=False)
        page = tmp_path / f"{name}.html"
        for command in (["monitor", folder, path], ["report", folder, "--test", path, "--out", page]):
            with pytest.raises(SystemExit) as ended:
                main([*map(str, command), "--strict"])
            assert ended.value.code == status
        assert capsys.readouterr().out.startswith("column,shift,effect,shifted")
        assert ("shifted since training: &#39;weight&#39;" in page.read_text()) == bool(status)


def test_a_model_of_an_earlier_format_goes_by_its_reference_rows():
    old = pp.load(ROOT / "tests" / "saved" / "shares-2.nc")
    encoder, x = old.fitted.encoder, old.fitted.rows.x
    values = {each: each.decode(x[encoder.features_by_name[each.name]]) for each in encoder.columns}
    rows = pd.DataFrame({each.name: shown_values(each, own) for each, own in values.items()})
    assert not old.monitor(rows)["shifted"].any()
    assert old.monitor(rows.assign(size=rows["size"] + 100)).query("shifted").index.tolist() == ["size"]
