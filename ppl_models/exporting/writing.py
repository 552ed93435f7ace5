"""What an export can carry, and its whole graph."""

import numpy as np

from ppl_models.answers.fitted_model import FittedModel
from ppl_models.errors import InputError, warn_of_table
from ppl_models.exporting import network, outcomes
from ppl_models.exporting.graph import Graph, Tensor
from ppl_models.files.text import listed
from ppl_models.model.terms import Basis
from ppl_models.outcomes import Classes
from ppl_models.tables.columns import Category, Group, Number

_COUNT_MARGIN = 3  # Times the highest count that the reference rows make likely.


def _require_exportable(fitted: FittedModel) -> None:
    encoder, (ensemble, *others) = fitted.encoder, fitted.posterior.ensembles
    unread = [each for each in encoder.columns if not isinstance(each, Number | Category)]
    lacking = {
        "an average of models; export each of them": bool(others or ensemble.features),
        "the Laplace method's Gaussians; fit with method='nuts'": bool(ensemble.covariances),
        f"the forecasts along {encoder.time!r}": encoder.time is not None,
        f"the dates or free text in {listed(each.name for each in unread)}": bool(unread),
        "basis functions": ensemble.description.network.find(Basis) is not None,
        "a column that is both an input and a group": len(set(encoder.names)) < len(encoder.names),
    }
    for what, holds in lacking.items():
        if holds:
            raise InputError(f"An export cannot carry {what}.")
    for column in encoder.columns:
        if isinstance(column, Category) and column.hashes:
            raise fitted.training.lacking(f"An export needs the labels of {column.name!r}")


def _most_count(fitted: FittedModel) -> int:
    """Return the count up to which an export sums probabilities."""
    if not fitted.posterior.outcome.discrete:
        return 0
    sizes = None if fitted.rows is None or fitted.rows.sizes is None else fitted.rows.sizes.max()
    reference = fitted.training.reference
    posterior = fitted.posterior.sized(None if sizes is None else np.full(reference.shape[1], sizes))
    likely = posterior.per_target(reference, lambda mixture: mixture.quantile(0.99)).max()
    if likely > outcomes.MOST_COUNT:
        raise InputError(
            f"An export cannot carry counts of over {outcomes.MOST_COUNT:,}. Try likelihood='gamma'."
        )
    return int(_COUNT_MARGIN * likely) + 20


def onnx_bytes(fitted: FittedModel, level: float) -> bytes:
    """Return an ONNX model that gives `predict`'s numeric columns."""
    _require_exportable(fitted)
    encoder, (ensemble,), graph = fitted.encoder, fitted.posterior.ensembles, Graph()
    encoded, outcome = network.encode(graph, encoder), ensemble.description.outcome
    f = network.outputs(ensemble, encoded, len(encoder.column_of_feature))
    _, noise, tail = ensemble.description.split(ensemble.hyper)
    columns: dict[str, Tensor] = {}
    if isinstance(outcome, Classes):
        each = outcomes.probabilities(outcome, f, tail, ensemble.share)
        columns = {f"p_{label}": each.take(at, 0) for at, label in enumerate(encoder.targets.labels)}
    else:
        exposure = encoder.observing.exposure
        size, most = 1.0 if exposure is None else graph.input(exposure), _most_count(fitted)
        for target, head in enumerate(encoder.targets.heads):
            at = outcomes.Hyper(target, (noise if noise.size else tail)[:, target], tail[:, target], size)
            found = outcomes.summary(outcomes.parts_of(outcome, f, at, most), ensemble.share, level)
            columns |= {head + name: values for name, values in found.items()}
    if taken := columns.keys() & graph.inputs.keys():
        raise InputError(f"An export cannot carry the input {taken.pop()!r}, since an output has that name.")
    if groups := [each.name for each in encoder.columns if isinstance(each, Group)]:
        warn_of_table([f"The export holds the labels of {listed(groups)} in plain text."])
    about = (
        f"Predicts {listed(encoder.targets.names)} by {ensemble.description.title}. Intervals hold {level:g}."
    )
    return graph.as_bytes({name: each + encoded.poison for name, each in columns.items()}, about)
