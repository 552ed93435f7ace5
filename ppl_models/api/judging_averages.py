"""The findings of an average, by the rules for any fit, from the mixture of its fits' held-out forecasts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ppl_models.answers.correction import Correction
from ppl_models.answers.training_table import TrainingTable
from ppl_models.arrays import Array, shared_positions
from ppl_models.checks.advice import Advice
from ppl_models.checks.held_out import HeldOut
from ppl_models.checks.rules import effects, judge
from ppl_models.checks.running import remeasured
from ppl_models.findings.finding import UNCHECKED, USES, Finding, Remedy
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import one_thread
from ppl_models.saving.record import FitRecord

_NEGLIGIBLE = 0.001  # A fit with a smaller share is left out of the judging.


def judge_average(
    records: Mapping[str, FitRecord | None],
    shares: Array,
    posterior: Posterior,
    training: TrainingTable,
    rows: Rows | None,
    correction: Correction | None,
) -> tuple[Finding, ...]:
    """Return the findings of an average.

    `records` are those of the fits, by name; None for one that was never checked.
    """
    counted = {name: share for name, share in zip(records, shares, strict=True) if share > _NEGLIGIBLE}
    names = sorted(counted, key=lambda name: -counted[name])
    checked = {name: record for name in names if (record := records[name]) and record.rows and record.checks}
    doubts: list[Finding] = []
    for record in filter(None, map(records.get, names)):
        doubts += [each for each in record.inspection.doubts if each not in doubts]
    every = [record.checks for record in checked.values() if record.checks]
    held_out = None
    if len(checked) == len(names):
        held_out = _mixed([each.held_out for each in every], np.array([counted[name] for name in names]))
    if held_out is None or rows is None:
        lacking = {"models": [name for name in names if name not in checked] or names}
        unchecked = Finding("nothing-held-out", UNCHECKED, USES, lacking, Remedy("average-results"))
        return (*doubts, unchecked, *effects.all_rules(correction))
    # Sampling is judged by the fit with the largest share, unless another's failed.
    convergence = max((each.convergence for each in every), key=lambda each: each.state == "failed")
    checks = replace(every[0], held_out=held_out, convergence=convergence, correction=correction)
    with one_thread():
        checks = remeasured(checks, posterior, training, rows)
    return judge(checks, rows, training.encoder, doubts, Advice(checked[names[0]].options))


def _mixed(each_fit: list[HeldOut], shares: Array) -> HeldOut | None:
    """Return the mixture of the fits' held-out forecasts, on the rows that all held out in the same way."""
    positions = shared_positions([np.asarray(each.rows) for each in each_fit])
    if len(positions[0]) < 2 or len({each.independent for each in each_fit}) > 1:
        return None
    first, *_ = shared = [each.at(own) for each, own in zip(each_fit, positions, strict=True)]
    forecasts = [each.forecast for each in shared if each.forecast is not None]
    known = [
        each.known
        for each in shared
        if each.known and np.array_equal(np.asarray(each.known_rows), np.asarray(first.known_rows))
    ]
    shares = shares / shares.sum()
    of_known = known[0].mixed(known, shares) if len(known) == len(shared) else None
    return first.forecasting(forecasts[0].mixed(forecasts, shares), of_known)
