"""Does the verdict tell the truth? Fits are kept in a folder, so a run resumes and rules can be replayed."""

import argparse
import ast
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

import ppl_models as pp
from ppl_models.checks import rivals
from ppl_models.checks.advice import Advice
from ppl_models.checks.rules import judge
from ppl_models.checks.verdict import LEVELS, Verdict
from workflows.benchmarks.everyday_tables import Task, catboost
from workflows.reporting import Report, side_by_side
from workflows.simulated_outcomes import Simulated, coverage
from workflows.verdict_problems import Problem, problems

RESEEDED, SEEDS = 20, 5
BASELINE = "our trees' loss, over CatBoost's"
SLOW = "naval"  # It is fitted only once.
UNLIKE_CATBOOST = ("event", "row_weights")  # It would be fitting another target.


def kept(path: Path, problem: Problem, **options: Any) -> pp.Result:
    if not path.exists():
        pp.fit(problem.train, problem.target, cores=1, **problem.options | options).save(path)
    return pp.load(path)


def replayed(fit: pp.Result) -> Verdict:
    record = fit._record
    if record.widening:
        return fit.verdict
    return Verdict(
        judge(record.checks, record.rows, record.inspection, Advice(record.options, fit.model.outcome))
    )


def means(fit: pp.Result, rows: pd.DataFrame) -> np.ndarray:
    return fit.predict(rows).filter(regex="^p_|^mean$").to_numpy()


def truth(fit: pp.Result, problem: Problem) -> dict[str, Any]:
    """What fresh rows show, and whether that is wrong beyond chance."""
    fresh, y, predicted = problem.fresh, problem.fresh[problem.target], means(fit, problem.fresh)
    found: dict[str, Any] = {"log density": fit.score(fresh)["log_density"]}
    wrong, summary = [], fit.summary()
    if not fit.classes:
        censored = "event" in problem.options
        found["coverage"] = (
            fit.score(fresh)["coverage"]
            if censored
            else coverage(fit, Simulated(fresh, y, uncensored=y.to_numpy(float)))
        )
        wrong += ["coverage"] * bool(found["coverage"] < 0.8 - 2 * np.sqrt(0.16 / len(y)))
        misses = (predicted[:, 0] - y) / y.abs().mean()
        found["total"] = np.nan if censored else misses.mean()
        error = misses.std() * np.sqrt(1 / len(y) + 1 / len(problem.train))
        wrong += ["total"] * bool(abs(found["total"]) > max(0.1, 3 * error))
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
        wrong += ["CatBoost"] * bool(found["CatBoost's loss"] < 0.9 and sure)
    return found | {"wrong": ", ".join(wrong)}


def baseline_loss(fit: pp.Result, problem: Problem) -> float:
    """Of the verdict's own trees on the fresh rows, over the fit's."""
    fresh = fit._observed(problem.fresh, None)[0]
    forecast, trees = (
        fit._posterior.forecast(fresh),
        rivals.predict(fit.model.outcome, fit._encoder, fit._rows, fresh)[1],
    )
    (theirs, power), (ours, _) = forecast.losses(trees), forecast.losses(forecast.mean)
    return float((theirs.mean() / ours.mean()) ** power)


def remembered(path: Path, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def following(step: str, fit: pp.Result, problem: Problem, path: Path) -> pp.Result | None:
    """None for a step that a program cannot take, such as gathering rows."""
    if "recalibrate()" in step:
        return fit.recalibrate()
    if "remove the copies" in step:
        return kept(
            path, replace(problem, train=problem.train.loc[problem.train.round(0).drop_duplicates().index])
        )
    if "blank them" in step:
        return kept(path, replace(problem, train=problem.train.mask(problem.train.isin([-9999, -200]))))
    given = {
        name: ast.literal_eval(value) for name, value in re.findall(r"(\w+)=('[^']*'|\(.*?\)|[\w.]*\w)", step)
    }
    dropped = re.findall(r"\w+", step.partition("without")[2])
    options = {name: value for name, value in problem.options.items() if name not in dropped} | given
    return None if options == problem.options else kept(path, replace(problem, options=options))


def examine(
    name: str, make: Callable[[], Problem], folder: Path, follow: bool, reseed: bool
) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    problem = make()
    fit = kept(folder / f"{name}.nc", problem)
    verdict, found = replayed(fit), remembered(folder / f"{name}.json", partial(truth, fit, problem))
    row = {"problem": name, "planted": problem.planted, "verdict": str(verdict), **found}
    if "task" in problem.options and len(problem.options) == 1:  # An everyday table, by default.
        row[BASELINE] = baseline_loss(fit, problem) / found["CatBoost's loss"]
    if follow and verdict != "trust":
        step = verdict.next_steps[0]
        if (
            after := following(step, fit, problem, folder / f"{name}, {re.sub(r'\W', '', step)[-60:]}.nc")
        ) is not None:
            gain = after.score(problem.fresh)["log_density"] - found["log density"]
            row["step helped"] = bool(gain > 0.01 or LEVELS.index(replayed(after)) < LEVELS.index(verdict))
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
        stated = np.mean([each._record.checks.convergence.rerun_error for each in fits])
        row |= {
            "seeds agree": len({str(replayed(each)) for each in fits}) == 1,
            "rerun error, stated over seen": stated / moved,
        }
    print(row, verdict.reasons[0] if verdict != "trust" else "", flush=True)
    return row


def write_page(found: pd.DataFrame) -> None:
    trusted, wrong = found["verdict"] == "trust", found["wrong"] != ""
    sound = ~wrong & ~found["planted"]
    counts = pd.DataFrame(
        {
            "problems": True,
            "wrong": wrong,
            "wrong and trusted": wrong & trusted,
            "sound": sound,
            "sound and trusted": sound & trusted,
        }
    )
    with Report("verdicts", "The verdict against the truth", arguments="LIST DATA FOLDER") as report:
        report.say(
            "A fit is wrong if, on fresh rows and beyond",
            "chance, its 90% intervals cover under 80%, its total is off by over 10%, or default"
            " CatBoost's loss is",
            "over 10% lower. It is sound if it is not wrong and no fault was planted. The rules were"
            " settled on",
            "the first half, which is every other problem.",
        )
        report.table(counts.groupby(found["half"]).sum())
        if "step helped" in found:
            followed, ratio = found["step helped"].dropna(), found["rerun error, stated over seen"].dropna()
            report.say(
                f"A program could take the first next step of {len(followed)} of the"
                f" {(~trusted).sum()} fits that",
                f"were not trusted. It improved the verdict or the log density in {followed.sum()}.",
                f"That of `{SLOW}` was not tried, as it takes too long.",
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
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    every = problems(options.list, options.data)
    names = list(every)[:: 2 if options.settling else 1]
    reseeded = (
        []
        if options.settling
        else [name for name in names if name != SLOW][1 :: len(names) // RESEEDED][:RESEEDED]
    )
    tasks = [
        partial(
            examine,
            name,
            every[name],
            options.folder,
            not options.settling and name != SLOW,
            name in reseeded,
        )
        for name in names
    ]
    found = pd.DataFrame(side_by_side(operator.call, tasks))
    if not options.settling:
        write_page(found.assign(half=np.where(found.index % 2, "reported", "settling")))


if __name__ == "__main__":
    main()
