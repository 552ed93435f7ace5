import numpy as np
import pytest

import ppl_models as pp
from ppl_models.model.network import Network
from ppl_models.model.terms import Blueprint
from tests.samples import SMALL, base_table


def network(inputs=3, hidden=(4, 3), outputs=2, **options):
    return Network.of(
        Blueprint(tuple(f"x{i}" for i in range(inputs)), tuple(range(inputs)), hidden, outputs, **options)
    )


def test_mackays_network_has_his_five_classes():
    shape = network(10, (10, 10), 1, regularisation="layer", direct="separate")
    sizes = dict(zip(shape.classes, shape.sum_by_class(np.ones(shape.size)), strict=True))
    assert sizes == {"inputs": 100, "biases": 10, "layer_2": 110, "output": 11, "direct": 10}


def test_coupled_direct_connections_share_their_inputs_scale():
    shape = network(direct="coupled")
    assert shape.sum_by_class(np.ones(shape.size))[shape.classes.index("input:x1")] == 4 + 2
    assert network(regularisation="shared").classes == ("weights",)


@pytest.mark.parametrize("hidden", [(), (4,), (4, 3, 2)])
def test_gradients_match_finite_differences(hidden):
    rng, shape = np.random.default_rng(0), network(hidden=hidden, direct="separate")
    weights, x, cotangent = rng.normal(size=shape.size), rng.normal(size=(3, 5)), rng.normal(size=(2, 5))
    rises = np.array(
        [
            shape.run(weights + step, x).outputs - shape.run(weights - step, x).outputs
            for step in 1e-6 * np.eye(shape.size)
        ]
    )
    expected, values = (rises * cotangent).sum(axis=1) / 2e-6, shape.run(weights, x)
    np.testing.assert_allclose(shape.pull_back(values, cotangent, by_row=True), expected, atol=1e-7)
    np.testing.assert_allclose(shape.pull_back(values, cotangent), expected.sum(axis=1), atol=1e-7)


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
