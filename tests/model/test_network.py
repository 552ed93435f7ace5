import numpy as np
import pytest

import ppl_models as pp
from ppl_models.arrays import level_codes
from ppl_models.model.assumptions import plain_recipe
from ppl_models.model.network import Network
from ppl_models.model.recipe import Layout, describe
from ppl_models.model.terms import Blueprint
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.timeline import Timeline
from tests.samples import SMALL, base_table


def network(inputs=3, hidden=(4, 3), outputs=2, **options):
    return Network.of(
        Blueprint(
            columns=tuple(f"x{i}" for i in range(inputs)),
            column_of_feature=tuple(range(inputs)),
            hidden=hidden,
            outputs=outputs,
            **options,
        )
    )


def test_mackays_network_has_his_five_classes():
    shape = network(10, (10, 10), 1, regularisation="layer", direct="separate")
    sizes = dict(zip(shape.classes, shape.sum_by_class(np.ones(shape.size)), strict=True))
    assert sizes == {"inputs": 100, "biases": 10, "layer_2": 110, "output": 11, "direct": 10}


def test_coupled_direct_connections_share_their_inputs_scale():
    shape = network(direct="coupled")
    assert shape.sum_by_class(np.ones(shape.size))[shape.classes.index("input:x1")] == 4 + 2
    assert network(regularisation="shared").classes == ("weights",)


@pytest.mark.parametrize("flexible", [False, True])
@pytest.mark.parametrize("hidden", [(), (4,), (4, 3, 2)])
def test_derivatives_match_finite_differences(hidden, flexible):
    rng = np.random.default_rng(0)
    shape = network(
        hidden=hidden, direct="separate", flexible=flexible, channels=2, x=rng.normal(size=(3, 50))
    )
    weights, x, cotangent = (
        rng.normal(size=shape.size),
        shape.prepare(rng.normal(size=(3, 5))),
        rng.normal(size=(2, 5)),
    )
    rises = np.array(
        [
            shape.run(weights + step, x).outputs - shape.run(weights - step, x).outputs
            for step in 1e-6 * np.eye(shape.size)
        ]
    )
    expected, values = (rises * cotangent).sum(axis=1) / 2e-6, shape.run(weights, x)
    np.testing.assert_allclose(shape.pull_back(values, cotangent, by_row=True), expected, atol=1e-7)
    np.testing.assert_allclose(shape.pull_back(values, cotangent), expected.sum(axis=1), atol=1e-7)
    step = rng.normal(size=shape.size)
    np.testing.assert_allclose(
        shape.linearised(values, step) - values.outputs, rises.T.dot(step).T / 2e-6, atol=1e-6
    )
    np.testing.assert_allclose(shape.run_many(np.array([step, weights]), x)[1], values.outputs)


def test_single_precision_draws_in_blocks_match_plain_runs_whatever_the_batch():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3, 700))
    shape = network(hidden=(16, 16), flexible=True, channels=2, x=x)
    draws = rng.normal(0, 0.3, (9, shape.size)).astype(np.float32)
    together = shape.run_many(draws, shape.prepare(x))
    plain = [shape.run(each.astype(float), shape.prepare(x)).outputs for each in draws]
    np.testing.assert_allclose(together, plain, atol=2e-6)
    np.testing.assert_allclose(
        shape.run_many(draws, shape.prepare(x[:, [5]])), together[..., [5]], atol=1e-12
    )


def test_a_warp_is_centred_and_level_beyond_the_data_even_with_ties():
    values = np.maximum(np.random.default_rng(0).normal(size=(1, 2000)), 0)
    shape = network(1, (), 1, flexible=True, x=values)
    warp = shape.terms[0]

    def bends(x):
        return warp.many_values(np.eye(warp.size), shape.prepare(x))[:, 0] - x

    np.testing.assert_allclose(bends(values).mean(axis=1), 0, atol=1e-12)
    assert np.mean(bends(values) ** 2) == pytest.approx(1)
    np.testing.assert_allclose(
        bends(np.array([[-5.0, 50]])), bends(np.array([[0, values.max()]])), atol=1e-12
    )


def test_inputs_of_few_values_get_no_warp():
    x = np.array([np.arange(40) % 4, np.arange(40) % 5], float)
    assert network(2, flexible=True, x=x).terms[0].features == (1,)


def test_any_hyperprior_can_be_overridden_and_is_printed():
    priors = {"input:x2": 0.25, "noise": pp.LogNormal(0.1, 1), "output": pp.GammaPrecision(2, 1)}
    result = pp.fit(base_table(), "y", **SMALL, priors=priors)
    printed = str(result.model)
    for line in (
        "input:x1 ~ HalfStudentT",
        "input:x2 ~ Fixed(value=0.25)",
        "biases ~ Half",
        "noise:y ~ LogNormal",
        "output ~ GammaPrecision",
    ):
        assert line in printed
    assert result.laplace.hyperparameters().loc["input:x2", "value"] == 0.25


def test_the_widest_table_gets_a_network_within_the_limit():
    layout, rows = (
        Layout(("a",), (0,) * 1000, ("y",)),
        Rows(*np.split(np.random.default_rng(0).normal(size=(1001, 30)), [1000])),
    )
    recipe = plain_recipe(Options(), layout, rows, (48, 48, 48))
    assert describe(recipe, layout, rows).network.hidden == (16, 48, 48)


@pytest.mark.parametrize("series", [False, True])
def test_derivatives_of_lookups_match_finite_differences(series):
    rng = np.random.default_rng(0)
    x = np.vstack(
        [rng.normal(size=(2, 60)), level_codes(rng.integers(5, size=60)), rng.uniform(size=(3, 60)) < 0.5]
    )
    paths = (
        {"timeline": Timeline(1, -2.0, 0.2, series=(2,)), "linked": rng.normal(size=(2, 60))}
        if series
        else {}
    )
    shape = network(
        6, direct="separate", flexible=True, x=x, groups=(2,), time=1, holidays=((3, 4, 5),), **paths
    )
    x[1, 0], x[2, 1] = 9.0, 0.0  # A later time, and a new level.
    weights, x, step = rng.normal(size=shape.size) / 2, shape.prepare(x[:, :6]), rng.normal(size=shape.size)
    run, cotangent = shape.run(weights, x), rng.normal(size=(2, 6))
    steps = 1e-6 * np.eye(shape.size)
    rises = (shape.run_many(weights + steps, x) - shape.run_many(weights - steps, x)) / 2e-6
    expected = (rises * cotangent).sum(axis=1)
    np.testing.assert_allclose(shape.pull_back(run, cotangent, by_row=True), expected, atol=1e-6)
    np.testing.assert_allclose(shape.pull_back(run, cotangent), expected.sum(axis=1), atol=1e-6)
    np.testing.assert_allclose(shape.linearised(run, step) - run.outputs, rises.T.dot(step).T, atol=1e-5)


def test_only_a_long_tailed_input_levels_off_far_from_the_data():
    rng = np.random.default_rng(0)
    x = np.array([rng.uniform(-1.7, 1.7, 500), rng.exponential(size=500) - 1])
    shape = network(2, (4,), 1, flexible=True, x=x)
    dense = shape.prepare(np.array([[2.0, 50.0], [2.0, 50.0]])).dense
    np.testing.assert_allclose(dense, [[2, 50], [2, 4]])
