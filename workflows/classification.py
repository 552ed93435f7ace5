"""Moderated outputs, committees, base rates and costs, on Ripley's tables."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

import ppl_models as pp
from workflows.reporting import Report, as_expected, data_folder, panels


def log_density(fit: pp.laplace.LaplaceFit, rows: pd.DataFrame, **options: object) -> float:
    return -log_loss(
        rows[fit.targets[0]], fit.predict(rows, **options).filter(regex="^p_").to_numpy(), labels=fit.classes
    )


def contours(report: Report, fit: pp.laplace.LaplaceFit) -> None:
    across, up = np.meshgrid(np.linspace(-2.5, 2.5, 60), np.linspace(-1, 2, 60))
    plane, (figure, axes) = pd.DataFrame({"xs": across.ravel(), "ys": up.ravel()}), panels(3, sharey=True)
    views = {
        "one member, most probable": (fit.member(0), "none"),
        "one member, moderated": (fit.member(0), "standard"),
        "committee, moderated": (fit, "standard"),
    }
    for axis, (title, (model, moderation)) in zip(axes, views.items(), strict=True):
        axis.clabel(
            axis.contour(
                across,
                up,
                model.predict(plane, moderation=moderation)["p_1"].to_numpy().reshape(up.shape),
                [0.1, 0.3, 0.5, 0.7, 0.9],
            )
        )
        axis.set(title=title, xlabel="xs", ylabel="ys")
    report.figure(figure, "Probability of class 1 on synth, over about twice the range of the data.")


def base_rates(report: Report, fit: pp.laplace.LaplaceFit, test: pd.DataFrame) -> None:
    ill, well = test[test["type"] == "Yes"], test[test["type"] == "No"]
    rare = pd.concat([ill, *[well] * 5])
    share = len(ill) / len(rare)
    plain, told = log_density(fit, rare), log_density(fit, rare, base_rates={"Yes": share})
    report.say(
        f"With the healthy test rows repeated until {share:.0%} have diabetes, log density is {plain:.3f}, or"
        f" {told:.3f} once the model is told that rate.",
        as_expected(told > plain, "the right base rate helps"),
    )
    drift = fit.predict(test, moderation="base-rate")["p_Yes"].mean(), fit.predict(test)["p_Yes"].mean()
    report.say(
        f"Moderating towards the training rate gives a mean probability of {drift[0]:.3f}, against"
        f" {drift[1]:.3f} towards equal odds."
    )


def costs(report: Report, fit: pp.laplace.LaplaceFit, test: pd.DataFrame) -> None:
    matrix = pd.DataFrame({"No": [0, 1, 0.4], "Yes": [5, 0, 0.4]}, ["No", "Yes", "refer"])
    rules = {
        "likeliest class": fit.decide(test),
        "least expected cost": fit.decide(test, matrix[:2]),
        "with referral": fit.decide(test, matrix[:2], refer=0.4),
    }
    paid = pd.Series(
        {
            name: np.mean([matrix.loc[pair] for pair in zip(decided["action"], test["type"], strict=True)])
            for name, decided in rules.items()
        },
        name="cost per person",
    )
    report.say("A missed case costs 5, a false alarm 1, and referral to a person 0.4.")
    report.table(paid.rename_axis("rule").to_frame(), 3)
    report.say(as_expected(paid.is_monotonic_decreasing, "each rule costs less than the one before"))


def main() -> None:
    folder = data_folder(__doc__) / "classic"
    glass = pd.read_csv(folder / "fgl.csv")
    tables = {
        name: (pd.read_csv(folder / f"{name}_train.csv"), pd.read_csv(folder / f"{name}_test.csv"))
        for name in ("synth", "pima")
    } | {"fgl": (glass.drop(glass.index[::4]), glass[::4])}
    fits = {name: pp.laplace.fit(train, train.columns[-1], members=6) for name, (train, _) in tables.items()}
    with Report("classification", "Classification", arguments="DATA") as report:
        report.say(
            "The tables are from Venables and Ripley's MASS package. Every fourth row of fgl is a test row."
        )
        report.section("Most probable against moderated outputs")
        contours(report, fits["synth"])
        found = pd.DataFrame(index=pd.Index(list(tables), name="test log density"))
        for name, (train, test) in tables.items():
            for column, moderation in (("member, most probable", "none"), ("member, moderated", "standard")):
                found.loc[name, column] = np.mean(
                    [
                        log_density(fits[name].member(number), test, moderation=moderation)
                        for number in range(6)
                    ]
                )
            found.loc[name, "committee, most probable"] = log_density(fits[name], test, moderation="none")
            found.loc[name, "committee, moderated"] = log_density(fits[name], test)
            sampled = pp.fit(train, train.columns[-1], flexible=False).score(test)
            found.loc[name, ["NUTS", "NUTS error rate"]] = sampled["log_density"], 1 - sampled["accuracy"]
        report.table(found, 3)
        for name, row in found.iterrows():
            report.say(
                f"{name}:",
                as_expected(row["member, moderated"] > row["member, most probable"], "moderation helps"),
                as_expected(
                    row["committee, moderated"] >= row["member, moderated"],
                    "a committee is no worse than its members",
                ),
            )
        report.section("Base rates, on Pima")
        base_rates(report, fits["pima"], tables["pima"][1])
        report.section("A decision with costs, on Pima")
        costs(report, fits["pima"], tables["pima"][1])


if __name__ == "__main__":
    main()
