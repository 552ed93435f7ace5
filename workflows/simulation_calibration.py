"""Simulation-based calibration of the PyMC model (Talts and others, 2018), then again with a planted bug."""

import numpy as np
import nutpie
import pandas as pd
import pymc as pm
from scipy import stats

import ppl_models as pp
from workflows.reporting import Report, panels

FITS, KEPT, BINS = 200, 39, 8
PARTS = ("freedom", "location", "spread")


def ranks(compiled: object, truths: list[np.ndarray]) -> pd.DataFrame:
    """Where each true value falls among thinned posterior draws; uniform if the model is right."""
    rows = []
    for seed, (y, *true) in enumerate(zip(*truths, strict=True)):
        trace = nutpie.sample(
            compiled.with_data(y_data=y),
            chains=1,
            tune=200,
            draws=8 * KEPT,
            target_accept=0.9,
            seed=seed,
            progress_bar=False,
            save_warmup=False,
        )
        freedom, location, spread = (
            np.concatenate([value[None], trace["posterior"][name].values[0, ::8]])
            for name, value in zip(PARTS, true, strict=True)
        )
        watched = {
            "prediction": location[:, 0, 0],
            "noise": np.log(spread).mean(axis=(1, 2)),
            "log likelihood": stats.t.logpdf(y, freedom, location, spread).sum(axis=(1, 2)),
        }
        rows.append({name: np.sum(values[1:] < values[0]) for name, values in watched.items()})
    return pd.DataFrame(rows)


def main() -> None:
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(15, 3)), columns=["x1", "x2", "y"])
    model = pp.fit(
        rows, "y", hidden=(3,), likelihood="student", noise="varying", effort="quick", cores=1
    ).pymc_model()
    with model:
        parts = [
            pm.Deterministic(name, value)
            for name, value in zip(PARTS, model["y"].owner.op.dist_params(model["y"].owner), strict=True)
        ]
    truths, compiled = pm.draw([model["y"], *parts], FITS, random_seed=0), nutpie.compile_pymc_model(model)

    planted = compiled.with_data(weight_unit=8 * model["weight_unit"].get_value())
    with Report("simulation_calibration", "Simulation-based calibration") as report:
        report.say(
            f"{FITS} tables of 15 rows are drawn from the prior of a three-unit network with varying"
            " Student-t noise, and each is fitted by NUTS on the tuned path. A run passes if a chi-squared"
            " test finds all three ranks uniform at the 1% level overall."
        )
        for title, sampler in (
            ("The model as it is", compiled),
            ("With a planted bug: every weight's prior sd is eight times too large", planted),
        ):
            counts = (ranks(sampler, truths) * BINS // (KEPT + 1)).apply(np.bincount, minlength=BINS)
            chances, (figure, axes) = stats.chisquare(counts).pvalue, panels(3, sharey=True)
            for axis, name, chance in zip(axes, counts, chances, strict=True):
                axis.bar(counts.index, counts[name])
                axis.axhline(FITS / BINS, color="grey")
                axis.set(title=f"{name}, p = {chance:.2g}", xlabel="rank of the truth, in eighths")
            report.section(title)
            report.figure(
                figure,
                f"It {'passes' if chances.min() > 0.01 / 3 else 'fails'}; the smallest p is"
                f" {chances.min():.2g}.",
            )


if __name__ == "__main__":
    main()
