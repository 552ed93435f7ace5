"""A Laplace fit that shows its parts."""

from typing import Any

import numpy as np
import pandas as pd

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.answers.predictor import Predictor
from ppl_models.answers.training_table import TrainingTable
from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_count
from ppl_models.files.table import Reading
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.perturbation import perturbation_draws
from ppl_models.model.description import Description
from ppl_models.outcomes import Components
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import one_thread


class LaplaceFit(Predictor):
    """A committee of networks, each with a Gaussian posterior around its most probable weights.

    It answers the same questions as a `Result`.

    Examples
    --------
    >>> committee = pp.laplace.fit(table, "progression", hidden=(2,), members=2)
    """

    def __init__(self, training: TrainingTable, committee: Committee, rows: Rows | None) -> None:
        super().__init__(committee.fitted(training, rows))
        self.committee = committee

    @property
    def model(self) -> Description:
        """The description of what was assumed. Print it to see every prior."""
        return self.committee.description

    @property
    def evidence(self) -> Evidence:
        """The evidence of the member for which it is highest."""
        return self.committee.best

    @property
    def log_evidence(self) -> float:
        """The highest log evidence of a member, at its fitted hyperparameters."""
        return self.evidence.log_evidence

    @property
    def converged(self) -> bool:
        """Whether every member's weights and hyperparameters settled."""
        return all(evidence.converged for evidence in self.committee.evidences)

    @property
    def weights(self) -> Array:
        """The most probable weights, for scaled inputs and targets, as (member, weight)."""
        return self.committee.ensemble.weights.copy()

    def members(self) -> pd.DataFrame:
        """The evidence's parts for each start.

        Examples
        --------
        >>> committee.members()["log_evidence"]
        """
        return pd.DataFrame([evidence.parts() for evidence in self.committee.evidences]).rename_axis("member")

    def member(self, number: int) -> "LaplaceFit":
        """One member, as a fit of its own.

        Parameters
        ----------
        number
            Counted from 0.

        Examples
        --------
        >>> committee.member(0).predict(table.head())
        """
        require_count("member", number, 0, len(self.committee.evidences) - 1)
        whole = self.committee.ensemble
        single = whole.equal(
            whole.description, whole.weights[[number]], whole.hyper[[number]], (whole.covariances[number],)
        )
        return LaplaceFit(
            self._training, Committee(single, (self.committee.evidences[number],)), self.fitted.rows
        )

    def hyperparameters(self) -> pd.DataFrame:
        """Those of the member with the highest evidence. Values are sds in the model's scaled units.

        Examples
        --------
        >>> committee.hyperparameters()
        """
        table = pd.DataFrame([vars(each) for each in self.evidence.hyperparameters]).set_index("name")
        return table.assign(precision=table["value"] ** -2)

    def covariance(self, rows: Any, *, noise: bool = False, reading: Reading | None = None) -> Array:
        """The covariance of the function, as (row, target, target). For classes it is that of the logits.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        noise
            Give that of a new observation.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> committee.covariance(table.head(), noise=True)
        """
        outcome, scale = self.model.outcome, self.model.outcome.output_scales
        if scale is None or (noise and not outcome.has_noise):
            raise InputError("This model's predictions have no Gaussian covariance. Use draws() instead.")
        size, diagonal = len(scale), np.diag_indices(len(scale))

        def compute(mixture: list[Components]) -> Array:
            f, within = mixture[0].f[:, :size], np.asarray(mixture[0].covariance)[:, :size, :size]
            apart = f - f.mean(axis=0)
            total = (within + apart[:, :, None] * apart[:, None]).mean(axis=0) * np.outer(scale, scale)[
                ..., None
            ]
            if noise:
                total[diagonal] = outcome.moments(mixture)[1] ** 2
            return total

        return self._posterior.collect(
            self._encoder.encode(self._encoder.table(rows, reading))[0], compute
        ).transpose(2, 0, 1)

    def perturbed(self, count: int = 50, seed: int = 0) -> Predictor:
        """An ensemble of refits to perturbed targets and prior means; for a linear model, exact draws.

        Parameters
        ----------
        count
            The number of refits.
        seed
            Fixes the random choices.

        Examples
        --------
        >>> committee.perturbed(5).predict(table.head())
        """
        require_count("count", count)
        with one_thread():
            drawn = perturbation_draws(
                self.committee.ensemble, self.fitted.training_rows(), count, np.random.default_rng(seed)
            )
        return Predictor(FittedModel(self._training, Posterior((drawn,)), self.fitted.rows))

    def __repr__(self) -> str:
        best, evidences = self.evidence, self.committee.evidences
        values, count = [each.log_evidence for each in evidences], len(evidences)
        settled = sum(each.converged for each in evidences)
        rest = "; the rest ran out of rounds" if settled < count else ""
        return (
            f"Laplace fit: {self.model.title}; committee of {count}\n"
            f"  log evidence {best.log_evidence:.2f} = log likelihood {best.log_likelihood:.2f} + log Occam"
            f" factor {best.log_occam_factor:.2f}; {min(values):.2f} to {max(values):.2f} over starts\n"
            f"  description length {best.description_length:.1f} bits; gamma {best.gamma:.1f} of"
            f" {self.model.network.size} weights\n"
            f"  log symmetry factor {best.log_symmetry:.1f}, not included; live units"
            f" {list(best.live_units)}\n  {settled} of {count} members converged{rest}"
        )
