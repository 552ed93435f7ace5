"""Each use's word rests on a measurement of that use, for every outcome, plain, with groups and with time."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special

import ppl_models as pp
from ppl_models.checks.running import remeasured
from ppl_models.checks.verdict import Verdict
from ppl_models.findings.finding import LEVELS, USES
from ppl_models.outcomes.forecast import ClassForecast
from tests.samples import QUICK, ROOT, SMALL, base_table, judged

ROWS = 600
MEASURES = {"predictions": "baselines", "totals": "total", "effects": "effects"}


def _classes(logits, rng):
    return (np.transpose(logits) + rng.gumbel(size=(ROWS, len(logits)))).argmax(axis=1)


def _lifetimes(f, rng):
    life, watched = rng.lognormal(f, 0.3), rng.lognormal(f + 1, 0.5)
    return {"y": np.minimum(life, watched), "seen": life < watched}


# For each, its columns from the linear predictor, and its options.
OUTCOMES = {
    "normal": (lambda f, rng: {"y": rng.normal(5 + f, 0.5)}, {"likelihood": "normal"}),
    "student": (lambda f, rng: {"y": 5 + f + 0.3 * rng.standard_t(5, ROWS)}, {"likelihood": "student"}),
    "poisson": (lambda f, rng: {"y": rng.poisson(5 * np.exp(f))}, {"likelihood": "poisson"}),
    "negative-binomial": (
        lambda f, rng: {"y": rng.poisson(rng.gamma(10, np.exp(f)))},
        {"likelihood": "negative-binomial"},
    ),
    "gamma": (lambda f, rng: {"y": rng.gamma(8, np.exp(f))}, {"likelihood": "gamma"}),
    "hurdle": (
        lambda f, rng: {"y": rng.gamma(8, np.exp(f)) * (rng.uniform(size=ROWS) < special.expit(2 + f))},
        {"likelihood": "hurdle"},
    ),
    "beta": (
        lambda f, rng: {"y": rng.beta(20 * special.expit(f), 20 * special.expit(-f))},
        {"likelihood": "beta"},
    ),
    "binomial": (
        lambda f, rng: {"y": rng.binomial(20, special.expit(f)), "n": 20},
        {"likelihood": "binomial", "trials": "n"},
    ),
    "beta-binomial": (
        lambda f, rng: {
            "y": rng.binomial(50, rng.beta(20 * special.expit(f), 20 * special.expit(-f))),
            "n": 50,
        },
        {"trials": "n"},
    ),
    "lifetimes": (_lifetimes, {"event": "seen"}),
    "two classes": (lambda f, rng: {"y": _classes([0 * f, 4 * f], rng)}, {}),
    "three classes": (
        lambda f, rng: {"y": _classes([-4 * f, 0 * f + 1, 4 * f], rng)},
        {"task": "classification"},
    ),
    "ordinal": (
        lambda f, rng: {"y": np.digitize(4 * f + rng.logistic(size=ROWS), [-1.2, 1.2])},
        {"likelihood": "ordinal"},
    ),
}


@cache
def sound_fit(outcome, structure):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (ROWS, 2)), columns=["a", "b"])
    f, (make, options) = (0.8 * table["a"] + 0.5 * table["b"]).to_numpy(), OUTCOMES[outcome]
    if structure == "groups":
        table["site"], options = np.arange(ROWS) % 40, options | {"groups": "site"}
        f = f + rng.normal(0, 0.05, 40)[table["site"]]
    if structure == "time":
        table["day"], options = np.arange(ROWS), options | {"time": "day"}
    return pp.fit(table.assign(**make(f, rng)), "y", **options, **QUICK, hidden=())


def with_forecast(fit, spoil):
    """The verdict, had the folds made other forecasts of the held-out rows."""
    record, held_out = fit.record, fit.record.held_out
    checks = replace(record.checks, held_out=held_out.forecasting(spoil(held_out.forecast), held_out.known))
    return judged(fit, **vars(remeasured(checks, record.posterior, record.training, record.rows)))


def of_classes(forecast, probabilities):
    return ClassForecast.of(forecast.y, probabilities / probabilities.sum(axis=0), forecast.weights)


def shuffled(forecast):
    """Predictions go to the wrong rows, but their total and the intervals' coverage stay."""
    mean = np.random.default_rng(0).permutation(forecast.mean, axis=1)
    if isinstance(forecast, ClassForecast):
        return of_classes(forecast, mean)
    return replace(forecast, mean=mean, log_density=forecast.log_density - 2 * forecast.sides.any())


