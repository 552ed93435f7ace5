import pickle
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.arrays import mean_and_error
from ppl_models.checks.advice import Advice
from ppl_models.checks.criticism import error_over_claim
from ppl_models.checks.verdict import Verdict
from ppl_models.cli import main
from ppl_models.findings.finding import USES, Finding, Remedy
from ppl_models.posterior.posterior import Posterior
from tests.samples import QUICK, SMALL, base_table, class_table, judged, truth
from workflows.simulated_outcomes import simulate


def test_sound_fits_are_trusted(either_fit, classifier):
    assert either_fit.verdict == classifier.verdict == "trust"
    assert pickle.loads(pickle.dumps(either_fit.verdict)).reasons == either_fit.verdict.reasons


def test_folds_of_a_linear_model_are_near_its_exact_leave_one_out(linear, linear_nuts):
    held_out = linear_nuts.record.held_out
    assert held_out.method == "nuts-folds"
    assert np.corrcoef(held_out.forecast.row_log_density, linear.leave_one_out()[held_out.rows])[0, 1] > 0.85


def test_losing_to_a_baseline_is_said():
    verdict = pp.fit(base_table(300), "y", **SMALL | {"hidden": ()}).verdict
    assert verdict != "trust"
    assert any("lost to the boosted trees" in reason for reason in verdict.reasons)


def test_intervals_that_are_too_narrow_are_distrusted():
    verdict = pp.fit(base_table(), "y", **SMALL | {"noise": 0.03}).verdict
    assert verdict == "distrust"
    assert any("too narrow" in reason for reason in verdict.reasons)


def test_a_region_of_poor_coverage_is_named():
    table = base_table(400, noise=0)
    table["y"] = truth(table) + np.where(table["x2"] > 0.7, 0.6, 0.05) * np.random.default_rng(1).normal(
        size=400
    )
    verdict = pp.fit(table, "y", **SMALL).verdict
    assert verdict != "trust"
    assert any("highest third of 'x2'" in reason for reason in verdict.reasons)


@pytest.fixture(scope="module")
def sites():
    rng = np.random.default_rng(0)
    site, x = np.repeat(np.arange(30), 15), rng.normal(size=450)
    effects = np.append(rng.normal(size=29), 3.5)
    table = pd.DataFrame({"site": site, "x": x, "y": x + effects[site] + rng.normal(0, 0.2, 450)})
    return pp.fit(table, "y", groups="site", method="laplace", hidden=(), likelihood="normal"), site, effects


def test_test_rows_of_one_group_all_count_only_if_the_group_is_known(sites, tmp_path):
    (fit, _, effects), rng = sites, np.random.default_rng(1)
    x = rng.normal(size=300)
    y = x + rng.normal(0, 0.2, 300)
    known, new = (
        fit.report(tmp_path / "report.html", test=pd.DataFrame(rows)).read_text()
        for rows in ({"site": 3, "x": x, "y": y + effects[3]}, {"site": 99, "x": x, "y": y})
    )
    assert "The test rows cannot rule out" not in known
    assert "The test rows cannot rule out that totals are off" in new
    assert 'class="verdict caution"' in new


def test_a_lone_cluster_is_worth_one_row():
    values = np.random.default_rng(0).normal(size=40)
    assert mean_and_error(values, np.zeros(40))[1] == pytest.approx(values.std(ddof=1))
    assert mean_and_error(values)[1] == pytest.approx(values.std(ddof=1) / 40**0.5)


def test_one_unusual_group_is_not_a_region_of_poor_coverage(sites):
    fit, site, _ = sites
    held_out = fit.record.held_out
    unusual = site[held_out.rows] == 29
    assert unusual.sum() >= 12
    assert np.all(held_out.forecast.pit[0, unusual] > 0.95)
    assert "poor-region" not in [each.code for each in fit.verdict.findings]


def test_collapsed_noise_is_distrusted(nuts_fit):
    checks, ensemble = nuts_fit.record.checks, nuts_fit.fitted.posterior.ensembles[0].component(0)
    ensemble.hyper[:, ensemble.description.hyper_slices["noise"]] /= 20
    ratio = error_over_claim(Posterior((ensemble,)), nuts_fit.fitted.rows.x, checks.held_out.forecast)
    assert judged(nuts_fit, error_over_claim=ratio) == "distrust"


def test_differing_chains_can_be_trusted_but_more_of_them_buy_nothing(nuts_fit):
    def verdict(apart, starts=4, rhat=1.5):
        changes = {"rerun_error": apart / starts**0.5, "starts": starts, "rhat": {"training rows": rhat}}
        return judged(
            nuts_fit,
            convergence=replace(nuts_fit.record.checks.convergence, state="chains-differ", **changes),
        )

    assert verdict(0.2) == "trust"
    assert "chains differ" in verdict(0.2).explain()
    assert verdict(0.9) == verdict(0.9, starts=64) == verdict(0.2, starts=12, rhat=9) == "caution"


