"""A record in two parts: the model that people send on, and all that speaks of single rows or labels."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, cast

from ppl_models.answers.reference import reference_rows
from ppl_models.checks.held_out import HeldOut
from ppl_models.files.table import Table
from ppl_models.findings.finding import Finding
from ppl_models.outcomes.calibration import Calibration
from ppl_models.rows import Rows
from ppl_models.saving.record import AverageRecord, FitRecord
from ppl_models.tables.columns import Category, Group
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.inspection import ColumnNote, Inspection

type AnyRecord = FitRecord | AverageRecord


@dataclass(frozen=True)
class Withheld:
    """What the file of rows holds. An average has only the first two."""

    encoder: Encoder
    findings: tuple[Finding, ...]
    table: Table | None = None
    rows: Rows | None = None
    inspection: Inspection | None = None
    held_out: HeldOut | None = None
    calibration: Calibration | None = None


def split(record: AnyRecord) -> tuple[AnyRecord, Withheld]:
    """Return the model alone, and the rest."""
    record = _with_synthetic_reference(record)
    encoder = record.training.encoder
    hidden = _hide_labels(encoder, _salt(record))
    renamed = {
        f"{whole.name!r} is {label!r}": f"{whole.name!r} is {shown!r}"
        for whole, own in zip(encoder.columns, hidden.columns, strict=True)
        if isinstance(whole, Category) and isinstance(own, Category)
        for label, shown in ((whole.levels[at], own.levels[at]) for at in whole.grid().astype(int))
        if label != shown
    }
    findings = tuple(replace(each, figures=_renaming(each.figures, renamed)) for each in record.findings)
    alone = replace(record, training=replace(record.training, encoder=hidden), findings=findings)
    withheld = Withheld(encoder, record.findings)
    if not (isinstance(record, FitRecord) and isinstance(alone, FitRecord)):
        return alone, withheld
    withheld = replace(withheld, table=record.table, rows=record.rows, inspection=record.inspection)
    alone = replace(alone, table=None, rows=None, inspection=_without_cells(record.inspection, hidden))
    if (checks := record.checks) is None:
        return alone, withheld
    calibration = checks.calibration
    if (worst := calibration.worst_region) is not None:
        calibration = replace(
            calibration, worst_region=replace(worst, region=_renaming(worst.region, renamed))
        )
    public = replace(
        checks,
        held_out=checks.held_out.without_rows(),
        calibration=calibration,
        correction=record.fitted.correction,
    )
    withheld = replace(withheld, held_out=checks.held_out, calibration=checks.calibration)
    return replace(alone, checks=public), withheld


def joined(alone: AnyRecord, withheld: Withheld) -> AnyRecord:
    """Return the record that `split` took apart."""
    training = replace(alone.training, encoder=withheld.encoder, rows_file="")
    record = replace(alone, training=training, findings=withheld.findings)
    if not isinstance(record, FitRecord):
        return record
    checks = record.checks
    if checks and withheld.held_out and withheld.calibration:
        checks = replace(checks, held_out=withheld.held_out, calibration=withheld.calibration)
    inspection = cast(Inspection, withheld.inspection)
    return replace(record, table=withheld.table, rows=withheld.rows, inspection=inspection, checks=checks)


def _with_synthetic_reference(record: AnyRecord) -> AnyRecord:
    """Return the record with synthetic reference rows, in place of the real ones of formats 1 and 2."""
    training = record.training
    if training.synthetic:
        return record
    rows = record.rows if isinstance(record, FitRecord) else None
    reference = reference_rows(training.encoder, training.reference if rows is None else rows.repeated().x)
    return replace(record, training=replace(training, reference=reference, synthetic=True))


def _salt(record: AnyRecord) -> str:
    """Return a salt that differs from fit to fit, and is the same whenever one fit is saved."""
    weights = record.posterior.ensembles[0].weights.tobytes()
    return hashlib.sha256(record.training.fingerprint.encode() + weights).hexdigest()[:32]


def _hide_labels(encoder: Encoder, salt: str) -> Encoder:
    groups = {each.name for each in encoder.columns if isinstance(each, Group)}
    columns = (
        each.hashed(salt, every=each.name in groups) if isinstance(each, Category) else each
        for each in encoder.columns
    )
    return replace(encoder, columns=tuple(columns))


def _renaming(value: Any, renamed: dict[str, str]) -> Any:
    """Return the value with the labels replaced in every name of a region that it holds."""
    if isinstance(value, dict):
        return {name: _renaming(item, renamed) for name, item in value.items()}
    if isinstance(value, str):
        for old, new in renamed.items():
            value = value.replace(old, new)
    return value


def _without_cells(inspection: Inspection, encoder: Encoder) -> Inspection:
    """Return the inspection with only what the encoder knows, since notes quote cells and summaries exact
    ranges.
    """

    def summary(note: ColumnNote) -> str:
        if note.column in encoder.inputs:
            return encoder.inputs[note.column].summary()
        return "" if note.role == "target" and not encoder.targets.labels else note.summary

    columns = tuple(replace(note, summary=summary(note)) for note in inspection.columns)
    return replace(inspection, columns=columns, notes=())
