import numpy as np

from ppl_models.model.inputs import Inputs
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.model.transfer import transfer
from ppl_models.rows import Rows
from ppl_models.sampling.starting import prior_start


def test_a_wider_network_with_varying_noise_starts_at_the_same_function():
    rng, layout = np.random.default_rng(0), Layout(("a", "b"), (0, 1), ("y",))
    x, y = rng.normal(size=(2, 20)), rng.normal(size=(1, 20))
    source = describe(Recipe(hidden=(3, 2)), layout, Rows(x, y))
    target = describe(Recipe(hidden=(6, 5), family="student", noise="varying"), layout, Rows(x, y))
    weights, hyper = prior_start(source, 0)
    moved, _ = transfer(source, target, weights, hyper, 1)
    np.testing.assert_allclose(
        target.network.run(moved, Inputs(x)).outputs[:1], source.network.run(weights, Inputs(x)).outputs
    )
