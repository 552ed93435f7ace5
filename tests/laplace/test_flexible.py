from dataclasses import replace

import numpy as np
from scipy import stats

import ppl_models as pp
from ppl_models.laplace import reestimation
from ppl_models.laplace.curvature import gauss_newton
from ppl_models.laplace.problem import Problem
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.rows import Rows
from tests.samples import base_table


def problem_and_weights(hidden, rows=60, rough=False):
    rng = np.random.default_rng(0)
    table = Rows(rng.normal(size=(2, rows)), rng.normal(size=(1, rows)))
    description = describe(Recipe(hidden=hidden, flexible=True), Layout(("a", "b"), (0, 1), ("y",)), table)
    hyper = rng.uniform(0.5, 1.5, len(description.priors))
    return Problem.of(description, table, hyper, rough), description.draw_weights(hyper, rng)


def test_the_objectives_gradient_matches_finite_differences():
    problem, weights = problem_and_weights((3,))
    rises = [
        problem.objective(weights + step)[0] - problem.objective(weights - step)[0]
        for step in 1e-6 * np.eye(len(weights))
    ]
    np.testing.assert_allclose(problem.objective(weights)[1], np.array(rises) / 2e-6, atol=1e-5)


def test_the_update_follows_the_evidences_slope_with_heavy_tails_and_shared_scales():
    problem, weights = problem_and_weights((3,))

    def factor(moved):
        return gauss_newton(moved, weights).factor(moved.precision(weights))

    def log_evidence(log_step):
        moved = replace(problem, hyper=problem.hyper * np.exp(log_step))
        return moved.log_likelihood(weights) + reestimation.log_occam_factor(moved, weights, factor(moved))

    assert {"all_inputs", "all_warps", "warp:a"} <= set(problem.description.hyper_names)
    rises = [log_evidence(step) - log_evidence(-step) for step in 1e-5 * np.eye(len(problem.hyper))]
    counted = reestimation.evidence_gradient(problem, weights, factor(problem), np.arange(60))
    np.testing.assert_allclose(counted.gradient, np.array(rises) / 2e-5, atol=1e-5)


def test_heavy_weights_have_the_stated_law():
    description, rng = problem_and_weights((50,))[0].description, np.random.default_rng(1)
    hyper = np.ones(len(description.priors))
    drawn = np.array([description.draw_weights(hyper, rng) for _ in range(20)])
    raw = stats.norm.rvs(size=100_000, random_state=rng)
    expected = raw * np.sqrt(1 + raw**2) / 2 / np.sqrt(2)
    assert stats.ks_2samp(drawn[:, description.network.heavy].ravel(), expected).pvalue > 1e-3
    np.testing.assert_allclose(description.from_raw(description.to_raw(drawn, hyper), hyper), drawn)


def test_a_sketched_and_compact_posterior_has_nearly_the_exact_error_bars():
    (exact, weights), rough = problem_and_weights((16, 16), 900), problem_and_weights((16, 16), 900, True)[0]
    gradients = exact.description.network.output_gradients(exact.run(weights, slice(50)), 0)
    curvature = gauss_newton(exact, weights).matrix + np.diag(exact.precision(weights))
    expected = np.einsum("kr,kr->r", gradients, np.linalg.solve(curvature, gradients))
    spread = gauss_newton(rough, weights).covariance(rough.precision(weights))
    assert len(spread.compact().strength) < len(spread.strength) < len(weights) / 2
    for each, tolerance in ((spread, 0.02), (spread.compact(), 0.15)):
        np.testing.assert_allclose(each.of_outputs(gradients[None])[0, 0], expected, rtol=tolerance)


def test_a_warp_finds_a_step_that_the_plain_prior_blurs():
    def stepped(rows, seed):
        table = base_table(rows, seed)
        return table.assign(y=np.floor(table["x1"] + 0.5) + np.random.default_rng(seed).normal(0, 0.1, rows))

    plain, flexible = (
        pp.laplace.fit(stepped(300, 0), "y", hidden=(), flexible=each).score(stepped(1000, 1))["rmse"]
        for each in (False, True)
    )
    assert flexible < 0.85 * plain
