import numpy as np
import pytest

import ppl_models as pp
from ppl_models.laplace.member import Training
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import ChainPlan, Target, run_chain
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.starting import prior_start
from ppl_models.selection.choice import choose
from ppl_models.selection.starts import chain_start
from ppl_models.selection.trials import Trials
from ppl_models.tables.folds import make_folds
from tests.samples import fit_unchecked, ridge_log_density
from workflows.simulated_outcomes import simulate

RNG = np.random.default_rng(0)
ROWS = Rows(RNG.normal(size=(2, 30)), RNG.normal(size=(1, 30)))
MODEL = describe(Recipe(hidden=(3, 2)), Layout(("a", "b"), (0, 1), ("y",)), ROWS)
TINY_ERRORS = np.array([0.01])


def test_a_chain_runs_from_a_member_whose_weights_all_decayed():
    weights, hyper = prior_start(MODEL, 0)
    start = chain_start(MODEL, (np.zeros_like(weights), hyper), TINY_ERRORS, Target(MODEL, ROWS), 0)
    assert np.all(start[0] != 0)
    assert np.all(
        run_chain(ChainPlan(Target(MODEL, ROWS), Nuts(20, 10, 4), start, 0)).weights.std(axis=1) > 0
    )


@pytest.mark.parametrize(
    ("noise", "errors", "kept"), [(0.5, 0.6, True), (0.05, 0.6, False), (0.001, 0.01, True)]
)
def test_a_member_is_passed_over_when_its_noise_is_far_below_the_held_out_errors(noise, errors, kept):
    weights, hyper = prior_start(MODEL, 0)
    hyper[-1] = noise
    assert (
        np.array_equal(
            chain_start(MODEL, (weights, hyper), np.array([errors]), Target(MODEL, ROWS), 1)[0], weights
        )
        == kept
    )


def choice_for(noise, training, start="laplace", curve=lambda x: np.sin(3 * x[0]) + x[1], **options):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, 120))
    rows = Rows(x, (curve(x) + noise * rng.normal(size=120))[None])
    layout = Layout(tuple("abcdef"), tuple(range(6)), ("y",))
    trials = Trials(layout, rows, make_folds(rows, np.zeros(120), 4, 0)[:2], Workers(), 0)
    return choose(Options(start=start, **options), Recipe(hidden=(12,)), trials, training, (16,))


def test_tight_starts_are_kept_on_precise_data_and_refused_where_they_memorise():
    training = Training("loose", 7, polish=1, rough=True)
    assert choice_for(0.01, training).starter.training.start == "tight"
    assert choice_for(1.0, training).training.start == "loose"


def test_explorers_start_at_tight_modes_only_on_nearly_exact_rows():
    def ripples(x):
        return 4 * x[1] + 0.2 * np.sin(3 * x[0])

    training = Training("loose", 7, polish=1, rough=True)
    exact, noisy = (choice_for(noise, training, "auto", ripples) for noise in (0.002, 1.0))
    assert exact.starter.training.start == "tight"
    assert (exact.recipe.hidden, exact.training.start) == ((16,), "loose")
    plain_nuts = choice_for(0.002, training, "auto", ripples, draws=100)
    for choice in (noisy, plain_nuts):
        assert (choice.starter, choice.recipe.hidden) == (None, (12,))


def test_no_member_starts_a_chain_when_even_the_loose_ones_overfit():
    overfitting = Training("tight", 30, joint=True)
    assert choice_for(1.0, overfitting).starter is None


def test_laplace_starts_on_diabetes_stay_level_with_a_line():
    table = pp.examples.load("diabetes").sample(frac=1, random_state=0)
    train, test = table[:150], table[150:]
    result = fit_unchecked(train, "progression", start="laplace", effort="quick", chains=2, tune=60, draws=50)
    assert result.score(test)["log_density"] > ridge_log_density(train, test, "progression") - 0.1


def test_a_classifier_whose_loose_members_stay_on_a_line_gets_tight_ones():
    train, fresh = simulate("weighted", 500, 0), simulate("weighted", 2000, 100)
    fit = pp.fit(train.table, "y", method="laplace", hidden=(6,), flexible=False, **train.options)
    truth = np.average(fresh.log_density, weights=fresh.table["count"])
    assert fit.score(fresh.table)["log_density"] > truth - 0.1  # A line is 0.18 behind.
