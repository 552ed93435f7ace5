"""The Laplace evidence against the sampled one, at the same fixed scales, for one to eight units."""

import math

import numpy as np
import pandas as pd

import ppl_models as pp
from workflows.reporting import Report, as_expected, panels


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 30)
    table, rows = pd.DataFrame({"x": x, "y": np.sin(2 * x) + rng.normal(0, 0.25, 30)}), []
    for units in range(1, 9):
        fit = pp.laplace.fit(table, "y", hidden=units, noise=0.25, priors={"scales": 2.0}, members=8, cores=1)
        sampled, (live,) = pp.sampled_evidence(fit), fit.evidence.live_units
        # Only live units have distinct places and signs.
        symmetry = math.log(math.perm(units, live) * 2**live)
        rows.append(
            {
                "units": units,
                "live": live,
                "sampled": sampled.log_evidence,
                "error": sampled.error,
                "reliable": sampled.reliable,
                "one mode": fit.log_evidence,
                "with live symmetry": fit.log_evidence + symmetry,
                "with full symmetry": fit.log_evidence + fit.evidence.log_symmetry,
            }
        )
    found = pd.DataFrame(rows).set_index("units")
    with Report("evidence_by_sampling", "Laplace evidence against sampled evidence") as report:
        report.say(
            "Thirty points of a sine. The noise and every scale are fixed, so both methods estimate one"
            " integral."
        )
        report.table(found)
        figure, (axes,) = panels()
        estimates = found.iloc[:, 4:].sub(found["sampled"], axis=0)
        estimates.plot(ax=axes, ylabel="Laplace less sampled, nats").axhline(0, color="grey")
        report.figure(figure, "How far each Laplace figure is from the sampled one.")
        report.say(
            f"With one unit, the mode and its mirror image are off by {estimates.iloc[0, 2]:+.2f} nats. With"
            f" eight, one mode is off by {estimates.iloc[-1, 0]:+.1f} and the full symmetry factor by"
            f" {estimates.iloc[-1, 2]:+.1f}.",
            as_expected(
                estimates.iloc[-1, 0] < 0 < estimates.iloc[-1, 2],
                "one mode undercounts, and the full factor overcounts once units are spare",
            ),
        )


if __name__ == "__main__":
    main()
