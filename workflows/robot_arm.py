"""MacKay's two-output robot arm."""

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.reporting import Report, as_expected, panels

TARGETS = ["y1", "y2"]


def squared_error(fit: pp.Result, test: pd.DataFrame) -> float:
    predicted = fit.predict(test)
    return float(sum(np.mean((predicted[f"{name}_mean"] - test[name]) ** 2) for name in TARGETS))


def widths_and_starts(report: Report, train: pd.DataFrame, test: pd.DataFrame) -> None:
    rows = []
    for width in (3, 4, 5, 6, 8, 12, 16):
        fit = pp.laplace.fit(train, TARGETS, hidden=width, members=4, start="middle")
        rows += [
            {
                "width": width,
                "log evidence": fit.member(number).log_evidence,
                "test error": squared_error(fit.member(number), test[:2000]),
            }
            for number in range(4)
        ]
    found, (figure, axes) = pd.DataFrame(rows), panels(2)
    found.plot.scatter("width", "log evidence", ax=axes[0])
    found.plot.scatter("log evidence", "test error", c="width", cmap="viridis", logy=True, ax=axes[1])
    report.figure(figure, "Four starts at each width.")
    correlation = found["log evidence"].corr(found["test error"], method="spearman")
    report.say(
        f"The rank correlation of evidence with test error is {correlation:.2f}.",
        as_expected(correlation < -0.5, "higher evidence goes with lower test error"),
    )


def ellipses(report: Report, train: pd.DataFrame) -> None:
    fit, (figure, (axes,)) = pp.laplace.fit(train, TARGETS, hidden=12), panels()
    path = pd.DataFrame({"x1": np.linspace(-3, 3, 21), "x2": 1.8})
    predicted, covariance, turn = fit.predict(path), fit.covariance(path), np.linspace(0, 2 * np.pi, 60)
    axes.plot(train["y1"], train["y2"], ".", color="lightgrey")
    for centre, matrix, strange in zip(
        predicted[["y1_mean", "y2_mean"]].to_numpy(), covariance, predicted["y1_unfamiliar"], strict=True
    ):
        axes.plot(
            *(centre[:, None] + 5 * np.linalg.cholesky(matrix) @ [np.cos(turn), np.sin(turn)]),
            color="C1" if strange else "C0",
        )
    axes.set(xlabel="y1", ylabel="y2", aspect="equal")
    report.figure(
        figure,
        "Error ellipses of the function, five times life size, as the first joint turns. Orange rows are"
        " marked unfamiliar.",
    )
    sizes, reach = np.linalg.det(covariance) ** 0.25, path["x1"].abs()
    gap, among, beyond = pd.Series(sizes).groupby(pd.cut(reach, [-1, 0.453, 1.932, 4]), observed=True).mean()
    report.say(
        f"Their mean radius is {among:.3f} among the data, {gap:.3f} in the gap and {beyond:.3f} beyond.",
        as_expected(beyond > among, "error bars grow beyond the data"),
        as_expected(gap > among, "they grow in a gap"),
    )


def main() -> None:
    train, test = pp.examples.robot_arm(200), pp.examples.robot_arm(20_000, seed=1)
    with Report("robot_arm", "The robot arm") as report:
        report.section("Evidence against test error")
        widths_and_starts(report, train, test)
        report.section("Error ellipses")
        ellipses(report, train)

        report.section("NUTS against Laplace")
        result = pp.fit(train, TARGETS, flexible=False)
        errors = {"NUTS": squared_error(result, test), "Laplace": squared_error(result.laplace, test)}
        report.say(
            f"The fit is `{result.summary()['convergence']}`, with the verdict `{result.verdict}`.",
            f"Squared error per row on {len(test):,} fresh rows is {errors['NUTS']:.5f} by NUTS and"
            f" {errors['Laplace']:.5f} by Laplace; the noise alone gives 0.005.",
            "Williams and Rasmussen (1996) list 0.00573 for MacKay and 0.00547 for Neal, on their own 200"
            " rows.",
            *result.cross_check().explanations,
        )
        others = [
            squared_error(pp.fit(pp.examples.robot_arm(200, seed=seed), TARGETS, flexible=False), test)
            for seed in (2, 3, 4)
        ]
        report.say(
            f"Three more tables give {', '.join(f'{error:.5f}' for error in others)}.",
            f"The mean over all four is {np.mean([errors['NUTS'], *others]):.5f}.",
        )
        report.figure(result.plot_cross_check(), "The two methods, row by row.")
        report.figure(result.plot_prior(), "Functions drawn from the prior.")

        report.section("Neal's six inputs")
        wide = pp.fit(pp.examples.robot_arm(200, extra_inputs=True), TARGETS, flexible=False)
        relevance = wide.relevance()
        report.table(relevance[["effect", "scale"]], 2)
        report.say(
            "Test squared error is"
            f" {squared_error(wide, pp.examples.robot_arm(20_000, extra_inputs=True, seed=1)):.5f}.",
            as_expected(
                set(relevance.index[:2]) == {"x1", "x2"}
                and relevance.loc[["noise1", "noise2"], "effect"].max() < 0.02,
                "the true angles rank first and the noise columns are switched off",
            ),
        )


if __name__ == "__main__":
    main()
