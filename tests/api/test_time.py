import re
from contextlib import nullcontext

import holidays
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


def walk(seed):
    table = pd.DataFrame(
        {"t": np.arange(420.0), "y": np.cumsum(np.random.default_rng(seed).normal(size=420))}
    )
    return pp.laplace.fit(table[:300], "y", time="t", hidden=()), table[300:]


@pytest.mark.slow
def test_a_random_walks_intervals_cover_over_many_seeds():
    last = pd.concat(fit.predict(later[-1:]).assign(y=later["y"]) for fit, later in map(walk, range(20)))
    assert last["y"].between(last["lower"], last["upper"]).mean() > 0.9 - 3 * np.sqrt(0.09 / 20)
    assert last["sd"].min() > 0.55 * np.sqrt(120)
    assert last["sd"].median() == pytest.approx(np.sqrt(120), rel=0.25)


def test_joint_draws_go_together_as_a_random_walks_do():
    fit, later = walk(0)
    rows = later.iloc[[29, 119]]
    np.testing.assert_allclose(fit.predict(rows)["sd"], np.sqrt([30, 120]), rtol=0.45)
    drawn = fit.draws(rows, 2000, kind="function").to_numpy()
    np.testing.assert_allclose(drawn.std(axis=0), fit.predict(rows)["mean_sd"], rtol=0.07)
    assert np.corrcoef(drawn.T)[0, 1] == pytest.approx(0.5, abs=0.2)


def test_four_months_of_a_season_are_not_taken_for_a_lasting_trend():
    dates, rng = pd.date_range("2021-03-01", periods=365), np.random.default_rng(0)
    table = pd.DataFrame(
        {"date": dates, "y": -10 * np.cos(dates.day_of_year / 58.1) + rng.normal(0, 0.5, 365)}
    )
    predicted = pp.laplace.fit(table[:120], "y", time="date", hidden=()).predict(table[120:])
    # A straight line would rise by a further 31.
    assert predicted["mean"].iloc[-1] - predicted["mean"].iloc[0] < 10
    assert predicted["sd"].iloc[-1] > 6


def test_a_date_stands_for_its_month():
    firsts = pd.date_range("2015-01-01", periods=72, freq="MS")
    y = 10 * (firsts.month == 12) + np.random.default_rng(0).normal(0, 0.3, 72)
    fit = pp.laplace.fit(pd.DataFrame({"date": firsts[:60], "y": y[:60]}), "y", time="date", hidden=())
    by_first, by_last = (
        fit.predict({"date": each}) for each in (firsts[60:], firsts[60:] + pd.offsets.MonthEnd())
    )
    pd.testing.assert_frame_equal(by_first, by_last)
    np.testing.assert_allclose(by_last["mean"], 10 * (firsts[60:].month == 12), atol=1)


@pytest.mark.parametrize(
    ("every", "days"), [("D", (0, 0)), ("W-MON", (0, 6)), ("W-SUN", (-6, 0))], ids=["days", "starts", "ends"]
)
@pytest.mark.slow_except("ends")
def test_a_rare_holiday_lifts_the_period_that_holds_it(every, days):
    dates = pd.date_range("2016-01-01", "2022-12-31", freq=every)
    held = np.any(
        [
            (dates + pd.Timedelta(days=day)).strftime("%m-%d") == "10-03"
            for day in range(days[0], days[1] + 1)
        ],
        axis=0,
    )
    usual = 100 + 5 * np.sin(dates.day_of_year / 58.1)
    table = pd.DataFrame(
        {"date": dates, "y": usual + 13 * held + np.random.default_rng(0).normal(size=len(dates))}
    )
    later = dates.year == 2022
    fit = fit_unchecked(table[~later], "y", time="date", holidays="DE", effort="quick", cores=1)
    lift = fit.predict(table[later])["mean"] - usual[later]
    assert lift[held[later]].item() == pytest.approx(13, abs=2.5)
    assert lift[~held[later]].abs().mean() < 0.7


@pytest.mark.parametrize(("country", "name"), [("SG", "Eid al-Fitr"), ("AE", "Islamic New Year")])
def test_a_holiday_stays_itself_in_years_when_its_date_is_only_estimated(country, name):
    calendar = holidays.country_holidays(country, years=range(2016, 2045), language="en_US")
    days = pd.to_datetime(
        [day for day, text in calendar.items() if re.search(rf"{name}(?! \(observed)", text)]
    )
    table = series(1800).assign(y=lambda t: 5 * t["date"].isin(days) + np.arange(1800) % 5 / 10)
    fit = pp.laplace.fit(table, "y", holidays=country, hidden=(), priors={"inputs": 30})
    ahead = days[days.year > 2030]
    lift = fit.predict({"date": ahead})["mean"] - fit.predict({"date": ahead + pd.Timedelta(days=21)})["mean"]
    assert lift.min() > 3.5


def test_a_country_with_regional_holidays_gets_a_hint_and_any_region_is_accepted():
    hints = {
        place: " ".join(pp.inspect(series(800), "y", holidays=place).hints)
        for place in ("GB", "GB-ENG", "de-augsburg")
    }
    assert "GB-ENG" in hints.pop("GB")
    assert not any("holidays" in each for each in hints.values())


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
