"""Whether the rows contradict a monotone constraint. The Laplace committee is free of it, and so can tell."""

from collections.abc import Iterator

import numpy as np

from ppl_models.answers.explanation import functions_for, partial_dependence
from ppl_models.answers.training_table import TrainingTable
from ppl_models.posterior.posterior import Posterior

_LEAST_FALL, _SURELY = 0.2, 3.0  # Of the target's sd, or a class's; in posterior sds.
_REFERENCE_ROWS = 40


def contradicted(free: Posterior, training: TrainingTable) -> Iterator[str]:
    """Yield the monotone inputs along which the free model surely moves the wrong way, and not by little."""
    encoder, labels = training.encoder, training.encoder.targets.labels
    for name, way in encoder.monotone.items():
        reference, column = training.reference[:, :_REFERENCE_ROWS], encoder.find(name)
        # Where rows are few, the committee's curve is only a guess.
        seen = np.nanquantile(
            column.decode(training.reference[encoder.features_by_name[name]]),
            np.linspace(0.03, 0.97, 12),
            method="nearest",
        )
        curves = partial_dependence(functions_for(free, encoder), encoder, reference, {name: seen})
        sd = training.sd
        if labels:  # The mean of a rating's levels, or the chance of the positive class.
            scores = np.arange(len(labels)) if len(labels) > 2 else np.eye(2)[encoder.targets.positive]
            curves = (scores @ curves)[:, None]
            sd = np.sqrt(np.cov(scores, aweights=free.outcome.class_shares, ddof=0))[None]
        falls = way * (curves[..., :, None] - curves[..., None, :])
        least = np.maximum(_LEAST_FALL * sd[:, None, None] / free.outcome.size, _SURELY * falls.std(axis=0))
        if np.triu(falls.mean(axis=0) > least, 1).any():
            yield name
