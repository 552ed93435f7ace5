"""A Laplace fit that shows its parts."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_count
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.perturbation import perturbation_draws
from ppl_models.model.description import Description
from ppl_models.predictive.posterior import Posterior
from ppl_models.predictive.predictor import Predictor, Setting
from ppl_models.runtime.workers import one_thread
from ppl_models.tables.table import Reading


class LaplaceFit(Predictor):
    """A committee of networks, each with a Gaussian posterior around its most probable weights."""

    def __init__(self, setting: Setting, committee: Committee, rows: tuple[Array, Array] | None) -> None:
        super().__init__(setting, committee.posterior, rows)
        self._committee = committee

    @property
    def model(self) -> Description:
        """Print it to see every prior."""
        return self._committee.description

    @property
    def evidence(self) -> Evidence:
        """That of the member whose evidence is highest."""
        return self._committee.best

    @property
    def log_evidence(self) -> float:
        return self.evidence.log_evidence

    @property
    def converged(self) -> bool:
        return all(evidence.converged for evidence in self._committee.evidences)

    @property
    def weights(self) -> Array:
        """(member, weight): the most probable weights, for scaled inputs and targets."""
        return self._committee.ensemble.weights.copy()

    def members(self) -> pd.DataFrame:
        """The evidence's parts for each start."""
        return pd.DataFrame([evidence.parts() for evidence in self._committee.evidences]).rename_axis(
            "member"
        )

    def member(self, number: int) -> "LaplaceFit":
        require_count("member", number, 0, len(self._committee.evidences) - 1)
        whole = self._committee.ensemble
        single = whole.equal(
            whole.description, whole.weights[[number]], whole.hyper[[number]], (whole.spreads[number],)
        )
        return LaplaceFit(self._setting, Committee(single, (self._committee.evidences[number],)), self._rows)

    def hyperparameters(self) -> pd.DataFrame:
        """Those of the member with the highest evidence. Values are sds in the model's scaled units."""
        table = pd.DataFrame([vars(found) for found in self.evidence.hyperparameters]).set_index("name")
        return table.assign(precision=table["value"] ** -2)

    def covariance(self, rows: Any, *, noise: bool = False, reading: Reading | None = None) -> Array:
        """(row, target, target): covariance of the function, or with `noise` of a new observation.

        For classes it is that of the logits.
        """
        description, members = self.model, self._committee.ensemble
        if (
            self._posterior.is_counts
            or any(warp.knee for warp in description.warps)
            or (noise and self.classes)
        ):
            raise InputError("This model's predictions have no Gaussian covariance. Use draws() instead.")
        x = self._encode(rows, reading)[0]
        scale = (
            np.ones(description.network.outputs)
            if self.classes
            else np.array([warp.scale for warp in description.warps])
        )
        size = len(scale)

        def compute(chunk: slice) -> Array:
            f = members.outputs(x[:, chunk])[:, :size]
            within = np.asarray(members.covariance(x[:, chunk]))[:, :size, :size]
            apart = f - f.mean(axis=0)
            total = (within + apart[:, :, None] * apart[:, None]).mean(axis=0) * np.outer(scale, scale)[
                :, :, None
            ]
            for target, mixture in enumerate(self._posterior.mixtures(x[:, chunk]) if noise else ()):
                total[target, target] = mixture.moments[1] ** 2
            return total

        return self._posterior.by_chunks(x.shape[1], compute).transpose(2, 0, 1)

    def perturbed(self, count: int = 50, seed: int = 0) -> Predictor:
        """An ensemble of refits to perturbed targets and prior means; for a linear model, exact draws."""
        require_count("count", count)
        with one_thread():
            drawn = perturbation_draws(
                self._committee.ensemble, *self._training_rows(), count, np.random.default_rng(seed)
            )
        return Predictor(self._setting, Posterior((drawn,)), self._rows)

    def _evidence(self) -> tuple[float, float]:
        return self.evidence.log_evidence, self.evidence.log_integrated_evidence

    def __repr__(self) -> str:
        best, all_ = self.evidence, self._committee.evidences
        values, settled = (
            [evidence.log_evidence for evidence in all_],
            sum(evidence.converged for evidence in all_),
        )
        return "\n".join(
            [
                f"Laplace fit: {self.model.title}; committee of {len(all_)}",
                (
                    f"  log evidence {best.log_evidence:.2f} = log likelihood {best.log_likelihood:.2f} + log"
                    f" Occam factor {best.log_occam_factor:.2f}; {min(values):.2f} to {max(values):.2f} over"
                    " starts"
                ),
                (
                    f"  description length {best.description_length:.1f} bits; gamma {best.gamma:.1f} of"
                    f" {self.model.network.size} weights"
                ),
                (
                    f"  log symmetry factor {best.log_symmetry:.1f}, not included; live units"
                    f" {list(best.live_units)}"
                ),
                f"  {settled} of {len(all_)} members converged"
                + "; the rest ran out of rounds" * (settled < len(all_)),
            ]
        )
