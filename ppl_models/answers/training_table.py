"""What a fit keeps of the table that it learned from."""

from dataclasses import dataclass

import numpy as np

from ppl_models.answers import explanation
from ppl_models.arrays import Array, fingerprint
from ppl_models.model.recipe import Layout
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Group
from ppl_models.tables.encoder import Encoder

_ROUGH_DRAWS = 16


@dataclass(frozen=True)
class TrainingTable:
    """The table that a model was fitted to, as far as predictions and explanations need it."""

    encoder: Encoder
    reference: Array  # (feature, row): a sample of training rows, over which effects are averaged.
    sd: Array  # Of each target; for classes, ones.
    fingerprint: str  # Of the training targets, to tell whether two fits can be compared.

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows) -> "TrainingTable":
        repeated = rows.repeated()
        reference = np.ascontiguousarray(repeated.x[:, explanation.representative_rows(repeated.x)])
        observed = np.vstack([each for each in (rows.y, rows.censoring, rows.weights) if each is not None])
        return cls(encoder, reference, encoder.targets.sd(repeated.y), fingerprint(observed))


def rough_relevance(posterior: Posterior, training: TrainingTable) -> explanation.Relevance:
    """From just enough draws for each input's median effect."""
    return explanation.relevance(posterior, training.encoder, training.reference, training.sd, _ROUGH_DRAWS)


def layout_of(encoder: Encoder) -> Layout:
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
    )
