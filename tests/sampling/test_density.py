from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import ppl_models as pp
from ppl_models.arrays import level_codes
from ppl_models.model.network import Network
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.model.terms import Blueprint
from ppl_models.rows import Rows
from ppl_models.sampling import kernels
from ppl_models.sampling.coordinates import Coordinates
from ppl_models.sampling.density import compile_density
from ppl_models.sampling.graph import build_model
from ppl_models.sampling.sampler import Easing
from ppl_models.sampling.starting import prior_start
from ppl_models.sampling.wiring import WiredNetwork
from ppl_models.timeline import Timeline

MIXED_PRIORS = {"input:a": pp.LogNormal(1, 0.5), "biases": pp.GammaPrecision(2, 3), "output": 0.7}
HURDLE = {"bounds": (0, np.inf), "heaps": (0,), "hurdled": True, "hidden": (4,)}
CASES = {
    "normal": (Recipe(hidden=(5, 3)), 0),
    "student, varying": (Recipe("student", "varying", hidden=(4,), floor=(0.1,)), 0),
    "laplace": (Recipe("laplace", hidden=()), 0),
    "power, heavy weights": (Recipe("power", hidden=(4,), weight_power=1.3), 0),
    "gamma": (Recipe("gamma", hidden=(4,)), 0),
    "poisson": (Recipe("poisson", hidden=(4,)), 0),
    "negative binomial": (Recipe("negative-binomial", hidden=(4,)), 0),
    "bernoulli, direct, mixed priors": (
        Recipe("classes", hidden=(4,), direct="separate", priors=MIXED_PRIORS),
        2,
    ),
    "flexible": (
        Recipe("student", "varying", floor=(0.1,), hidden=(5, 3), flexible=True, ramps=5, channels=2),
        0,
    ),
    "flexible, direct": (Recipe("poisson", hidden=(4,), direct="coupled", flexible=True), 0),
    "flexible classes": (Recipe("classes", hidden=(4,), flexible=True), 3),
    "categorical": (Recipe("classes", hidden=(4,)), 3),
    "grouped in time": (Recipe("student", "varying", floor=(0.1,), hidden=(5, 3), flexible=True), 0),
    "grouped series, holidays": (Recipe("student", "varying", hidden=(5, 3), flexible=True), 0),
    "grouped classes": (Recipe("classes", hidden=(4,), flexible=True), 3),
    "grouped, direct": (Recipe("poisson", hidden=(4,), direct="coupled", flexible=True), 0),
    "ordinal": (Recipe("ordinal", hidden=(4,)), 5),
    "binomial": (Recipe("binomial", hidden=(4,)), 0),
    "beta-binomial": (Recipe("beta-binomial", hidden=(4,)), 0),
    "beta": (Recipe("beta", bounds=(-1, 9), hidden=(4,)), 0),
    "beta with ends": (Recipe("beta", bounds=(0, 8), heaps=(0, 8), hurdled=True, hidden=(4,)), 0),
    "hurdle, sized, weighted": (Recipe("gamma", **HURDLE), 0),
    "count hurdle, sized": (Recipe("negative-binomial", **HURDLE), 0),
    "log-normal hurdle": (Recipe("normal", "varying", (0,), **HURDLE), 0),
    "poisson, sized": (Recipe("poisson", hidden=(4,)), 0),
    "one-sided tail": (Recipe("skewed", "varying", spikes=((0.1, 2.0),), hidden=(4,)), 0),
    "hurdle, one-sided tail": (
        Recipe("skewed", "varying", (0,), spikes=((0.1, 2.0),), knees=(9,), **HURDLE),
        0,
    ),
    "two related targets": (Recipe("student", "varying", hidden=(4,), target_weights=(0.4, 0.9)), 0),
    "two related targets, weighted, censored": (Recipe(hidden=(4,), target_weights=(0.4, 0.9)), 0),
    "heaped, weighted": (Recipe("normal", bounds=(0, 8), heaps=(0, 8), hidden=(4,)), 0),
    **{
        f"{family}, censored": (Recipe(family, hidden=(4,)), 0)
        for family in ("normal", "student", "laplace", "power", "gamma")
    },
}