@pytest.mark.parametrize(
    ("lead", "level", "said"),
    [
        (0.5, "trust", "NUTS does better"),
        (0.05, "caution", "cannot settle"),
        (-0.5, "caution", "Laplace method does better"),
    ],
)
def test_a_wide_gap_between_the_methods_counts_unless_nuts_wins(nuts_fit, lead, level, said):
    verdict = judged(
        nuts_fit, cross_check=replace(nuts_fit.cross_check(), sd_gap=0.9, lead=lead, lead_error=0.1)
    )
    assert verdict == level
    assert said in verdict.explain()


def test_a_forced_model_that_misses_the_total_is_caught_and_undone():
    table = simulate("spikes", 400, 0).table
    verdict = pp.fit(table, "y", **SMALL | {"likelihood": "student"}).verdict
    assert verdict == verdict.uses["totals"] == "distrust"
    assert "too little" in verdict.explain()
    assert "likelihood='auto'" in verdict.next_steps[0]


def test_impossible_values_inside_intervals_are_named():
    verdict = pp.fit(simulate("shares", 200, 0).table, "y", **SMALL).verdict
    assert verdict.uses["intervals"] != "trust"
    assert "always from 0 to 1" in verdict.explain()


def test_a_model_that_has_learned_nothing_says_so():
    table = base_table(200).assign(y=np.random.default_rng(5).normal(size=200))
    verdict = pp.fit(table, "y", **SMALL).verdict
    assert verdict != "trust"
    assert "next to nothing" in verdict.explain()


@pytest.mark.parametrize("jitter", [0, 0.003])
def test_copies_share_a_fold_and_are_named(jitter):
    table = pd.concat([base_table(60, noise=0.5)] * 4).sample(frac=1, random_state=0, ignore_index=True)
    fit = pp.fit(table + np.random.default_rng(0).normal(0, jitter, table.shape), "y", **SMALL)
    assert fit.summary()["held_out"]["rmse"] > 0.5
    assert fit.verdict != "trust"
    assert "180 of 240 rows are copies" in fit.verdict.explain()


@pytest.mark.parametrize(
    ("columns", "rows", "code"),
    [(["x1", "x2", "y"], [7], -9999), (["x1"], [7], -9999), (["x1"], range(0, 200, 20), -999)],
)
def test_a_missing_value_code_is_named_and_blinds_nothing(columns, rows, code):
    table = base_table(200)
    table.loc[rows, columns] = code
    fit = pp.fit(table, "y", **SMALL)
    assert f"{code} in '{columns[-1]}'" in fit.verdict.explain()
    assert fit.score(base_table(200, seed=1))["rmse"] < 0.2
    assert f"{code} to" in pp.inspect(table, "y", keep=columns).to_frame().loc["x1", "summary"]


def test_rare_classes_and_identical_inputs_are_named():
    table = class_table(400).assign(twin=lambda frame: 2 * frame["x1"])
    verdict = pp.fit(table, "y", **QUICK, hidden=()).verdict
    assert (verdict, verdict.uses["effects"]) == ("trust", "caution")
    assert "'x1' and 'twin'" in verdict.explain()
    table.loc[:2, "y"] = "maybe"
    assert "'maybe' (3)" in pp.fit(table, "y", **QUICK, hidden=()).verdict.explain()


def test_the_reports_opening_speaks_for_the_test_rows(laplace_fit, tmp_path):
    fresh = base_table(100, seed=1)
    shifted = fresh.assign(y=fresh["y"] + 1, x2=fresh["x2"].abs())
    pages = [laplace_fit.report(tmp_path / "report.html", test=rows).read_text() for rows in (fresh, shifted)]
    assert 'class="verdict trust"' in pages[0]
    assert 'class="verdict distrust"' in pages[1]
    assert "shifted since training: &#39;x2&#39;." in pages[1]


def test_recalibration_mends_narrow_intervals_and_is_labelled(tmp_path):
    fit, fresh = pp.fit(base_table(400), "y", **SMALL | {"noise": 0.04}), base_table(2000, seed=1)
    mended = pp.load(fit.recalibrate().save(tmp_path / "model.nc"))
    assert fit.score(fresh)["coverage"] < 0.7
    assert mended.score(fresh)["coverage"] == pytest.approx(0.9, abs=0.07)  # A hundred rows set the width.
    assert "recalibrated" in mended.verdict.explain()
    np.testing.assert_allclose(mended.predict(fresh)["mean"], fit.predict(fresh)["mean"], atol=1e-9)
    np.testing.assert_allclose(
        mended.draws(fresh[:3], 2000).std("draw"), mended.predict(fresh[:3])["sd"], rtol=0.07
    )


