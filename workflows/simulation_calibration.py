"""Simulation-based calibration (Talts and others, 2018) of the shipped sampler, then with a planted bug.

It reaches inside the package, since `pp.fit` would learn the scaling, the floor and the outcome from each
simulated table, and so fit a model other than the one that made it.
"""

from unittest import mock

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

import ppl_models as pp
from ppl_models.fitting.effort import Budget
from ppl_models.fitting.rounds import Run, sample_adaptively
from ppl_models.fitting.schedule import schedule_for
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.sampling import density
from ppl_models.sampling.chains import Target
from ppl_models.sampling.starting import explorer_starts
from workflows.reporting import Report, panels

FITS, ROWS, BINS = 200, 15, 7
LONG_FITS, LONG_ROWS = 50, 5000


def ranks(fits: int, priors: dict | None = None, length: int = ROWS, effort: str = "quick") -> pd.DataFrame:
    """Where each true value falls among one draw from each chain, from 0 to 1; uniform if all is right."""
    rng, options = np.random.default_rng(0), Options(effort=effort)
    x = rng.normal(size=(2, length))
    recipe = Recipe("student", "varying", floor=(0.05,), hidden=(3,), flexible=True, priors=priors or {})
    model = describe(recipe, Layout(("x1", "x2"), (0, 1), ("y",)), Rows(x, rng.normal(size=(1, length))))
    schedule = schedule_for(options, Budget.of(options, length, 2), True, length)
    inputs, table = model.network.prepare(x), []
    for seed in range(fits):
        hyper = model.draw_hyperparameters(rng)
        weights = model.draw_weights(hyper, rng)
        rows = Rows(
            x, model.outcome.draw(model.network.run(weights, inputs).outputs, *model.split(hyper)[1:], rng)
        )
        run = Run(
            Target(model, rows),
            seed,
            explorer_starts(model, [seed * 10 + at for at in range(schedule.starts)], rows),
        )
        with open_workers(1) as workers:
            sample_adaptively(run, schedule, workers, Progress(False))
        draws = run.draws
        weights, hyper = np.vstack([weights, draws.weights[:, -1]]), np.vstack([hyper, draws.hyper[:, -1]])
        f = model.network.run_many(weights, inputs)
        watched = {
            "prediction": f[:, 0, 0],
            "noise": model.outcome.dispersion(f, *model.split(hyper)[1:])[:, 0],
            "an input's scale": hyper[:, model.hyper_names.index("input:x1")],
            "log likelihood": model.log_likelihood(weights, hyper, rows).sum(axis=1),
        }
        table.append(
            {name: (np.sum(each[1:] < each[0]) + rng.uniform()) / len(each) for name, each in watched.items()}
        )
    return pd.DataFrame(table)


def ranks_without_jacobian(fits: int) -> pd.DataFrame:
    """Under the default hyperpriors the bug leaves no proper posterior, and the sampler only stops."""
    with (
        mock.patch.object(pm.Model, "varlogp", pm.Model.varlogp_nojac),
        mock.patch.dict(vars(density)["_compiled"], clear=True),
        mock.patch.object(density, "kept_on_disk", lambda key, make: make()),
    ):
        return ranks(fits, dict.fromkeys(("scales", "noise", "tail"), pp.LogNormal(0.5, 1)))


def main() -> None:
    with Report("simulation_calibration", "Simulation-based calibration") as report:
        report.say(
            f"Tables of {ROWS} rows are drawn from the prior of a three-unit network with input warps,"
            " heavy-tailed weights and varying Student-t noise. Each is fitted by the explorers and short"
            " chains of quick effort, with the scaling and noise floor held fixed."
            " A run passes if chi-squared tests find all four ranks uniform at the 1% level overall.",
        )
        for title, ranked in (
            (f"The sampler as it is, on {FITS} tables", ranks(FITS)),
            (
                f"With batches, at standard effort, on {LONG_FITS} tables of {LONG_ROWS:,} rows",
                ranks(LONG_FITS, length=LONG_ROWS, effort="standard"),
            ),
            (
                f"With the scales' Jacobian dropped, under log-normal hyperpriors, on {FITS // 2}",
                ranks_without_jacobian(FITS // 2),
            ),
        ):
            counts = (ranked * BINS).astype(int).apply(np.bincount, minlength=BINS)
            chances, (figure, axes) = stats.chisquare(counts).pvalue, panels(4, sharey=True)
            for axis, name, chance in zip(axes, counts, chances, strict=True):
                axis.bar(counts.index, counts[name])
                axis.axhline(len(ranked) / BINS, color="grey")
                axis.set(title=f"{name}, p = {chance:.2g}", xlabel="rank of the truth, in sevenths")
            report.section(title)
            passes = chances.min() > 0.01 / len(chances)
            report.figure(
                figure, f"It {'passes' if passes else 'fails'}; the smallest p is {chances.min():.2g}."
            )


if __name__ == "__main__":
    main()
