"""Cross-validation of the whole pipeline: encoding, choice and sampling are redone on every fold."""

import warnings
from dataclasses import asdict
from typing import Any

import numpy as np

from ppl_models.arrays import derive_seed
from ppl_models.checks.baselines import score_baselines
from ppl_models.errors import TableWarning, require_count
from ppl_models.fitting import read_options, run
from ppl_models.predictive.forecast import Forecast, forecast, mean_and_error, scores
from ppl_models.report.summary import plain
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import match_labels
from ppl_models.tables.dataset import Dataset, load_dataset
from ppl_models.tables.folds import Fold, make_folds


def crossval(data: Any, target: Any, folds: int = 5, **options: Any) -> dict[str, Any]:
    """Scores over all held-out rows, then `error`, `folds` and `baselines`. Takes the options of `fit`."""
    require_count("folds", folds, 2, 1000)
    checked, progress = read_options(options), Progress(options.get("progress"))
    dataset = load_dataset(data, target, checked.roles, options.get("reading"))
    dataset.inspection.warn()
    names, parts = (
        list(dataset.encoder.targets.names),
        make_folds(dataset.strata, dataset.groups, dataset.times, folds, derive_seed(checked.seed, 99)),
    )
    pieces, counts = [], False
    for number, fold in enumerate(parts):
        progress.say(f"Fold {number + 1} of {len(parts)}")
        with warnings.catch_warnings(action="ignore", category=TableWarning):
            record = run(
                dataset.table.at(fold.train),
                names,
                checked=False,
                **options | {"task": dataset.inspection.task},
            )
        pieces.append(_forecast(record, dataset, fold))
        counts |= record.posterior.is_counts
    whole = Forecast.joined(pieces)
    clusters = (
        None if dataset.groups is None else dataset.groups[np.concatenate([fold.test for fold in parts])]
    )
    with open_workers(options.get("cores"), options.get("scheduler"), small=True) as workers:
        baselines = score_baselines(dataset.x, dataset.y, parts, whole, counts, clusters, workers)
    rest = {
        "error": mean_and_error(whole.row_log_density, clusters)[1],
        "folds": [scores(piece, names) for piece in pieces],
        "baselines": [asdict(baseline) | {"wins": baseline.wins} for baseline in baselines],
    }
    return plain(scores(whole, names) | rest)


def _forecast(record: FitRecord, dataset: Dataset, fold: Fold) -> Forecast:
    encoder, y = record.setting.encoder, dataset.y[:, fold.test]
    x, labels = encoder.encode(dataset.table.at(fold.test))[0], dataset.encoder.targets.labels
    if not labels:
        return forecast(record.posterior, x, y)
    # A class that the fold never saw counts as half a row.
    probabilities = np.full((len(labels), x.shape[1]), 0.5 / len(fold.train))
    probabilities[match_labels(list(encoder.targets.labels), labels)] = record.posterior.probabilities(x)
    return Forecast.of_classes(y, probabilities / probabilities.sum(axis=0))
