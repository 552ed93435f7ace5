"""Models side by side, and averages of them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.answers.one_step import correct
from ppl_models.answers.predictor import Predictor
from ppl_models.answers.reference import reference_rows
from ppl_models.answers.training_table import TrainingTable
from ppl_models.api.judging_averages import judge_average
from ppl_models.api.result import Result
from ppl_models.arrays import Array, shared_positions
from ppl_models.checks.verdict import Verdict
from ppl_models.comparing import lead
from ppl_models.errors import InputError, require_choice
from ppl_models.files.table import Reading
from ppl_models.posterior.posterior import Posterior
from ppl_models.posterior.stacking import stacking_weights
from ppl_models.rows import Rows
from ppl_models.saving.record import AverageRecord
from ppl_models.saving.store import save_record
from ppl_models.tables.columns import Column

type Fits = Mapping[str, Predictor] | Sequence[Predictor]


class Average(Predictor):
    """A weighted mixture of fits, from `average`. It answers the same questions as a `Result`.

    Examples
    --------
    >>> pp.average([result, result.laplace], weights="equal").weights
    """

    def __init__(self, record: AverageRecord) -> None:
        super().__init__(
            FittedModel(record.training, record.posterior, None, known_correction=record.correction)
        )
        self.record = record

    @property
    def weights(self) -> pd.Series:
        """Each fit's share."""
        return pd.Series(self.record.weights, name="weight")

    @property
    def verdict(self) -> Verdict:
        """Its verdict, which comes from the mixture of its fits' held-out predictions."""
        return Verdict(self.record.findings)

    def save(self, path: str | os.PathLike[str], *, rows: bool = True) -> Path:
        """Write the model for `load`, and return its path. The file holds no rows, so it can be sent on.

        Parameters
        ----------
        path
            The file, which is replaced only once the new one is whole.
        rows
            Whether to write the labels of groups and rare levels beside it, as `average.rows.nc`.

        Examples
        --------
        >>> pp.average([result, result.laplace], weights="equal").save("average.nc")
        """
        return save_record(self.record, path, rows)

    def __repr__(self) -> str:
        shares = (f"  {weight:.3f}  {name}" for name, weight in self.record.weights.items())
        return "\n".join(["Average of", *shares, self.verdict.explain()])


def _named(fits: Fits) -> dict[str, Predictor]:
    """Return the fits by name, once it is clear that they are of the same rows and targets."""
    every = list(fits.values()) if isinstance(fits, Mapping) else fits
    if (
        not isinstance(every, Sequence)
        or len(every) < 2
        or not all(isinstance(fit, Predictor) for fit in every)
    ):
        raise InputError("Give two or more fits, in a list or in a dict by name.")
    if isinstance(fits, Mapping):
        names = list(map(str, fits))
    else:
        titles = [fit.fitted.posterior.description.title for fit in every]
        names = [
            f"{title} ({number})" if titles.count(title) > 1 else title
            for number, title in enumerate(titles, 1)
        ]
    tables = [(fit.fitted.training.fingerprint, fit.targets, fit.classes) for fit in every]
    for name, table in zip(names, tables, strict=True):
        if table != tables[0]:
            raise InputError(f"{name!r} was not fitted to the same rows and targets as {names[0]!r}.")
    return dict(zip(names, every, strict=True))


def _held_out(
    fits: dict[str, FittedModel], test: Any, reading: Reading | None
) -> tuple[list[str], Array, Array]:
    """Return how each model's rows were held out, their log densities as (model, row), and their weights."""
    if test is not None:
        table = next(iter(fits.values())).encoder.table(test, reading, every_row=False)
        forecasts = [fit.posterior.forecast(fit.observed(table)[0]) for fit in fits.values()]
        log_density = np.array([each.row_log_density for each in forecasts])
        return ["test rows"] * len(fits), log_density.clip(-1e9), forecasts[0].row_weights
    own = []
    for name, fit in fits.items():
        if fit.held_out is None:
            if fit.training.rows_file:
                raise fit.training.lacking(f"Without test rows, {name!r} needs its held-out predictions")
            raise InputError(f"{name!r} has no held-out predictions of its own, so give test rows.")
        own.append(fit.held_out)
    shared = shared_positions([each.rows for each in own])
    if len(shared[0]) < 2:
        raise InputError("The fits held out different rows. Fit them with one seed, or give test rows.")
    log_density = np.array([each.log_density[at] for each, at in zip(own, shared, strict=True)])
    return [each.method for each in own], log_density.clip(-1e9), own[0].weights[shared[0]]


def _require_like_scores(fits: dict[str, FittedModel]) -> None:
    """Refuse fits whose log densities are not of one kind.

    A probability and a density differ by the target's units, unless those are far finer than the noise.
    """
    outcomes = {name: fit.posterior.outcome for name, fit in fits.items()}
    for (one, first), (other, second) in permutations(outcomes.items(), 2):
        if first.discrete and not second.discrete:
            unlike = np.min(fits[other].posterior.moments(fits[other].training.reference)[1]) < 1 or bool(
                second.heaps
            )
        else:
            unlike = not first.discrete and not second.discrete and not set(first.heaps) <= set(second.heaps)
        if unlike:
            raise InputError(
                f"{one!r} gives a probability to single values where {other!r} gives a density, so their log"
                " densities cannot be compared. Compare their rmse or crps, from score."
            )


