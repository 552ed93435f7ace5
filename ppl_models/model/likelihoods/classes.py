"""Class labels: one logit for two classes, a softmax for more."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ppl_models.arrays import Array


@dataclass(frozen=True)
class Classes:
    family: Literal["bernoulli", "categorical"]
    frequencies: tuple[float, ...]  # Each class's share of the training rows.

    @property
    def targets(self) -> int:
        return 1

    @property
    def outputs(self) -> int:
        return 1 if self.family == "bernoulli" else len(self.frequencies)

    @property
    def has_tail(self) -> bool:
        return False

    def log_probabilities(self, f: Array) -> Array:
        """(..., class, row) from (..., output, row)."""
        logits = np.concatenate([np.zeros_like(f), f], axis=-2) if self.family == "bernoulli" else f
        shifted = logits - logits.real.max(axis=-2, keepdims=True)
        return shifted - np.log(np.exp(shifted).sum(axis=-2, keepdims=True))

    def log_density(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        return np.take_along_axis(self.log_probabilities(f), y.astype(int), axis=0)

    def slope(self, f: Array, y: Array, noise: Array, tail: Array, blur: Array | float = 0.0) -> Array:
        observed = np.arange(len(self.frequencies))[:, None] == y
        return (observed - np.exp(self.log_probabilities(f)))[-self.outputs :]

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        probability = np.exp(self.log_probabilities(f))
        if self.family == "bernoulli":
            return np.sqrt(probability[0] * probability[1])[None, None]
        return np.sqrt(probability)[:, None] * (np.eye(self.outputs)[:, :, None] - probability)
