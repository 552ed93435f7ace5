import numpy as np
import pytest

import ppl_models as pp
from ppl_models.laplace.curvature import curvature_by, gauss_newton, hessian
from ppl_models.laplace.evidence import log_symmetry
from ppl_models.laplace.problem import Problem
from ppl_models.model.inputs import Inputs
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.rows import Rows
from tests.samples import class_table


def problem_and_weights(recipe, exact_fit=False):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 60)), rng.normal(size=(1, 60))
    description = describe(recipe, Layout(("a", "b"), (0, 1), ("y",)), Rows(x, y))
    weights = rng.normal(size=description.network.size) / 2
    if exact_fit:
        y = description.outcome.warps[0].to_user(description.network.run(weights, Inputs(x)).outputs)
    return Problem.of(description, Rows(x, y), np.full(len(description.priors), 0.7)), weights


@pytest.mark.parametrize(
    "recipe", [Recipe(hidden=(3, 2)), Recipe("student", "varying", hidden=(3,), direct="separate")]
)
def test_exact_products_match_differences(recipe):
    problem, weights = problem_and_weights(recipe)
    np.testing.assert_allclose(
        hessian(problem, weights, "exact"), hessian(problem, weights, "differences"), atol=1e-5
    )


def test_gauss_newton_is_exact_when_residuals_vanish():
    problem, weights = problem_and_weights(Recipe(hidden=(3, 2)), exact_fit=True)
    np.testing.assert_allclose(
        gauss_newton(problem, weights).matrix, hessian(problem, weights, "exact"), atol=1e-9
    )


def test_negative_eigenvalues_are_clipped_and_counted():
    problem, weights = problem_and_weights(Recipe(hidden=(3,)))
    curvature, clipped = curvature_by("exact", problem, weights)
    assert clipped == np.sum(np.linalg.eigvalsh(hessian(problem, weights, "differences")) < -1e-4) > 0
    assert np.linalg.eigvalsh(curvature.matrix).min() > -1e-9


def test_all_three_give_one_evidence_for_logistic_regression():
    found = [
        pp.laplace.fit(class_table(), "y", hidden=(), curvature=way).log_evidence
        for way in ("gauss-newton", "exact", "differences")
    ]
    assert np.ptp(found) < 1e-6


def test_symmetry_factor():
    assert log_symmetry((8,)) == pytest.approx(np.log(40320 * 256))
