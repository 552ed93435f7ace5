import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ppl_models as pp


def curve(function=np.sin, rows=30, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return pd.DataFrame({"x": x, "y": function(x) + rng.normal(0, noise, rows)})


@pytest.mark.parametrize("basis", ["polynomial:5", "radial", "spline:3"])
def test_one_step_ahead_sums_to_the_evidence_in_any_order(basis):
    fit = pp.basis.fit(curve(), "y", basis)
    for order in (None, np.random.default_rng(0).permutation(30)):
        steps = fit.one_step_ahead(order)
        assert steps["log_density"].sum() == pytest.approx(fit.log_evidence, abs=1e-6)
        assert steps["log_density"].iloc[-1] == pytest.approx(
            fit.leave_one_out()["log_density"][steps.index[-1]]
        )


def test_weights_leave_one_out_and_gcv_match_ridge_regression():
    table = curve()
    fit = pp.basis.fit(table, "y", "polynomial:4", noise=0.1, priors={"scales": 0.7})
    design, warp = fit.design(table), fit.model.outcome.warps[0]
    y, penalty = warp.to_model(table["y"].to_numpy()), (0.1 / warp.scale / 0.7) ** 2

    def ridge(rows):
        return np.linalg.solve(design[rows].T @ design[rows] + penalty * np.eye(5), design[rows].T @ y[rows])

    np.testing.assert_allclose(fit.weights[0], ridge(slice(None)), atol=1e-8)
    np.testing.assert_allclose(
        fit.leave_one_out()["mean"],
        [warp.to_user(design[row] @ ridge(np.arange(30) != row)) for row in range(30)],
        atol=1e-8,
    )
    hat = design @ np.linalg.solve(design.T @ design + penalty * np.eye(5), design.T)
    assert fit.gcv == pytest.approx(
        warp.scale**2 * np.mean((y - hat @ y) ** 2) / (1 - np.trace(hat) / 30) ** 2
    )


@pytest.mark.slow
def test_the_evidence_finds_the_degree_and_follows_the_wiggles():
    assert pp.basis.fit(curve(lambda x: x**3 - 4 * x), "y", "polynomial").candidates()["chosen"].idxmax() == 3
    slow, fast = (
        pp.basis.fit(curve(lambda x, pace=pace: np.sin(pace * x), 80), "y").candidates()["chosen"].idxmax()
        for pace in (1, 5)
    )
    assert slow > 2 * fast


def test_a_spline_adapts_its_smoothness():
    def bump(x):
        return np.exp(-((x - 2) ** 2) / 0.05)

    table, fresh = curve(bump, 150, 0.05), curve(bump, 500, 0, 1)
    uniform, adaptive = (pp.basis.fit(table, "y", basis) for basis in ("spline:1", "spline"))
    assert adaptive.log_evidence > uniform.log_evidence + 5
    assert adaptive.score(fresh)["rmse"] < uniform.score(fresh)["rmse"]


@pytest.mark.slow
def test_sampled_compared_averaged_and_saved_like_any_fit(tmp_path):
    table = curve()
    exact, sampled = (
        pp.basis.fit(table, "y", "radial"),
        pp.fit(table, "y", basis="radial", effort="quick", cores=1),
    )
    assert np.abs(sampled.predict(table)["mean"] - exact.predict(table)["mean"]).max() < 0.03
    assert (
        pp.compare(
            {"line": pp.basis.fit(table, "y", "polynomial:1"), "exact": exact, "sampled": sampled}
        ).index[-1]
        == "line"
    )
    assert (
        pp.load(pp.average([exact, sampled]).save(tmp_path / "both.nc")).score(curve(seed=1))["rmse"] < 0.15
    )


def test_a_fine_grid_matches_least_squares():
    table = curve(lambda x: 0.5 - x, 12, 0.4)
    posterior, design = (
        pp.basis.grid(1, -3, 3, 0.01, noise=0.4).update(table["x"], table["y"]),
        np.vander(table["x"], 2),
    )
    new, predicted = np.array([2.0, 1.0]), posterior.predict([2.0])
    sd = 0.4 * np.sqrt(new @ np.linalg.inv(design.T @ design) @ new)
    assert predicted["mean"].item() == pytest.approx(
        new @ np.linalg.lstsq(design, table["y"])[0], abs=0.02 * sd
    )
    assert predicted["mean_sd"].item() == pytest.approx(sd, rel=0.02)


def test_grid_updates_in_any_order_and_matches_enumeration():
    table, prior = curve(lambda x: 1 + x**2, 6), pp.basis.grid(2, -1, 1, 1, noise=0.5, likelihood="laplace")
    posterior = prior
    for x, y in table[::-1].to_numpy():
        posterior = posterior.update(x, y)
    curves = np.array(np.meshgrid(*[[-1, 0, 1]] * 3)).reshape(3, -1)
    each = stats.laplace.pdf(
        table["y"], np.polynomial.polynomial.polyval(table["x"].to_numpy(), curves), 0.5 / np.sqrt(2)
    ).prod(axis=1)
    assert posterior.log_evidence == pytest.approx(np.log(each.mean()))
    assert posterior.most_probable(1).iloc[0].tolist() == pytest.approx([1, 0, 1, each.max() / each.sum()])
    assert prior.entropy == pytest.approx(np.log(27))
    assert posterior.plot(-3, 3).axes[0].collections


def test_an_enormous_grid_is_refused():
    with pytest.raises(pp.InputError, match="the limit is 20,000,000"):
        pp.basis.grid(8)
