"""Simulation-based calibration (Talts and others, 2018) of the shipped sampler, then with a planted bug.

It reaches inside the package, since `pp.fit` would learn the scaling, the floor and the outcome from each
simulated table, and so fit a model other than the one that made it.
"""

from functools import partialmethod
from unittest import mock

import numpy as np
import pandas as pd
import pymc as pm
from scipy import stats

import ppl_models as pp
from ppl_models.fitting.effort import EFFORTS
from ppl_models.fitting.rounds import Run, sample_round
from ppl_models.fitting.schedule import Schedule
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.sampling import density
from ppl_models.sampling.chains import explorer_start
from workflows.reporting import Report, panels

FITS, ROWS, BINS = 200, 15, 7


def ranks(fits: int, priors: dict | None = None) -> pd.DataFrame:
    """Where each true value falls among one draw from each chain, from 0 to 1; uniform if all is right."""
    rng, budget = np.random.default_rng(0), EFFORTS["quick"](ROWS)
    x, recipe = (
        rng.normal(size=(2, ROWS)),
        Recipe("student", "varying", floor=(0.05,), hidden=(3,), flexible=True, priors=priors or {}),
    )
    model = describe(recipe, Layout(("x1", "x2"), (0, 1), ("y",)), Rows(x, rng.normal(size=(1, ROWS))))
    schedule, inputs, table = (
        Schedule.of(Options(), budget, 1, True, ROWS),
        model.network.prepare(x),
        [],
    )
    for seed in range(fits):
        hyper = model.draw_hyperparameters(rng)
        weights = model.draw_weights(hyper, rng)
        rows = Rows(
            x, model.outcome.draw(model.network.run(weights, inputs).outputs, *model.split(hyper)[1:], rng)
        )
        run = Run(model, rows, seed)
        run.starts = {at: explorer_start(model, seed * 10 + at) for at in range(schedule.starts)}
        with open_workers(1) as workers:
            sample_round([(run, schedule.rounds[0])], 0, "NUTS", workers, Progress(False))
        draws = run.draws(schedule)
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
        mock.patch.object(pm.Model, "logp", partialmethod(pm.Model.logp, jacobian=False)),
        mock.patch.dict(vars(density)["_compiled"], clear=True),
    ):
        return ranks(fits, dict.fromkeys(("scales", "noise", "tail"), pp.LogNormal(0.5, 1)))


def main() -> None:
    with Report("simulation_calibration", "Simulation-based calibration") as report:
        report.say(
            f"Tables of {ROWS} rows are drawn from the prior of a three-unit network with input warps,"
            " heavy-tailed weights and varying Student-t noise. Each is fitted by the explorers and short"
            " chains of quick effort, on the fused density, with the scaling and noise floor held fixed."
            " A run passes if chi-squared tests find all four ranks uniform at the 1% level overall.",
        )
        for title, ranked in (
            (f"The sampler as it is, on {FITS} tables", ranks(FITS)),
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
