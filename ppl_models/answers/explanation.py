"""Which columns matter, and how."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ppl_models.answers.local_effects import local_effects
from ppl_models.arrays import Array
from ppl_models.model.terms.base import input_class
from ppl_models.posterior.functions import FunctionDraw, map_draws, posterior_functions
from ppl_models.posterior.posterior import Posterior
from ppl_models.posterior.staged import Staged
from ppl_models.tables.columns import Date, Number
from ppl_models.tables.encoder import Encoder

_FUNCTIONS = 100
_WIDE, _REFERENCE_ROWS_IF_WIDE = 40, 60  # Each function is run once for every column.


@dataclass(frozen=True)
class Relevance:
    """Posterior draws of each column's effect and scale, as (draw, column)."""

    columns: tuple[str, ...]
    effect: Array
    scale: Array  # Without ARD, the scale that the inputs share; NaN for basis functions.

    def to_frame(self, level: float = 0.9) -> pd.DataFrame:
        """Return each column's medians and intervals, the largest effect first."""
        table: dict[str, Array] = {}
        for name, draws in (("effect", self.effect), ("scale", self.scale)):
            quantiles = pd.DataFrame(draws).quantile([0.5, (1 - level) / 2, (1 + level) / 2]).to_numpy()
            table |= dict(zip((name, f"{name}_lower", f"{name}_upper"), quantiles, strict=True))
        frame = pd.DataFrame(table, index=pd.Index(self.columns, name="column"))
        return frame.sort_values("effect", ascending=False, kind="stable")


def shuffle_effects(function: FunctionDraw, masks: Array, reference: Array, sd: Array) -> Array:
    """Return, for each column, as a mask over features, the sd that it adds to predictions, in units of `sd`.

    Half the mean squared change when the column is taken from another row: Sobol's total effect.
    """
    staged = Staged(function)
    shaped, masks = staged.shaped(reference), staged.by_value(masks.T)
    other = shaped[:, np.random.default_rng(0).permutation(reference.shape[1])]
    base = staged.response(shaped)
    effects = []
    for start in range(0, masks.shape[1], 16):
        changed = np.where(masks[:, start : start + 16, None], other[:, None], shaped[:, None])
        moved = staged.response(changed) - base[:, None]
        effects.append(np.sqrt(np.mean((moved / sd[:, None, None]) ** 2, axis=(0, 2)) / 2))
    return np.concatenate(effects)


def functions_for(posterior: Posterior, encoder: Encoder) -> list[FunctionDraw]:
    """Return enough draws of the function for effects, and fewer on a wide table."""
    count = _FUNCTIONS if len(encoder.columns) <= _WIDE else _FUNCTIONS // 3
    return posterior_functions(posterior, count, np.random.default_rng(0))


def relevance(
    posterior: Posterior, encoder: Encoder, reference: Array, sd: Array, most: int = _FUNCTIONS
) -> Relevance:
    """Return draws of each input's effect on the reference rows, in units of `sd`, and of its scale."""
    local = most == _FUNCTIONS  # The checks need only a rough order.
    names, functions = tuple(encoder.features_by_name), functions_for(posterior, encoder)[:most]
    reference = reference[:, : None if len(names) <= _WIDE else _REFERENCE_ROWS_IF_WIDE]
    scales = []
    for function in functions:
        description = function.single.description
        whole = description.network.whole_scale(description.split(function.single.hyper[0])[0])
        hyper = dict(zip(description.network.classes, whole, strict=True))
        shared = hyper.get("inputs", hyper.get("weights", np.nan))
        scales.append([hyper.get(input_class(name), shared) for name in names])
    effects = np.array(map_draws(lambda each: shuffle_effects(each, encoder.masks, reference, sd), functions))
    for at, column in enumerate(map(encoder.find, names)):
        if isinstance(column, Number) and column.name in encoder.relatives and local:
            spread = local_effects(functions, encoder, reference, column)[1] * posterior.outcome.size
            effects[:, at] = np.minimum(effects[:, at], np.sqrt(np.mean((spread / sd) ** 2, axis=1)))
    return Relevance(names, effects, np.array(scales))


def partial_dependence(
    functions: list[FunctionDraw], encoder: Encoder, reference: Array, grid: dict[str, Array]
) -> Array:
    """Return the average prediction with some columns set to the grid's values, as (draw, target or class,
    point).
    """
    points = len(next(iter(grid.values())))
    # A column that is both an input and a group has no common grid, so its group stays as observed.
    varied = [
        each for each in encoder.columns if each.name in grid and type(each) is type(encoder.find(each.name))
    ]
    dated = any(isinstance(each, Date) for each in varied)
    reference = reference[:, None, : 1 if len(varied) == len(encoder.columns) and not dated else None]
    donor = np.repeat(reference[..., : None if dated else 1], points, axis=1)
    for column in varied:
        offsets = (column.around if isinstance(column, Date) else np.zeros)(donor.shape[2])
        values = grid[column.name][:, None] + offsets
        donor[encoder.features_of(column)] = column.encode(values.ravel()).reshape(-1, *values.shape)
    features = np.any([encoder.features_of(column) for column in varied], axis=0)

    def curve(function: FunctionDraw) -> Array:
        staged = Staged(function)
        mixed = staged.mixed(features, staged.shaped(donor), staged.shaped(reference))
        return staged.per_unit(mixed).mean(axis=2)

    return np.array(map_draws(curve, functions))
