"""Bayesian interpolation (MacKay, 1992): models linear in their weights, whose evidence is exact."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import linalg

from ppl_models.answers.fitted_model import HeldOutDensities
from ppl_models.answers.training_table import TrainingTable, layout_of
from ppl_models.arrays import Array
from ppl_models.basis.choosing import choose_basis
from ppl_models.errors import InputError
from ppl_models.files.table import Reading
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.model.assumptions import plain_recipe
from ppl_models.model.recipe import describe, require_known_priors
from ppl_models.options import Options
from ppl_models.outcomes import Continuous
from ppl_models.rows import Rows
from ppl_models.runtime.workers import one_thread
from ppl_models.tables.dataset import load_dataset


class BasisFit(LaplaceFit):
    """A `LaplaceFit` that is exact, given its scales and noise.

    Predictions of one row from others keep those at their fitted values.

    Examples
    --------
    >>> curve = pp.basis.fit(table[["bmi", "progression"]][:30], "progression", "radial")
    """

    def __init__(
        self, training: TrainingTable, committee: Committee, rows: Rows, index: pd.Index, tried: pd.DataFrame
    ) -> None:
        super().__init__(training, committee, rows)
        self._index, self._tried, self._outcome = index, tried, cast(Continuous, self.model.outcome)
        log_density = self.leave_one_out()["log_density"].to_numpy()
        held_out = HeldOutDensities("exact-loo", np.arange(len(rows)), log_density, rows.counts)
        self.fitted = replace(self.fitted, held_out=held_out)

    def candidates(self) -> pd.DataFrame:
        """The evidence of every degree, radius or number of segments that was tried.

        Examples
        --------
        >>> curve.candidates()
        """
        return self._tried.copy()

    def design(self, rows: Any) -> Array:
        """The basis functions and then ones, as (row, weight). Times `weights`, it gives the scaled target.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.

        Examples
        --------
        >>> curve.design(table.head()) @ curve.weights[0]
        """
        return self._design(self._encoder.encode(self._encoder.table(rows))[0])

    def leave_one_out(self) -> pd.DataFrame:
        """Each training row predicted from all the others.

        Examples
        --------
        >>> curve.leave_one_out()
        """
        residual, leverage, variance = self._residuals
        return self._predictions(
            self._index, residual / (1 - leverage), variance / (1 - leverage), slice(None)
        )

    @property
    def gcv(self) -> float:
        """Generalised cross-validation's estimate of the mean squared error."""
        residual, leverage, _ = self._residuals
        return float(np.mean(residual**2) / (1 - leverage.mean()) ** 2 * self._outcome.warps[0].scale ** 2)

    def one_step_ahead(self, order: Any = None) -> pd.DataFrame:
        """Each row predicted from those before it. In any order the log densities sum to the log evidence.

        Parameters
        ----------
        order
            The rows' positions; by default the table's own order.

        Examples
        --------
        >>> curve.one_step_ahead()["log_density"].sum()
        """
        design, scaled, variance = self._whitened
        order = np.arange(len(scaled)) if order is None else np.asarray(order)
        if order.dtype.kind not in "iu" or sorted(order.tolist()) != list(range(len(scaled))):
            raise InputError(f"order must hold each row position from 0 to {len(scaled) - 1} once.")
        mean, root, steps = np.zeros(design.shape[1]), np.eye(design.shape[1]), []
        for row, value in zip(design[order], scaled[order], strict=True):
            # Potter's update of a square root of the covariance, which stays positive when the noise is tiny.
            seen = root.T @ row
            error, total = value - row @ mean, variance + seen @ seen
            gain = root @ seen / total
            mean, root = mean + gain * error, root - np.outer(gain, seen) / (1 + np.sqrt(variance / total))
            steps.append((error, total))
        errors, totals = np.transpose(steps)
        return self._predictions(self._index[order], errors, totals, order)

    def _design(self, x: Array) -> Array:
        return np.vstack([self.model.network.prepare(x).dense, np.ones(x.shape[1])]).T

    @cached_property
    def _whitened(self) -> tuple[Array, Array, float]:
        """The design for weights of unit prior sd, the scaled target, and the noise variance."""
        rows, model = self.fitted.training_rows(), self.model
        scale, noise, _ = model.split(self.committee.ensemble.hyper[0])
        return (
            self._design(rows.x) * model.network.prior_sd(scale),
            model.outcome.to_model(rows.y)[0],
            float(noise[0] ** 2 + self._outcome.floor[0] ** 2),
        )

    @cached_property
    def _residuals(self) -> tuple[Array, Array, float]:
        design, scaled, variance = self._whitened
        left, singular, _ = linalg.svd(design, full_matrices=False)
        learned = singular**2 / (singular**2 + variance)
        return scaled - left @ (learned * (scaled @ left)), left**2 @ learned, variance

    def _predictions(
        self, index: pd.Index, error: Array, variance: Array, order: Array | slice
    ) -> pd.DataFrame:
        scale, observed = self._outcome.warps[0].scale, self.fitted.training_rows().y[0, order]
        log_density = -(error**2 / variance + np.log(2 * np.pi * variance)) / 2 - np.log(scale)
        return pd.DataFrame(
            {
                "observed": observed,
                "mean": observed - scale * error,
                "sd": scale * np.sqrt(variance),
                "log_density": log_density,
            },
            index,
        )


def fit(
    data: Any,
    target: Any,
    basis: str = "radial",
    *,
    noise: str | float = "constant",
    priors: Mapping[str, Any] | None = None,
    ignore: Any = (),
    reading: Reading | None = None,
) -> BasisFit:
    """Fit fixed basis functions to one number with normal noise, exactly, and return a `BasisFit`.

    For NUTS, other noise, a verdict or a saved model, use `pp.fit(basis=...)`.

    Parameters
    ----------
    data, target, noise, priors, ignore
        As in `pp.fit`.
    basis
        `polynomial[:degree]`, `radial[:radius]` or `spline[:segments]`. The evidence chooses a size that is
        left out.
    reading
        A `Reading`, if a file is ambiguous.

    Examples
    --------
    >>> pp.basis.fit(table[["bmi", "progression"]], "progression", "polynomial").effect("bmi")
    """
    options = Options(
        task="regression",
        hidden=(),
        likelihood="normal",
        basis=basis,
        noise=noise,
        priors=priors,
        ignore=ignore,
        reading=reading,
    )
    dataset = load_dataset(data, target, options)
    if len(dataset.rows.y) > 1 or options.noise == "varying" or dataset.rows.censoring is not None:
        raise InputError(
            "Exact interpolation needs one uncensored target and constant noise. Use pp.fit(basis=...)"
            " instead."
        )
    dataset.inspection.warn()
    rows, layout = dataset.rows, layout_of(dataset.encoder)
    with one_thread():
        recipe, member, tried = choose_basis(basis, plain_recipe(options, layout, rows), layout, rows)
    description = describe(recipe, layout, rows)
    require_known_priors(description.hyper_names, recipe.priors)
    parts = ("log_evidence", "log_integrated_evidence", "log_likelihood", "log_occam_factor", "gamma")
    table = pd.DataFrame(
        [
            {"size": each.basis and each.basis.fineness}
            | {part: getattr(member.evidence, part) for part in parts}
            | {"chosen": each is recipe}
            for each, member in tried
        ]
    ).set_index("size")
    return BasisFit(
        TrainingTable.of(dataset.encoder, rows),
        Committee.of(description, [member]),
        rows,
        dataset.table.frame.index,
        table,
    )
