"""More rows for a finished fit: the same model, carried on from where its chains and members stand."""

from dataclasses import replace
from functools import partial

import numpy as np

from ppl_models.arrays import Array, derive_seed, random_rows
from ppl_models.fitting import stages
from ppl_models.fitting.effort import FOLDS
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.rounds import Run, sample_round
from ppl_models.fitting.sampling import Sampling
from ppl_models.fitting.schedule import Schedule, carrying_on
from ppl_models.laplace.committee import Committee
from ppl_models.laplace.member import Training, train
from ppl_models.model.description import Description
from ppl_models.model.recipe import Recipe
from ppl_models.model.terms import Direct, Layers, Trend
from ppl_models.model.transfer import transfer
from ppl_models.outcomes.forecast import Forecast
from ppl_models.outcomes.requests import allows, request_of
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.saving.record import FitRecord
from ppl_models.selection.choice import Choice
from ppl_models.tables.folds import Fold, make_folds

_MOST_GROWTH = 1.5  # With more rows than this, they may call for another outcome, and the chains help little.
_MEMBER_ROUNDS = 2


def _recipe(plan: Plan, earlier: FitRecord) -> Recipe | None:
    """The earlier fit's, unless these rows should be fitted afresh."""
    model, assumed = earlier.posterior.description, plan.options.assumed
    request, layers = request_of(model.outcome), model.network.layers
    if not (
        layers.hidden
        and allows(request, plan.rows)
        and len(plan.rows) <= _MOST_GROWTH * earlier.inspection.rows
    ):
        return None
    if earlier.draws is not None and earlier.draws.sampler.adapts:
        return None
    plain = assumed.plain_recipe(plan.layout, plan.rows)
    if plan.layout.size_role == "trials" and plain.family != request.family:
        return None
    recipe = replace(plain.asking(request), target_weights=model.target_weights)
    noise = request.noise if isinstance(assumed.noise, str) else assumed.noise
    return replace(recipe, hidden=layers.hidden, flexible=layers.flexible, noise=noise, floor=request.floor)


def _carrier(
    plan: Plan, earlier: FitRecord, source: Description, target: Description
) -> partial[tuple[Array, Array]]:
    assert earlier.rows is not None
    kept = random_rows(len(earlier.rows), 2000)
    return partial(_carry, source, target, earlier.rows.x[:, kept], plan.rows.x[:, kept])


def _carry(
    source: Description, target: Description, old_x: Array, new_x: Array, weights: Array, hyper: Array
) -> tuple[Array, Array]:
    """The same function of the old rows, which are given in both encodings."""
    moved, hyper = transfer(source, target, weights, hyper, 0)
    before = dict(
        zip(
            source.network.parts,
            source.network.run(weights, source.network.prepare(old_x)).values,
            strict=True,
        )
    )
    now = dict(
        zip(
            target.network.parts, target.network.run(moved, target.network.prepare(new_x)).values, strict=True
        )
    )
    earlier_terms = {term.key: term for term in before}
    for term, part in target.network.parts.items():
        old = earlier_terms.get(term.key)
        if isinstance(term, Layers | Direct) and old is not None and len(old_x) != len(new_x):
            design = np.vstack([now[term][0], np.ones(new_x.shape[1])])
            change = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ before[old][0].T).T
            (matrix, *biases), own = (
                term.blocks(moved[part]),
                old.blocks(weights[source.network.parts[old]])[0],
            )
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
    """What was held out before, and the earlier fit's forecast of the new rows, with folds to match."""
    held_out, rows = earlier.held_out, plan.rows
    if held_out is None or held_out.rows is None or held_out.forecast is None:
        return None
    if not (held_out.independent and rows.independent) or rows.weights is not None:
        return None
    if [each is None for each in vars(held_out.forecast).values()] != [
        each is None for each in vars(new).values()
    ]:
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


def carry_on(
    plan: Plan, earlier: FitRecord, new: Forecast | None, workers: Workers, progress: Progress
) -> FitRecord:
    """`new` is the earlier fit's forecast of the rows that were added."""
    if (recipe := _recipe(plan, earlier)) is None:
        return stages.carry_out(plan, workers, progress)
    old, description = earlier.committee, plan.describe(replace(recipe, weight_power=2.0))
    training = Training(
        old.best.start, _MEMBER_ROUNDS, polish=1, rough=old.best.start != "tight", compact=True
    )
    carry = _carrier(plan, earlier, old.description, description)
    points = zip(old.ensemble.weights, old.ensemble.hyper, strict=True)
    with progress.stage("Laplace committee"):
        members = workers.run(
            [partial(train, description, plan.rows, training, 0, carry(*point)) for point in points]
        )
    choice = Choice(recipe, replace(training, rounds=plan.budget.member_rounds), None, ())
    schedule = Schedule.of(plan.options, plan.budget, len(plan.folds), True, len(plan.rows))
    whole, draws = (
        Run(plan.describe(recipe), plan.rows, derive_seed(plan.seed(Stream.CHAINS), len(plan.rows))),
        earlier.draws,
    )
    if draws is not None:
        carry = _carrier(plan, earlier, draws.description, whole.description)
        ends = zip(
            draws.by_start(draws.weights)[:, -1].astype(float),
            draws.by_start(draws.hyper)[:, -1],
            strict=True,
        )
        whole.starts = {at: carry(*end) for at, end in enumerate(ends)}
        sample_round(
            [(whole, carrying_on(draws, plan.budget, len(plan.rows)))],
            0,
            "NUTS",
            workers,
            progress,
        )
    if new is not None and (reused := _with_new_rows(plan, earlier, new)):
        plan, predicted = replace(plan, folds=reused[0]), reused[1]
    elif draws is None:
        predicted = stages.by_laplace(plan, choice, workers, plan.folds, stages.FOLD_MEMBERS)
    else:
        predicted = Sampling(plan, choice, members, schedule, workers, progress).on_folds()
    committee, sampled = Committee.of(description, members), whole.draws(schedule) if whole.kept else None
    checks = stages.check(plan, choice, committee, sampled, predicted, workers, progress)
    return stages.record(plan, earlier.candidates, committee, sampled, checks, progress)
