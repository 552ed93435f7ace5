"""The accuracy benchmark's page, from its runs. Scores are pooled over CPUs; seconds never are."""

import pandas as pd
from matplotlib.figure import Figure

from workflows.benchmarks.measuring import CLASSIFICATION, OURS, REGRESSION
from workflows.reporting import Report, panels

_MEANS = ("log_density", "rmse", "coverage", "accuracy", "divergent", "rerun_error")
_MIXING = ("effective_draws", "sampling_seconds")
_MARKS = dict(zip(OURS, ("oC0", "sC0", "vC0", "^C0"), strict=True)) | {
    "hand-written": "DC1",
    "bde": "PC3",
    "laplace-torch": "XC2",
    "ngboost": "*C4",
    "gaussian-process": "pC5",
    "trees": "<C7",
}


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    by_method = runs.groupby(["table", "method"])
    table = by_method[list(_MEANS)].mean()
    table.insert(0, "splits", by_method.size())
    table.insert(2, "error", by_method["log_density"].sem().fillna(by_method["row_error"].mean()))
    table.insert(4, "rmse_error", by_method["rmse"].sem())
    return table


def paired(runs: pd.DataFrame, methods: pd.Series, others: pd.Series) -> pd.DataFrame:
    """Each method's lead over each other on the splits that both ran, and its time as a multiple.

    A table's splits are all one size, so times need share only a CPU.
    """
    key = ["table", "method_other", "method"]
    scores = runs[methods].merge(runs[others], on=["table", "split"], suffixes=("", "_other"))
    scores["lead"] = scores["log_density"] - scores["log_density_other"]
    times = runs[methods].merge(runs[others], on=["table", "cpu"], suffixes=("", "_other"))
    medians = times.groupby([*key, "cpu"])[["seconds", "seconds_other"]].median()
    return (
        scores.groupby(key)["lead"]
        .agg(splits="size", lead="mean", error="sem")
        .assign(time=(medians["seconds"] / medians["seconds_other"]).groupby(key).median())
    )


def against_peers(runs: pd.DataFrame) -> pd.DataFrame:
    ours = runs["method"].isin(OURS)
    each = paired(runs, ours, ~ours).reset_index("method")
    ahead = each[each["lead"] >= 0].sort_values("time")
    quickest = ahead[~ahead.index.duplicated()][["method", "time"]].set_axis(
        ["quickest to match it", "its time"], axis=1
    )
    return each[each["method"] == "nuts"].drop(columns="method").join(quickest).rename_axis(["table", "peer"])


def score_against_time(runs: pd.DataFrame, names: list[str]) -> Figure:
    points = paired(runs, runs["table"].isin(names), runs["method"] == "nuts").droplevel("method_other")
    points = points.dropna(subset="time").fillna(0)
    figure, axes = panels(len(names))
    shown = {}
    for (name, method), point in points.iterrows():
        shown[method] = axes[names.index(name)].errorbar(
            point["time"], point["lead"], point["error"], fmt=_MARKS[method], elinewidth=0.8
        )[0]
    for axis, name in zip(axes, names, strict=True):
        axis.set(title=name, xscale="log", xlabel="time over the default fit's", xlim=(0.004, 30))
        axis.set_xticks([0.01, 0.1, 1, 10], ["0.01", "0.1", "1", "10"])
    axes[0].set_ylabel("log density less the default fit's")
    methods = [method for method in _MARKS if method in shown]
    figure.legend(map(shown.get, methods), methods, loc="outside right center", frameon=False)
    return figure


def _in_order(table: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
    return table.loc[[name for name in names if name in table.index]].dropna(axis=1, how="all")


def write_page(runs: pd.DataFrame) -> None:
    runs = runs.reindex(columns=runs.columns.union([*_MEANS, *_MIXING]))
    table = summarise(runs)
    beside_ours = runs[runs["cpu"].isin(runs.loc[runs["method"].isin(OURS), "cpu"])]
    timed = table.join(
        beside_ours.pivot_table("seconds", ["table", "method"], "cpu", "median").add_prefix("seconds on ")
    )
    with Report("benchmarks/accuracy", "Accuracy and time, beside peers", arguments="DATA") as report:
        report.say(
            "Means over the first standard splits, and median times. `error` is the log density's standard"
            " error over splits, or over test rows where there is one split. `nuts` is the default fit;"
            " `laplace`, `quick` and `thorough` change one option. Our times include choosing the model"
            " and every check, in a process that has fitted before."
            " A peer's time is that of one fit and its predictions, and is shown if it ran on our CPU.",
        )
        if shown := [name for name in REGRESSION[:3] if name in table.index]:
            report.figure(
                score_against_time(runs, shown),
                "Test score against time, beside the default fit. Ours are blue; up and to the left is"
                " better. Bars are standard errors over splits. A method is shown if it shared a CPU with the"
                " default fit.",
            )
        report.section("Regression")
        report.table(_in_order(timed, (*REGRESSION, "robot_arm")), 3)
        report.section("Classification")
        report.table(_in_order(timed, CLASSIFICATION), 3)
        report.section("Against each peer")
        report.say(
            "`lead` is the default fit's log density less the peer's, on the splits that both ran. Times"
            " are multiples of the peer's, on the same CPU. The last columns give the quickest of our"
            " methods that scored at least as well as the peer."
        )
        report.table(_in_order(against_peers(runs), (*REGRESSION, "robot_arm", *CLASSIFICATION)), 3)
        report.section("Mixing")
        report.say(
            "Effective draws of predictions: the 10% quantile over a hundred training rows. Where chains"
            " settle near different functions, this is little more than the number of chains, however long"
            " they run."
        )
        sampled = runs[runs["table"].isin(["robot_arm", "concrete"])].dropna(subset="effective_draws")
        mixing = sampled.groupby(["table", "method", "cpu"])[list(_MIXING)].median()
        report.table(mixing.eval("per_second = effective_draws / sampling_seconds"), 3)
