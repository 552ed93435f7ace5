"""Does the verdict tell the truth? Fits are kept in a folder, so a run resumes and rules can be replayed."""

import argparse
import json
import operator
import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

import ppl_models as pp
from ppl_models.checks import baseline_models
from ppl_models.findings.finding import LEVELS, Remedy
from workflows.benchmarks.everyday_tables import Task, catboost
from workflows.reporting import Report, side_by_side
from workflows.verdict_problems import Problem, problems

RESEEDED, SEEDS = 20, 5
BASELINE = "our trees' loss, over CatBoost's"
SLOW = "naval"  # It is fitted only once.
UNLIKE_CATBOOST = ("event", "row_weights")  # It would be fitting another target.
# For each word, a column that is filled where fresh rows can show it wrong.
MEASURED_BY = {
    "verdict": "log density",
    "predictions": "CatBoost's loss",
    "intervals": "coverage",
    "totals": "total",
    "effects": "contrast",
}


def kept(path: Path, problem: Problem, **options: Any) -> pp.Result:
    """The problem's fit, judged by today's rules."""
    if not path.exists():
        fit = pp.fit(problem.train, problem.target, cores=1, **problem.options | options)
        (fit.recalibrate() if problem.recalibrated else fit).save(path)
    return pp.Result(pp.load(path).record.judged())


def means(fit: pp.Result, rows: pd.DataFrame) -> np.ndarray:
    return fit.predict(rows).filter(regex="^p_|^mean$").to_numpy()


def truth(fit: pp.Result, problem: Problem) -> dict[str, Any]:
    """What fresh rows show, and the uses of which that is wrong beyond chance."""
    fresh, y, predicted = problem.fresh, problem.fresh[problem.target], means(fit, problem.fresh)
    found: dict[str, Any] = {"log density": fit.score(fresh)["log_density"]}
    wrong, summary = [], fit.summary()
    if not fit.classes:
        pit = fit.fitted.posterior.forecast(fit.fitted.observed(fresh)[0]).pit
        found["coverage"], found["50% coverage"] = (
            float(np.mean(abs(pit - 0.5) < half)) for half in (0.45, 0.25)
        )
        for name, least in (("coverage", 0.8), ("50% coverage", 0.35)):
            if found[name] < least - 2 * np.sqrt(least * (1 - least) / len(y)):
                wrong.append("intervals")
    if "event" not in problem.options:
        real = np.transpose([y == each for each in fit.classes]) if fit.classes else y.to_numpy()[:, None]
        counts = fresh["count"].to_numpy() if "count" in fresh else np.ones(len(y))
        trained = problem.train["count"].sum() if "row_weights" in problem.options else len(problem.train)
        misses = np.repeat(
            (predicted - real) / np.average(abs(1.0 * real), 0, counts), counts.astype(int), axis=0
        )
        totals, errors = misses.mean(axis=0), misses.std(axis=0) * np.sqrt(1 / len(misses) + 1 / trained)
        found["total"] = totals[np.abs(totals).argmax()]
        if np.any(np.abs(totals) > np.maximum(0.1, 3 * errors)):
            wrong.append("totals")
    if problem.contrasts:
        found["contrast"] = max((contrast_error(fit, *each) for each in problem.contrasts), key=abs)
        if abs(found["contrast"]) > 3:
            wrong.append("effects")
    if set(UNLIKE_CATBOOST).isdisjoint(problem.options):
        task = Task(problem.train, fresh, problem.target, summary["task"])
        fit_trees, losses = catboost(task, by_row=True)
        ours, theirs = (
            task.losses(predicted if fit.classes else predicted[:, 0], fit.classes),
            losses(fit_trees()),
        )
        power = 1 if fit.classes else 0.5
        found["CatBoost's loss"] = (theirs.mean() / ours.mean()) ** power
        sure = np.mean(ours - theirs) > 2 * np.std(ours - theirs) / np.sqrt(len(y))
        if found["CatBoost's loss"] < 0.9 and sure:
            wrong.append("predictions")
    return found | {"wrong": ", ".join(dict.fromkeys(wrong))}


def contrast_error(fit: pp.Result, column: str, a: float, b: float, change: float) -> float:
    """In the contrast's own sds."""
    found = fit.contrast(column, a, b).iloc[0]
    return float((found["mean"] - change) / (found["upper"] - found["lower"]) * 2 * special.ndtri(0.95))


def baseline_loss(fit: pp.Result, problem: Problem) -> float:
    """Of the verdict's own trees on the fresh rows, over the fit's."""
    fresh = fit.fitted.observed(problem.fresh)[0]
    forecast, trees = (
        fit.fitted.posterior.forecast(fresh),
        baseline_models.predict(fit.model.outcome, fit.fitted.encoder, fit.fitted.rows, fresh)[1],
    )
    (theirs, power), (ours, _) = forecast.losses(trees), forecast.losses(forecast.mean)
    return float((theirs.mean() / ours.mean()) ** power)