def too_sure(forecast):
    if isinstance(forecast, ClassForecast):
        return of_classes(forecast, forecast.mean**6)
    return replace(forecast, pit=special.ndtr(2 * special.ndtri(forecast.pit)))


def short(forecast):
    """The last response's total is about two fifths short."""
    if isinstance(forecast, ClassForecast):
        mean = forecast.mean.copy()
        mean[0], mean[-1] = mean[0] + 0.4 * mean[-1], 0.6 * mean[-1]
        return of_classes(forecast, mean)
    return replace(forecast, mean=0.6 * forecast.mean)


def lowered(verdict, fit, use):
    """Whether there is a new warning about the use. Chance gives a few sound fits one already."""
    new, old = (
        {(each.code, each.level) for each in one.findings if use in each.uses}
        for one in (verdict, fit.verdict)
    )
    return verdict.uses[use] in ("caution", "distrust") and any(level != "trust" for _, level in new - old)


@pytest.mark.parametrize("structure", ["plain", "groups", "time"])
@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.slow_except("normal-plain", "poisson-groups", "two classes-time")
def test_each_use_is_measured_and_a_planted_error_lowers_its_word(outcome, structure):
    fit = sound_fit(outcome, structure)
    assert set(fit.verdict.uses.values()) <= {"trust", "caution"}
    for use, code in (MEASURES | {"intervals": "confidence" if fit.classes else "coverage"}).items():
        assert Verdict(tuple(each for each in fit.verdict.findings if each.code != code)).uses[use] != "trust"
    for use, spoil in (("predictions", shuffled), ("intervals", too_sure), ("totals", short)):
        assert lowered(with_forecast(fit, spoil), fit, use), use
    correction = fit.record.checks.correction
    first, *others = correction.inputs
    for error in ({"effect": 0.0, "move": correction.largest, "chance": 1e-6}, {"apart": 0.01}):
        verdict = judged(fit, correction=replace(correction, inputs=(replace(first, **error), *others)))
        assert lowered(verdict, fit, "effects")
        assert verdict.uses | {"effects": ""} == fit.verdict.uses | {"effects": ""}


def test_unchecked_predictions_or_intervals_make_the_verdict_caution(laplace_fit):
    assert (Verdict(()), Verdict(()).uses) == ("caution", dict.fromkeys(USES, "unchecked"))
    no_baselines = judged(laplace_fit, held_out=replace(laplace_fit.record.held_out, baselines=()))
    assert (no_baselines, no_baselines.uses["predictions"]) == ("caution", "unchecked")
    uncorrected = judged(laplace_fit, correction=None)
    assert (uncorrected, uncorrected.uses["effects"]) == ("trust", "unchecked")
    few = pp.fit(base_table(24), "y", **SMALL).verdict
    assert few != "trust"
    assert "trust" not in [few.uses[use] for use in ("predictions", "intervals", "totals")]
    assert "only 24 held-out rows" in few.explain()


def test_a_total_that_the_rows_hardly_measure_is_not_trusted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=300)})
    table["y"] = np.where(table["a"] + rng.normal(size=300) > 2.7, "bad", "good")
    verdict = pp.fit(table, "y", **QUICK, hidden=()).verdict
    assert verdict.uses["totals"] == "caution"
    assert "cannot rule out that totals of 'bad'" in verdict.explain()


