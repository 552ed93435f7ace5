"""A fitted model as the answers, comparisons and reports read it, whichever method made it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ppl_models.answers import explanation
from ppl_models.answers.contrasts import group_effects
from ppl_models.answers.contributions import Explainer
from ppl_models.answers.correction import Correction
from ppl_models.answers.local_effects import local_effects
from ppl_models.answers.one_step import correct
from ppl_models.answers.training_table import TrainingTable
from ppl_models.arrays import Array
from ppl_models.errors import InputError, warn_of_table
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import listed
from ppl_models.posterior.functions import FunctionDraw, posterior_functions
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Number, shown_values
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.summaries import without_totals

_INTERVAL_DRAWS = 400


class HeldOutDensities(NamedTuple):
    """The log densities of training rows under fits that had not seen them."""

    method: str
    rows: Array  # Positions among the training rows.
    log_density: Array
    weights: Array


@dataclass(frozen=True)
class FittedModel:
    """A posterior, with the table that it learned from and whatever else its fit found."""

    training: TrainingTable
    posterior: Posterior
    rows: Rows | None  # The training rows, unless the model is without them.
    unthinned: Posterior | None = None  # With every draw, if `posterior` keeps only some.
    known_correction: Correction | None = None
    held_out: HeldOutDensities | None = None
    log_evidence: float = np.nan  # At the fitted hyperparameters.
    log_integrated_evidence: float = np.nan

    @property
    def encoder(self) -> Encoder:
        """The encoder of its table's columns."""
        return self.training.encoder

    @property
    def fullest(self) -> Posterior:
        """The posterior with every draw, since the ends of an interval need more of them than a mean does."""
        return self.unthinned or self.posterior

    @cached_property
    def correction(self) -> Correction | None:
        """The correction of contrasts. If the fit kept none, it is found from any training rows."""
        if self.known_correction is None and self.rows is not None:
            return correct(self.fullest, self.training, self.rows)
        return self.known_correction

    @property
    def understated(self) -> list[str]:
        """The inputs whose effect the model itself shows as much smaller than their contrast does."""
        return [] if self.correction is None else [each.name for each in self.correction.understated]

    @cached_property
    def functions(self) -> list[FunctionDraw]:
        """Enough draws of the function for curves and relevance."""
        return explanation.functions_for(self.posterior, self.encoder)

    @cached_property
    def many_functions(self) -> list[FunctionDraw]:
        """Enough draws of the function for the ends of intervals."""
        return posterior_functions(self.fullest, _INTERVAL_DRAWS, np.random.default_rng(0))

    @cached_property
    def relevance(self) -> explanation.Relevance:
        """Draws of each input's effect and scale."""
        return explanation.relevance(self.posterior, self.encoder, self.training.reference, self.training.sd)

    @cached_property
    def explainer(self) -> Explainer:
        """What splits predictions into contributions."""
        return Explainer(self.posterior, self.encoder, self.training.reference)

    def training_rows(self) -> Rows:
        """Return the training rows, or say which file they are in."""
        if self.rows is None:
            raise self.training.lacking("This needs the training rows")
        return self.rows

    def effect(self, name: str, level: float = 0.9) -> pd.DataFrame:
        """Return an input's partial dependence, or its local effects if it has a close relative."""
        column, encoder, reference = self.encoder.find(name), self.encoder, self.training.reference
        name, grid = column.name, column.grid()
        if isinstance(column, Number) and name in encoder.relatives:
            curves = local_effects(self.functions, encoder, reference, column)[0]
        else:
            curves = explanation.partial_dependence(self.functions, encoder, reference, {name: grid})
        lower, upper = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
        values = encoder.targets.columns({"mean": curves.mean(axis=0), "lower": lower, "upper": upper})
        return pd.DataFrame(values, pd.Index(shown_values(column, grid), name=name))

    def group_effects(self, level: float = 0.9) -> pd.DataFrame:
        """Return each level's effect, under a stand-in for any label that is hidden."""
        return group_effects(self.many_functions, self.encoder, self.training.reference, level)

    def observed(self, rows: Any, reading: Reading | None = None) -> tuple[Rows, Table]:
        """Return those of a user's rows whose targets are known, as arrays and as they were given."""
        encoder, names = self.encoder, list(self.encoder.targets.names)
        table = without_totals(encoder.table(rows, reading, every_row=False), names)
        known = np.flatnonzero(~np.isnan(encoder.targets.read(table)).any(axis=0))
        if not len(known):
            raise InputError(f"No row has a value for {listed(names)}, so there is nothing to score.")
        observed = encoder.rows(table.at(known))
        warn_of_table(table.notes)
        if not observed.counts.any():
            raise InputError("Every row has a weight of 0, so there is nothing to score.")
        return replace(observed, numbers=table.row_numbers[known]), table.at(known)
