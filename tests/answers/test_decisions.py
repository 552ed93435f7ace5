import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ppl_models as pp
from tests.samples import class_table


@pytest.fixture(scope="module")
def exact(linear):
    return pp.laplace.fit(linear.frame, "y", **linear.options)


def test_newsvendor(linear, exact):
    decided, z = exact.decide(linear.new, over=1, under=3), stats.norm.ppf(0.75)
    np.testing.assert_allclose(decided["action"], linear.mean + z * linear.sd, atol=1e-7)
    np.testing.assert_allclose(decided["expected_cost"], 4 * linear.sd * stats.norm.pdf(z), rtol=2e-3)


def test_squared_cost_chooses_the_mean(linear, exact):
    decided = exact.decide(linear.new, lambda action, outcome: (action - outcome) ** 2)
    np.testing.assert_allclose(decided["action"], linear.mean, atol=0.02)
    np.testing.assert_allclose(decided["expected_cost"], linear.sd**2, rtol=5e-3)


def test_probability_of_passing_a_threshold(linear, exact):
    np.testing.assert_allclose(
        exact.probability_above(linear.new, 0.4)["p_above"],
        stats.norm.sf(0.4, linear.mean, linear.sd),
        atol=1e-8,
    )


def test_two_class_threshold_and_referral(classifier):
    rows = class_table(300, seed=1)
    p = classifier.predict(rows)["p_yes"]
    costs = {"wait": {"no": 0, "yes": 4}, "treat": {"yes": 0, "no": 1}}
    assert ((classifier.decide(rows, costs)["action"] == "treat") == (p > 0.2)).all()
    assert ((classifier.decide(rows, refer=0.25)["action"] == "refer") == p.between(0.25, 0.75)).all()


def test_growing_risk_aversion_tends_to_minimax(classifier):
    rows, costs = class_table(100, seed=1), {"gamble": {"no": 0, "yes": 10}, "insure": {"no": 3, "yes": 3}}
    shares = [
        (classifier.decide(rows, costs, risk_aversion=aversion)["action"] == "insure").mean()
        for aversion in (0, 0.3, 50, np.inf)
    ]
    assert shares[0] < shares[1] < shares[2] == shares[3] == 1


def test_a_very_uncertain_prediction_tends_to_the_base_rate():
    table = pd.DataFrame({"x": np.repeat([-1.0, 1.0], 100), "y": np.tile(np.arange(100) < 35, 2)})
    fit, far = pp.laplace.fit(table, "y", hidden=(), priors={"scales": 5.0}), pd.DataFrame({"x": [1e4]})
    assert fit.predict(far)["p_True"].item() == pytest.approx(0.5, abs=0.005)
    assert fit.predict(far, moderation="base-rate")["p_True"].item() == pytest.approx(0.35, abs=0.005)


def test_another_population_follows_bayes_rule(classifier):
    rows, trained = class_table(20, seed=1), (class_table()["y"] == "yes").mean()
    p = classifier.predict(rows)["p_yes"]
    odds = p / (1 - p) * (0.05 / 0.95) / (trained / (1 - trained))
    np.testing.assert_allclose(classifier.predict(rows, base_rates={"yes": 0.05})["p_yes"], odds / (1 + odds))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"costs": {"act": {"no": 1}}}, "one column for each true class"),
        ({"over": 1, "under": 2}, "applies to numbers"),
        ({"base_rates": {"maybe": 0.2}}, "'maybe'"),
    ],
)
def test_bad_decisions_are_explained(classifier, options, cause):
    with pytest.raises(pp.InputError, match=cause):
        classifier.decide(class_table(), **options)
