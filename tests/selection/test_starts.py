from types import SimpleNamespace

import numpy as np

from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.rows import Rows
from ppl_models.sampling.chains import ChainPlan, prior_start, run_chain
from ppl_models.sampling.nuts import Nuts
from ppl_models.selection.starts import chain_start

RNG = np.random.default_rng(0)
ROWS = Rows(RNG.normal(size=(2, 30)), RNG.normal(size=(1, 30)))
MODEL = describe(Recipe(hidden=(3, 2)), Layout(("a", "b"), (0, 1), ("y",)), ROWS)
SOUND_TRIAL = SimpleNamespace(typical_residual=np.array([0.01]))


def test_a_chain_runs_from_a_member_whose_weights_all_decayed():
    weights, hyper = prior_start(MODEL, 0)
    start = chain_start(MODEL, np.zeros_like(weights), hyper, SOUND_TRIAL, MODEL, 0)
    assert np.all(start[0] != 0)
    assert np.all(run_chain(ChainPlan(MODEL, ROWS, Nuts(20, 10, 4), start, 0)).weights.std(axis=0) > 0)


def test_weights_in_use_start_where_the_member_left_them():
    weights, hyper = prior_start(MODEL, 0)
    np.testing.assert_array_equal(chain_start(MODEL, weights, hyper, SOUND_TRIAL, MODEL, 1)[0], weights)
