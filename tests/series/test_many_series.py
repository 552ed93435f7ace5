import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.checks.series_rules import History
from tests.samples import QUICK, fit_unchecked

SERIES = {"time": "date", "groups": "shop"}
LAST = "2020-01-01"


def shops(count=6, seed=0):
    """Shops of very different sizes, each with its own growth. Their noise is 3%, and an offer adds 20%."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2014-01-01", periods=84, freq="MS")
    month, shape = np.arange(84), (count, 84)
    offer = rng.uniform(size=shape) < 0.2
    logs = (
        np.linspace(3, 9, count)[:, None]
        + rng.normal(0, 0.01, (count, 1)) * month
        + 0.3 * (dates.month == 12)
    )
    truth = np.exp(logs) * np.where(offer, 1.2, 1)
    columns = {"offer": offer, "truth": truth, "sales": truth * np.exp(rng.normal(0, 0.03, shape))}
    table = pd.DataFrame(
        {"shop": np.repeat([f"<s{at}>" for at in range(count)], 84), "date": np.tile(dates, count)}
    )
    table = table.assign(**{name: each.ravel() for name, each in columns.items()})
    return table[table["date"] < LAST].drop(columns="truth"), table[table["date"] >= LAST]


@pytest.fixture(scope="module", params=["nuts", pytest.param("laplace", marks=pytest.mark.slow)])
def fit(request):
    return pp.fit(shops()[0], "sales", **SERIES, **QUICK | {"method": request.param})


def test_every_shop_is_forecast_on_its_own_scale(fit):
    later = shops()[1]
    predicted = fit.predict(later)
    assert np.log(predicted["mean"] / later["truth"]).abs().groupby(later["shop"]).mean().max() < 0.035
    assert (predicted["sd"] / predicted["mean"]).between(0.02, 0.07).all()
    assert fit.score(later)["coverage"] > 0.9 - 3 * np.sqrt(0.09 / len(later))


def test_the_checks_speak_of_these_shops_futures(fit):
    (train, later), summary = shops(), fit.summary()
    scales = train.groupby("shop")["sales"].diff(12).abs().groupby(train["shop"]).mean()
    real = np.mean(np.abs(fit.predict(later)["mean"] - later["sales"]) / later["shop"].map(scales))
    *horizons, (last, new) = summary["held_out"]["parts"].items()
    assert [1 / 1.7 < each["scaled_error"] / real < 1.7 for _, each in horizons] == [True] * 3
    assert last == "new series"
    assert new["rmse"] > 10 * summary["held_out"]["rmse"]
    ratios = {each["name"]: each["loss_ratio"] for each in summary["baselines"]}
    assert max(ratios["seasonal naive forecast"], ratios["exponential smoothing"]) < 0.7
    assert fit.verdict.uses["predictions"] == "trust"


def test_the_report_lists_every_series_as_text_and_the_model_holds_no_label(fit, tmp_path):
    later = shops()[1]
    page = fit.report(tmp_path / "report.html", test=later).read_text()
    assert all(f"<th>&lt;s{at}&gt;</th>" in page for at in range(6))
    alone = pp.load(fit.save(tmp_path / "m.nc", rows=False))
    assert b"<s3>" not in (tmp_path / "m.nc").read_bytes()
    pd.testing.assert_frame_equal(alone.predict(later), fit.predict(later))


def test_an_offer_adds_in_proportion_to_a_shops_size(fit):
    rows = shops()[1].loc[lambda table: table["date"] == "2020-06-01"]
    lifts = fit.predict(rows.assign(offer=True))["mean"] / fit.predict(rows.assign(offer=False))["mean"]
    np.testing.assert_allclose(lifts, 1.2, atol=0.04)
    effect = fit.contrast("offer", False, True, rows=rows).iloc[0]
    assert effect["mean"] == pytest.approx(
        0.2 * fit.predict(rows.assign(offer=False))["mean"].mean(), rel=0.2
    )


def test_an_update_moves_a_shop_to_its_new_level_and_leaves_the_network(fit, tmp_path):
    later = shops()[1].drop(columns="truth")
    later["sales"] *= np.where(later["shop"] == "<s1>", 1.1, 1)
    latest, rest = later[later["date"] < "2020-10"], later[later["date"] >= "2020-10"]
    moved = (
        pp.load(fit.save(tmp_path / "m.nc"))
        .update(latest[latest["date"] < "2020-05"])
        .update(latest[latest["date"] >= "2020-05"])
    )
    np.testing.assert_array_equal(*(each.fitted.posterior.ensembles[0].weights for each in (fit, moved)))
    rise = (moved.predict(rest)["mean"] / fit.predict(rest)["mean"]).groupby(rest["shop"]).mean()
    assert rise.idxmax() == "<s1>"
    assert 1.025 < rise.max() < 1.16
    assert moved.summary()["rows"] == len(shops()[0]) + len(latest)


def test_two_groupings_name_a_series_together_and_small_counts_stay_counts():
    rng, weeks = np.random.default_rng(0), np.arange(60)
    table = pd.MultiIndex.from_product(
        [list("abc"), list("xy"), weeks], names=["shop", "item", "week"]
    ).to_frame(index=False)
    rising = (table["shop"] == "a") ^ (table["item"] == "x")
    rate = 8 * np.exp(np.where(rising, 0.03, -0.03) * (table["week"] - 30))
    table["sold"], later = rng.poisson(rate), table["week"] >= 56
    fit = fit_unchecked(table[~later], "sold", time="week", groups=["shop", "item"], hidden=(), **QUICK)
    assert fit.model.outcome.family == "negative-binomial"
    assert np.log(fit.predict(table[later])["mean"] / rate[later]).abs().mean() < 0.25


def test_what_describes_a_shop_predicts_a_new_one_and_has_its_effect():
    train, later = (each.assign(area=each["shop"].str[2:-1].astype(float)) for each in shops(12))
    fit = pp.fit(train[train["shop"] != "<s6>"], "sales", hidden=(), **SERIES, **QUICK)
    new = later[later["shop"] == "<s6>"]
    predicted = fit.predict(new, level=0.99)
    assert new["sales"].between(predicted["lower"], predicted["upper"]).all()
    assert (predicted["upper"] / predicted["lower"]).max() < 100  # Shops differ by a factor of 400.
    assert fit.contrast("area", 5, 6)["lower"].item() > 0


def test_the_simple_rules_continue_an_exact_line_with_its_season():
    table = pd.DataFrame(
        {"shop": np.repeat(list("ab"), 44), "date": np.tile(pd.date_range("2010", periods=44, freq="QS"), 2)}
    )
    table["y"] = np.repeat([1, 10], 44) * (np.tile(np.arange(44), 2) + np.tile([0, 20, 5, -10], 22))
    fitted = pp.laplace.fit(table, "y", hidden=(), **SERIES).fitted
    later = (table["date"] >= "2020").to_numpy()
    history, new = History(fitted.encoder.timeline, fitted.rows.take(~later), 0), fitted.rows.take(later)
    np.testing.assert_allclose(history.scales(new), np.repeat([4, 40], 4))
    np.testing.assert_allclose(history.seasonal_naive(new), new.y[0] - history.scales(new))
    assert np.abs((history.smoothed(new) - new.y[0]) / history.scales(new)).max() < 0.3


def test_a_closed_shop_leaves_the_small_ones_their_narrow_intervals():
    train, later = shops()
    train["sales"] = train["sales"].where(train["shop"] != "<s2>", 0)
    predicted = fit_unchecked(train, "sales", hidden=(), **SERIES, **QUICK).predict(later)
    assert predicted["mean"][later["shop"] == "<s2>"].max() < 1
    assert (predicted["sd"] / later["truth"])[later["shop"] == "<s0>"].max() < 0.1
