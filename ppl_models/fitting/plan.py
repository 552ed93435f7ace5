"""Everything that is decided before fitting, as data."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from ppl_models.answers.training_table import TrainingTable, layout_of
from ppl_models.arrays import derive_seed
from ppl_models.checks.rules.scored_rows import FEWEST_GROUPS
from ppl_models.files.table import Table
from ppl_models.fitting.effort import FOLDS, MOST_HELD_OUT, Budget
from ppl_models.model.description import Description
from ppl_models.model.recipe import Layout, Recipe, describe
from ppl_models.options import Options
from ppl_models.rows import Rows
from ppl_models.tables.dataset import Dataset
from ppl_models.tables.folds import Fold, enough_of, make_folds, rolling_fold, with_known_groups
from ppl_models.tables.inspection import Inspection
from ppl_models.tuning import TUNING


class Stream(IntEnum):
    """The independent streams of random numbers in a fit."""

    FOLDS = 0
    TRIALS = 1
    MEMBERS = 2
    CHAINS = 3
    FOLD_CHAINS = 4
    STARTS = 5


@dataclass(frozen=True)
class Plan:
    """The options, the rows, the budget and the folds of one fit."""

    options: Options
    training: TrainingTable
    inspection: Inspection
    rows: Rows
    budget: Budget
    folds: list[Fold]
    table: Table | None

    @classmethod
    def of(cls, dataset: Dataset, options: Options) -> "Plan":
        """Set the budget by the table's size, and make its folds."""
        rows = dataset.rows
        budget = Budget.of(options, len(rows), len(dataset.encoder.columns))
        timeline = dataset.encoder.timeline
        rolling = rolling_fold(rows, timeline) if timeline and timeline.series else None
        folds = [rolling] if rolling else _folds(dataset, options, budget)
        return cls(
            options,
            TrainingTable.of(dataset.encoder, rows),
            dataset.inspection,
            rows,
            budget,
            folds,
            dataset.given,
        )

    @property
    def layout(self) -> Layout:
        """What a model needs to know of the table."""
        return layout_of(self.training.encoder)

    def seed(self, stream: Stream, *path: int) -> int:
        """Return the seed of one task.

        The user's seed moves only the final fit, so that the rerun error covers all that it changes.
        """
        final = stream in (Stream.MEMBERS, Stream.CHAINS)
        return derive_seed(self.options.seed if final else 0, stream, *path)

    def describe(self, recipe: Recipe) -> Description:
        """Return a recipe's model of all the rows."""
        return describe(recipe, self.layout, self.rows)


def _folds(dataset: Dataset, options: Options, budget: Budget) -> list[Fold]:
    """Return as many folds as the budget allows."""
    rows = dataset.rows
    strata, seed = dataset.encoder.targets.strata(rows.y), derive_seed(0, Stream.FOLDS)
    # One fold's few groups would say little.
    few_groups = rows.groups is not None and rows.groups.max() < FOLDS * FEWEST_GROUPS
    says_enough = rows.independent and options.method == "nuts"
    wanted = budget.effort.held_out * (1 if says_enough else TUNING.further_held_out)
    folds = enough_of(
        make_folds(rows, strata, FOLDS, seed), len(rows) if few_groups else wanted, MOST_HELD_OUT
    )
    if rows.clusters is None and not rows.is_frequency_table:
        # Any row that is not tested can be trained on.
        folds = [replace(fold, train=np.setdiff1d(np.arange(len(rows)), fold.test)) for fold in folds]
    return with_known_groups(folds, rows, seed)