def case(name):
    (recipe, classes), rng = CASES[name], np.random.default_rng(0)
    targets = ("y", "z") if recipe.target_weights else ("y",)
    shape = (len(targets), 37)
    rows = Rows(
        rng.normal(size=(2, 37)),
        rng.integers(recipe.family == "gamma" and not recipe.hurdled, classes or 9, shape).astype(float),
        sizes=rng.integers(8, 20, 37).astype(float)
        if "sized" in name or recipe.outcome.size_role == "trials"
        else None,
        weights=rng.uniform(0.5, 3, 37) if "weighted" in name else None,
        censoring=rng.integers(-1, 2, shape) if "censored" in name else None,
    )
    layout = Layout(("a", "b"), (0, 1), targets, tuple("abcde"[:classes]))
    if "grouped" in name:
        rows = replace(rows, x=np.vstack([rows.x, level_codes(rng.integers(4, size=37))]))
        layout = replace(layout, columns=("a", "b", "c"), column_of_feature=(0, 1, 2), groups=(2,), time=1)
    if "series" in name:
        rows = replace(rows, x=np.vstack([rows.x, rng.uniform(size=(3, 37)) < 0.4]))
        layout = replace(
            layout,
            column_of_feature=(0, 1, 2, 1, 1, 1),
            holidays=((3, 4, 5),),
            timeline=Timeline(1, -2.0, 0.2, series=(2,)),
        )
    description = describe(recipe, layout, rows)
    return description, rows, Coordinates(description).flatten(*prior_start(description, 1))


def plain_model(description, rows, point):
    model, pieces = (
        build_model(description, rows),
        np.split(point, Coordinates(description).ends[1:-1]),
    )
    return model, {value.name: piece for value, piece in zip(model.value_vars, pieces, strict=True)}


def numpy_log_density(description, rows, point):
    weights, hyper = Coordinates(description).unflatten(point)
    p, fit = (
        description.weight_power,
        description.log_likelihood(weights[None], hyper[None], rows).sum(),
    )
    # The sampler moves in log precision where the prior is on a precision.
    hyperprior = sum(
        prior.log_density(value) - np.log(2) * (prior.family == "gamma_precision")
        for prior, value in zip(description.priors, hyper, strict=True)
    )
    return fit + hyperprior + stats.gennorm(p, scale=p ** (1 / p)).logpdf(point[: len(weights)]).sum()


@pytest.mark.parametrize("name", CASES)
def test_pymc_model_matches_the_numpy_arithmetic(name):
    description, rows, point = case(name)
    model, values = plain_model(description, rows, point)
    assert model.compile_logp(mode="FAST_COMPILE")(values) == pytest.approx(
        numpy_log_density(description, rows, point), abs=1e-4 if "censored" in name else 1e-6
    )


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("normal", "numba"),
        ("flexible", "numba"),
        ("grouped series, holidays", "numba"),
        ("flexible classes", "numba"),
        ("flexible, direct", "numba"),
        ("bernoulli, direct, mixed priors", "numba"),
        ("grouped in time", "numba"),
        ("grouped classes", "numba"),
        ("grouped, direct", "numba"),
        ("student, censored", "numba"),
        ("flexible", "jax"),
        ("hurdle, sized, weighted", "jax"),
    ],
)
@pytest.mark.slow_except(
    "normal-numba",
    "flexible-numba",
    "flexible classes-numba",
    "grouped in time-numba",
    "grouped classes-numba",
    "flexible-jax",
)
def test_compiled_density_and_gradient(name, backend):
    description, rows, point = case(name)
    value, gradient = compile_density(description, rows, backend)(point)
    rises = [
        numpy_log_density(description, rows, point + step)
        - numpy_log_density(description, rows, point - step)
        for step in 1e-6 * np.eye(len(point))
    ]
    assert value == pytest.approx(numpy_log_density(description, rows, point), rel=1e-5)
    tolerance = 1e-3 if "censored" in name else 1e-5  # The slope in a shape comes from a grid of that step.
    np.testing.assert_allclose(gradient, np.array(rises) / 2e-6, atol=tolerance * np.abs(gradient).max())


