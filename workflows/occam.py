"""Occam's razor, as the evidence applies it."""

from fractions import Fraction
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import ppl_models as pp
from workflows.reporting import REPORTS, Report, as_expected, panels

SEQUENCE = (-1, 3, 7, 11)


def sample(rows: int = 40, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return pd.DataFrame(
        {"x": x, "y": 1.1 * (1 - x + 2 * x**2) * np.exp(-(x**2) / 2) + rng.normal(0, 0.15, rows)}
    )


def criteria(table: pd.DataFrame, basis: str) -> dict[str, float]:
    fit, rows = pp.basis.fit(table, "y", basis), len(table)
    design = fit.design(table)
    residuals = table["y"] - design @ np.linalg.lstsq(design, table["y"])[0]
    bic = -rows / 2 * np.log(2 * np.pi * np.e * np.mean(residuals**2)) - design.shape[1] / 2 * np.log(rows)
    found = {
        "log evidence": fit.log_evidence,
        "log Occam factor": fit.evidence.log_occam_factor,
        "gamma": fit.evidence.gamma,
        "leave-one-out": fit.leave_one_out()["log_density"].sum(),
        "GCV": fit.gcv,
    }
    return found | ({"-BIC / 2": bic} if design.shape[1] < rows else {})


def sizes(report: Report) -> None:
    for family, name, values in (
        ("polynomial", "degree", range(1, 21)),
        ("radial", "radius", np.geomspace(0.04, 1.5, 14).round(3)),
    ):
        found = pd.DataFrame(
            [criteria(sample(), f"{family}:{value}") for value in values], pd.Index(values, name=name)
        )
        figure, axes = panels(3)
        for axis, columns in zip(
            axes, (found.columns.difference(["gamma", "GCV"]), ["gamma"], ["GCV"]), strict=True
        ):
            found[columns].plot(ax=axis, logx=family == "radial", logy=columns[0] == "GCV")
        report.figure(figure, f"Forty points of a smooth curve, against the {name}.")
        best = found.drop(columns=["gamma", "log Occam factor"]).assign(GCV=-found["GCV"]).idxmax()
        report.say(
            f"Best {name}: "
            + "; ".join(f"{value:g} by {criterion}" for criterion, value in best.items())
            + ".",
            as_expected(
                best["log evidence"] not in (values[0], values[-1]),
                "the evidence peaks between too simple and too complex",
            ),
        )


def disagreement(report: Report) -> None:
    fits = {
        "degree 4, scale learned": pp.basis.fit(sample(), "y", "polynomial:4"),
        "degree 10, scale fixed at 10,000": pp.basis.fit(
            sample(), "y", "polynomial:10", priors={"scales": 1e4}
        ),
    }
    table = pp.compare(fits)
    table["median log density of fresh rows"] = [
        fits[name].log_density(sample(2000, 1)).median() for name in table.index
    ]
    report.table(
        table[["log_evidence", "log_density", "disagree", "median log density of fresh rows"]].rename(
            columns={"log_density": "leave-one-out, per row"}
        )
    )
    report.say(
        as_expected(
            table["disagree"].all(),
            "an absurd prior ruins the evidence, which counts the first predictions, and not leave-one-out,"
            " which counts only the last",
        )
    )


def sequence(report: Report) -> None:
    arithmetic = Fraction(
        sum(all(after == before + step for before, after in pairwise(SEQUENCE)) for step in range(-50, 51)),
        101 * 101,
    )
    fractions = (
        pd.Series([Fraction(top, bottom) for top, bottom in product(range(-50, 51), range(1, 51))])
        .value_counts()
        .to_dict()
    )
    ways = 0
    for c, c_ways in fractions.items():
        # The first two steps of x -> c x^3 + d x^2 + e fix d and e; the third must then agree.
        a, b, third, last = SEQUENCE
        d = (third - b - c * (b**3 - a**3)) / (b**2 - a**2)
        e = b - c * a**3 - d * a**2
        if c * third**3 + d * third**2 + e == last:
            ways += c_ways * fractions.get(d, 0) * fractions.get(e, 0)
    cubic = Fraction(ways, 101 * (101 * 50) ** 3)
    report.say(
        "Let the first number and any added integer lie from -50 to 50, and the cubic's coefficients be"
        " fractions with such a numerator and a denominator from 1 to 50. Counting every case, the data have"
        f" probability {float(arithmetic):.2g} under 'add n' and {float(cubic):.2g} under 'the next is c x^3"
        f" + d x^2 + e': odds of {float(arithmetic / cubic):.2g} to 1.",
        as_expected(arithmetic > 1e6 * cubic, "the simpler rule wins by millions with no prior preference"),
    )
    rivals = 101 ** len(SEQUENCE)
    report.say(
        f"A hypothesis that just names the data gives them probability 1. But it is one of {rivals:,} such"
        f" hypotheses, each as plausible beforehand, so together they give the data {1 / rivals:.2g}:"
        f" {float(1 / arithmetic / rivals):.2g} of what 'add n' does."
    )


def noise_and_peaks(report: Report) -> None:
    found = []
    for seed in range(40):
        table = sample(25, seed)
        fit = pp.basis.fit(table, "y", "radial:0.5")
        squares = np.sum((table["y"] - fit.predict(table)["mean"]) ** 2)
        found.append([squares / 25, squares / (25 - fit.evidence.gamma)])
    by_n, by_gamma = np.sqrt(np.mean(found, axis=0))
    report.say(
        "Over 40 tables of 25 points with noise of sd 0.15, dividing squared residuals by N gives"
        f" {by_n:.3f}, and by N - gamma {by_gamma:.3f}.",
        as_expected(abs(by_gamma - 0.15) < 0.15 - by_n, "dividing by N underestimates the noise"),
    )
    sd = np.geomspace(0.05, 1, 2000)
    over_log_sd = np.exp(
        stats.norm.logpdf(np.random.default_rng(0).normal(0, 0.15, (5, 1)), 0, sd).sum(axis=0)
    )
    curves = pd.DataFrame(
        {
            "variance": over_log_sd / sd**2,
            "sd": over_log_sd / sd,
            "log sd": over_log_sd,
            "precision": over_log_sd * sd**2,
        },
        pd.Index(sd, name="noise sd"),
    )
    figure, (axes,) = panels()
    (curves / curves.max()).plot(ax=axes, logx=True, ylabel="density, scaled to 1")
    report.figure(figure, "One posterior for the noise of five readings, as a density over four parameters.")
    report.say(
        "Its peak is at an sd of "
        + ", ".join(f"{value:.3f} ({name})" for name, value in curves.idxmax().items())
        + ".",
        as_expected(
            curves.idxmax().nunique() == 4, "a peak depends on the parameter, although probabilities do not"
        ),
    )


def main(folder: Path = REPORTS) -> None:
    with Report("occam", "Occam's razor", folder) as report:
        for title, part in (
            ("Degree and radius", sizes),
            ("When evidence and cross-validation disagree", disagreement),
            ("The sequence -1, 3, 7, 11", sequence),
            ("Noise, and moving peaks", noise_and_peaks),
        ):
            report.section(title)
            part(report)


if __name__ == "__main__":
    main()
