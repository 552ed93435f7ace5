from itertools import product

import numpy as np
import pandas as pd
import pytest

import ppl_models as pp
from tests.samples import base_table

GRID = pd.DataFrame(product(range(7), repeat=2), columns=["a", "b"])


def on_grid(rows, noise):
    tried = GRID.sample(rows, random_state=0)
    height = -((tried["a"] - 3) ** 2) - (tried["b"] - 4) ** 2
    return tried.assign(y=height + np.random.default_rng(0).normal(0, noise, rows))


def repeats(suggested, tried):
    return len(suggested.merge(tried, on=["a", "b"]))


@pytest.mark.parametrize("rows", [15, 40])
@pytest.mark.parametrize("candidates", [None, GRID], ids=["searched", "given"])
def test_without_noise_no_experiment_is_repeated(rows, candidates):
    tried = on_grid(rows, 0.01)
    fit = pp.laplace.fit(tried, "y", hidden=(4,), members=1, start="tight", rounds=15)
    assert repeats(fit.suggest(6, "maximise", candidates), tried) == 0
    assert repeats(fit.suggest(49 - rows + 2, "maximise", GRID), tried) == 2


def test_with_noise_the_best_may_be_tried_again():
    tried = pd.concat([on_grid(45, 3), on_grid(10, 0)])
    assert repeats(pp.laplace.fit(tried, "y", hidden=(4,), members=1).suggest(3, "maximise", GRID), tried) > 0


def test_a_limit_that_nothing_meets_is_said_and_approached():
    table = base_table().assign(
        cost=lambda frame: 10 + frame["x2"] + np.random.default_rng(1).normal(0, 0.1, 120)
    )
    fit = pp.laplace.fit(table, ["y", "cost"], hidden=())
    with pytest.warns(pp.TableWarning, match="limits on 'cost' cannot be met"):
        suggested = fit.suggest(3, "maximise", target="y", limits={"cost": (None, 5)})
    assert suggested["x2"].max() < -1.8


def test_an_input_named_like_a_prediction_keeps_its_column():
    fit = pp.laplace.fit(base_table().rename(columns={"x2": "upper"}), "y", hidden=())
    suggested = fit.suggest(3, "maximise", bounds={"upper": (0.1, 0.2)})
    assert suggested["upper"].between(0.1, 0.2).all()
    np.testing.assert_allclose(suggested["predicted_upper"], fit.predict(suggested[["x1", "upper"]])["upper"])
