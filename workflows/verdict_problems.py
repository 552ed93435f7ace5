"""Problems for the verdict: sound fits, forced wrong models and awkward tables, each with fresh rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import signal, special, stats

import ppl_models as pp
from workflows import effects, forecasts, simulated_outcomes
from workflows.benchmarks.everyday_tables import cut, listing
from workflows.benchmarks.measuring import uci_split


@dataclass(frozen=True)
class Problem:
    train: pd.DataFrame
    fresh: pd.DataFrame
    options: dict[str, Any]
    planted: bool = False  # A wrong model was forced, or the table has a fault.
    target: str = "y"
    # Where the truth is known: an input, two of its values, and the true mean change between them.
    contrasts: tuple[tuple[str, float, float, float], ...] = ()
    recalibrated: bool = False


TRUTHS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "line": lambda x: stats.norm(x.a - x.b, 0.5),
    "wave": lambda x: stats.norm(np.sin(2 * x.a) + 0.5 * x.b, 0.15),
    "product": lambda x: stats.norm(x.a * x.b, 0.3),
    "bump": lambda x: stats.norm(2 * np.exp(-(x.a**2) - x.b**2), 0.1),
    "funnel": lambda x: stats.norm(np.sin(x.a), 0.15 * np.exp(x.b)),
    "outliers": lambda x: stats.t(2.5, np.tanh(2 * x.a) + 0.3 * x.c, 0.15),
    "skewed": lambda x: stats.lognorm(0.3, scale=np.exp(x.a + 0.3 * x.b)),
    "kink": lambda x: stats.norm(np.abs(x.a) + (x.b > 0), 0.25),
    "nothing": lambda x: stats.norm(0 * x.a, 1),
}
QUICK = {"effort": "quick"}
NORMAL = {"likelihood": "normal", "noise": "constant"}
FORCED = {
    "too few draws": ({"tune": 8, "draws": 12, "start": "prior"}, ["wave", "product"]),
    "twelve short chains": ({"chains": 12, "tune": 30, "draws": 50, "start": "prior"}, ["wave", "bump"]),
    "constant noise": (NORMAL, ["funnel", "skewed", "outliers", "costs", "shares", "spikes"]),
    "heavy tails": ({"likelihood": "student"}, ["costs", "spikes", "gamma", "hurdle"]),
    "poisson": ({"likelihood": "poisson"}, ["count hurdle"]),
    "noise set too low": ({"noise": 0.08}, ["wave", "product", "kink"]),
    "noise set too high": ({"noise": 1.0}, ["wave", "bump"]),
    "one unit": ({"hidden": (1,)}, ["wave", "product", "bump"]),
    "a line": ({"hidden": ()}, ["wave", "kink", "ordinal", "beta"]),
    "overfitted mode": (
        NORMAL | {"priors": {"scales": 4.0, "noise": pp.LogNormal(0.02, 0.01)}},
        ["line", "kink"],
    ),
    "strong priors": ({"priors": {"scales": 0.2}}, ["wave", "product"]),
}


def _table(name: str, rows: int, seed: int) -> pd.DataFrame:
    if name not in TRUTHS:
        return simulated_outcomes.simulate(name, rows, seed).table
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=["a", "b", "c"])
    return x.assign(y=TRUTHS[name](x).rvs(random_state=rng))


def _simulated(name: str, rows: int, options: dict[str, Any], planted: bool = False) -> Problem:
    own = {} if name in TRUTHS else simulated_outcomes.simulate(name, rows, 0).options
    train = _table(name, rows, rows)
    contrasts = _true_contrasts(name, train) if name in TRUTHS else ()
    return Problem(train, _table(name, 3000, 0), own | options, planted or name == "nothing", "y", contrasts)


def _true_contrasts(name: str, table: pd.DataFrame) -> tuple[tuple[str, float, float, float], ...]:
    def mean_at(column: str, value: float) -> float:
        return float(np.mean(TRUTHS[name](table.assign(**{column: value})).mean()))

    return tuple((column, -0.5, 1.0, mean_at(column, 1.0) - mean_at(column, -0.5)) for column in "abc")


def _study(study: effects.Study) -> Problem:
    """Fresh rows come from the same study at other seeds, and so from new groups."""
    train, truth = study.simulate()
    others = [replace(study, seed=study.seed + 4 * turn).simulate()[0] for turn in range(1, 11)]
    fresh = pd.concat(others, ignore_index=True)
    options = QUICK | ({"groups": "site"} if study.grouped else {})
    return Problem(
        train, fresh.drop(columns="site", errors="ignore"), options, contrasts=(("t", 0, 1, truth),)
    )


def _rare_class(rows: int) -> Problem:
    def table(count: int) -> pd.DataFrame:
        x = _table("line", count, count).drop(columns="y")
        chance = special.expit(x.a - 0.7 * x.b - 2.5)
        return x.assign(y=np.where(np.random.default_rng(count).uniform(size=count) < chance, "bad", "good"))

    return Problem(table(rows), table(3000), QUICK)


def _tallied() -> Problem:
    train, fresh = (_table("ordinal", rows, rows).round() for rows in (1500, 3000))
    options = QUICK | {"likelihood": "ordinal", "row_weights": "count"}
    return Problem(train.value_counts().reset_index(), fresh, options)


def _in_order(seed: int) -> Problem:
    """Inputs and errors both wander from row to row. The fresh rows are many other such series."""

    def series(rows: int, own_seed: int) -> pd.DataFrame:
        steps = np.random.default_rng(own_seed).normal(0, np.sqrt(1 - 0.97**2), (rows + 200, 4))
        a, b, c, error = signal.lfilter([1], [1, -0.97], steps, axis=0)[200:].T
        return pd.DataFrame({"a": a, "b": b, "c": c, "y": np.sin(a) + 0.5 * b + 0.5 * error})

    fresh = pd.concat([series(10, 100 + turn) for turn in range(300)], ignore_index=True)
    return Problem(series(400, seed), fresh, QUICK, True)


def _two_valued_noise(recalibrated: bool) -> Problem:
    def table(rows: int) -> pd.DataFrame:
        x = _table("line", rows, rows)
        return x.assign(y=x.a - x.b + np.random.default_rng(rows).choice([-1, 1], rows))

    return Problem(table(400), table(3000), QUICK | NORMAL, True, recalibrated=recalibrated)


def _spoiled(spoil: Callable[[pd.DataFrame], pd.DataFrame], name: str = "wave", too: Any = None) -> Problem:
    problem = _simulated(name, 240, QUICK, True)
    return replace(
        problem, train=spoil(problem.train), fresh=problem.fresh if too is None else too(problem.fresh)
    )


def _copied(table: pd.DataFrame, jitter: float) -> pd.DataFrame:
    copies = pd.concat([table[:60]] * 4).sample(frac=1, random_state=0, ignore_index=True)
    return copies + np.random.default_rng(0).normal(0, jitter, copies.shape)


def _sites(count: int, spread: float, declared: bool, as_numbers: bool = False) -> Problem:
    def table(sites: int, each: int, first: int) -> pd.DataFrame:
        rows, which = _table("wave", sites * each, first), np.repeat(np.arange(sites), each)
        site = first + which if as_numbers else [f"site {first + number}" for number in which]
        return rows.assign(
            site=site, y=rows["y"] + np.random.default_rng(first).normal(0, spread, sites)[which]
        )

    options = QUICK | ({"groups": "site"} if declared else {})
    return Problem(table(count, 10, 1), table(1500, 1, 1000), options, not declared)


def _series(name: str, declared: bool) -> Problem:
    table = forecasts.load(name)[-7 * forecasts.YEAR :]
    return Problem(
        table[: -forecasts.YEAR],
        table[-forecasts.YEAR :],
        QUICK | ({"time": "date"} if declared else {}),
        not declared,
    )


def _everyday(entry: pd.Series, options: dict[str, Any]) -> Problem:
    task = cut(entry)
    return Problem(task.train, task.test, {"task": task.task} | options, "hidden" in options, task.target)


def _published(folder: Path, name: str) -> Problem:
    train, test = uci_split(folder, name, 0)
    return Problem(train, test, {}, target=train.columns[-1])


def problems(everyday: Path, data: Path) -> dict[str, Callable[[], Problem]]:
    tables = listing(everyday)
    found: dict[str, Callable[[], Problem]] = {
        name: partial(_everyday, entry, {}) for name, entry in tables.iterrows()
    }
    for name in ("process_yield", "churn", "dengue", "hotel_rates"):
        found[f"{name}, Laplace"] = partial(_everyday, tables.loc[name], {"method": "laplace"})
    for name in ("diamonds", "credit", "quakes", "spam"):
        found[f"{name}, a line"] = partial(_everyday, tables.loc[name], {"method": "laplace", "hidden": ()})
    found |= {name: partial(_published, data, name) for name in ("naval", "yacht")}
    found |= {name: partial(_simulated, name, 400, QUICK) for name in simulated_outcomes.TRUTHS}
    found |= {name: partial(_simulated, name, 150, {}) for name in TRUTHS}
    for fault, (options, names) in FORCED.items():
        found |= {f"{name}, {fault}": partial(_simulated, name, 300, QUICK | options, True) for name in names}
    for name in forecasts.SERIES:
        found |= {name: partial(_series, name, True), f"{name}, without time": partial(_series, name, False)}

    def twin(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(twin=table["a"])

    found |= {
        "20 sites": partial(_sites, 20, 2.0, True),
        "60 sites": partial(_sites, 60, 0.5, True),
        "20 sites, without groups": partial(_sites, 20, 2.0, False),
        "20 numbered sites, without groups": partial(_sites, 20, 2.0, False, True),
        "copies": partial(_spoiled, partial(_copied, jitter=0)),
        "oversampled noise": partial(_spoiled, partial(_copied, jitter=0.01), "nothing"),
        "a row of -9999": partial(
            _spoiled, lambda table: table.mask(table.index.to_series() == 7, -9999, axis=0)
        ),
        "one -9999": partial(
            _spoiled, lambda table: table.assign(a=table["a"].mask(table.index == 7, -9999))
        ),
        "5% at -200": partial(
            _spoiled, lambda table: table.assign(a=table["a"].mask(table.index % 20 == 0, -200))
        ),
        "a leak": partial(
            _spoiled,
            lambda table: table.assign(leak=table["y"] + 0.001 * table["c"]),
            too=lambda table: table.assign(leak=table["c"] / 2),
        ),
        "identical inputs": partial(_spoiled, twin, too=twin),
        "a rare class in 300 rows": partial(_rare_class, 300),
        "a rare class in 1,000 rows": partial(_rare_class, 1000),
        "a tally of ratings": _tallied,
        "two-valued noise": partial(_two_valued_noise, False),
        "two-valued noise, recalibrated": partial(_two_valued_noise, True),
        "rows in order": partial(_in_order, 0),
        "other rows in order": partial(_in_order, 1),
    }
    return found | {
        f"study {at + 1}": partial(_study, each) for at, each in enumerate(effects.studies(12, 5000))
    }
