"""The Posterior answers one question: at these encoded rows, what is the predictive distribution?"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array, row_chunks
from ppl_models.model.description import Description
from ppl_models.model.likelihoods import Classes, Counts
from ppl_models.predictive import moderation as moderating
from ppl_models.predictive.continuous import ContinuousPart
from ppl_models.predictive.counts import CountMixture, CountPart
from ppl_models.predictive.ensemble import Ensemble
from ppl_models.predictive.mixture import Mixture


@dataclass(frozen=True)
class Posterior:
    """`row_shares` is (component, row): each row's own weights, as in leave-one-out."""

    ensembles: tuple[Ensemble, ...]

    @property
    def description(self) -> Description:
        """The first model's. Those of an average agree in their targets and in what kind these are."""
        return self.ensembles[0].description

    @property
    def is_classifier(self) -> bool:
        return isinstance(self.description.likelihood, Classes)

    @property
    def is_counts(self) -> bool:
        return isinstance(self.description.likelihood, Counts)

    def by_chunks(self, rows: int, compute: Callable[[slice], Array]) -> Array:
        size = min(ensemble.rows_per_chunk for ensemble in self.ensembles)
        return np.concatenate([compute(chunk) for chunk in row_chunks(rows, size)], axis=-1)

    def mixtures(self, x: Array, row_shares: Array | None = None) -> list[Mixture]:
        """One for each target, for a chunk of rows."""
        part, mixture = (CountPart, CountMixture) if self.is_counts else (ContinuousPart, Mixture)
        given = [
            (
                ensemble,
                ensemble.outputs(x),
                ensemble.covariance(x),
                ensemble.share[:, None] if row_shares is None else row_shares,
            )
            for ensemble in self.ensembles
        ]
        return [
            mixture([part(ensemble, target, *rest) for ensemble, *rest in given])  # type: ignore[arg-type]
            for target in range(len(self.description.targets))
        ]

    def per_target(self, x: Array, compute: Callable[[Mixture], object]) -> Array:
        """(target, ..., row): something of each target's distribution."""
        return self.by_chunks(
            x.shape[1], lambda chunk: np.array([compute(mixture) for mixture in self.mixtures(x[:, chunk])])
        )

    def summary(self, x: Array, level: float) -> dict[str, Array]:
        """Each value is (target, row)."""

        def summarise(mixture: Mixture) -> list[Array]:
            mean, sd, mean_sd = mixture.moments
            lower, median, upper = (mixture.quantile(p) for p in ((1 - level) / 2, 0.5, (1 + level) / 2))
            return [mean, median, sd, lower, upper, mean_sd]

        names = ("mean", "median", "sd", "lower", "upper", "mean_sd")
        return dict(zip(names, self.per_target(x, summarise).swapaxes(0, 1), strict=True))

    def probabilities(
        self,
        x: Array,
        moderation: str = "standard",
        base_rates: Array | None = None,
        row_shares: Array | None = None,
    ) -> Array:
        """(class, row). Without moderation, Gaussian members are taken at their most probable weights."""
        likelihood = self.description.likelihood
        assert isinstance(likelihood, Classes)

        def average(chunk: slice) -> Array:
            total: Array = np.zeros((1, 1))
            for ensemble in self.ensembles:
                f = ensemble.outputs(x[:, chunk])
                f = moderating.without_base_rates(likelihood, f) if moderation == "base-rate" else f
                each = moderating.moderated(
                    likelihood, f, None if moderation == "none" else ensemble.covariance(x[:, chunk])
                )
                share = ensemble.share[:, None] if row_shares is None else row_shares[:, chunk]
                total = total + (share[:, None] * each).sum(axis=0)
            return total

        trained = np.maximum(likelihood.frequencies, 1e-300)
        wanted = trained if base_rates is None else base_rates
        factors = wanted if moderation == "base-rate" else wanted / trained
        return moderating.reweighted(self.by_chunks(x.shape[1], average), factors)
