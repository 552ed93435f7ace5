"""38 tables of TabArena: error against the published leaders, and CPU time against default CatBoost."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from workflows.benchmarks.against_catboost import arguments, beside_catboost, geometric_mean, run_missing
from workflows.benchmarks.everyday_tables import Task, listing
from workflows.reporting import REPORTS, Report

RESULTS = REPORTS / "benchmarks" / "arena.jsonl"
LEADERS = {
    "realmlp_tuned": "tuned RealMLP",
    "tabicl_2": "TabICL 2",
    "tabpfn_3": "TabPFN 3",
    "autogluon": "AutoGluon",
}
SHORT = 7000  # Rows. Only shorter tables are fitted at thorough effort.


class ArenaTask(Task):
    def loss(self, predicted: np.ndarray, classes: list | None = None) -> float:
        """RMSE for numbers, 1 - AUC for two classes, and log loss for more."""
        if classes is None or len(classes) > 2:
            return super().loss(predicted, classes)
        return 1 - roc_auc_score(self.test[self.target].astype(str) == str(classes[1]), predicted[:, 1])


def cut(folder: Path, name: str, validation: bool = False) -> ArenaTask:
    """Fold 0 is the test. `validation` never reads it: fold 1 trains, and fold 2 scores."""
    entry, table = listing(folder).loc[name], pd.read_csv(folder / f"{name}.csv.gz")
    table = table.astype(dict.fromkeys(filter(None, entry["categorical"].split("|")), "category"))
    fold = table.pop("fold")
    train, test = (fold == 1, fold == 2) if validation else (fold != 0, fold == 0)
    return ArenaTask(table[train], table[test], entry["target"], entry["task"])


def error_against_time(overall: pd.DataFrame) -> Figure:
    """Ours and plain CatBoost as points. The leaders' times are not known here, so they are lines."""
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, title in LEADERS.items():
        error = overall.at[f"{name} (published)", "error"]
        axes.axhline(error, color="grey", linewidth=0.8, linestyle="--")
        axes.annotate(f"{title}, published", (0.42, error), va="bottom", color="dimgrey", fontsize=8)
    for name, title in {
        "plain catboost": "default CatBoost",
        "quick": "quick effort",
        "nuts": "default",
    }.items():
        point = 1 if name == "plain catboost" else overall.at[name, "time"], overall.at[name, "error"]
        axes.plot(*point, "o", color="C1" if name == "plain catboost" else "C0")
        axes.annotate(title, point, xytext=(7, 3), textcoords="offset points")
    axes.set(xscale="log", xlim=(0.4, 10), ylabel="error, over the published CatBoost's")
    axes.set(xlabel="CPU time of the fit with its checks, over default CatBoost's")
    axes.set_xticks([0.5, 1, 2, 4, 8], ["0.5", "1", "2", "4", "8"])
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def write_page(folder: Path, runs: pd.DataFrame) -> None:
    published, rows = pd.read_csv(folder / "published.csv", index_col="name"), listing(folder)["rows"]
    errors = runs.drop_duplicates(["table", "method"]).pivot(index="table", columns="method", values="loss")
    errors = errors.rename(columns={"catboost": "plain catboost"}).join(published.add_suffix(" (published)"))
    errors = errors.div(published["catboost"], axis=0).loc[
        [name for name in rows.index if name in errors.index]
    ]
    ours = beside_catboost(runs)
    times = ours.pivot(index="table", columns="method", values="time")
    overall = pd.DataFrame(
        {
            "tables": errors.count(),
            "error": errors.apply(geometric_mean),
            "worst error": errors.max(),
            f"error under {SHORT:,} rows": errors[rows[errors.index] < SHORT].apply(geometric_mean),
            "time": times.apply(geometric_mean),
            "worst time": times.max(),
        }
    )
    default = ours[ours["method"] == "nuts"].set_index("table")
    each = errors[[*times.columns, "realmlp_tuned (published)"]].join(times.add_suffix(" time"))
    each = each.join([rows, default[["seconds_trees", "coverage", "verdict"]]])
    with Report("benchmarks/arena", "TabArena, against the published leaders", arguments="ARENA") as report:
        report.say(
            "Tables and published errors are from TabArena (Erickson and others, 2025).",
            "The tables were rebuilt from public copies, and their folds from OpenML's splitting rule;",
            "they were not compared with TabArena's own files. It is one split, so a single table is noisy.",
        )
        report.say(
            "Error is RMSE, 1 - AUC or log loss, as a multiple of the published CatBoost's, a bag of eight.",
            "Time is CPU time of the whole `pp.fit` on one core, in a process that has fitted before,",
            "as a multiple of plain default CatBoost's on the same CPU.",
            f"Means are geometric. `nuts` is the default fit. CPU: {', '.join(runs['cpu'].unique())}.",
        )
        if {"nuts", "quick"} <= set(overall.index):
            report.figure(error_against_time(overall), "Error against time. Lower is better on both.")
        report.table(overall.sort_values("error").rename_axis("method"), 3)
        report.table(each.rename(columns={"seconds_trees": "CatBoost's seconds"}).rename_axis("table"), 3)


def main() -> None:
    options = arguments(__doc__, ("catboost", "nuts", "quick", "thorough"))
    rows, results = listing(options.list)["rows"], None if options.validation else RESULTS
    for method in options.methods:
        tables = [name for name in options.tables or rows.index if method != "thorough" or rows[name] < SHORT]
        run_missing(tables, [method], lambda name: cut(options.list, name, options.validation), results)
    if results:
        write_page(options.list, pd.read_json(results, lines=True))


if __name__ == "__main__":
    main()
