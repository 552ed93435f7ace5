"""Pairs of columns that act together."""

from itertools import combinations

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.posterior.functions import FunctionDraw, map_draws
from ppl_models.posterior.staged import Staged
from ppl_models.tables.encoder import Encoder

MOST_COLUMNS = 12


def _donors(encoder: Encoder, name: str, x: Array, rng: np.random.Generator) -> Array:
    """Return, for each row, another to take the column from, alike in any close relative of it."""
    relative = encoder.relatives.get(name)
    order = (
        rng.permutation(x.shape[1])
        if relative is None
        else x[encoder.features_by_name[relative]][0].argsort()
    )
    donors = np.empty(len(order), int)
    donors[order] = np.append(order[1:], order[-2])
    return donors


def _interval(differences: Array, level: float) -> tuple[float, float, float]:
    """Return the root mean square of (draw, value) differences, with its interval.

    A size is never negative, so the lower end is the nearest that a credible ball around the mean comes to
    zero.
    """

    def size(values: Array) -> Array:
        return np.sqrt(np.mean(values**2, axis=-1))

    strength, share = float(size(mean := differences.mean(axis=0))), (1 + level) / 2
    lower = max(strength - np.quantile(size(differences - mean), share), 0)
    return strength, lower, max(np.quantile(size(differences), share), strength)


def interactions(
    functions: list[FunctionDraw],
    encoder: Encoder,
    reference: Array,
    sd: Array,
    names: list[str],
    level: float,
) -> pd.DataFrame:
    """Return each pair's strength with its interval, strongest first.

    A strength is the sd that a pair adds beyond its two separate effects, in units of `sd`.
    """
    rng, masks = np.random.default_rng(0), encoder.features_by_name
    donors = {name: _donors(encoder, name, reference, rng) for name in names}
    pairs = list(combinations(names, 2))
    changes = [(), *((name,) for name in names), *pairs]

    def evaluated(staged: Staged) -> tuple[Array, Array]:
        """Return one function's responses and linked outputs, each as (change, output, row)."""
        own, changed, single = staged.shaped(reference), [], staged.function.single
        taken = {name: own[:, donors[name]] for name in names}
        for change in changes:
            changed.append(own)
            for name in change:
                changed[-1] = staged.mixed(masks[name], taken[name], changed[-1])
        f, outcome = staged.outputs(np.stack(changed, axis=1))[None], single.description.outcome
        both = outcome.responses(single.components(f))[0] / sd[:, None], outcome.locations(f)[0]
        responses, linked = (each.reshape(len(each), len(changes), -1).swapaxes(0, 1) for each in both)
        return responses, linked

    responses, linked = zip(*map_draws(lambda each: evaluated(Staged(each)), functions), strict=True)
    alike = len({each.shape for each in linked}) == 1  # An average's models may differ in their outputs.
    by_change = [
        dict(zip(changes, np.stack(each, axis=1), strict=True))
        for each in (responses, linked if alike else responses)
    ]
    rows = []
    for first, second in pairs:
        corners = [(at[()], at[first,], at[second,], at[first, second]) for at in by_change]
        (strength, lower, upper), before_link = (
            _interval((neither - one - other + both).reshape(len(functions), -1) / 2, level)
            for neither, one, other, both in corners
        )
        # Effects that merely multiply, or add in log odds, are no interaction.
        rows.append((first, second, strength, lower if before_link[1] > 0 else 0.0, upper))
    table = pd.DataFrame(rows, columns=["first", "second", "strength", "lower", "upper"])
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
