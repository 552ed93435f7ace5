import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import ppl_models as pp
from ppl_models.cli import main
from ppl_models.model.terms import groups as group_terms
from tests.samples import QUICK, SMALL, fit_unchecked, truth

LINE = SMALL | {"hidden": ()}


def sites(count=20, each=10, seed=0, spread=2.0, noise=0.1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (count * each, 2)), columns=["x1", "x2"])
    which = np.repeat(np.arange(count), each)
    y = truth(table) + rng.normal(0, spread, count)[which] + rng.normal(0, noise, len(table))
    return table.assign(site=[f"s{seed}-{number:03}" for number in which], y=y)


@pytest.fixture(scope="module")
def grouped(fit_once):
    return fit_once("grouped", sites(), "y", groups="site", effort="quick")


@pytest.mark.parametrize(("method", "count"), [("laplace", 30), ("laplace", 200), ("nuts", 30)])
@pytest.mark.slow_except("laplace-30")
def test_a_line_with_groups_is_the_mixed_model(method, count):
    table = sites(count, 6, spread=1.0)
    theirs = sm.MixedLM.from_formula("y ~ x1 + x2", table, groups="site").fit()
    fit = pp.fit(table, "y", groups="site", **LINE | {"method": method})
    effects = fit.group_effects().set_index("level")
    np.testing.assert_allclose(
        effects["mean"], [theirs.random_effects[each].iloc[0] for each in effects.index], atol=0.1
    )
    assert (effects["rows"] == 6).all()
    assert fit.summary()["groups"][0]["spread"] == pytest.approx(theirs.cov_re.iloc[0, 0] ** 0.5, rel=0.08)
    curve, found = fit.effect("x2")["mean"], fit.contrast("x2", 0, 1).iloc[0]
    slope = np.polyfit(curve.index, curve, 1)[0]
    assert slope == pytest.approx(theirs.params["x2"], abs=0.3 * theirs.bse["x2"])
    # The contrast also allows for the curve in x1, which both lines miss.
    assert found["mean"] == pytest.approx(0.5, abs=theirs.bse["x2"])
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.645 * theirs.bse["x2"], rel=0.2)


@pytest.mark.parametrize(("groups", "tolerance"), [("site", 1e-3), (["site", "rater"], 0.1)])
def test_eliminating_levels_matches_the_dense_arithmetic(groups, tolerance, monkeypatch):
    table = sites(25, 8, noise=0.5)
    table["rater"] = np.random.default_rng(1).integers(15, size=len(table))
    table["y"] += np.sin(table["rater"])
    options = {"groups": groups, "hidden": (), "cores": 1}
    dense = pp.laplace.fit(table, "y", **options)
    monkeypatch.setattr(group_terms, "MOST_DENSE_WEIGHTS", 0)
    blocks = pp.laplace.fit(table, "y", **options)
    assert blocks.model.network.blocked
    assert blocks.log_evidence == pytest.approx(dense.log_evidence, abs=30 * tolerance)
    for column in ("mean", "mean_sd"):
        np.testing.assert_allclose(
            *(fit.predict(table)[column] for fit in (blocks, dense)), tolerance, tolerance / 5
        )
    drawn = blocks.draws(table[:5], 2000, kind="function").std("draw")
    np.testing.assert_allclose(drawn, blocks.predict(table[:5])["mean_sd"], rtol=0.07)


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.slow_except("False")
def test_a_new_level_is_the_least_certain_and_its_intervals_cover(grouped, declared):
    train = sites()
    fit = grouped if declared else fit_unchecked(train, "y", **SMALL)
    spread = (train["y"] - truth(train)).groupby(train["site"]).mean().std()
    new = sites(1000, 1, seed=1, spread=spread)  # Twenty sites give the true spread only to 16%.
    assert fit.predict(new)["sd"].mean() == pytest.approx(spread, rel=0.25)
    # Varying noise can widen a single odd row, so the largest sd of a known level has no tight bound.
    known = fit.predict(train)["sd"]
    assert known.quantile(0.95) < 0.3
    assert known.max() < fit.predict(new)["sd"].min()
    assert 0.84 < fit.score(new)["coverage"] < 0.97


def test_rows_may_come_without_their_group_and_never_depend_on_their_batch(grouped):
    new = sites(3, 1, seed=1)
    pd.testing.assert_frame_equal(grouped.predict(new.drop(columns="site")), grouped.predict(new))
    both = pd.concat([sites()[:3], new], ignore_index=True)
    pd.testing.assert_frame_equal(grouped.predict(both)[:3], grouped.predict(both[:3]), atol=1e-4)


