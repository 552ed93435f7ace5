"""More rows for a finished fit: its chains and members carry on from where they stand, if that is sound."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ppl_models.arrays import Array, derive_seed, mean_and_error, random_rows
from ppl_models.fitting import stages
from ppl_models.fitting.effort import FOLDS
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.rounds import sample_round
from ppl_models.fitting.sampling import Sampling, sampled_recipe
from ppl_models.fitting.schedule import Exploring
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.member import Training, train
from ppl_models.model.description import Description
from ppl_models.model.terms import Direct, InputWarp, Layers, Trend
from ppl_models.model.transfer import transfer
from ppl_models.outcomes.forecast import Forecast
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.saving.record import FitRecord
from ppl_models.tables.columns import Category, Date
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.folds import Fold, make_folds
from ppl_models.tables.free_text import Text

_MOST_GROWTH = 1.5  # With more rows than this, the chains help little.
_MEMBER_ROUNDS = 2
# Nats a row, beyond chance, by which the further rows may be predicted worse than held-out ones.
_SURPRISE = 0.1


def _reading_of(encoder: Encoder) -> list[Any]:
    """Return what must stay the same for a weight to keep its meaning. Centres and scales may move."""
    found: list[Any] = [encoder.targets.labels, encoder.column_of_feature.tolist()]
    for column in encoder.columns:
        if isinstance(column, Category):
            found.append((type(column), column.name, column.levels))
        elif isinstance(column, Text):
            found.append(column)  # Its topics are found anew, and so are never the same.
        elif isinstance(column, Date):
            found.append((column.name, column.cycles))
        else:
            found.append((column.name, column.knee is None, column.missing))
    return found


def _further_forecast(plan: Plan, earlier: FitRecord) -> Forecast | None:
    """Return the earlier fit's forecast of the further rows, if its chains are a sound start for all the
    rows.
    """
    old, encoder, draws, held_out = earlier.rows, earlier.training.encoder, earlier.draws, earlier.held_out
    if (
        plan.layout.has_series
        or plan.layout.monotone
        or old is None
        or held_out is None
        or draws is None
        or draws.sampler.adapts
        or earlier.widening
    ):
        return None
    has_grown_a_little = len(old) < len(plan.rows) <= _MOST_GROWTH * len(old)
    if not (draws.description.network.hidden and has_grown_a_little):
        return None
    now, further = plan.training.encoder, plan.rows.take(slice(len(old), None))
    if _reading_of(encoder) != _reading_of(now) or not np.array_equal(plan.rows.y[:, : len(old)], old.y):
        return None
    values = [each.decode(further.x[now.features_of(each)]) for each in now.columns]
    pairs = list(zip(encoder.columns, values, strict=True))
    if any(column.is_unfamiliar(own).any() for column, own in pairs):
        return None
    x = np.vstack([column.encode(own) for column, own in pairs])
    forecast = earlier.posterior.forecast(replace(further, x=x))
    mean, error = mean_and_error(forecast.row_log_density)
    # Wild rows would swell their own error, so it is capped at what like rows would give.
    allowed = _SURPRISE + 3 * min(error if len(further) > 1 else np.inf, 1 / np.sqrt(len(further)))
    return forecast if mean > held_out.scores["log_density"] - allowed else None


def _is_alike(model: Description, earlier: Description) -> bool:
    """Return whether two models have the same layers, warps and outcome."""
    warps = [
        [(t.ramps, t.names) for t in each.network.terms if isinstance(t, InputWarp)]
        for each in (model, earlier)
    ]
    return model.title == earlier.title and warps[0] == warps[1]


def _carrier(
    plan: Plan, earlier: FitRecord, source: Description, target: Description
) -> partial[tuple[Array, Array]]:
    assert earlier.rows is not None
    kept = random_rows(len(earlier.rows), 2000)
    return partial(_carry, source, target, earlier.rows.x[:, kept], plan.rows.x[:, kept])


def _carry(
    source: Description, target: Description, old_x: Array, new_x: Array, weights: Array, hyper: Array
) -> tuple[Array, Array]:
    """Return weights and hyperparameters for the same function of the old rows, which are given in both
    encodings.
    """
    moved, hyper = transfer(source, target, weights, hyper, 0)
    before, now = source.network.values_by_term(weights, old_x), target.network.values_by_term(moved, new_x)
    earlier_terms = {term.key: term for term in before}
    for term, part in target.network.parts.items():
        old = earlier_terms.get(term.key)
        if isinstance(term, Layers | Direct) and old is not None and len(old_x) != len(new_x):
            design = np.vstack([now[term][0], np.ones(new_x.shape[1])])
            change = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ before[old][0].T).T
            (matrix, *biases) = term.blocks(moved[part])
            own = old.blocks(weights[source.network.parts[old]])[0]
            matrix[:] = own @ change[:, :-1]
            for bias in biases[:1]:
                bias += own @ change[:, -1]
        elif isinstance(term, Trend) and old is not None:
            cells, shares = term.cells(now[term][0])
            design = (term.basis[:, cells] * shares).sum(axis=1)
            sd = target.network.prior_sd(target.split(hyper)[0])[part].reshape(term.width, -1).max(axis=0)
            fitted = np.linalg.solve(
                design @ design.T + np.diag(1e-3 / sd**2), design @ before[old][-1][: term.width].T
            )
            moved[part] = fitted.T.ravel()
    return moved, hyper


def _with_new_rows(plan: Plan, earlier: FitRecord, new: Forecast) -> tuple[list[Fold], Forecast] | None:
    """Return what was held out before, and the earlier fit's forecast of the new rows, with their folds."""
    held_out, rows = earlier.held_out, plan.rows
    if held_out is None or held_out.rows is None or held_out.forecast is None:
        return None
    if not (held_out.independent and rows.independent) or rows.weights is not None:
        return None
    if any(
        (value is None) != (getattr(new, name) is None) for name, value in vars(held_out.forecast).items()
    ):
        return None
    held = np.append(held_out.rows, np.arange(earlier.inspection.rows, len(rows)))
    whole = make_folds(rows, plan.training.encoder.targets.strata(rows.y), FOLDS, 0)
    folds = [
        Fold(np.setdiff1d(np.arange(len(rows)), test), test)
        for fold in whole
        if len(test := np.intersect1d(fold.test, held))
    ]
    order = np.argsort(held)
    positions = order[np.searchsorted(held[order], np.concatenate([fold.test for fold in folds]))]
    return folds, Forecast.joined([held_out.forecast, new]).at(positions)


