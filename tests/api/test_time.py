from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import SMALL, fit_unchecked

LINE = SMALL | {"hidden": ()}


def series(days=1100, walk=0.0, seed=0):
    rng, dates = np.random.default_rng(seed), pd.date_range("2018-01-01", periods=days)
    drift = np.cumsum(rng.normal(0, walk, days))
    y = np.arange(days) / 100 - 3 * (dates.day_of_week > 4) + drift + rng.normal(0, 0.3, days)
    return pd.DataFrame({"date": dates, "y": y})


def test_a_trend_carries_on_and_the_checks_forecast(tmp_path):
    table = series()
    fit = pp.fit(table[:800], "y", time="date", effort="quick")
    assert fit.score(table[800:])["rmse"] < 0.5  # Holding the last level would give 1.8.
    assert fit.score(table[800:])["coverage"] > 0.85
    summary = fit.summary()
    assert [name.endswith("days ahead") for name in summary["held_out"]["parts"]] == [True] * 3
    assert "checked up to 100 days ahead" in fit.verdict.explain()  # An eighth of the rows.
    naive = next(each for each in summary["baselines"] if "naive" in each["name"])
    assert 0.42 < naive["rmse"][0] < 0.9  # Last week's noise, and half of the fold's rise of 1.
    assert "from earlier rows alone" in fit.report(tmp_path / "report.html", test=table[800:]).read_text()
    pd.testing.assert_frame_equal(pp.load(fit.save(tmp_path / "m.nc")).predict(table), fit.predict(table))


def test_doubt_grows_as_a_random_walks_does():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"t": np.arange(300.0), "y": np.cumsum(rng.normal(size=300))})
    fit, ahead = pp.laplace.fit(table, "y", time="t", hidden=()), np.array([30, 120])
    rows = pd.DataFrame({"t": 299.0 + ahead})
    np.testing.assert_allclose(fit.predict(rows)["sd"], np.sqrt(ahead * (1 + ahead / 300)), rtol=0.4)
    drawn = fit.draws(rows, 2000, kind="function").to_numpy()
    np.testing.assert_allclose(drawn.std(axis=0), fit.predict(rows)["mean_sd"], rtol=0.07)
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(0.55, abs=0.2)


def test_errors_that_go_together_widen_the_interval_of_a_slow_input():
    table = series(400, walk=0.2).assign(slow=np.sin(np.arange(400) / 25))
    fits = (pp.laplace.fit(table, "y", hidden=(), priors={"input": 10}, time=time) for time in (None, "date"))
    plain, timed = (np.ptp(fit.contrast("slow", -1, 1)[["lower", "upper"]].to_numpy()) for fit in fits)
    assert timed > 2.5 * plain


def test_a_countrys_holidays_are_learned():
    table = series(1461)
    table["y"] += 4 * (table["date"].dt.strftime("%m-%d") == "10-03")
    later = pd.DataFrame({"date": ["2022-10-03", "2022-10-05"]})
    fit = fit_unchecked(table, "y", time="date", holidays="de", **LINE)
    assert -np.diff(fit.predict(later)["mean"]) == pytest.approx(4, abs=0.7)
    with pytest.raises(pp.InputError, match="country's code"):
        pp.inspect(table, "y", holidays="Atlantis")


@pytest.mark.parametrize("as_text", [False, True])
def test_cycles_follow_the_tables_own_clocks(as_text):
    times = pd.Series(pd.date_range("2021-03-14", periods=700, freq="h", tz="Europe/Paris"))
    table = pd.DataFrame(
        {"at": times.astype(str) if as_text else times, "y": (times.dt.hour == 8) + np.arange(700) % 5 / 100}
    )
    fit = pp.laplace.fit(table, "y", hidden=(), task="regression")
    assert fit.score(table)["rmse"] < 0.03  # The clocks change in the middle.
    # Offsets alone do not say when the clocks change, so UTC is then read at the commoner one: summer's.
    rows = table[-48:] if as_text else table[:48]
    with pytest.warns(pp.TableWarning, match="read at UTC.02:00") if as_text else nullcontext():
        in_utc = fit.predict(rows.assign(at=times.dt.tz_convert("UTC")))
    np.testing.assert_allclose(in_utc["mean"], fit.predict(rows)["mean"])


def test_a_series_that_is_not_declared_is_named_and_its_effect_has_every_weekday():
    fit = pp.fit(series(600, walk=0.1), "y", **LINE)
    assert fit.verdict != "trust"
    assert any("time='date'" in step for step in fit.verdict.next_steps)
    curve = fit.effect("date")
    assert curve.index.day_of_week.nunique() > 3
    assert curve["mean"].diff().abs().max() < 1  # Weekends are 3 lower.
