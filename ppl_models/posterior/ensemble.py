"""Weighted settings of one network: NUTS draws, committee members or grid points."""

from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, evenly_spaced
from ppl_models.model.covariance import BlockCovariance, LowRankCovariance
from ppl_models.model.description import Description
from ppl_models.model.inputs import Inputs
from ppl_models.outcomes import Components
from ppl_models.posterior.unseen_effects import UnseenEffects

_MOST_OUTPUT_VARIANCE = 1.0  # Variance, in the model's units: that of the target itself.
_CELLS_PER_DRAW = 8
_CELLS_PER_CHUNK = 1_000_000


@dataclass(frozen=True)
class Ensemble:
    """Components of a posterior that share one description."""

    description: Description
    share: Array  # (component,)
    weights: Array  # (component, weight)
    hyper: Array  # (component, hyperparameter)
    # One for each component, when they are Gaussians around `weights`.
    covariances: tuple[LowRankCovariance | BlockCovariance, ...] = ()
    features: tuple[int, ...] = ()  # Inside an average, the encoded features that this model reads.
    widening: tuple[float, ...] = ()  # For each target, of its uncertainty, if that was recalibrated.

    @classmethod
    def equal(
        cls,
        description: Description,
        weights: Array,
        hyper: Array,
        covariances: tuple[LowRankCovariance | BlockCovariance, ...] = (),
    ) -> "Ensemble":
        """Return an ensemble whose components have equal shares."""
        return cls(description, np.full(len(weights), 1 / len(weights)), weights, hyper, covariances)

    def thinned(self, most: int) -> "Ensemble":
        """Return at most so many of its draws, which must have equal shares."""
        kept = evenly_spaced(len(self.weights), most)
        share = np.full(len(kept), self.share.sum() / len(kept))
        return replace(self, share=share, weights=self.weights[kept], hyper=self.hyper[kept])

    def widened(self, factors: tuple[float, ...]) -> "Ensemble":
        """Return a copy whose noise and uncertainty are scaled by each target's factor."""
        if not factors:
            return self
        hyper = self.hyper.copy()
        hyper[:, self.description.hyper_slices["noise"]] *= factors
        return replace(self, hyper=hyper, widening=factors)

    @property
    def stretch(self) -> Array:
        """The widening of each output, as (output, 1)."""
        others = self.description.network.outputs - len(self.widening)
        return np.append(self.widening, np.ones(others))[:, None]

    def component(self, index: int) -> "Ensemble":
        """Return one component at its own weights, without any covariance."""
        return Ensemble(
            self.description, np.ones(1), self.weights[[index]], self.hyper[[index]], (), self.features
        )

    def own(self, x: Array) -> Array:
        """Return the encoded features that this model reads."""
        return x[list(self.features)] if self.features else x

    def inputs(self, x: Array) -> Inputs:
        """Return encoded rows as its network reads them."""
        return self.description.network.prepare(self.own(x))

    def unseen_effects(self, x: Array) -> UnseenEffects:
        """Return what new levels and later times add at these rows."""
        scale = self.description.split(self.hyper)[0]
        return UnseenEffects(self.description.network, self.weights, scale, self.own(x))

    def at(self, x: Array, sizes: Array | None) -> Components:
        """Return the components at encoded rows, with the variance that new levels and later times add."""
        f, covariance, added = self.outputs(x), self.output_covariance(x), self.unseen_effects(x).moments()
        if added is not None:
            f, covariance = f + added[0], added[1] if covariance is None else covariance + added[1]
        if self.widening:
            centre = np.average(f, axis=0, weights=self.share)
            f = centre + self.stretch * (f - centre)
            covariance = None if covariance is None else covariance * self.stretch[:, None] * self.stretch
        unknown = None if added is None else np.einsum("caar->car", added[1]) * self.stretch**2
        return replace(self.components(f, covariance, sizes), unknown=unknown)

    def outputs(self, x: Array) -> Array:
        """Return the network's outputs at encoded rows, as (component, output, row)."""
        return self.description.network.run_many(self.weights, self.inputs(x))

    def output_covariance(self, x: Array) -> Array | None:
        """Return the linearised outputs' covariance, as (component, output, output, row); None for plain
        draws.
        """
        if not self.covariances:
            return None
        network, inputs, matrices = self.description.network, self.inputs(x), []
        own_weights = network.own_weights(inputs)
        for weights, of_weights in zip(self.weights, self.covariances, strict=True):
            run = network.run(weights, inputs)
            gradients = np.array([network.output_gradients(run, output) for output in range(network.outputs)])
            matrices.append(of_weights.of_outputs(gradients, own_weights))
        covariance = np.array(matrices)
        if network.layers.flexible and network.hidden and self.description.outcome.has_noise:
            # Sharp units' linearised variance grows without end where the real network levels off.
            shrink = (
                np.maximum(np.einsum("caar->car", covariance), _MOST_OUTPUT_VARIANCE) / _MOST_OUTPUT_VARIANCE
            )
            covariance /= np.sqrt(shrink[:, :, None] * shrink[:, None])
        return covariance

    def components(self, f: Array, covariance: Array | None = None, sizes: Array | None = None) -> Components:
        """Return the components for these outputs."""
        _, noise, tail = self.description.split(self.hyper)
        return Components(
            self.description.outcome.sized(sizes), f, noise, tail, self.share[:, None], covariance
        )

    def responses(self, x: Array) -> Array:
        """Return the responses at each component's own weights, as (component, response, row)."""
        return self.description.outcome.responses(self.components(self.outputs(x)))

    @property
    def rows_per_chunk(self) -> int:
        """The number of rows to predict at a time."""
        network = self.description.network
        per_row = network.outputs * (
            len(network.dense) if self.covariances else len(self.weights) * _CELLS_PER_DRAW
        )
        return int(np.clip(_CELLS_PER_CHUNK // per_row, 16, 512))
