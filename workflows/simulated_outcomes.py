"""Nonlinear truths for every outcome, each with its exact log density, and how near fits come to them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import ppl_models as pp
from workflows.reporting import Report

LONG_TAILED, SEEDS = ("costs", "lifetimes", "rare extras"), 8


@dataclass(frozen=True)
class Simulated:
    table: pd.DataFrame
    log_density: np.ndarray  # Of each row, under the truth.
    options: dict[str, Any] = field(default_factory=dict)
    uncensored: np.ndarray | None = None
    mean: np.ndarray | None = None  # Of each row, under the truth, if the target is a number.

    @property
    def values(self) -> np.ndarray:
        return self.table["y"].to_numpy() if self.uncensored is None else self.uncensored


type Maker = Callable[[pd.DataFrame, np.ndarray, np.random.Generator], Simulated]


def _drawn(table: pd.DataFrame, law: Any, rng: np.random.Generator, **options: Any) -> Simulated:
    y = law.rvs(random_state=rng)
    logs = (getattr(law, "logpmf", None) or law.logpdf)(y)
    return Simulated(table.assign(y=y), logs, options, mean=law.mean())


def _heaped(inner: Simulated, chance: np.ndarray, value: float, rng: np.random.Generator) -> Simulated:
    heaped = rng.uniform(size=len(chance)) < chance
    logs = np.where(heaped, np.log(chance), np.log1p(-chance) + inner.log_density)
    table = inner.table.assign(y=inner.table["y"].where(~heaped, value))
    return Simulated(table, logs, inner.options, mean=chance * value + (1 - chance) * inner.mean)


def _gamma(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    return _drawn(table, stats.gamma(3, scale=50 * np.exp(f) / 3), rng, likelihood="gamma")


def _hurdle(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    inner = _drawn(table, stats.gamma(2, scale=50 * np.exp(f) / 2), rng, likelihood="hurdle")
    return _heaped(inner, special.expit(-1 - table["x2"].to_numpy()), 0, rng)


def _count_hurdle(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    law = stats.nbinom(5, 5 / (5 + 4 * np.exp(f)))
    y = law.isf(rng.uniform(size=len(f)) * law.sf(0))
    logs, mean = law.logpmf(y) - law.logsf(0), law.mean() / law.sf(0)
    inner = Simulated(table.assign(y=y), logs, {"likelihood": "hurdle"}, mean=mean)
    return _heaped(inner, special.expit(-0.5 + table["x2"].to_numpy()), 0, rng)


def _beta(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    mean = special.expit(f)
    return _drawn(table, stats.beta(12 * mean, 12 * (1 - mean)), rng, likelihood="beta")


def _beta_with_ends(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    full = _heaped(_beta(table, f, rng), special.expit(f - 2), 1, rng)
    return _heaped(full, special.expit(-f - 2), 0, rng)


def _binomial(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    table = table.assign(n=rng.integers(1, 30, len(f)))
    return _drawn(table, stats.binom(table["n"], special.expit(f)), rng, likelihood="binomial", trials="n")


def _ordinal(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    cuts = np.array([-np.inf, -2.5, -1.0, 1.2, 2.2, np.inf])
    y = np.digitize(2 * f + rng.logistic(size=len(f)), cuts)
    chance = special.expit(cuts[y] - 2 * f) - special.expit(cuts[y - 1] - 2 * f)
    return Simulated(table.assign(y=y), np.log(chance), {"likelihood": "ordinal"})


def _exposure(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    table = table.assign(years=rng.uniform(0.1, 2, len(f)))
    return _drawn(table, stats.poisson(3 * table["years"] * np.exp(f)), rng, exposure="years")


def _lifetimes(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    law, end = stats.lognorm(0.6, scale=np.exp(f)), rng.uniform(0.2, 3, len(f))
    time = law.rvs(random_state=rng)
    logs = np.where(time <= end, law.logpdf(time), law.logsf(end))
    table = table.assign(y=np.minimum(time, end), seen=time <= end)
    return Simulated(table, logs, {"event": "seen"}, time, law.mean())


def _bounded(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    law = stats.norm(f + 0.5, 0.4)
    y = np.maximum(law.rvs(random_state=rng), 0)
    logs = np.where(y > 0, law.logpdf(y), law.logcdf(0))
    mean = law.mean() * law.sf(0) + law.var() * law.pdf(0)
    return Simulated(table.assign(y=y), logs, {"bounds": (0, None)}, mean=mean)


def _weighted(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    """Each distinct row stands for those of its kind."""
    drawn = _drawn(table.round(), stats.bernoulli(special.expit(2 * signal(table.round()))), rng)
    kinds = drawn.table.assign(log_density=drawn.log_density).value_counts().reset_index()
    return Simulated(
        kinds.drop(columns="log_density"), kinds["log_density"].to_numpy(), {"row_weights": "count"}
    )


def _costs(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    return _heaped(
        _drawn(table, stats.lognorm(1.3, scale=70 * np.exp(f / 2)), rng), np.full(len(f), 0.2), 0, rng
    )


def _spikes(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    law = stats.norm(100 + 10 * f, 5)
    y = law.rvs(random_state=rng) + 400 * (rng.uniform(size=len(f)) < 0.1)
    logs = np.log(0.9 * law.pdf(y) + 0.1 * law.pdf(y - 400))
    return Simulated(table.assign(y=y), logs, mean=law.mean() + 0.1 * 400)


def _shares(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    mean = 0.08 + 0.84 * special.expit(4 * f)
    return _drawn(table, stats.beta(5 * mean, 5 * (1 - mean)), rng)


def _rare_extras(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    """One row in 40 has an exponential extra, with a mean of 400."""
    usual, rare = stats.norm(50 + 5 * f, 3), stats.exponnorm(400 / 3, 50 + 5 * f, 3)
    y = np.where(rng.uniform(size=len(f)) < 0.025, rare.rvs(random_state=rng), usual.rvs(random_state=rng))
    logs = np.log(0.975 * usual.pdf(y) + 0.025 * rare.pdf(y))
    return Simulated(table.assign(y=y), logs, mean=usual.mean() + 0.025 * 400)


def _beta_binomial(table: pd.DataFrame, f: np.ndarray, rng: np.random.Generator) -> Simulated:
    mean = special.expit(f)
    return _drawn(table.assign(n=500), stats.betabinom(500, 25 * mean, 25 * (1 - mean)), rng, trials="n")


# From costs on, they leave the outcome to `auto`.
TRUTHS: dict[str, Maker] = {
    "gamma": _gamma,
    "hurdle": _hurdle,
    "count hurdle": _count_hurdle,
    "beta": _beta,
    "beta with ends": _beta_with_ends,
    "binomial": _binomial,
    "ordinal": _ordinal,
    "exposure": _exposure,
    "lifetimes": _lifetimes,
    "bounded": _bounded,
    "weighted": _weighted,
    "costs": _costs,
    "spikes": _spikes,
    "shares": _shares,
    "rare extras": _rare_extras,
    "beta-binomial": _beta_binomial,
}


def signal(table: pd.DataFrame) -> np.ndarray:
    return (np.sin(2 * table["x1"]) + 0.5 * table["x2"]).to_numpy()


def simulate(name: str, rows: int, seed: int) -> Simulated:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)), columns=["x1", "x2", "x3"])
    return TRUTHS[name](table, signal(table), rng)


def coverage(fit: pp.Result, fresh: Simulated) -> float:
    """Of 90% intervals, by the PIT, which is drawn at random within the step at a discrete value."""
    table, rng = fresh.table, np.random.default_rng(0)
    if fit.classes:
        chances = fit.predict(table).filter(regex="^p_").to_numpy()
        level = table["y"].map(fit.classes.index).to_numpy(int)
        up_to, own = (each[np.arange(len(table)), level] for each in (chances.cumsum(axis=1), chances))
        inside = (up_to.clip(0.05, 0.95) - (up_to - own).clip(0.05, 0.95)) / own
        return float(np.average(inside, weights=table.get("count")))
    y, below = fresh.values, []
    for level, end in fit.quantiles(table, [0.05, 0.95]).items():
        below.append(y < end.to_numpy())
        for value in np.unique(y[y == end]):
            rows = np.flatnonzero((y == end) & (y == value))
            steps = (
                1 - fit.probability_above(table.iloc[rows], at)["p_above"] for at in (value - 1e-9, value)
            )
            below[-1][rows] = rng.uniform(*steps) < level
    return float(np.mean(below[1] & ~below[0]))


def measure(name: str, seed: int = 0, fresh_rows: int = 3000, **options: Any) -> dict[str, Any]:
    train, fresh = simulate(name, 500, seed), simulate(name, fresh_rows, seed + 100)
    fit = pp.fit(train.table, "y", **train.options, **options)
    gaps = fresh.log_density - fit.log_density(fresh.table)
    return {
        "gap": np.average(gaps, weights=fresh.table.get("count")),
        "coverage": coverage(fit, fresh),
        "total": np.nan if fit.classes else fit.predict(fresh.table)["mean"].sum() / fresh.mean.sum(),
        "sample": np.nan if fit.classes else train.values.sum() / train.mean.sum(),
        "verdict": str(fit.verdict),
        "model": fit.model.title,
    }


def totals(name: str, method: str) -> dict[str, Any]:
    """Over several tables, which tells a bias from the chance of one."""
    found = pd.DataFrame([measure(name, seed, method=method, effort="quick") for seed in range(SEEDS)])
    return {
        "truth": name,
        "method": method,
        "total": found["total"].mean(),
        "error": found["total"].sem(),
        "sample": found["sample"].mean(),
        "total - sample": (found["total"] - found["sample"]).mean(),
        "its error": (found["total"] - found["sample"]).sem(),
    }


def main() -> None:
    with Report("simulated_outcomes", "Every outcome, against a known truth") as report:
        report.say(
            "Each fit has 500 rows of a nonlinear truth, and 3,000 fresh ones test it. The gap is to the",
            "true distribution, in nats a row. Coverage is that of 90% intervals, by randomised PIT.",
            "`total` is the predicted total of the fresh rows over their true expected total. `sample` is",
            "the same ratio for the training rows' own values, before any censoring: even an unbiased",
            "model follows that chance. From costs on, the outcome is left to `auto`.",
        )
        for method in ("nuts", "laplace"):
            report.section(f"`{method}`")
            rows = {name: measure(name, method=method) for name in TRUTHS}
            report.table(pd.DataFrame.from_dict(rows, orient="index").rename_axis("truth"), 3)
        report.section("Totals of long tails")
        report.say(f"Means over {SEEDS} tables of 500 rows at `quick` effort, with their standard errors.")
        found = [totals(name, method) for name in LONG_TAILED for method in ("nuts", "laplace")]
        report.table(pd.DataFrame(found).set_index("truth"), 3)


if __name__ == "__main__":
    main()