def compare(fits: Fits, test: Any = None, *, reading: Reading | None = None) -> pd.DataFrame:
    """Set fits side by side, by held-out log density and by evidence, best prediction first.

    `disagree` marks both of any two models that those order in opposite ways. A `Result`'s evidence is that
    of its Laplace committee.

    Parameters
    ----------
    fits
        Two or more fits to the same rows, in a list or in a dict by name.
    test
        Rows to score them on, in place of their held-out ones.
    reading
        A `Reading`, if a file is ambiguous.

    Examples
    --------
    >>> line = pp.fit(table, "progression", method="laplace", hidden=())
    >>> pp.compare({"network": result, "line": line})
    """
    named = {name: fit.fitted for name, fit in _named(fits).items()}
    _require_like_scores(named)
    methods, log_density, counts = _held_out(named, test, reading)
    evidence, integrated = np.transpose(
        [(fit.log_evidence, fit.log_integrated_evidence) for fit in named.values()]
    )
    pairs = np.array([[lead(one, other, None, counts) for other in log_density] for one in log_density])
    gains, errors = pairs[..., 0], pairs[..., 1]
    opposed = (gains > errors) & (integrated[:, None] < integrated - 1)
    means = np.average(log_density, axis=1, weights=counts)
    best = means.argmax()
    columns = {
        "log_density": means,
        "difference": gains[:, best],
        "error": errors[:, best],
        "held_out": methods,
        "log_evidence": evidence,
        "log_integrated_evidence": integrated,
        "stacking_weight": stacking_weights(log_density, counts),
        "evidence_weight": special.softmax(integrated),
        "disagree": (opposed | opposed.T).any(axis=1),
    }
    return pd.DataFrame(columns, pd.Index(list(named), name="model")).sort_values(
        "log_density", ascending=False, kind="stable"
    )


def average(fits: Fits, weights: str = "stacking") -> Average:
    """Mix fits into an `Average`, which gets a verdict of its own.

    Parameters
    ----------
    fits
        Two or more fits to the same rows, in a list or in a dict by name.
    weights
        `stacking`, which predicts the held-out rows best, `evidence` or `equal`.

    Examples
    --------
    >>> options = {"method": "laplace", "hidden": (), "likelihood": "normal"}
    >>> fits = [pp.fit(table, "progression", ignore=name, **options) for name in ("bmi", "s5")]
    >>> pp.average(fits).predict(table.head())
    """
    require_choice("weights", weights, ("equal", "evidence", "stacking"))
    given = _named(fits)
    named = {name: fit.fitted for name, fit in given.items()}
    if len({fit.posterior.outcome.discrete for fit in named.values()}) > 1:
        raise InputError("A model of counts cannot be averaged with a model of continuous numbers.")
    if len({(fit.encoder.observing.trials, fit.encoder.observing.exposure) for fit in named.values()}) > 1:
        raise InputError("Models can be averaged only if they have the same trials or exposure.")
    if weights != "equal":
        _require_like_scores(named)
    if weights == "stacking":
        shares = stacking_weights(*_held_out(named, None, None)[1:])
    else:
        shares = special.softmax(
            [fit.log_integrated_evidence if weights == "evidence" else 0.0 for fit in named.values()]
        )
    if not np.isfinite(shares).all():
        raise InputError("Evidence weights need fits that have an evidence, and an average has none.")
    training, posterior, rows = _mix(list(named.values()), shares)
    correction = None if rows is None else correct(posterior, training, rows)
    records = {name: fit.record if isinstance(fit, Result) else None for name, fit in given.items()}
    findings = judge_average(records, shares, posterior, training, rows, correction)
    named_shares = dict(zip(named, shares.tolist(), strict=True))
    return Average(AverageRecord(training, posterior, named_shares, findings, correction))


def _mix(fits: list[FittedModel], shares: Array) -> tuple[TrainingTable, Posterior, Rows | None]:
    """Return the training table, the posterior and the rows of the mixture.

    One encoder serves all: it has each way in which any of them encodes a column. The rows follow it.
    """
    samples: dict[Column, Array] = {}
    first, whole = fits[0], all(fit.rows is not None for fit in fits)
    for fit in fits:
        x = fit.training_rows().x if whole else fit.training.reference
        for column in fit.encoder.columns:
            samples.setdefault(column, x[fit.encoder.features_of(column)])
    x = np.vstack(list(samples.values()))
    same = tuple(samples) == first.encoder.columns
    encoder = first.encoder
    if not same:
        encoder = replace(encoder, columns=tuple(samples), whitener=np.zeros((0, 0)), relatives={})
        encoder = encoder.with_familiar_region(x)
    kept = {
        name: way
        for name, way in encoder.monotone.items()
        if all(fit.encoder.monotone.get(name) == way for fit in fits)
    }
    encoder, ensembles = replace(encoder, monotone=kept), []
    for fit, share in zip(fits, shares, strict=True):
        features = np.concatenate([np.flatnonzero(encoder.features_of(each)) for each in fit.encoder.columns])
        if share <= 1e-12:
            continue
        for ensemble in fit.posterior.ensembles:
            read = features[list(ensemble.features)] if ensemble.features else features
            ensembles.append(replace(ensemble, share=ensemble.share * share, features=tuple(read.tolist())))
    rows = replace(first.training_rows(), x=x) if whole else None
    weighed = x if rows is None else rows.repeated().x
    profiles = {
        name: profile
        for fit in fits
        for name, profile in fit.training.profiles.items()
        if fit.encoder.inputs[name] == encoder.inputs[name]
    }
    reference = reference_rows(encoder, weighed)
    training = replace(
        first.training, encoder=encoder, reference=reference, synthetic=True, profiles=profiles
    )
    return training, Posterior(tuple(ensembles)), rows
