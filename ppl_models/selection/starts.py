"""Where each chain begins. NUTS does not recover from an overfitted mode, so members are screened."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.transfer import transfer
from ppl_models.sampling.chains import prior_start
from ppl_models.selection.trials import Trial

_LEAST_NOISE_SHARE = 0.2  # Of the held-out residuals.
_IDLE, _NUDGE = 1e-6, 1e-2  # Of a weight's prior sd.


def has_memorised(source: Description, hyper: Array, starter: Trial) -> bool:
    if not source.outcome.has_noise:
        return False
    noise, free = source.split(hyper)[1], source.free[source.hyper_slices["noise"]]
    residual = starter.typical_residual
    # Noise-free data leave residuals far above the noise too, but they are tiny beside the target.
    return bool(np.any(free & (noise < _LEAST_NOISE_SHARE * residual) & (residual > 0.1)))


def chain_start(
    source: Description, weights: Array, hyper: Array, starter: Trial, target: Description, seed: int
) -> tuple[Array, Array]:
    if has_memorised(source, hyper, starter):
        return prior_start(target, seed)
    return _woken(target, *transfer(source, target, weights, hyper, seed), seed)


def _woken(description: Description, weights: Array, hyper: Array, seed: int) -> tuple[Array, Array]:
    """Idle units decay to zero, where the gradient is zero too, and nutpie refuses such a start."""
    sd = description.network.prior_sd(description.split(hyper)[0])
    nudged = _NUDGE * description.draw_weights(hyper, np.random.default_rng(seed))
    return np.where(np.abs(weights) < _IDLE * sd, nudged, weights), hyper
