import numpy as np
import pytest

import ppl_models as pp
from ppl_models.fitting import rounds
from ppl_models.fitting.effort import Budget
from ppl_models.fitting.plan import Plan
from ppl_models.fitting.schedule import Exploring, LongChains, schedule_for
from ppl_models.options import Options
from ppl_models.tables.dataset import load_dataset
from tests.samples import SMALL_NUTS, base_table, fit_unchecked

STANDARD = SMALL_NUTS | {"effort": "standard"}


def schedule(rows=1000, **options):
    return schedule_for(Options(**options), Budget.of(Options(**options), rows, 8), True, rows)


@pytest.mark.parametrize("shape", [{"chains": 7, "tune": 3, "draws": 9}, {"tune": 30, "draws": 50}], ids=str)
def test_an_explicit_shape_is_the_traces(shape):
    result = fit_unchecked(base_table(40), "y", **SMALL_NUTS, **shape)
    sizes, sampler = result.trace["posterior"].sizes, result.summary()["sampler"]
    assert sampler.items() >= shape.items()
    assert (sizes["chain"], sizes["draw"]) == (sampler["chains"], sampler["draws"])


@pytest.mark.parametrize(
    "given", [{"chains": 31}, {"chains": 32}, {"draws": 5}, {"tune": 3}, {"start": "prior"}]
)
def test_any_shape_or_start_means_ordinary_long_chains(given):
    found = schedule(**given)
    assert isinstance(schedule(), Exploring) and isinstance(found, LongChains)
    assert found.nuts.adapts and found.starts == given.get("chains", 4)


@pytest.mark.parametrize("rows", [100, 3000, 40_000, 1_000_000])
def test_short_chains_never_read_the_rows_more_often_than_their_explorer(rows):
    sampler = schedule(rows).in_round(0)
    batches = 1 if rows < 2000 else min(rows / 1024, 100)
    assert sampler.chains * (1 + sampler.nuts.gradients) < sampler.steps / batches


def test_a_fold_trains_on_every_row_that_it_does_not_hold_out():
    plan = Plan.of(load_dataset(base_table(30_000), "y", Options()), Options())
    assert [(len(fold.train), len(fold.test)) for fold in plan.folds] == [(28_000, 2000)]


@pytest.mark.slow
def test_nearly_exact_data_take_every_round_and_noisy_data_one():
    noisy, exact = (fit_unchecked(base_table(60, noise=noise), "y", **STANDARD) for noise in (0.5, 0.005))
    ratio = exact.summary()["sampler"]["gradients"] / noisy.summary()["sampler"]["gradients"]
    assert 6 < ratio < 9  # Four rounds double the steps three times.
    assert exact.score(base_table(500, 1, 0.005))["rmse"] < 0.015


def test_an_interrupt_in_a_later_round_keeps_the_one_before(monkeypatch):
    run_chains, calls = rounds.run_chains, []

    def interrupted(plans, *rest):
        calls.append(run_chains(plans[: 1 if calls else None], *rest))
        if len(calls) > 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(rounds, "run_chains", interrupted)
    monkeypatch.setattr(rounds.Run, "would_gain", lambda run: True)
    with pytest.warns(UserWarning, match="partial"):
        result = pp.fit(base_table(30, noise=1), "y", **STANDARD)
    np.testing.assert_array_equal(
        result.trace["posterior"]["weight_value"], np.concatenate([each.weights for each in calls[0]])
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
