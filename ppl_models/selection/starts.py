"""Where each chain begins. NUTS does not recover from an overfitted mode, so members are screened."""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.likelihoods import Continuous
from ppl_models.model.transfer import transfer
from ppl_models.sampling.nuts import prior_start
from ppl_models.selection.trials import Trial

_LEAST_NOISE_SHARE = 0.2  # Of the held-out residuals.


def has_memorised(source: Description, hyper: Array, starter: Trial) -> bool:
    if not isinstance(source.likelihood, Continuous):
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
    return transfer(source, target, weights, hyper, seed)
