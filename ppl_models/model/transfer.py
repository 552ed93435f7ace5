"""Carry a fitted point into a model with another noise model, or with wider hidden layers."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.network import NOISE_CLASS

_LEAST_SCALE = 0.02  # A chain takes long to revive a class that starts any nearer to zero.


def transfer(
    source: Description, target: Description, weights: Array, hyper: Array, seed: int
) -> tuple[Array, Array]:
    """Whatever `target` adds starts at a small draw from its prior. New units start with no effect."""
    known = dict(zip(source.hyper_names, hyper, strict=True))
    new_hyper = np.array(
        [
            known.get(name, 0.1 if name == NOISE_CLASS else prior.quantile(0.5))
            if free
            else prior.quantile(0.5)
            for name, prior, free in zip(target.hyper_names, target.priors, target.free, strict=True)
        ]
    )
    scales = target.hyper_slices["scale"]
    new_hyper[scales] = np.maximum(new_hyper[scales], _LEAST_SCALE * target.free[scales])
    new_weights = target.draw_weights(new_hyper, np.random.default_rng(seed))
    for new, old in zip(_blocks(target, new_weights), _blocks(source, weights), strict=True):
        shared = tuple(map(slice, np.minimum(new.shape, old.shape)))
        new[shared[0]] = 0
        new[shared] = old[shared]
    return new_weights, new_hyper


def _blocks(description: Description, weights: Array) -> list[Array]:
    network = description.network
    blocks = [block for layer in network.layers(weights) for block in layer]
    return [*blocks, network.direct_matrix(weights)] if network.has_direct else blocks