def test_next_steps_are_spelled_for_their_reader_and_never_repeat_an_option(tmp_path, capsys):
    base_table().to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(SystemExit):
        main(f"fit {tmp_path}/t.csv --target y --out {tmp_path} --hidden none --method laplace".split())
    assert "Refit with --hidden auto." in capsys.readouterr().out
    assert pp.load(tmp_path / "model.nc").verdict.next_steps[0] == "Refit with hidden='auto'."
    assert Advice({"effort": "thorough"}).sampling == Remedy("average-seeds")


def test_an_input_that_repeats_the_target_earns_caution():
    result = pp.fit(base_table().assign(leak=lambda frame: 3 * frame["y"]), "y", **SMALL)
    assert result.verdict != "trust"
    assert "'leak' merely repeats" in result.verdict.explain()


@pytest.mark.slow
def test_a_saturated_classifier_still_has_a_report(tmp_path):
    table = class_table().assign(
        y=lambda frame: frame["x1"] > 0, x1=lambda frame: frame["x1"] + 5 * np.sign(frame["x1"])
    )
    result = pp.fit(table, "y", hidden=(), priors={"scales": 100.0}, effort="quick", cores=1)
    assert result.summary()["held_out"]["accuracy"] == 1
    assert "Verdict" in result.report(tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_groups_expose_what_random_folds_hide():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"person": range(12), "x": np.linspace(-2, 2, 12), "y": rng.normal(size=12)})
    table = people.loc[people.index.repeat(12)].assign(y=lambda frame: frame["y"] + rng.normal(0, 0.05, 144))
    leaky, honest = (
        pp.fit(table, "y", **SMALL | {"effort": "standard"}, **role).summary()["held_out"]["rmse"]
        for role in ({"ignore": "person"}, {"groups": "person"})
    )
    assert honest > 2 * leaky


def test_the_methods_agree_at_all_three_levels(linear_nuts, nuts_fit):
    exact = linear_nuts.cross_check()
    assert exact.mean_gap < 0.06
    assert exact.function_ratio == pytest.approx(1, abs=0.15)
    # The rerun error is the Monte Carlo error of the chains' mean, in the gap's own units.
    monte_carlo = 3 * nuts_fit.summary()["diagnostics"]["rerun_error"]
    for found in (nuts_fit.cross_check(fixed_scales=True), nuts_fit.cross_check()):
        assert found.mean_gap < 0.3 + monte_carlo
        assert found.noise_ratio == pytest.approx(1, abs=0.15)
        assert "close agreement" in found.explanations[0]
    assert nuts_fit.cross_check().travel > 0


def test_simulated_tables_expose_a_wrong_noise_shape():
    table = base_table()
    table.loc[0, "y"] = 12
    misfits = [
        found["statistic"]
        for found in pp.fit(table, "y", **SMALL | {"hidden": ()}).summary()["replications"]
        if not found["fits"]
    ]
    assert "maximum of 'y'" in misfits


@pytest.mark.slow
def test_a_hyperprior_that_fights_the_data_shows_as_sensitivity_to_us_and_to_arviz(linear):
    def sensitivities(prior):
        options = linear.options | {"priors": {"scales": prior}, "regularisation": "shared"}
        result = pp.fit(linear.frame, "y", **options, effort="quick", draws=600, cores=1)
        theirs = az.psense(result.trace, var_names=["scale"])["scale"].item()
        return np.array([result.summary()["prior_sensitivity"], theirs])

    assert np.all(sensitivities(pp.LogNormal(0.02, 0.3)) > 3 * sensitivities(pp.LogNormal(1, 2)))


def test_totals_of_censored_lifetimes_are_unchecked_but_the_rest_may_be_trusted():
    lifetimes = simulate("lifetimes", 500, 0)
    verdict = pp.fit(lifetimes.table, "y", **lifetimes.options, **QUICK, hidden=(6,), flexible=False).verdict
    assert (verdict, verdict.uses["totals"], verdict.uses["predictions"]) == ("trust", "unchecked", "trust")


def test_the_first_step_mends_the_cause_though_its_symptom_is_graver():
    def finding(level, reason, step, uses=USES):
        return Finding("recorded", level, uses, {"text": reason}, Remedy("recorded", {"text": step}))

    cause, symptom = finding("caution", "A leak.", "Drop it."), finding("distrust", "It lost.", "Refit.")
    verdict = Verdict((finding("trust", "A note.", "Look.", ()), cause, symptom))
    assert verdict.next_steps == ["Drop it.", "Refit.", "Look."]
    assert verdict.reasons[0] == "It lost."
