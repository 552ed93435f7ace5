"""A verdict for rows that the user brings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ppl_models.arrays import levels_of
from ppl_models.checks.advice import Advice
from ppl_models.checks.baselines import Baseline
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.regions import find_regions
from ppl_models.checks.rules import judge_unseen
from ppl_models.checks.rules.scored_rows import ScoredRows
from ppl_models.files.table import Table
from ppl_models.findings.finding import CAUTION, DISTRUST, USES, Finding, Remedy
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Group
from ppl_models.tables.dataset import with_dependence
from ppl_models.tables.encoder import Encoder

_WORSE, _FAR_WORSE = 0.3, 1.0  # Nats a row, below the held-out rows.
_REFIT = Remedy("add-test-rows")
_OF_FEW_ROWS = ("more-rows", "use-draws", "use-medians")  # Remedies that do not say the rows are unlike.


def with_structure(encoder: Encoder, table: Table, rows: Rows, training: Rows) -> Rows:
    """Return test rows with their groups, times and copies, so that they count as held-out rows do."""
    levels = encoder.identities(table)
    for feature, column in encoder.first_features:
        if isinstance(column, Group) and feature in levels and _gives_groups(training, feature):
            groups = np.unique(levels[feature], return_inverse=True)[1]
            # The rows of one known group speak for that group alone, so each of them counts.
            if groups.any() or levels_of(rows.x[feature])[0] < 0:
                rows = replace(rows, groups=groups)
        if column.name == encoder.time and not isinstance(column, Category):
            times = column.read(table)
            rows = rows if np.isnan(times).any() else replace(rows, times=times)
    return with_dependence(encoder, rows)


def _gives_groups(training: Rows, feature: int) -> bool:
    """Return whether this feature's levels are the groups that the folds held out."""
    if training.groups is None:
        return False
    pairs = np.unique([training.groups, training.x[feature]], axis=1)
    return len(pairs.T) == len(np.unique(pairs[0])) == len(np.unique(pairs[1]))


def judge_test_rows(
    unseen: ScoredRows, baselines: Sequence[Baseline], encoder: Encoder, held_out: HeldOut | None
) -> Iterator[Finding]:
    """Yield the test rows' findings, by the rules for held-out rows and against those rows' own score."""
    forecast, rows = unseen.forecast, unseen.rows
    regions = find_regions(encoder, rows.x, forecast)
    calibration = forecast.calibration(encoder.targets.names, regions, rows.x, rows.clusters)
    for each in judge_unseen(unseen, baselines, calibration, (), Advice({})):
        stands = each.remedy is None or each.remedy.code in _OF_FEW_ROWS
        yield each if stands else replace(each, remedy=_REFIT)
    if held_out is not None:
        score, error = unseen.mean(forecast.row_log_density.clip(-1e3))
        if (fall := held_out.scores["log_density"] - score) > _WORSE + 2 * np.hypot(error, held_out.error):
            yield Finding(
                "test-rows-worse", DISTRUST if fall > _FAR_WORSE else CAUTION, USES, {"fall": fall}, _REFIT
            )
