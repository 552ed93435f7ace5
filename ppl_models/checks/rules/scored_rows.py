"""Rows that a fit had not seen, beside what it predicted for them."""

from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, mean_and_error
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.tables.targets import Targets

FEWEST_HELD_OUT, FEWEST_GROUPS = 30, 12
ONE_SIDED = 1.645  # Standard errors beyond which a measurement rules a value out, at the 95% level.


@dataclass(frozen=True)
class ScoredRows:
    """Rows that a fit had not seen, with their forecast: what the rules on predictions, intervals and totals
    read.
    """

    name: str  # As in "held-out rows" or "test rows".
    forecast: Forecast
    rows: Rows
    training: Rows
    targets: Targets

    def mean(self, values: Array) -> tuple[float, float]:
        """Return the weighted mean over the rows, and its standard error."""
        return mean_and_error(values, self.rows.clusters, self.forecast.weights)

    def worth(self, values: Array) -> float:
        """Return how many independent rows would measure the mean of these values as well (Kish, 1965)."""
        weights = self.forecast.row_weights
        together, apart = self.mean(values)[1], mean_and_error(values, None, self.forecast.weights)[1]
        rows = weights.sum() ** 2 / (weights @ weights)
        if self.rows.clusters is None:
            return rows
        fewest = min(rows, len(np.unique(self.rows.clusters)))
        return max(rows * min(apart / together, 1) ** 2 if together else rows, fewest)
