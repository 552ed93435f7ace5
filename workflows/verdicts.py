"""Does the verdict discriminate? Sound and broken fits to simulated tables, judged against the truth."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import BayesianRidge

import ppl_models as pp
from workflows.reporting import Report, panels

INPUTS = ["a", "b", "c"]
type Truth = Callable[[pd.DataFrame], object]
TRUTHS: dict[str, Truth] = {
    "line": lambda x: stats.norm(x.a - x.b, 0.5),
    "wave": lambda x: stats.norm(np.sin(2 * x.a) + 0.5 * x.b, 0.15),
    "product": lambda x: stats.norm(x.a * x.b, 0.3),
    "bump": lambda x: stats.norm(2 * np.exp(-(x.a**2) - x.b**2), 0.1),
    "funnel": lambda x: stats.norm(np.sin(x.a), 0.15 * np.exp(x.b)),
    "outliers": lambda x: stats.t(2.5, np.tanh(2 * x.a) + 0.3 * x.c, 0.15),
    "skewed": lambda x: stats.lognorm(0.3, scale=np.exp(x.a + 0.3 * x.b)),
    "nothing": lambda x: stats.norm(0 * x.a, 1),
    "kink": lambda x: stats.norm(np.abs(x.a) + (x.b > 0), 0.25),
}
NORMAL = {"likelihood": "normal", "noise": "constant"}
BREAKS = {
    "too few draws": ({"tune": 8, "draws": 12, "start": "prior"}, ["wave", "product", "bump"]),
    "constant noise": (NORMAL, ["funnel", "skewed", "outliers"]),
    "noise set too low": ({"noise": 0.08}, ["wave", "product", "kink"]),
    "far too small": ({"hidden": (1,)}, ["wave", "product", "bump"]),
    "overfitted mode": (
        NORMAL | {"hidden": (16, 16), "priors": {"scales": 4.0, "noise": pp.LogNormal(0.02, 0.01)}},
        ["line", "nothing", "kink"],
    ),
    "collapsed noise": (
        {
            "hidden": (16,),
            "likelihood": "normal",
            "noise": "varying",
            "priors": {"noise": 0.02, "scales": 5.0},
        },
        ["line", "nothing", "product"],
    ),
}


def simulate(truth: Truth, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    x = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=INPUTS)
    return x.assign(y=truth(x).rvs(random_state=rng))


def trial(name: str, rows: int, fault: str, options: dict, seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    train, fresh = simulate(TRUTHS[name], rows, rng), simulate(TRUTHS[name], 4000, rng)
    result = pp.fit(train, "y", effort="quick", seed=seed, **options)
    predicted, log_density = result.predict(fresh), result.log_density(fresh).mean()
    covered = fresh["y"].between(predicted["lower"], predicted["upper"])
    rivals = (
        model.fit(train[INPUTS], train["y"]).predict(fresh[INPUTS])
        for model in (BayesianRidge(), HistGradientBoostingRegressor(min_samples_leaf=8))
    )
    best_rival = max(-np.log(2 * np.pi * np.e * np.mean((fresh["y"] - mean) ** 2)) / 2 for mean in rivals)
    return {
        "truth": name,
        "rows": rows,
        "fault": fault,
        "verdict": str(result.verdict),
        "coverage": covered.mean(),
        "worst third": min(
            covered.groupby(pd.cut(fresh[column], 3), observed=True).mean().min() for column in INPUTS
        ),
        "nats lost": TRUTHS[name](fresh).logpdf(fresh["y"]).mean() - log_density,
        "lead over baselines": log_density - best_rival,
    }


def main() -> None:
    plans = [(name, rows, "none", {}) for name in TRUTHS for rows in (100, 300)]
    plans += [(name, 200, fault, options) for fault, (options, names) in BREAKS.items() for name in names]
    with Report("verdicts", "The verdict against the truth") as report:
        found = pd.DataFrame([trial(*plan, seed) for seed, plan in enumerate(plans)])
        unfit = (
            (found["coverage"] < 0.8) | (found["worst third"] < 0.7) | (found["lead over baselines"] < -0.1)
        )
        trusted, sound = found["verdict"] == "trust", found["fault"] == "none"
        report.say(
            f"{len(found)} problems, each fitted by NUTS at quick effort and judged on 4,000 fresh rows.",
            "A fit is unfit if its 90% intervals cover under 80% overall or under 70% in a third of an"
            " input's range, or if it is over 0.1 nats a row behind a linear model or boosted trees.",
        )
        report.say(
            f"**{(trusted & unfit).sum()} of the {unfit.sum()} unfit fits got `trust`."
            f" {(trusted & sound).sum()} of the {sound.sum()} fits with no planted fault got it.**"
        )
        figure, (axes,) = panels()
        for verdict, colour in (("trust", "green"), ("caution", "orange"), ("distrust", "red")):
            axes.plot(
                "nats lost",
                "worst third",
                "o",
                data=found[found["verdict"] == verdict],
                color=colour,
                label=verdict,
            )
        axes.set_xscale("symlog", linthresh=0.1)
        axes.set(xlabel="nats a row lost to the truth", ylabel="coverage in the worst third")
        axes.legend()
        report.figure(figure, "Each dot is one fit.")
        report.table(found.assign(unfit=unfit), 2)


if __name__ == "__main__":
    main()
