"""The outcome of many series. Their sizes differ, so it is judged on each series' own scale."""

from dataclasses import replace

import numpy as np

from ppl_models.model.recipe import Layout, Recipe
from ppl_models.model.terms.paths import Levelling
from ppl_models.options import Options
from ppl_models.outcomes import Request
from ppl_models.outcomes.counts import is_count
from ppl_models.rows import Rows
from ppl_models.tuning import TUNING

_FAR_KNEE = 50  # Times the largest value, so that the log scale holds wherever a series may grow to.


def for_series(options: Options, base: Recipe, layout: Layout, rows: Rows) -> Recipe:
    """Return the recipe for a table of many series. Any other keeps its own.

    Effects multiply, on a log scale, if that fits the series' paths and straight effects better.
    """
    if (
        layout.timeline is None
        or not layout.has_series
        or not base.outcome.noise_can_vary
        or base.fixes_noise
    ):
        return base
    y = rows.y
    if options.likelihood == "auto" and rows.censoring is None:
        if options.noise == "auto" and is_count(y).all() and np.median(y) < TUNING.few_counts:
            return base.with_outcome_of(Request("negative-binomial")).floored(y)
        levelling, logarithmic = Levelling(layout.timeline, rows.x, layout.groups), []
        for at, values in enumerate(y):
            if values.min() > 0 and values.std() > 0:
                plain, logs = (
                    levelling.fit(z / z.std()).misfit + len(z) * np.log(z.std())
                    for z in (values, np.log(values))
                )
                logarithmic += [at] if logs + np.log(values).sum() < plain else []
        knees = tuple(_FAR_KNEE * float(values.max()) for values in y)
        base = replace(
            base, family="normal" if base.heaps else "student", logarithmic=tuple(logarithmic), knees=knees
        )
    varying = options.noise != "constant"
    # The floor would be the same for every series, however small.
    return replace(base, noise="varying" if varying else "constant", own_noises=varying, floor=())
