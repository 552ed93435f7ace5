import math

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.linear_model import BayesianRidge

import ppl_models as pp
from ppl_models.laplace.member import Training, train
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import Fixed
from ppl_models.model.network import Network
from ppl_models.model.terms import Blueprint
from ppl_models.outcomes import Classes, Continuous
from ppl_models.outcomes.warp import Warp
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from tests.samples import LinearModel


@pytest.mark.parametrize("shape", [(30, 3), (12, 40)], ids=["by weights", "by rows"])
def test_linear_model_matches_the_closed_form(shape):
    exact = LinearModel(*shape)
    fit = pp.laplace.fit(exact.frame, "y", **exact.options)
    predicted, evidence = fit.predict(exact.new), fit.evidence
    np.testing.assert_allclose(fit.weights[0], exact.weights, rtol=0, atol=1e-8)
    for name in ("mean", "sd", "mean_sd"):
        np.testing.assert_allclose(predicted[name], getattr(exact, name), rtol=0, atol=1e-8)
    np.testing.assert_allclose(
        predicted["upper"], stats.norm.ppf(0.95, exact.mean, exact.sd), rtol=0, atol=1e-8
    )
    likelihood = stats.norm.logpdf(exact.y, exact.design @ exact.weights, 0.5).sum()
    gamma = np.trace(np.eye(len(exact.prior)) - exact.covariance @ np.linalg.inv(exact.prior))
    found = (
        evidence.log_evidence,
        evidence.log_likelihood,
        evidence.log_occam_factor,
        evidence.entropy,
        evidence.gamma,
        evidence.description_length,
    )
    expected = (
        exact.log_evidence,
        likelihood,
        exact.log_evidence - likelihood,
        stats.multivariate_normal(cov=exact.covariance).entropy(),
        gamma,
        -exact.log_evidence / math.log(2),
    )
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


def test_one_weight_example():
    alpha, s, t1 = 2.0, 0.6, 1.7
    description = Description(
        Network.of(
            Blueprint(columns=("x",), column_of_feature=(0,), hidden=(), outputs=1, regularisation="shared")
        ),
        Continuous("normal", (Warp(),), (0.0,)),
        ("t",),
        (Fixed(alpha**-0.5), Fixed(s)),
    )
    x = np.zeros((1, 1))  # Only the bias acts.
    member = train(description, Rows(x, np.array([[t1]])), Training(), 0)
    found = Posterior(
        (Ensemble.equal(description, member.weights[None], member.hyper[None], (member.covariance,)),)
    ).summary(x, 0.9)
    assert found["mean"].item() == pytest.approx(t1 / (1 + alpha * s**2), abs=1e-10)
    assert found["sd"].item() ** 2 == pytest.approx(s**2 + 1 / (1 / s**2 + alpha), abs=1e-10)


def test_evidence_gradient_matches_finite_differences(linear):
    values = {"input:x0": 0.3, "input:x1": 2.0, "input:x2": 0.8, "biases": 0.5, "noise:y": 0.4}

    def fitted(name="biases", factor=1.0):
        return pp.laplace.fit(linear.frame, "y", hidden=(), priors=values | {name: values[name] * factor})

    for name, gradient in fitted().hyperparameters()["gradient"].items():
        rise = fitted(name, np.exp(1e-4)).log_evidence - fitted(name, np.exp(-1e-4)).log_evidence
        assert gradient == pytest.approx(rise / 2e-4, abs=1e-5)


def test_integrated_evidence_and_error_bar_match_quadrature():
    exact, prior = LinearModel(rows=80), pp.HalfStudentT(3, 0.5)
    fit = pp.laplace.fit(exact.frame, "y", hidden=(), priors={"scales": 0.8})
    logs = np.linspace(-2, 1, 150)
    signal = exact.design @ exact.prior @ exact.design.T
    joint = [
        stats.multivariate_normal(cov=signal + np.exp(2 * log) * np.eye(80)).logpdf(exact.y)
        + prior.log_density(np.exp(log))
        for log in logs
    ]
    assert fit.evidence.log_integrated_evidence == pytest.approx(
        special.logsumexp(joint) + np.log(logs[1] - logs[0]), abs=0.02
    )
    assert fit.hyperparameters().loc["noise:y", "log_sd"] == pytest.approx(
        np.sqrt(np.cov(logs, aweights=special.softmax(joint), ddof=0)), rel=0.03
    )


