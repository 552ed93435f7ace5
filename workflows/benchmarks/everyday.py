"""Everyday tables: loss and CPU time against default CatBoost. Runs are kept in a file, so it can resume."""

import pandas as pd

from workflows.benchmarks.against_catboost import arguments, beside_catboost, geometric_mean, run_missing
from workflows.benchmarks.everyday_tables import cut, listing
from workflows.reporting import REPORTS, Report

RESULTS = REPORTS / "benchmarks" / "everyday.jsonl"
FLATTERING = "meats"  # Trees are so poor on its spectra that it would flatter any mean.


def write_page(runs: pd.DataFrame) -> None:
    trees, ratios = runs[runs["method"] == "catboost"], beside_catboost(runs).eval("loss = loss / loss_trees")
    if ratios.empty:
        raise SystemExit("The runs are kept. The page needs both CatBoost's and another method's.")
    by_method = ratios[ratios["table"] != FLATTERING].groupby("method", sort=False)
    overall = by_method.agg(
        **{
            "tables": ("loss", "size"),
            "loss": ("loss", geometric_mean),
            "worst loss": ("loss", "max"),
            "tables won": ("loss", lambda each: (each < 1).sum()),
            "time": ("time", geometric_mean),
            "worst time": ("time", "max"),
            "coverage": ("coverage", "mean"),
        }
    )
    each = ratios.pivot(index="table", columns="method", values=["loss", "time"])
    each.columns = [f"{method} {figure}" for figure, method in each.columns]
    first_trees = trees.drop_duplicates("table").set_index("table")
    each = each.join(first_trees[["loss", "seconds"]].add_prefix("CatBoost's "))
    with Report(
        "benchmarks/everyday", "Everyday tables, against default CatBoost", arguments="LIST"
    ) as report:
        report.say(
            "Measured on one split of each table.",
            "Loss is test RMSE or log loss, and time is CPU time on one thread, in a process that has fitted",
            "before. Both are multiples of CatBoost's on the same CPU.",
            "Our time is the whole `pp.fit`, checks included.",
            f"Means are geometric, without `{FLATTERING}`. `nuts` is the default fit.",
            f"CPU: {', '.join(runs['cpu'].unique())}. CatBoost's own seconds are from the first.",
        )
        report.table(overall, 3)
        report.table(each.join(ratios[ratios["method"] == "nuts"].set_index("table")["verdict"]), 3)


def main() -> None:
    options = arguments(__doc__, ("catboost", "nuts", "quick", "laplace"))
    tables, results = listing(options.list), None if options.validation else RESULTS
    names = options.tables or list(tables.index)
    run_missing(names, options.methods, lambda name: cut(tables.loc[name], options.validation), results)
    if results:
        write_page(pd.read_json(results, lines=True))


if __name__ == "__main__":
    main()