def test_tuned_path_matches_double_precision_pt_tanh():
    description, rows, point = case("normal")
    model, values = plain_model(description, rows, point)
    value, gradient = compile_density(description, rows)(point)
    assert value == pytest.approx(model.compile_logp(mode="FAST_COMPILE")(values), rel=1e-5)
    np.testing.assert_allclose(
        gradient, model.compile_dlogp(mode="FAST_COMPILE")(values), atol=1e-5 * np.abs(gradient).max()
    )


@pytest.mark.parametrize("name", ["flexible", "grouped in time", "student, censored"])
@pytest.mark.slow_except("flexible")
def test_a_batch_gives_the_prior_and_its_own_rows_likelihood_scaled_up(name):
    description, rows, point = case(name)
    density, batches = (
        compile_density(description, rows),
        np.split(np.random.default_rng(0).permutation(37), [9]),
    )
    (value, gradient), each = density(point), [density(point, batch) for batch in batches]
    weights, hyper = Coordinates(description).unflatten(point)
    by_row = description.log_likelihood(weights[None], hyper[None], rows)[0]
    assert each[0][0] == pytest.approx(value - by_row.sum() + 37 * by_row[batches[0]].mean(), rel=1e-4)
    np.testing.assert_allclose(
        (9 * each[0][1] + 28 * each[1][1]) / 37, gradient, atol=1e-5 * np.abs(gradient).max()
    )


def test_a_blur_is_a_higher_noise_floor():
    description, rows, point = case("flexible")
    blurred = replace(description, outcome=replace(description.outcome, floor=(np.hypot(0.1, 0.4),)))
    value = compile_density(description, rows)(point, None, Easing(blur=0.4))[0]
    assert value == pytest.approx(numpy_log_density(blurred, rows, point), rel=1e-5)


@pytest.mark.parametrize("rows", [1, 64, 65, 500])
@pytest.mark.parametrize("levels", [0, 12])
@pytest.mark.parametrize("sizes", [(1, 1), (3, 7, 2), (8, 16, 16, 1), (2, 21, 3, 9, 6)])
def test_kernels_match_numpy(rows, sizes, levels):
    """The network is flexible, and reads numbers and a category's centred indicators."""
    rng = np.random.default_rng(0)
    indicators = np.sqrt(2) * ((rng.integers(max(levels, 1), size=600) == np.arange(levels)[:, None]) - 0.1)
    x = np.vstack([indicators[:1], -indicators[1:2], 3 * rng.normal(size=(sizes[0], 600)), indicators[2:]])
    shape = {"hidden": sizes[1:-1], "outputs": sizes[-1], "ramps": 7, "channels": 3}
    network = Network.of(
        Blueprint(columns=("x",), column_of_feature=(0,) * len(x), flexible=True, x=x, **shape)
    )
    wired, batch = WiredNetwork.of(network, x), rng.permutation(600)[:rows]
    assert len(wired.indexed) == (levels if network.hidden else 0)
    weights, cotangent = rng.normal(size=network.size) / 2, rng.normal(size=(sizes[-1], rows))
    run, arguments = (
        network.run(weights, network.prepare(x[:, batch])),
        (wired.wiring, wired.encode(x), batch),
    )
    (outputs, *kept), expected = kernels.forward(weights, *arguments), network.pull_back(run, cotangent)
    np.testing.assert_allclose(outputs, run.outputs, atol=2e-4)
    gradient = kernels.backward(cotangent, *kept, *arguments, len(weights))
    np.testing.assert_allclose(gradient, expected, atol=1e-4 * np.abs(expected).max())
