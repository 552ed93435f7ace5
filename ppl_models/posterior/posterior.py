"""The Posterior answers one question: at these encoded rows, what is the predictive distribution?"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.description import Description
from ppl_models.outcomes import Classes, Components, Outcome
from ppl_models.outcomes.forecast import Forecast
from ppl_models.outcomes.mixture import Mixture
from ppl_models.outcomes.numbers import Numbers
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.rows import Rows
from ppl_models.runtime.workers import on_threads

_MOST_ROWS_ON_ONE_CORE = 10_000  # No check asks about more, so a fit keeps to its `cores`.


@dataclass(frozen=True)
class Posterior:
    """A mixture of ensembles, whose shares sum to one."""

    ensembles: tuple[Ensemble, ...]
    sizes: Array | None = None  # Exposure or trials of the rows to be predicted; otherwise typical ones.

    def sized(self, sizes: Array | None) -> "Posterior":
        """Return a copy for rows with this exposure, or these numbers of trials."""
        return replace(self, sizes=sizes)

    @property
    def description(self) -> Description:
        """The first model's description.

        Those of an average agree in their targets and in what kind these are.
        """
        return self.ensembles[0].description

    @property
    def outcome(self) -> Outcome:
        """The first model's outcome."""
        return self.description.outcome

    def _chunks(self, x: Array) -> list[slice]:
        return list(row_chunks(x.shape[1], min(ensemble.rows_per_chunk for ensemble in self.ensembles)))

    def _mixture(self, x: Array, chunk: slice) -> list[Components]:
        sizes = None if self.sizes is None else self.sizes[chunk]
        return [each.at(x[:, chunk], sizes) for each in self.ensembles]

    def collect(self, x: Array, compute: Callable[..., Any], *values: Array) -> Array:
        """Return `compute` of the mixture and of any `values`, taken a chunk of rows at a time."""

        def at(chunk: slice) -> Any:
            return compute(self._mixture(x, chunk), *(each[:, chunk] for each in values))

        apply = on_threads if x.shape[1] > _MOST_ROWS_ON_ONE_CORE else map
        return np.concatenate(list(apply(at, self._chunks(x))), axis=-1)

    def moments(self, x: Array) -> Array:
        """Return the mean, the sd of a new observation, and the sd of the function alone, as (3, response,
        row).
        """
        return self.collect(x, self.outcome.moments)

    def forecast(self, rows: Rows, level: float = 0.9) -> Forecast:
        """Return the predictions for rows whose targets are known, beside those targets."""
        rng, pieces = np.random.default_rng(0), []
        for chunk in self._chunks(rows.x):
            mixture = self.sized(rows.sizes)._mixture(rows.x, chunk)
            pieces.append(self.outcome.forecast(mixture, rows.take(chunk), level, rng))
        return Forecast.joined(pieces)

    def per_target(self, x: Array, compute: Callable[..., Any], *values: Array) -> Array:
        """Return `compute` of each numeric target's mixture and its row of any `values`, as (target, ...,
        row).
        """
        mixtures = cast(Numbers, self.outcome).mixtures
        return self.collect(x, lambda mixture, *own: list(map(compute, mixtures(mixture), *own)), *values)

    def summary(self, x: Array, level: float) -> dict[str, Array]:
        """Return the columns of `predict` for numbers, each as (target, row)."""

        def summarise(mixture: Mixture) -> list[Array]:
            mean, sd, mean_sd = mixture.moments
            lower, median, upper = (mixture.quantile(p) for p in ((1 - level) / 2, 0.5, (1 + level) / 2))
            return [mean, median, sd, lower, upper, mean_sd]

        names = ("mean", "median", "sd", "lower", "upper", "mean_sd")
        return dict(zip(names, self.per_target(x, summarise).swapaxes(0, 1), strict=True))

    def probabilities(self, x: Array, moderation: str = "standard", base_rates: Array | None = None) -> Array:
        """Return the classes' probabilities, as (class, row)."""
        outcome = cast(Classes, self.outcome)
        return self.collect(x, lambda mixture: outcome.probabilities(mixture, moderation, base_rates))
