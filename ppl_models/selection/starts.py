"""Chains that begin at a Laplace mode. NUTS does not recover from an overfitted one, so each is screened."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.transfer import transfer
from ppl_models.sampling.chains import Target
from ppl_models.sampling.starting import explorer_starts

_LEAST_NOISE_SHARE = 0.2  # Of the held-out residuals.
_NOISE_FREE = 0.1  # Of the target's sd. Noise-free data leave residuals far above the noise too, but tiny.
_IDLE, _NUDGE = 1e-6, 1e-2  # Of a weight's prior sd.


def has_memorised(source: Description, hyper: Array, residual: Array) -> bool:
    """Return whether a mode's noise is far below its held-out residuals."""
    if not source.outcome.has_noise:
        return False
    noise, free = source.split(hyper)[1], source.free[source.hyper_slices["noise"]]
    return bool(np.any(free & (noise < _LEAST_NOISE_SHARE * residual) & (residual > _NOISE_FREE)))


def chain_start(
    source: Description, mode: tuple[Array, Array], residual: Array, target: Target, seed: int
) -> tuple[Array, Array]:
    """Return a chain's start at a Laplace mode.

    `mode` holds weights and hyperparameters, and `residual` such modes' typical held-out errors.
    """
    model = target.description
    if has_memorised(source, mode[1], residual):
        return explorer_starts(model, [seed], target.rows)[0]
    weights, hyper = transfer(source, model, *mode, seed)
    # Idle weights and their scales have no gradient at a mode, and nutpie refuses such a start.
    rng = np.random.default_rng(seed)
    nudged = _NUDGE * model.draw_weights(hyper, rng)
    hyper = hyper * np.exp(_NUDGE * model.free * rng.standard_normal(len(hyper)))
    return np.where(np.abs(model.to_raw(weights, hyper)) < _IDLE, nudged, weights), hyper
