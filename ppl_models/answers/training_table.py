"""What a fit keeps of the table that it learned from."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from ppl_models.answers import explanation
from ppl_models.answers.reference import reference_rows
from ppl_models.arrays import Array, fingerprint
from ppl_models.errors import InputError
from ppl_models.model.recipe import Layout
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Date, Group
from ppl_models.tables.directions import directions_of_features
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text
from ppl_models.tables.profiles import Profile

_ROUGH_DRAWS = 16


@dataclass(frozen=True)
class TrainingTable:
    """The table that a model was fitted to, as far as predictions and explanations need it."""

    encoder: Encoder
    reference: Array  # (feature, row): synthetic rows, over which effects are averaged.
    sd: Array  # Of each target; for classes, ones.
    fingerprint: str  # Of the training targets, to tell whether two fits can be compared.
    synthetic: bool = True  # In formats 1 and 2, the reference rows are real.
    profiles: dict[str, Profile] = field(default_factory=dict)  # Of each input. Formats 1 and 2 had none.
    rows_file: str = ""  # The name of the file of rows, if the model was opened without it.

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows) -> "TrainingTable":
        """Summarise the training rows."""
        repeated = rows.repeated()
        reference = reference_rows(encoder, repeated.x)
        observed = np.vstack([each for each in (rows.y, rows.censoring, rows.weights) if each is not None])
        profiles = {
            each.name: Profile.of(each, each.decode(rows.x[encoder.features_of(each)]))
            for each in encoder.columns
            if encoder.inputs.get(each.name) is each
        }
        return cls(encoder, reference, encoder.targets.sd(repeated.y), fingerprint(observed), True, profiles)

    def lacking(self, need: str) -> InputError:
        """Return the error of a question that the model cannot answer without its file of rows."""
        if not self.rows_file:
            return InputError(f"{need}, and the model was saved without them.")
        return InputError(f"{need}. They are in {self.rows_file}, which was not beside the model.")

    def require_labels(self, names: Collection[str], question: str) -> None:
        """Refuse a question about columns whose labels are hidden."""
        for column in self.encoder.columns:
            if column.name in names and isinstance(column, Category) and column.is_hidden:
                raise self.lacking(f"{question} needs the labels of {column.name!r}")


def rough_relevance(posterior: Posterior, training: TrainingTable) -> explanation.Relevance:
    """Return the relevance from just enough draws for each input's median effect."""
    return explanation.relevance(posterior, training.encoder, training.reference, training.sd, _ROUGH_DRAWS)


def layout_of(encoder: Encoder) -> Layout:
    """Return what a model needs to know of an encoded table."""
    targets, columns = encoder.targets, encoder.first_features
    times = (at for at, each in columns if each.name == encoder.time and not isinstance(each, Category))
    categories = ((at, each) for at, each in columns if type(each) is Category)
    return Layout(
        encoder.names,
        tuple(encoder.column_of_feature.tolist()),
        targets.names,
        targets.labels,
        targets.ordered,
        encoder.observing.size_role,
        tuple(at for at, each in columns if isinstance(each, Group)),
        next(times, None),
        tuple((at, each.encode(np.arange(len(each.levels) + bool(each.pooled)))) for at, each in categories),
        encoder.timeline,
        tuple(
            tuple(np.flatnonzero(encoder.features_of(each))[-len(each.holidays) :].tolist())
            for each in encoder.columns
            if isinstance(each, Date) and each.holidays
        ),
        directions_of_features(encoder),
        tuple(
            at
            for at, position in enumerate(encoder.column_of_feature)
            if isinstance(encoder.columns[position], Text)
        ),
    )