def test_a_discarded_tail_does_not_widen_the_test_that_finds_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=240)})
    table["y"] = rng.normal(50 + 5 * table["a"], 3) + (np.arange(240) % 40 == 0) * rng.exponential(400, 240)
    verdict = pp.fit(table, "y", **QUICK, hidden=(), likelihood="student", noise="constant").verdict
    assert verdict.uses["totals"] == "distrust"


def test_test_rows_with_half_as_many_events_again_lower_a_classifiers_totals():
    fit, rng = sound_fit("two classes", "plain"), np.random.default_rng(1)
    rows = pd.DataFrame(rng.uniform(-1, 0.2, (1500, 2)), columns=["a", "b"])
    chance = fit.predict(rows)["p_1"]
    words = [
        fit._view.tested_on(rows.assign(y=1 * (rng.uniform(size=1500) < factor * chance)), None).verdict.uses
        for factor in (1, 1.5)
    ]
    assert [each["totals"] for each in words] == ["trust", "distrust"]


def test_recalibration_is_judged_again_and_cannot_hide_noise_of_the_wrong_shape():
    table = base_table(400)
    table["y"] = table["x2"] + np.random.default_rng(0).choice([-1, 1], 400)
    fit = pp.fit(table, "y", **SMALL | {"hidden": ()}).recalibrate()
    quartiles = fit.quantiles(table, [0.25, 0.75])
    real = table["y"].between(quartiles[0.25], quartiles[0.75]).mean()
    assert fit.summary()["calibration"]["central"][0] == pytest.approx(real, abs=0.05)
    assert fit.verdict == fit.verdict.uses["intervals"] == "distrust"
    assert not any("recalibrate()" in step for step in fit.verdict.next_steps)


def test_a_recalibrated_fits_held_out_scores_foretell_fresh_rows_and_survive_an_update():
    fit, fresh = pp.fit(base_table(600), "y", **SMALL | {"noise": 0.04}), base_table(2000, seed=1)
    mended = fit.recalibrate()
    stated = mended.summary()["held_out"]
    assert (fit.verdict, mended.verdict) == ("distrust", "trust")
    assert stated["log_density"] == pytest.approx(mended.score(fresh)["log_density"], abs=4 * stated["error"])
    assert mended.update(base_table(60, seed=2), cores=1).score(fresh)["coverage"] == pytest.approx(
        0.9, abs=0.07
    )


def test_an_average_is_judged_by_its_own_mixture(laplace_fit, tmp_path):
    line = pp.fit(base_table(), "y", **SMALL | {"hidden": ()})
    stacked, equal = (pp.average([laplace_fit, line], weights) for weights in ("stacking", "equal"))
    assert pp.load(stacked.save(tmp_path / "average.nc")).verdict.uses == dict.fromkeys(USES, "trust")
    assert equal.verdict != "trust"
    unchecked = pp.average([laplace_fit, line.laplace], "equal").verdict
    assert (unchecked, unchecked.uses["intervals"]) == ("caution", "unchecked")


def test_a_released_model_keeps_its_verdict_but_not_the_trust_that_nothing_measured():
    verdict = pp.load(ROOT / "tests" / "saved" / "costs-2.nc").verdict
    assert (verdict, list(verdict.uses.values())) == ("trust", ["trust", "trust", "unchecked", "unchecked"])
    assert "No check measured its totals, effects" in verdict.explain()


def test_findings_are_data_in_the_summary(laplace_fit):
    findings = {each["code"]: each for each in laplace_fit.summary()["findings"]}
    assert {each["level"] for each in findings.values()} <= set(LEVELS)
    assert findings["coverage"]["uses"] == ["intervals"]
    assert findings["coverage"]["figures"]["coverage"] == laplace_fit.summary()["held_out"]["coverage"]
