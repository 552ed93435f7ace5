import numpy as np
import pytest

import ppl_models as pp
from ppl_models.fitting import rounds
from ppl_models.fitting.effort import EFFORTS
from ppl_models.fitting.plan import Plan
from ppl_models.fitting.schedule import Schedule
from ppl_models.model.assumptions import plain_recipe
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from tests.samples import SMALL_NUTS, base_table, fit_unchecked


@pytest.mark.parametrize(
    "shape",
    [{"chains": 7}, {"chains": 12, "tune": 3, "draws": 9}, {"chains": 3, "tune": 30, "draws": 50}],
    ids=str,
)
def test_an_explicit_shape_is_the_traces(shape):
    result = fit_unchecked(base_table(40), "y", **SMALL_NUTS, **shape)
    sizes, sampler = result.trace["posterior"].sizes, result.summary()["sampler"]
    assert sampler.items() >= shape.items()
    assert (sizes["chain"], sizes["draw"]) == (sampler["chains"], sampler["draws"])


@pytest.mark.parametrize(("effort", "rows"), [("quick", 1000), ("standard", 200), ("standard", 1000)])
def test_folds_get_about_a_third_of_the_gradients(effort, rows):
    budget = EFFORTS[effort](rows)
    schedule = Schedule.of(Options(), budget, budget.held_out_folds, True, 1000)
    whole = schedule.starts * sum(each.steps for each in schedule.rounds)
    folds = budget.held_out_folds * schedule.fold_starts * sum(each.steps for each in schedule.fold_rounds)
    assert folds / (whole + folds) == pytest.approx(1 / 3, abs=0.03)


@pytest.mark.parametrize(
    ("gain", "rerun_errors", "goes_on"),
    [
        (0.3, (0.05, 0.05), True),
        (0.04, (0.05, 0.04), False),
        (0.04, (0.3, 0.3), True),
        (0, (0.3, 0.25), True),
        (0, (0.3, 0.3), False),
    ],
)
def test_rounds_go_on_while_they_pay(gain, rerun_errors, goes_on):
    scores = np.random.default_rng(0).normal(size=200)
    assert rounds.still_improving((scores, rerun_errors[0]), (scores + gain, rerun_errors[1])) == goes_on


@pytest.mark.slow
def test_rounds_end_at_the_cap(monkeypatch):
    monkeypatch.setattr(rounds, "still_improving", lambda earlier, now: True)
    budget, result = (
        EFFORTS["standard"](30),
        fit_unchecked(base_table(30, noise=1), "y", **SMALL_NUTS | {"effort": "standard"}),
    )
    cap = budget.explorers * budget.gradients * 2 ** (budget.most_rounds - 1)
    assert 0.9 * cap < result.summary()["sampler"]["gradients"] <= cap


def test_an_interrupt_in_a_later_round_keeps_the_one_before(monkeypatch):
    run_chains, calls = rounds.run_chains, []

    def interrupted(plans, *rest):
        calls.append(run_chains(plans[: 1 if calls else None], *rest))
        if len(calls) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(rounds, "run_chains", interrupted)
    with pytest.warns(UserWarning, match="partial"):
        result = pp.fit(base_table(30, noise=1), "y", **SMALL_NUTS | {"effort": "standard"})
    np.testing.assert_array_equal(
        result.trace["posterior"]["weight_value"], np.concatenate([each.weights for each in calls[0][:4]])
    )


@pytest.mark.parametrize("method", ["laplace", "nuts"])
def test_no_fold_sees_the_rows_that_it_is_scored_on(method):
    """With so little noise allowed, a network memorises its rows, which only a leak would reward."""
    table = base_table(30).assign(y=np.random.default_rng(0).normal(size=30))
    options = {
        "hidden": (24,),
        "noise": 0.05,
        "priors": {"scales": 3.0},
        "effort": "quick",
        "flexible": False,
    }
    result = pp.fit(table, "y", method=method, **options)
    assert result.summary()["held_out"]["rmse"] > 0.7 > 2 * result.score(table)["rmse"]


@pytest.mark.parametrize(("levels", "rehearses"), [(50, True), (500, False)])
def test_explorers_skip_the_sample_of_rows_if_levels_are_many(levels, rehearses):
    table = base_table(1000).assign(pupil=np.arange(1000) % levels)
    options = Options(groups="pupil")
    plan = Plan.of(load_dataset(table, "y", options), options)
    assert rounds.can_rehearse(plan.describe(plain_recipe(options, plan.layout, plan.rows))) == rehearses
