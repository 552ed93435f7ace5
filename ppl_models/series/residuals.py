"""What a fitted network leaves of each series, on the scale of its outputs, with its own trend put back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ppl_models.arrays import Array, random_rows, row_chunks
from ppl_models.model.terms import Outlook, Paths
from ppl_models.outcomes import Continuous
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.rows import Rows
from ppl_models.timeline import Timeline

_DRAWS = 24
_TREND_TIMES, _TREND_ROWS = 257, 16
_LINEAR_WITHIN = 3.0  # Sds, beyond which a score is damped, since the link is not linear that far.


def _mean_outputs(ensemble: Ensemble, x: Array) -> Array:
    return np.hstack([ensemble.outputs(x[:, chunk]).mean(axis=0) for chunk in row_chunks(x.shape[1], 256)])


def _trend(ensemble: Ensemble, timeline: Timeline, x: Array, ends: Array) -> Array:
    """Return how far the fitted trend at each row lies from where it ends, as (output, row)."""
    times, at_ends = x[timeline.feature], x.copy()
    at_ends[timeline.feature] = ends
    if paths := ensemble.description.network.find(Paths):
        return paths.at(x) - paths.at(at_ends)
    # The mean over some rows, since a pattern that the layers let change is no change of level.
    grid = np.linspace(times.min(), ends.max(), _TREND_TIMES)
    others = x[:, random_rows(x.shape[1], _TREND_ROWS)]
    crossed = np.repeat(others[:, None], len(grid), axis=1)
    crossed[timeline.feature] = grid[:, None]
    curves = _mean_outputs(ensemble, crossed.reshape(len(x), -1)).reshape(-1, *crossed.shape[1:]).mean(axis=2)
    return np.array([np.interp(times, grid, curve) - np.interp(ends, grid, curve) for curve in curves])


@dataclass(frozen=True)
class Residuals:
    """Each array is (output, row), without the outputs of the noise."""

    values: Array
    information: Array
    noise: Array  # The variance of the normal noise whose 90% interval is as wide as the outcome's own.
    are_plain: bool  # Whether they are plain differences. Otherwise they are scores, and often lopsided.

    @classmethod
    def of(
        cls, ensemble: Ensemble, timeline: Timeline, rows: Rows, ends: Array, earlier: Outlook | None
    ) -> Self:
        """Return the residuals of a network that has no outlook, and whose time stops at each row's `ends`.

        Rows past those are taken about the `earlier` outlook's forecast.
        """
        description, held = ensemble.description, rows.x.copy()
        held[timeline.feature] = np.minimum(held[timeline.feature], ends)
        ensemble, outcome = ensemble.thinned(_DRAWS), description.outcome
        width, f = outcome.outputs - outcome.noise_outputs, _mean_outputs(ensemble, held)
        moved = 0.0 if earlier is None else earlier.mean(rows.x)
        f[:width] += moved
        scaled = description.scaled(rows)
        likelihood = description.likelihood_of(scaled, np.median(ensemble.hyper, axis=0))
        information = np.maximum(likelihood.information(f)[:width], 1e-12)
        errors, noise = likelihood.slope(f)[:width] / information, 1 / information
        are_plain = isinstance(outcome, Continuous)
        if isinstance(outcome, Continuous):
            # The score of heavy-tailed noise would take a sudden change of level for a few wild values.
            exact = True if scaled.censoring is None else scaled.censoring == 0
            errors = np.where(exact, outcome.residuals(f, scaled.y), errors)
            widths = outcome.shape.quantile(0.95, likelihood.tail[:, None]) / 1.645
            noise = outcome.noise_variance(f, likelihood.noise)[0] * widths**2 / rows.counts
        else:
            near = np.minimum(np.abs(errors), _LINEAR_WITHIN * np.sqrt(noise) + 1)
            errors = np.sign(errors) * (near + np.log((1 + np.abs(errors)) / (1 + near)))
        return cls(
            errors + moved + _trend(ensemble, timeline, held, ends)[:width], information, noise, are_plain
        )
