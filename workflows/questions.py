"""Explanations against a known truth, suggested experiments against a Gaussian process, and updates."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

import ppl_models as pp
from workflows.benchmarks.measuring import CPU, uci_split
from workflows.reporting import Report, run_parts, side_by_side

SEEDS, FIRST, BATCHES, BATCH = 10, 10, 8, 5
QUICK = {"effort": "quick", "cores": 1}
# Hartmann's (1973) function of six inputs.
_DEPTHS = np.array([1, 1.2, 3, 3.2])
_WIDTHS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def _covered(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-2, 2, (100, 4)), columns=list("abcd"))
    effects = pd.DataFrame({"a": np.sin(1.5 * x.a), "b": 0.5 * x.b, "c": 0.3 * x.c**2, "d": 0.0})
    fit = pp.fit(x.assign(y=effects.sum(axis=1) + rng.normal(0, 0.3, len(x))), "y", **QUICK)
    explained, rows = fit.explain(x[:20], 0.9), []
    for name, change in (("a", 2 * np.sin(1.5)), ("b", 1.0), ("c", 0.0), ("d", 0.0)):
        found = fit.contrast(name, -1, 1)
        for kind, lower, upper, true in (
            (
                "contribution",
                explained[f"{name}_lower"],
                explained[f"{name}_upper"],
                (effects[name] - effects[name].mean())[:20],
            ),
            ("contrast", found["lower"], found["upper"], change),
        ):
            rows.append((kind, name, np.mean((lower <= true) & (true <= upper)), np.mean(upper - lower)))
    claimed = fit.interactions()["lower"].any()
    return pd.DataFrame(rows, columns=["interval", "input", "coverage", "width"]).assign(claimed=claimed)


def intervals(report: Report, data: Path) -> None:
    found = pd.concat(side_by_side(_covered, range(100)))
    report.say(
        "100 tables of 100 rows, with y = sin(1.5 a) + 0.5 b + 0.3 c^2 and noise of sd 0.3, at quick effort.",
        "Intervals are 90% ones, and contrasts go from -1 to 1. A pair was claimed in"
        f" {found['claimed'].mean():.0%}.",
    )
    report.table(found.groupby(["interval", "input"])[["coverage", "width"]].mean(), 3)
    report.table(found.groupby("interval")[["coverage", "width"]].mean(), 3)


def branin(x: np.ndarray) -> np.ndarray:
    """On the unit square, and negated so that its best is zero."""
    a, b = 15 * x[:, 0] - 5, 15 * x[:, 1]
    return (
        0.397887
        - (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2
        - 10 * (1 - 1 / (8 * np.pi)) * np.cos(a)
        - 10
    )


def hartmann(x: np.ndarray) -> np.ndarray:
    return np.exp(-np.sum(_WIDTHS * (x[:, None] - _CENTRES) ** 2, axis=2)) @ _DEPTHS - 3.32237


def _ours(x: np.ndarray, y: np.ndarray, pool: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    fit = pp.fit(x, y, task="regression", **QUICK)
    bounds = dict.fromkeys(fit.inputs, (0, 1)) if pool is None else None
    return fit.suggest(BATCH, "maximise", pool, bounds, seed=len(y)).iloc[:, : x.shape[1]].to_numpy(float)


def _random(x: np.ndarray, y: np.ndarray, pool: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(size=(BATCH, x.shape[1])) if pool is None else rng.choice(pool, BATCH, replace=False)


def _process(x: np.ndarray, y: np.ndarray, pool: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Expected improvement, believing each chosen row's predicted value before choosing the next."""
    kernel = ConstantKernel() * Matern(np.full(x.shape[1], 0.5), (0.03, 30), 2.5) + WhiteKernel(
        0.01, (1e-6, 1)
    )
    y = (y - y.mean()) / y.std()
    kernel = GaussianProcessRegressor(kernel, n_restarts_optimizer=2, random_state=0).fit(x, y).kernel_
    if pool is None:
        near = x[np.argsort(-y)[rng.integers(5, size=2000)]] + np.geomspace(0.3, 0.02, 2000)[
            :, None
        ] * rng.normal(size=(2000, x.shape[1]))
        pool = np.vstack([rng.uniform(size=(2000, x.shape[1])), near.clip(0, 1)])
    for _ in range(BATCH):
        model = GaussianProcessRegressor(kernel.k1, alpha=kernel.k2.noise_level, optimizer=None).fit(x, y)
        mean, sd = model.predict(pool, return_std=True)
        z = (mean - model.predict(x).max()) / (sd + 1e-12)
        best = np.argmax(sd * (z * stats.norm.cdf(z) + stats.norm.pdf(z)))
        x, y, pool = np.vstack([x, pool[best]]), np.append(y, mean[best]), np.delete(pool, best, axis=0)
    return x[-BATCH:]