def test_matches_bayesian_ridge(linear):
    vague = pp.GammaPrecision(1e-6, 1e-6)
    fit = pp.laplace.fit(
        linear.frame,
        "y",
        hidden=(),
        regularisation="layer",
        priors={"inputs": vague, "noise": vague, "biases": 1e-6},
        tolerance=1e-7,
        rounds=300,
    )
    ridge = BayesianRidge(fit_intercept=False, tol=1e-10).fit(linear.design[:, :3], linear.y)
    mean, sd = ridge.predict(linear.new.to_numpy(), return_std=True)
    np.testing.assert_allclose(fit.predict(linear.new)[["mean", "sd"]].T, [mean, sd], atol=1e-5)


def test_joint_maximisation_divides_by_n_and_the_evidence_by_n_less_gamma():
    exact = LinearModel(rows=20, inputs=8)
    for way, spent in (("joint", 0), ("evidence", 1)):
        fit = pp.laplace.fit(
            exact.frame,
            "y",
            hidden=(),
            priors={"scales": 3.0, "noise": pp.LogNormal(1, 1e4)},
            hyperparameters=way,
            tolerance=1e-7,
            rounds=300,
        )
        squares = np.sum((fit.model.outcome.warps[0].to_model(exact.y) - exact.design @ fit.weights[0]) ** 2)
        assert fit.hyperparameters().loc["noise:y", "value"] ** 2 == pytest.approx(
            squares / (20 - spent * fit.evidence.gamma), rel=1e-4
        )


@pytest.mark.parametrize("way", ["perturbed", "gaussian"])
def test_draws_have_the_linear_models_covariance(linear, way):
    fit, count = pp.laplace.fit(linear.frame, "y", **linear.options), 2000
    drawn = (
        (fit.perturbed(count) if way == "perturbed" else fit)
        .draws(linear.new, count, kind="function")
        .to_numpy()
    )
    assert np.abs((drawn.mean(axis=0) - linear.mean) / linear.mean_sd).max() < 4 / np.sqrt(count)
    assert np.abs(
        (np.cov(drawn.T) - linear.function_covariance) / np.outer(linear.mean_sd, linear.mean_sd)
    ).max() < 4 * np.sqrt(2 / count)


def test_prior_draws_have_the_priors_variance(linear):
    drawn = pp.laplace.fit(linear.frame, "y", **linear.options).draws(
        linear.frame[:4], 3000, kind="function", prior=True
    )
    np.testing.assert_allclose(
        drawn.var("draw"),
        (linear.design @ linear.prior @ linear.design.T).diagonal()[:4],
        rtol=4 * np.sqrt(2 / 3000),
    )


def test_output_covariance_is_that_of_joint_draws():
    fit, row = (
        pp.laplace.fit(pp.examples.robot_arm(60), ["y1", "y2"], members=2, cores=1),
        pd.DataFrame({"x1": [0.0], "x2": [3.5]}),
    )
    for noise, kind in ((False, "function"), (True, "observation")):
        stated = fit.covariance(row, noise=noise)[0]
        drawn = np.cov(fit.draws(row, 4000, kind=kind).to_numpy()[:, 0].T)
        assert np.abs(
            (drawn - stated) / np.sqrt(np.outer(stated.diagonal(), stated.diagonal()))
        ).max() < 4 * np.sqrt(2 / 4000)


def test_moderation_matches_quadrature():
    expected = stats.norm(1.5, 2).expect(special.expit)
    assert Classes("bernoulli", (0.5, 0.5)).moderated(np.array([[[1.5]]]), np.array([[[[4.0]]]]))[
        0, 1, 0
    ] == pytest.approx(expected, abs=0.01)
    three = Classes("categorical", (0.3, 0.3, 0.4)).moderated(
        np.array([[[0.0], [1.5], [-50]]]),
        np.diag([1.0, 3, 1])[None, :, :, None],
    )
    assert three[0, 1, 0] == pytest.approx(expected, abs=0.01)
