"""Carry a fitted point into a model with another noise model, or with wider hidden layers."""

from collections.abc import Container
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.terms.base import NOISE_CLASS
from ppl_models.model.terms.input_warp import ALL_WARPS
from ppl_models.model.terms.layers import ALL_INPUTS

STARTING_NOISE_VARIATION = 0.1
STARTING_WARPS = 0.07
_FAINT = 0.1
_LEAST_SCALE = 0.02  # A chain takes long to revive a class that starts any nearer to zero.


def transfer(
    source: Description,
    target: Description,
    weights: Array,
    hyper: Array,
    seed: int,
    noise_variation: float = STARTING_NOISE_VARIATION,
) -> tuple[Array, Array]:
    """Return weights and hyperparameters of `target` for the same function as the source's.

    Whatever `target` adds starts at a small draw from its prior. New units start with no effect.
    """
    known = {NOISE_CLASS: noise_variation, ALL_INPUTS: 1.0, ALL_WARPS: STARTING_WARPS} | dict(
        zip(source.hyper_names, hyper, strict=True)
    )
    medians = dict(zip(target.hyper_names, (prior.quantile(0.5) for prior in target.priors), strict=True))
    new_hyper = np.where(target.free, [known.get(*item) for item in medians.items()], list(medians.values()))
    scales = target.hyper_slices["scale"]
    new_hyper[scales] = np.maximum(new_hyper[scales], _LEAST_SCALE * target.free[scales])
    new_weights = target.draw_weights(new_hyper, np.random.default_rng(seed))
    earlier = {term.key: term.blocks(weights[part]) for term, part in source.network.parts.items()}
    for term, part in target.network.parts.items():
        if term.key not in earlier:
            new_weights[part] *= _FAINT
        for new, old in zip(term.blocks(new_weights[part]), earlier.get(term.key, ()), strict=False):
            shared = tuple(map(slice, np.minimum(new.shape, old.shape)))
            new[shared[0]] = 0
            new[shared] = old[shared]
    _wake_shifts(target, new_weights, new_hyper, earlier, seed)
    return new_weights, new_hyper


def _wake_shifts(
    target: Description, weights: Array, hyper: Array, earlier: Container[Any], seed: int
) -> None:
    """Give a small start to the weights that read a new learned input.

    A level's learned input would never leave zero while the weights that read it were zero too.
    """
    network, rng = target.network, np.random.default_rng(seed)
    first_layer = network.layers.blocks(weights[network.parts[network.layers]])[0]
    for term in network.lookups:
        if term.shapes_inputs and term.key not in earlier:
            prior_sd = network.prior_sd(target.split(hyper)[0])
            sd = network.layers.blocks(prior_sd[network.parts[network.layers]])[0]
            weights[network.parts[term]] = 0
            first_layer[:, term.feature] = sd[:, term.feature] * rng.standard_normal(len(first_layer)) / 2
