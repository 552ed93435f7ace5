"""Cross-validation of the whole pipeline: encoding, choice and sampling are redone on every fold."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ppl_models.arrays import derive_seed, mean_and_error
from ppl_models.checks.baselines import score_baselines
from ppl_models.errors import TableWarning, require_count
from ppl_models.files.table import Table
from ppl_models.fitting.running import run_fit
from ppl_models.options import Options
from ppl_models.outcomes.forecast import ClassForecast, Forecast
from ppl_models.report.summary import plain
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.quiet import without_warnings
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import match_labels
from ppl_models.tables.dataset import Dataset, load_dataset
from ppl_models.tables.folds import Fold, held_out_rows, make_folds


def crossval(data: Any, target: Any, folds: int = 5, **options: Any) -> dict[str, Any]:
    """Refit everything on folds, the choice of model included, and score it beside baselines.

    Returns the scores over all held-out rows, the log density's standard `error`, and lists of `folds` and
    `baselines`.

    Parameters
    ----------
    data, target
        As in `fit`.
    folds
        How many times to refit.
    **options
        Those of `fit`.

    Examples
    --------
    >>> pp.crossval(table, "progression", folds=3, effort="quick", hidden=(), method="laplace")["rmse"]
    """
    require_count("folds", folds, 2, 1000)
    given = Options.of(options)
    dataset, progress = load_dataset(data, target, given), Progress(given.progress)
    dataset.inspection.warn()
    rows, targets, names = dataset.rows, dataset.encoder.targets, list(dataset.encoder.targets.names)
    parts = make_folds(rows, targets.strata(rows.y), folds, derive_seed(given.seed, 99))
    # A fold may lack a class, so what the whole table showed of the target is settled for all.
    settled = replace(
        given, task=targets.task, order=targets.labels if targets.ordered else None, positive=None
    )
    pieces, outcomes = [], []
    for number, fold in enumerate(parts):
        progress.say(f"Fold {number + 1} of {len(parts)}")
        with without_warnings(TableWarning):
            record = run_fit(_training_table(dataset, fold), names, settled, checked=False)
        pieces.append(_forecast(record, dataset, fold))
        outcomes.append(record.posterior.outcome)
    whole = Forecast.joined(pieces)
    outcome = max(outcomes, key=lambda each: each.discrete)
    clusters = rows.take(held_out_rows(parts)).clusters
    pairs = [(fold.training_rows(rows), fold.test_rows(rows)) for fold in parts]
    with open_workers(given.cores, given.scheduler, small=True) as workers:
        baselines = score_baselines(pairs, whole, clusters, outcome, dataset.encoder, workers)
    rest = {
        "error": mean_and_error(whole.row_log_density, clusters, whole.weights)[1],
        "folds": [targets.scores(piece) for piece in pieces],
        "baselines": [asdict(baseline) | {"wins": baseline.wins} for baseline in baselines],
    }
    return plain(targets.scores(whole) | rest)


def _training_table(dataset: Dataset, fold: Fold) -> Table:
    """Return the fold's rows. In a frequency table, each counts only the people that the fold trains on."""
    table, column = dataset.table.at(fold.train), dataset.encoder.observing.row_weights
    if fold.counts is None or column is None:
        return table
    return replace(table, frame=table.frame.assign(**{table.find(column): fold.counts}))


def _forecast(record: FitRecord, dataset: Dataset, fold: Fold) -> Forecast:
    encoder, test = record.training.encoder, fold.test_rows(dataset.rows)
    x, labels = encoder.encode(dataset.table.at(fold.test))[0], dataset.encoder.targets.labels
    if not labels:
        return record.posterior.forecast(replace(test, x=x))
    # A class that the fold never saw counts as half a row.
    probabilities = np.full((len(labels), x.shape[1]), 0.5 / len(fold.train))
    probabilities[match_labels(list(encoder.targets.labels), labels)] = record.posterior.probabilities(x)
    return ClassForecast.of(test.y, probabilities / probabilities.sum(axis=0), test.weights)