def continue_fit(plan: Plan, earlier: FitRecord, workers: Workers, progress: Progress) -> FitRecord:
    """Fit the old and the further rows together.

    The model is chosen as for a fresh fit. Only if it is the earlier one do the chains carry on.
    """
    choice = stages.choose_model(plan, workers, progress)
    recipe, new = choice.recipe, _further_forecast(plan, earlier)
    if new is None or not _is_alike(
        plan.describe(sampled_recipe(plan, choice)), earlier.posterior.description
    ):
        return stages.run_stages(plan, workers, progress, choice=choice)
    plan = stages.with_hints(plan, choice)
    old, description = earlier.committee, plan.describe(recipe.for_laplace())
    training = Training(
        old.best.start, _MEMBER_ROUNDS, polish=1, rough=old.best.start != "tight", compact=True
    )
    carry = _carrier(plan, earlier, old.description, description)
    points = zip(old.ensemble.weights, old.ensemble.hyper, strict=True)
    with progress.stage("Laplace committee"):
        members = workers.run(
            [partial(train, description, plan.rows, training, 0, carry(*point)) for point in points]
        )
    choice = replace(choice, training=replace(training, rounds=plan.budget.effort.member_rounds))
    sampling = Sampling(plan, choice, workers, progress)
    whole = sampling.run_of(plan.rows, derive_seed(plan.seed(Stream.CHAINS), len(plan.rows)))
    draws = earlier.draws
    assert draws is not None
    carry = _carrier(plan, earlier, draws.description, whole.target.description)
    ends = zip(
        draws.by_start(draws.weights)[:, -1].astype(float), draws.by_start(draws.hyper)[:, -1], strict=True
    )
    whole.starts = [carry(*end) for end in ends]
    sampler = Exploring(plan.budget, len(plan.rows), plan.options.backend, is_fitted=True).continuing(draws)
    sample_round([whole], sampler, 0, "NUTS", workers, progress)
    if reused := _with_new_rows(plan, earlier, new):
        plan, predicted = replace(plan, folds=reused[0]), reused[1]
    else:
        predicted = sampling.on_folds(1)
    committee, sampled = stages.with_outlooks(plan, Committee.of(description, members), whole.draws)
    checks = stages.check(plan, choice, committee, sampled, predicted, workers, progress)
    return stages.record(plan, earlier.candidates, committee, sampled, checks, progress)