def test_joint_draws_share_a_new_levels_effect(grouped):
    rows = sites(4, 1, seed=1).assign(site=["a", "A", "b", None])
    drawn = grouped.draws(rows, 1500, kind="function").to_numpy()
    np.testing.assert_allclose(np.corrcoef(drawn.T)[0], [1, 1, 0, 0], atol=0.2)
    np.testing.assert_allclose(drawn.std(axis=0), grouped.predict(rows)["mean_sd"], rtol=0.1)


def test_known_and_new_groups_are_scored_apart_and_all_is_saved(grouped, tmp_path, capsys):
    parts = grouped.summary()["held_out"]["parts"]
    assert parts["known groups"]["rmse"] < 0.4 < 1 < parts["new groups"]["rmse"]
    assert "Held out, known groups" in repr(grouped)
    assert "against a typical one" in grouped.report(tmp_path / "report.html").read_text()
    saved = pp.load(grouped.save(tmp_path / "model.nc"))
    pd.testing.assert_frame_equal(saved.group_effects(), grouped.group_effects())
    with pytest.raises(SystemExit, match="0"):
        main(["contrast", str(tmp_path), "x2", "--", "-1", "1"])
    assert float(capsys.readouterr().out.split()[1].split(",")[0]) == pytest.approx(1, abs=0.1)


def test_groups_can_have_their_own_curves():
    table = sites(20, 30, spread=0.5)
    table["y"] += table["x2"] * table["site"].str[-2:].astype(int).sub(10).div(6)
    fit = fit_unchecked(table[::2], "y", groups="site", effort="quick")
    assert fit.score(table[1::2])["rmse"] < 0.3  # With one curve for all, it is 1.1.


def test_a_category_with_many_levels_is_pooled_unasked(tmp_path):
    table = sites(200, 6, spread=1.0)
    fit = pp.fit(table[::2], "y", **SMALL)
    assert fit.score(table[1::2])["rmse"] < 0.2
    assert fit.relevance().index[0] == "site"
    saved = pp.load(fit.save(tmp_path / "model.nc"))
    pd.testing.assert_frame_equal(saved.predict(table), fit.predict(table))


def test_a_placebo_that_is_constant_in_groups_has_the_width_of_its_groups():
    ratios = []
    # Where curves of the other inputs happen to predict the placebo, its interval is wider by up to a half.
    for seed in range(7):
        table = sites(30, 10, seed, spread=1.0).assign(placebo=np.repeat(np.arange(30) % 2, 10))
        fit = pp.laplace.fit(table, "y", groups="site", hidden=(), priors={"scales": 10})
        means = table.groupby("site")["y"].mean()
        expected = stats.ttest_ind(means[1::2], means[::2]).confidence_interval(0.9)
        found = fit.contrast("placebo", 0, 1).iloc[0]
        ratios.append((found["upper"] - found["lower"]) / (expected.high - expected.low))
    assert np.median(ratios) == pytest.approx(1, abs=0.2)
    assert fit.effect("placebo").index.tolist() == [0, 1]


def test_undeclared_groups_are_named_in_the_verdict():
    table = sites().assign(patient=np.repeat(np.arange(20), 10)).drop(columns="site")
    verdict = pp.fit(table, "y", **QUICK, hidden=()).verdict
    assert verdict != "trust"
    assert "Refit with groups='patient'." in verdict.next_steps


@pytest.mark.slow
def test_a_treatment_of_whole_groups_is_not_shrunk_into_their_effects():
    table = sites(30, 6, spread=1.0, noise=0.5)
    table["treated"] = np.arange(180) // 6 % 2
    theirs = sm.MixedLM.from_formula("y ~ x1 + x2 + treated", table, groups="site").fit()
    # So that the mixed model finds 1, at about 2.7 errors.
    table["y"] += (1 - theirs.params["treated"]) * table["treated"]
    result = pp.fit(table, "y", groups="site", effort="quick")
    found = result.contrast("treated", 0, 1).iloc[0]
    assert found["lower"] > 0
    # A 5% quantile of n draws errs by 2.1 / sqrt(n) sds, and each short chain is about one draw.
    monte_carlo = 2.1 / np.sqrt(result.trace["posterior"].sizes["chain"]) * theirs.bse["treated"]
    assert found["lower"] == pytest.approx(1 - 1.645 * theirs.bse["treated"], abs=3.5 * monte_carlo)
    assert found["mean"] == pytest.approx(1, abs=theirs.bse["treated"])
