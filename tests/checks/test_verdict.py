import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from ppl_models.checks.criticism import error_over_claim
from ppl_models.checks.verdict import Verdict, judge
from ppl_models.posterior.posterior import Posterior
from tests.samples import SMALL, base_table, class_table, truth


def test_sound_fits_are_trusted(either_fit, classifier):
    assert either_fit.verdict == classifier.verdict == "trust"
    assert pickle.loads(pickle.dumps(either_fit.verdict)).reasons == either_fit.verdict.reasons


def test_leave_one_out_matches_the_closed_form(linear, linear_nuts):
    method, rows, log_density = linear_nuts._held_out()
    assert method == "psis-loo"
    np.testing.assert_allclose(log_density, linear.leave_one_out()[rows], atol=0.06)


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


def test_collapsed_noise_is_distrusted(nuts_fit):
    checks, ensemble = nuts_fit._record.checks, nuts_fit._posterior.ensembles[0].component(0)
    ensemble.hyper[:, ensemble.description.hyper_slices["noise"]] /= 20
    ratio = error_over_claim(Posterior((ensemble,)), nuts_fit._rows.x, checks.held_out.forecast)
    assert Verdict(judge(replace(checks, error_over_claim=ratio), ())) == "distrust"


def test_differing_chains_can_be_trusted_and_it_is_said(nuts_fit):
    def verdict(rerun_error):
        checks = nuts_fit._record.checks
        return Verdict(
            judge(
                replace(
                    checks,
                    convergence=replace(checks.convergence, state="chains-differ", rerun_error=rerun_error),
                ),
                (),
            )
        )

    assert [verdict(error) for error in (0.1, 0.35, 0.6)] == ["trust", "caution", "distrust"]
    assert "chains differ" in verdict(0.1).explain()


def test_an_input_that_repeats_the_target_earns_caution():
    result = pp.fit(base_table().assign(leak=lambda frame: 3 * frame["y"]), "y", **SMALL)
    assert result.verdict != "trust"
    assert "'leak' merely repeats" in result.verdict.explain()


def test_a_saturated_classifier_still_has_leave_one_out_and_a_report(tmp_path):
    table = class_table().assign(
        y=lambda frame: frame["x1"] > 0, x1=lambda frame: frame["x1"] + 5 * np.sign(frame["x1"])
    )
    result = pp.fit(table, "y", hidden=(), priors={"scales": 100.0}, effort="quick", cores=1)
    assert result.summary()["held_out"]["accuracy"] == 1
    assert result.summary()["held_out"]["bad_k_share"] is not None
    assert "Verdict" in result.report(tmp_path / "report.html").read_text()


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


def test_a_hyperprior_that_fights_the_data_shows_as_sensitivity(linear):
    def sensitivity(prior):
        options = linear.options | {"priors": {"scales": prior}, "regularisation": "shared"}
        return pp.fit(linear.frame, "y", **options, effort="quick", draws=600, cores=1).summary()[
            "prior_sensitivity"
        ]

    assert sensitivity(pp.LogNormal(0.02, 0.3)) > 3 * sensitivity(pp.LogNormal(1, 2))
