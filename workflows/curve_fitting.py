"""Overfitting, and why marginalising does not do it."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, QuantileRegressor, Ridge
from sklearn.metrics import root_mean_squared_error

import ppl_models as pp
from workflows.reporting import REPORTS, Report, as_expected, panels


def sample(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = np.linspace(-1, 1, rows)
    return pd.DataFrame({"x": x, "y": np.sin(3 * x) + rng.normal(0, 0.2, rows)})


def errors_by_degree(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    rivals = {"least squares": LinearRegression(), "least absolute error": QuantileRegressor(alpha=0)}
    errors = pd.DataFrame(index=pd.Index([1, 2, 3, 5, 7, 9, 11, 13], name="degree"))
    for degree in errors.index:
        fit = pp.basis.fit(train, "y", f"polynomial:{degree}")
        predictions = {
            name: model.fit(fit.design(train), train["y"]).predict(fit.design(test))
            for name, model in rivals.items()
        } | {"marginalised": fit.predict(test)["mean"]}
        for name, predicted in predictions.items():
            errors.loc[degree, name] = root_mean_squared_error(test["y"], predicted)
    return errors


def rising_degree(report: Report, test: pd.DataFrame, tables: int) -> None:
    errors = (
        pd.concat(errors_by_degree(sample(15, seed), test) for seed in range(2, 2 + tables))
        .groupby("degree")
        .median()
    )
    figure, (axes,) = panels()
    errors.plot(ax=axes, logy=True, ylabel="test RMSE")
    report.figure(
        figure,
        f"Polynomials fitted to 15 points of a sine with noise of sd 0.2: medians over {tables} tables.",
    )
    rise = errors.iloc[-1] / errors.min()
    report.say(
        "At degree 13, test error is "
        + ", ".join(f"{ratio:.1f} times its best ({name})" for name, ratio in rise.items())
        + ".",
        as_expected(
            rise["marginalised"] < 2 < rise.iloc[:2].min(),
            "best fits overfit as the degree rises, and the marginalised prediction does not",
        ),
    )


def ridge_and_ensemble(report: Report, train: pd.DataFrame, test: pd.DataFrame) -> None:
    fit = pp.basis.fit(train, "y", "polynomial:9", noise=0.2, priors={"scales": 0.5})
    penalty = (0.2 / train["y"].std(ddof=0) / 0.5) ** 2
    ridge = Ridge(penalty, fit_intercept=False).fit(
        fit.design(train), (train["y"] - train["y"].mean()) / train["y"].std(ddof=0)
    )
    gap = np.abs(ridge.coef_ - fit.weights[0]).max()
    report.say(
        f"The most probable weights differ from scikit-learn's ridge regression by at most {gap:.0e}.",
        as_expected(gap < 1e-8, "they are the same"),
    )
    exact, (figure, axes), gaps = fit.predict(test), panels(2, sharey=True), {}
    for count, axis in zip((5, 200), axes, strict=True):
        ensemble = fit.perturbed(count)
        gaps[count] = np.sqrt(np.mean((ensemble.predict(test)["mean_sd"] / exact["mean_sd"] - 1) ** 2))
        axis.fill_between(
            test["x"], exact["mean"] - 2 * exact["mean_sd"], exact["mean"] + 2 * exact["mean_sd"], alpha=0.3
        )
        axis.plot(test["x"], ensemble.draws(test, min(count, 40), kind="function").T, "k", linewidth=0.4)
        axis.plot(train["x"], train["y"], "ro", markersize=3)
        axis.set_title(f"{count} refits")
    report.figure(figure, "Refits to perturbed targets, over the exact band of two sds.")
    report.say(
        f"The ensemble's error bars are off by {gaps[5]:.0%} with 5 members and {gaps[200]:.0%} with 200.",
        as_expected(gaps[200] < gaps[5], "a larger ensemble comes nearer to the marginalised prediction"),
    )


def grid_of_cubics(report: Report) -> None:
    rng, truth, posterior, seen = np.random.default_rng(0), [1, -3, 0.5, 2], pp.basis.grid(), {}
    for count, x in enumerate(rng.uniform(-2, 2, 30), 1):
        posterior = posterior.update(x, np.polynomial.polynomial.polyval(x, truth) + rng.normal())
        if count in (1, 3, 8, 30):
            seen[count] = np.exp(posterior.entropy)
        if count in (3, 30):
            figure = posterior.plot(-2, 2, 150)
            figure.axes[0].set_ylim(-15, 15)
            report.figure(figure, f"The grid posterior after {count} points.")
    report.table(
        pd.Series(seen, name="curves still in the running")
        .round()
        .astype(int)
        .rename_axis("points")
        .to_frame()
    )
    report.say(
        as_expected(np.all(np.diff(list(seen.values())) < 0), "the posterior sharpens as points arrive"),
        f"The true coefficients are {truth}; the most probable are:",
    )
    report.table(posterior.most_probable(3))


def main(folder: Path = REPORTS, tables: int = 20) -> None:
    train, test = sample(15, 0), sample(400, 1)
    with Report("curve_fitting", "Curve fitting", folder) as report:
        report.section("As the degree rises")
        rising_degree(report, test, tables)
        report.section("Ridge regression and ensembles")
        ridge_and_ensemble(report, train, test)
        report.section("Every cubic on a grid")
        grid_of_cubics(report)


if __name__ == "__main__":
    main()