def remembered(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def following(remedy: Remedy, fit: pp.Result, problem: Problem, path: Path) -> pp.Result | None:
    """None for a remedy that a program cannot take, such as gathering rows."""
    train, options = problem.train, problem.options
    if remedy.code == "recalibrate":
        return fit.recalibrate()
    if remedy.code == "drop-copies":
        train = train.loc[train.round(0).drop_duplicates().index]
    elif remedy.code == "blank-markers":
        train = train.mask(train.isin([-9999, -200]))
    elif remedy.code == "refit":
        options = {name: value for name, value in options.items() if name not in remedy.figures["dropped"]}
        options |= remedy.figures["given"]
    elif remedy.code in ("name-time", "name-bounds", "drop-leak"):
        options = options | remedy.figures
    else:
        return None
    return kept(path, replace(problem, train=train, options=options, recalibrated=False))


def examine(
    name: str, make: Callable[[], Problem], folder: Path, follow: bool, reseed: bool
) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    problem = make()
    fit = kept(folder / f"{name}.nc", problem)
    verdict, found = fit.verdict, remembered(folder / f"{name}.json", partial(truth, fit, problem))
    row = {"problem": name, "planted": problem.planted, "verdict": str(verdict), **verdict.uses, **found}
    if "task" in problem.options and len(problem.options) == 1:  # An everyday table, by default.
        row[BASELINE] = baseline_loss(fit, problem) / found["CatBoost's loss"]
    if follow and verdict != "trust":
        remedy = verdict.remedies[0]
        path = folder / f"{name}, {re.sub(r'\W', '', verdict.next_steps[0])[-60:]}.nc"
        if (after := following(remedy, fit, problem, path)) is not None:
            gain = after.score(problem.fresh)["log_density"] - found["log density"]
            row["step helped"] = bool(gain > 0.01 or LEVELS.index(after.verdict) < LEVELS.index(verdict))
    if reseed:
        fits = [
            fit,
            *(kept(folder / f"{name}, seed {seed}.nc", problem, seed=seed) for seed in range(1, SEEDS)),
        ]
        predicted, rows = fit.predict(problem.fresh[:500]), problem.fresh[:500]
        scale = (
            np.sqrt(np.maximum((p := means(fit, rows)) * (1 - p), 0.01))
            if fit.classes
            else predicted[["sd"]].to_numpy()
        )
        moved = np.sqrt(np.mean(np.var([means(each, rows) / scale for each in fits], axis=0, ddof=1)))
        stated = np.mean([each.record.checks.convergence.rerun_error for each in fits])
        row |= {
            "seeds agree": len({str(each.verdict) for each in fits}) == 1,
            "rerun error, stated over seen": stated / moved,
        }
    print(row, [each.reason for each in verdict.findings if each.level != "trust"], flush=True)
    return row


def tally(found: pd.DataFrame, use: str) -> pd.DataFrame:
    """For each half of the problems, how many answers of a use were wrong or sound, and how many trusted."""
    known = found[found[MEASURED_BY[use]].notna()]
    # The overall word speaks for predictions and intervals, and a total that is off lowers it too.
    wrong = known["wrong"].str.contains("predictions|intervals|totals" if use == "verdict" else use)
    sound, trusted = (known["wrong"] == "") & ~known["planted"], known[use] == "trust"
    counts = {
        "problems": True,
        "wrong": wrong,
        "wrong and trusted": wrong & trusted,
        "sound": sound,
        "sound and trusted": sound & trusted,
    }
    return pd.DataFrame(counts).groupby(known["half"]).sum()


def write_page(found: pd.DataFrame) -> None:
    trusted = found["verdict"] == "trust"
    arguments = "LIST DATA FOLDER" if "seeds agree" in found else "LIST DATA FOLDER --brief"
    with Report("verdicts", "The verdict against the truth", arguments=arguments) as report:
        report.say(
            "An answer is wrong if fresh rows show, beyond chance, that: default CatBoost's loss is over 10%",
            "lower (predictions); 90% intervals cover under 80%, or 50% intervals under 35% (intervals); or",
            "a target's or a class's total is off by over 10% (totals). Where the truth is known, a contrast",
            "is wrong if it is over three of its sds from it (effects). A fit is sound if no answer is wrong",
            "and no fault was planted. The rules were settled on the first half: every other problem.",
        )
        report.table(pd.concat({use: tally(found, use) for use in MEASURED_BY}, names=["word"]))
        if "step helped" in found:
            followed = found["step helped"].dropna()
            report.say(
                f"A program could take the first next step of {len(followed)} of the"
                f" {(~trusted).sum()} fits that",
                f"were not trusted. It improved the verdict or the log density in {followed.sum()}.",
                f"That of `{SLOW}` was not tried, as it takes too long.",
            )
        if "seeds agree" in found:
            ratio = found["rerun error, stated over seen"].dropna()
            report.say(
                f"Five seeds gave one verdict on {found['seeds agree'].sum()} of {len(ratio)}"
                " problems. The stated",
                "rerun error was within a factor of 1.5 of the one seen on"
                f" {ratio.between(1 / 1.5, 1.5).sum()}.",
            )
        report.say(
            "On the everyday tables, the loss of the verdict's own trees is"
            f" {np.exp(np.log(found[BASELINE]).mean()):.3f} times default CatBoost's, as a geometric mean.",
            "Below, CatBoost's loss is over the fit's.",
        )
        report.table(found, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, text in (
        ("list", "of everyday tables"),
        ("data", "of published tables"),
        ("folder", "for the fits"),
    ):
        parser.add_argument(name, type=Path, help=f"the folder {text}")
    parser.add_argument(
        "--settling", action="store_true", help="only judge the half on which rules are settled"
    )
    parser.add_argument("--brief", action="store_true", help="follow no next step, and try no other seed")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    every = problems(options.list, options.data)
    names = list(every)[:: 2 if options.settling else 1]
    reseeded = [name for name in names if name != SLOW][1 :: len(names) // RESEEDED][:RESEEDED]
    if options.settling or options.brief:
        reseeded = []
    tasks = [
        partial(
            examine,
            name,
            every[name],
            options.folder,
            not (options.settling or options.brief) and name != SLOW,
            name in reseeded,
        )
        for name in names
    ]
    found = pd.DataFrame(side_by_side(operator.call, tasks))
    if options.settling:
        print(pd.concat({use: tally(found.assign(half="settling"), use) for use in MEASURED_BY}))
    else:
        write_page(found.assign(half=np.where(found.index % 2, "reported", "settling")))


if __name__ == "__main__":
    main()
