"""The weights and hyperparameters from which a chain or an explorer starts, without an earlier fit."""

from collections.abc import Iterable

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.terms.base import NOISE_CLASS
from ppl_models.model.terms.input_warp import ALL_WARPS, InputWarp
from ppl_models.model.terms.trend import Trend
from ppl_models.outcomes.classes import Classes
from ppl_models.rows import Rows
from ppl_models.tuning import TUNING

_HALVINGS = 30


def prior_start(description: Description, seed: int) -> tuple[Array, Array]:
    """Return weights drawn from their prior, with each hyperparameter from the middle half of its own."""
    rng = np.random.default_rng(seed)
    hyper = np.array([prior.quantile(rng.uniform(0.25, 0.75)) for prior in description.priors])
    return description.draw_weights(hyper, rng), hyper


def explorer_starts(description: Description, seeds: Iterable[int], rows: Rows) -> list[tuple[Array, Array]]:
    """Return for each seed small weights, from which no unit saturates, under wide noise that is nearly
    constant and normal.

    Noise that could vary from the first step would give up on the hard rows before they had been tried.
    Strong warps would hide a precise relation between many inputs, and a strong trend would take the season.
    If `rows` hold wild targets, tails start heavy, or the first descent would bend the curve towards them.
    """
    warps = sum(len(term.names) for term in description.network.terms if isinstance(term, InputWarp))
    special = {NOISE_CLASS: TUNING.first_noise_variation, ALL_WARPS: 1 / max(warps, 1)}
    if trend := description.network.find(Trend):
        special |= dict.fromkeys(trend.classes(), TUNING.first_trend)
    first = np.array([special.get(name, 1.0) for name in description.hyper_names])
    outcome = description.outcome
    first[description.hyper_slices["tail"]] = (
        TUNING.first_dispersion if outcome.tail_is_dispersion else outcome.first_tail
    )
    if outcome.family == "student":
        is_wild = np.abs(outcome.to_model(rows.y)).max(axis=1) > TUNING.wild_target
        first[description.hyper_slices["tail"]][is_wild] = TUNING.first_wild_tail
    hyper = np.where(description.free, first, [prior.quantile(0.5) for prior in description.priors])
    # Targets whose noise can vary are standardised, and classes always spread widely on their link's scale.
    if not outcome.noise_can_vary and not isinstance(outcome, Classes):
        hyper = _narrowed(description, hyper, description.scaled(rows))
    normals = [np.random.default_rng(seed).standard_normal(description.network.size) for seed in seeds]
    return [(description.from_raw(TUNING.first_raw_sd * each, hyper), hyper.copy()) for each in normals]


def _narrowed(description: Description, hyper: Array, scaled: Rows) -> Array:
    """Return the start at the targets' own size, if their sd on the scale of their link is under one.

    Counts near 10,000 may differ by a tenth, and their logarithms by 0.1. Outputs and noise that started near
    one would spend the whole run in shrinking.
    """
    names, free = np.array(description.hyper_names), np.array(description.free)
    outcome, flat = description.outcome, np.zeros((description.outcome.outputs, len(scaled)))
    precise = hyper.copy()
    precise[description.hyper_slices["noise"]] *= 0.1  # Under wide noise, a beta's scores are damped.
    likelihood = description.likelihood_of(scaled, precise)
    information = likelihood.information(flat).clip(1e-150)
    # A score over its information is a residual on the scale of the link.
    squares = np.sum(likelihood.slope(flat) ** 2 / information, axis=1)
    spread = np.sqrt(squares / information.sum(axis=1)).max()
    if not 0 < spread < 1 or "output" not in names[free]:
        return hyper
    effects = [term.classes() for term in description.network.lookups if not term.shapes_inputs]
    scales_output = np.isin(names, np.concatenate([["output", "direct"], *effects]))
    narrowed = np.where(scales_output, spread * hyper, hyper)
    if outcome.has_noise or outcome.tail_is_dispersion:
        at = description.hyper_slices["noise" if outcome.has_noise else "tail"]
        tried = np.tile(hyper, (_HALVINGS, 1))
        tried[:, at] *= 0.5 ** np.arange(_HALVINGS)[:, None]
        fits = [description.likelihood_of(scaled, each).log_density(flat).sum(axis=1) for each in tried]
        narrowed[at] *= 0.5 ** np.argmax(fits, axis=0)
    return np.where(free, narrowed, hyper)
