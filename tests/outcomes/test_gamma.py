import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import GammaRegressor

import ppl_models as pp
from ppl_models.outcomes.gamma import Gamma
from ppl_models.outcomes.predictive import Components

SHAPE = 6.0


def costs(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, rows)
    return pd.DataFrame({"x": x, "y": true_law(x).rvs(random_state=rng)})


def true_law(x):
    return stats.gamma(SHAPE, scale=100 * np.exp(np.sin(1.5 * x)) / SHAPE)


def test_the_mixture_matches_scipy():
    outcome, f, noise, share = (
        Gamma((50.0,)),
        np.array([-0.5, 0.7]),
        np.array([0.3, 1.2]),
        np.array([0.4, 0.6]),
    )
    (mixture,) = outcome.mixtures(
        [Components(outcome, f[:, None, None], noise[:, None], 0 * noise[:, None], share[:, None])]
    )
    parts, y = stats.gamma(noise**-2, scale=50 * np.exp(f) * noise**2), np.array([41.0])
    assert mixture.log_density(y) == pytest.approx(np.log(share @ parts.pdf(y)))
    assert mixture.moments[1] ** 2 == pytest.approx(
        share @ (parts.var() + parts.mean() ** 2) - (share @ parts.mean()) ** 2
    )
    for probability in (0.01, 0.5, 0.95):
        assert share @ parts.cdf(mixture.quantile(probability)) == pytest.approx(probability, abs=1e-6)
    assert mixture.log_density(-y) == -np.inf


def test_the_line_is_that_of_a_gamma_regression():
    table = costs(2000)
    fit = pp.laplace.fit(table, "y", hidden=(), likelihood="gamma", priors={"scales": 100.0})
    plain = GammaRegressor(alpha=0, tol=1e-10).fit(table[["x"]], table["y"])
    np.testing.assert_allclose(fit.predict(table)["mean"], plain.predict(table[["x"]]), rtol=2e-3)


def test_the_evidences_slope_in_the_noise_matches_finite_differences():
    def fitted(noise):
        return pp.laplace.fit(
            costs(40), "y", hidden=(), likelihood="gamma", priors={"scales": 2.0, "noise": noise}
        )

    rise = fitted(0.4 * np.exp(1e-4)).log_evidence - fitted(0.4 * np.exp(-1e-4)).log_evidence
    assert fitted(0.4).hyperparameters().loc["noise:y", "gradient"] == pytest.approx(rise / 2e-4, abs=1e-2)


@pytest.mark.slow
def test_both_methods_checks_report_and_saving(tmp_path):
    result, fresh = pp.fit(costs(300), "y", likelihood="gamma", hidden=(4,), effort="quick"), costs(500, 1)
    loaded, best = pp.load(result.save(tmp_path / "model.nc")), true_law(fresh["x"]).logpdf(fresh["y"]).mean()
    assert loaded.summary() == result.summary()
    assert result.verdict == "trust"
    for fit in (loaded, loaded.laplace):
        assert fit.log_density(fresh).mean() > best - 0.05
        assert fit.predict(fresh)["lower"].min() > 0
    assert "sd = noise * mean" in loaded.report(tmp_path / "report.html").read_text()


def test_a_zero_is_refused_by_its_row():
    table = costs(30)
    table.loc[7, "y"] = 0
    with pytest.raises(pp.InputError, match="above 0, and 'y' is 0 in row 7"):
        pp.fit(table, "y", likelihood="gamma", method="laplace")
