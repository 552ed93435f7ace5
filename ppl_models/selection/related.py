"""How much each of several targets counts, when their errors go together.

The likelihood takes the targets' noise as independent. Hidden layers that they share can then explain a
row's common noise as signal, and be rewarded once for each target, until the noise collapses.
"""

from typing import cast

import numpy as np
from scipy import special, stats

from ppl_models.arrays import Array
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.selection.trials import Trial

_SURE = 3.0  # Standard errors.
# A power of 1 would suit the weights that targets share, and 0 those that each has alone. On simulated
# tables with 2 to 8 related targets, this one gave the coverage and the density of a target fitted alone.
_POWER = 0.6
_NEARLY_WHOLE = 0.85  # So slight a change is not worth the slower, weighted likelihood.


def target_weights(probe: Trial) -> tuple[float, ...]:
    """Return each target's power, from the probe's held-out errors.

    Those of known groups are used if any, since they are the noise.
    """
    if len(probe.forecast.y) == 1:
        return ()
    known, pit = probe.rows < 0, cast(NumberForecast, probe.forecast).pit  # Several targets are numbers.
    return weights_of(pit[:, known] if known.any() else pit)


def weights_of(pit: Array) -> tuple[float, ...]:
    """Return the power of each target's likelihood, or nothing if all count nearly in full.

    `pit` is (target, held-out row). The sum of a target's correlations with all targets, itself included, is
    how many times its noise is counted. Correlations that chance could give count as zero.
    """
    rows = pit.shape[1]
    scores = special.ndtri(stats.rankdata(pit, axis=1) / (rows + 1))
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-300
    correlation = np.abs(scores @ scores.T)
    # Fisher's transform of a correlation has variance 1 / (rows - 3).
    correlation[correlation < np.tanh(_SURE / np.sqrt(max(rows - 3, 1)))] = 0
    np.fill_diagonal(correlation, 1)
    weights = correlation.sum(axis=1) ** -_POWER
    return tuple(weights.tolist()) if weights.min() < _NEARLY_WHOLE else ()
