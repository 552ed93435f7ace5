"""With no hidden layer and wide priors, each outcome is a classical model, fitted here by other software."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import ppl_models as pp

ROWS = 3000
X = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["a", "b"])
DESIGN, F = sm.add_constant(X), (0.3 + 0.6 * X["a"] - 0.4 * X["b"]).to_numpy()
SIZES = np.random.default_rng(1).integers(1, 12, ROWS)
LOG_GAMMA = sm.families.Gamma(sm.families.links.Log())


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def fit(y, columns=None, **options):
    table = X.assign(y=y, **columns or {})
    return pp.laplace.fit(table, "y", hidden=(), priors={"scales": 100}, cores=1, **options), table


def assert_same_means(fitted, expected):
    """Ours average over the weights' doubt, which moves the outermost rows' by a percent or so."""
    model, table = fitted
    errors = np.abs(model.predict(table)["mean"] / np.asarray(expected) - 1)
    assert errors.median() < 0.002
    assert errors.max() < 0.03


def test_gamma(rng):
    y = rng.gamma(3, np.exp(F))
    assert_same_means(fit(y, likelihood="gamma"), sm.GLM(y, DESIGN, LOG_GAMMA).fit().predict())


def test_hurdle_of_amounts(rng):
    y = rng.gamma(3, np.exp(F)) * (rng.uniform(size=ROWS) < special.expit(1 + X["b"].to_numpy()))
    amount = sm.GLM(y[y > 0], DESIGN[y > 0], LOG_GAMMA).fit().predict(DESIGN)
    assert_same_means(fit(y, likelihood="hurdle"), sm.Logit(y > 0, DESIGN).fit(disp=0).predict() * amount)


def test_hurdle_of_counts(rng):
    y = rng.poisson(rng.gamma(4, np.exp(F))) * (rng.uniform(size=ROWS) < 0.6)
    parts = sm.Logit(y > 0, DESIGN), TruncatedLFNegativeBinomialP(y[y > 0], DESIGN[y > 0])
    best = sum(part.fit(disp=0, maxiter=200).llf for part in parts)
    assert fit(y, likelihood="hurdle")[0].evidence.log_likelihood == pytest.approx(best, abs=0.05)


def test_beta(rng):
    y = rng.beta(9 * special.expit(F), 9 * special.expit(-F))
    theirs, ours = BetaModel(y, DESIGN).fit(disp=0), fit(y, likelihood="beta")
    assert_same_means(ours, theirs.predict())
    assert ours[0].evidence.log_likelihood == pytest.approx(theirs.llf, abs=0.05)


def test_binomial(rng):
    y = rng.binomial(SIZES, special.expit(F))
    theirs = sm.GLM(np.column_stack([y, SIZES - y]), DESIGN, sm.families.Binomial()).fit()
    assert_same_means(fit(y, {"n": SIZES}, likelihood="binomial", trials="n"), SIZES * theirs.predict())


def test_ordinal(rng):
    y = np.digitize(2 * F + rng.logistic(size=ROWS), [-1.5, 0, 0.5, 2.5])
    model, table = fit(y, likelihood="ordinal")
    theirs = OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=0).predict()
    np.testing.assert_allclose(model.predict(table).filter(regex="^p_"), theirs, atol=0.003)


def test_exposure(rng):
    y = rng.poisson(SIZES / 4 * np.exp(F))
    theirs = sm.GLM(y, DESIGN, sm.families.Poisson(), exposure=SIZES / 4).fit()
    assert_same_means(fit(y, {"t": SIZES / 4}, likelihood="poisson", exposure="t"), theirs.fittedvalues)


def test_values_censored_on_both_sides_give_the_tobit_estimates(rng):
    latent = F + rng.normal(0, 0.7, ROWS)
    y = latent.clip(-0.3, 0.9)

    def misfit(parameters):
        law = stats.norm(DESIGN @ parameters[:3], np.exp(parameters[3]))
        return -np.select([latent < y, latent > y], [law.logcdf(y), law.logsf(y)], law.logpdf(y)).sum()

    best = optimize.minimize(misfit, np.zeros(4))
    model, table = fit(
        y, {"side": np.select([latent < y, latent > y], ["left", "right"], "")}, censored="side"
    )
    np.testing.assert_allclose(model.predict(table)["mean"], DESIGN @ best.x[:3], atol=1e-3)
    assert model.evidence.log_likelihood == pytest.approx(-best.fun, abs=0.05)


@pytest.mark.parametrize("likelihood", ["normal", "poisson", "hurdle"])
def test_a_weight_of_two_is_a_repeated_row(likelihood, rng):
    table = X[:80].assign(y=rng.poisson(2 * np.exp(F[:80])), times=rng.integers(1, 4, 80))
    repeated = table.loc[table.index.repeat(table["times"])].drop(columns="times")
    options = {"hidden": (), "likelihood": likelihood, "cores": 1}
    weighted = pp.laplace.fit(table, "y", row_weights="times", **options)
    plain = pp.laplace.fit(repeated, "y", **options)
    assert weighted.log_evidence == pytest.approx(plain.log_evidence, abs=0.01)
    np.testing.assert_allclose(
        *(each.predict(table)[["mean", "sd"]] for each in (weighted, plain)), rtol=1e-3
    )
    assert weighted.score(table)["rmse"] == pytest.approx(plain.score(repeated)["rmse"], rel=1e-3)