def _regret(problem: str, choose: Callable[..., np.ndarray], data: Path, seed: int) -> float:
    """How far the best row that was tried falls short of the best there is, without noise."""
    rng, pool, noise = np.random.default_rng(seed), None, 0.1 * (problem == "Hartmann-6")
    if problem == "concrete":
        table = pd.read_csv(data / "uci" / "concrete.csv")
        mixes = table.groupby(list(table.columns[:-1]), as_index=False).mean().to_numpy()
        pool = mixes[:, :-1] / mixes[:, :-1].max(axis=0)
        strength = dict(zip(map(tuple, pool), mixes[:, -1] - mixes[:, -1].max(), strict=True))

        def truth(rows: np.ndarray) -> np.ndarray:
            return np.array([strength[tuple(row)] for row in rows])

        x = rng.choice(pool, FIRST, replace=False)
    else:
        truth, x = (
            (branin, rng.uniform(size=(FIRST, 2)))
            if problem == "Branin"
            else (hartmann, rng.uniform(size=(FIRST, 6)))
        )
    y = rng.normal(truth(x), noise)
    for _ in range(BATCHES):
        new = choose(x, y, None if pool is None else pool[~(pool[:, None] == x).all(axis=2).any(axis=1)], rng)
        x, y = np.vstack([x, new]), np.append(y, rng.normal(truth(new), noise))
    return float(-truth(x).max())


def optimising(report: Report, data: Path) -> None:
    report.say(
        f"{SEEDS} seeds, each with {FIRST} random rows and then {BATCHES} batches of {BATCH}, at"
        " quick effort. Regret is how",
        "far the best row tried falls short of the best there is. Hartmann-6 has noise of sd 0.1.",
    )
    rows = []
    for problem in ("Branin", "Hartmann-6", "concrete"):
        for name, choose in (("suggest", _ours), ("Gaussian process", _process), ("random", _random)):
            regrets = side_by_side(partial(_regret, problem, choose, data), range(SEEDS))
            rows.append((problem, name, np.mean(regrets), stats.sem(regrets), np.median(regrets)))
            print(rows[-1], flush=True)
    report.table(pd.DataFrame(rows, columns=["problem", "method", "mean regret", "error", "median"]), 3)


def _learning_curve(chosen: bool, seed: int) -> list[float]:
    pool, test, targets = (
        pp.examples.robot_arm(1000, seed=seed),
        pp.examples.robot_arm(1000, noise=0, seed=99),
        ["y1", "y2"],
    )
    used, errors = list(range(2 * FIRST)), []
    for _ in range(BATCHES + 1):
        fit, left = pp.fit(pool.loc[used], targets, **QUICK), pool.drop(index=used, columns=targets)
        errors.append(np.sqrt(np.mean([fit.score(test)[f"{name}_rmse"] ** 2 for name in targets])))
        used += list((fit.suggest(BATCH, "learn", left) if chosen else left[:BATCH]).index)
    return errors


def learning(report: Report, data: Path) -> None:
    counts = pd.Index(2 * FIRST + BATCH * np.arange(BATCHES + 1), name="rows")
    curves = pd.DataFrame(
        {
            name: np.mean(side_by_side(partial(_learning_curve, name == "learn"), range(SEEDS)), axis=0)
            for name in ("learn", "random")
        },
        counts,
    )
    enough = counts[curves["learn"] <= curves["random"].iloc[-1]]
    report.say(
        f"The robot arm's error without noise, as a mean over {SEEDS} seeds at quick effort.",
        f"Chosen rows reach the error of {counts[-1]} random ones with {enough[0]}."
        if len(enough)
        else "Chosen rows do no better.",
    )
    report.table(curves, 3)


def _timed[T](work: Callable[[], T]) -> tuple[T, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def costs(report: Report, data: Path) -> None:
    rows = []
    for name in ("wine", "concrete", "yacht"):
        train, test = uci_split(data, name, 0)
        old = len(train) * 10 // 11
        earlier = pp.fit(train[:old], train.columns[-1], cores=1)
        fresh, fresh_time = _timed(partial(pp.fit, train, train.columns[-1], cores=1))
        updated, seconds = _timed(partial(earlier.update, train[old:], cores=1))
        rows.append(
            (
                name,
                *(fit.score(test)["log_density"] for fit in (earlier, updated, fresh)),
                seconds / fresh_time,
            )
        )
    report.say(f"Test log density before and after a tenth more rows. Times are CPU times on {CPU}.")
    report.table(
        pd.DataFrame(rows, columns=["table", "before", "updated", "fresh fit", "time, over the fresh fit's"]),
        3,
    )
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(1000, 20))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + x[:, 2:] @ np.linspace(5, 0, 18) + rng.normal(size=len(x))
    fit, fit_time = _timed(partial(pp.fit, x, y, cores=1))
    report.say(
        f"Explaining 1,000 rows of 20 inputs takes {_timed(partial(fit.explain, x))[1]:.1f} s, and their"
        f" fit {fit_time:.1f} s."
    )


if __name__ == "__main__":
    run_parts("questions", __doc__, intervals, optimising, learning, costs, data=True)
