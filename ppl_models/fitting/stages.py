"""The main job. Each stage is a function of the Plan and of earlier stages' results."""

import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata

from ppl_models.basis.choosing import choose_basis
from ppl_models.checks.running import Checks, UncheckedFit, run_checks
from ppl_models.errors import InputError
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.sampling import Sampling, sampled_recipe
from ppl_models.laplace.committee import Committee, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.assumptions import at_capacity, fullest_recipe, plain_recipe, widths
from ppl_models.model.recipe import require_known_priors
from ppl_models.outcomes.forecast import Forecast
from ppl_models.outcomes.recognition import what_auto_chose, with_seen_bounds
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.draws import Draws
from ppl_models.saving.record import FitRecord
from ppl_models.selection.choice import Candidate, Choice, beats, candidates, choose, lines, underfits, winner
from ppl_models.selection.series_outcome import for_series
from ppl_models.selection.trials import Trials
from ppl_models.series.forecasting import with_outlook
from ppl_models.tables.folds import Fold, enough_of
from ppl_models.tuning import TUNING

_LIBRARIES = "ppl-models pymc pytensor nutpie numba arviz numpy scipy pandas scikit-learn"
FOLD_MEMBERS = 2  # One member alone is far too sure.
_LINEAR_TRAINING = Training("loose", rounds=100, tolerance=0.01)


def run_stages(
    plan: Plan,
    workers: Workers,
    progress: Progress,
    checked: bool = True,
    keep_unfinished: Callable[[FitRecord], None] | None = None,
    choice: Choice | None = None,
) -> FitRecord:
    """Choose a model, fit it by both methods, check it, and return its record.

    After Ctrl-C the record is partial, once there is a committee to keep. A fault is raised, once
    `keep_unfinished` has been given that partial record.
    """
    choice = choice or choose_model(plan, workers, progress)
    forecast = None
    if plan.options.method == "laplace":
        choice, forecast = hold_against_the_line(plan, choice, workers, progress)
    members = train_members(plan, choice, workers, progress)
    committee = Committee.of(plan.describe(choice.recipe.for_laplace()), members)
    sampling = Sampling(plan, choice, workers, progress)
    whole = sampling.run_of(plan.rows, plan.seed(Stream.CHAINS))
    plan = with_hints(plan, choice)

    def so_far(draws: Draws | None, checks: Checks | None) -> FitRecord:
        return record(plan, _candidates(plan, choice, committee, checks), committee, draws, checks, progress)

    def unchecked() -> FitRecord:
        nonlocal committee
        committee, draws = with_outlooks(plan, committee, whole.draws if whole.kept else None)
        return so_far(draws, None)

    try:
        rounds = sampling.on_all_rows(whole) if forecast is None else 0
        if not checked:
            return unchecked()
        draws, forecast = (whole.draws, sampling.on_folds(rounds)) if forecast is None else (None, forecast)
        committee, draws = with_outlooks(plan, committee, draws)
        checks = check(plan, choice, committee, draws, forecast, workers, progress)
    except KeyboardInterrupt:
        if not checked:
            raise
        return unchecked()
    except Exception as error:
        if keep_unfinished is not None and not isinstance(error, InputError):
            keep_unfinished(unchecked())
        raise
    return so_far(draws, checks)


def with_outlooks(plan: Plan, committee: Committee, draws: Draws | None) -> tuple[Committee, Draws | None]:
    """Return both methods' results, with any forecasts starting from the last of the rows."""
    timeline, rows = plan.layout.timeline, plan.rows
    if draws is not None:
        draws = replace(draws, description=with_outlook(draws.posterior.ensembles[0], timeline, rows))
    return committee.with_outlook(timeline, rows, draws.description if draws else None), draws


def with_hints(plan: Plan, choice: Choice) -> Plan:
    """Return the plan with a hint that says what `auto` chose."""
    hints = dict.fromkeys((*what_auto_chose(plan.options, choice.recipe), *plan.inspection.hints))
    return replace(plan, inspection=replace(plan.inspection, hints=tuple(hints)))


def check(
    plan: Plan,
    choice: Choice,
    committee: Committee,
    draws: Draws | None,
    predicted: Forecast,
    workers: Workers,
    progress: Progress,
) -> Checks:
    """Run the checks, given the folds' `predicted` rows."""
    with progress.stage("Checks"):
        fitted = UncheckedFit(plan.training, plan.rows, committee, draws)
        return run_checks(fitted, plan.folds, predicted, partial(by_laplace, plan, choice, workers), workers)


def record(
    plan: Plan,
    tried: tuple[Candidate, ...],
    committee: Committee,
    draws: Draws | None,
    checks: Checks | None,
    progress: Progress,
) -> FitRecord:
    """Gather the stages' results into a record, and judge it."""
    return FitRecord(
        plan.training,
        plan.rows,
        plan.inspection,
        tried,
        committee,
        draws,
        checks,
        (),
        plan.options.as_saved(),
        {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES.split()},
        dict(progress.seconds),
        table=plan.table,
    ).judged()


def choose_model(plan: Plan, workers: Workers, progress: Progress) -> Choice:
    """Settle whatever the options leave to `auto`, by small fits on folds."""
    options = plan.options
    base = plain_recipe(options, plan.layout, plan.rows, plan.budget.committee_hidden)
    with progress.stage("Choosing a model"):
        if options.basis is not None:
            base = choose_basis(
                options.basis, replace(base, hidden=(), flexible=False), plan.layout, plan.rows
            )[0]
        base = for_series(options, with_seen_bounds(options, base, plan.rows), plan.layout, plan.rows)
        grows = options.method == "nuts" and base.hidden
        fullest = fullest_recipe(
            options, at_capacity(base, plan.budget.capacity, options, plan.layout) if grows else base
        )
        require_known_priors(plan.describe(fullest).hyper_names, base.priors)
        folds = enough_of(plan.folds[-TUNING.probed_folds :], 0.75 * TUNING.probed_rows, TUNING.probed_rows)
        if plan.layout.has_series:
            trials = _trials(plan, plan.folds[-1:], workers)
        else:
            folds = [fold.trained_on_at_most(TUNING.most_trained_in_probe) for fold in folds]
            trials = replace(_trials(plan, folds, workers), forecasts=False)
        deep = widths(options, plan.layout, plan.budget.laplace_hidden) if base.hidden else ()
        return choose(
            options, base, trials, _member_training(plan) if base.hidden else _LINEAR_TRAINING, deep
        )


def hold_against_the_line(
    plan: Plan, choice: Choice, workers: Workers, progress: Progress, members: int = FOLD_MEMBERS
) -> tuple[Choice, Forecast]:
    """Return the choice of the Laplace method, with its held-out forecast.

    Laplace members can overfit where NUTS would not, so a plain line stays unless they beat it. The few
    `members` of a fold understate the final committee, so a close call is tried again with more.
    """
    options, entries = plan.options, [(choice.recipe, choice.training)]
    if not options.widths and options.noise != "varying":
        entries += [
            (line, _LINEAR_TRAINING)
            for line in lines(options, choice.recipe, plan.rows.y)
            if line != choice.recipe
        ]
    with progress.stage("Folds"):
        trials = _trials(plan, plan.folds, workers)
        best, *others = tried = trials.run(entries, members)
        if options.widths is None and choice.recipe.hidden and underfits(best, [*others, *choice.tried]):
            shallow = replace(choice.recipe, hidden=choice.recipe.hidden[:1])
            tried += trials.run([(shallow, _member_training(plan))], members)
            best = winner([best, tried[-1]], 0.5)
    if others and not beats(best, line := winner(others, 1), 0.5):
        more = min(plan.budget.members, 2 * FOLD_MEMBERS)
        if best.recipe.hidden and members < more and beats(best, line, 0):
            return hold_against_the_line(plan, choice, workers, progress, more)
        best = line
    rivals = (*choice.tried, *(trial for trial in tried if trial is not best))
    return Choice(best.recipe, best.training, None, rivals), best.forecast


def train_members(plan: Plan, choice: Choice, workers: Workers, progress: Progress) -> list[Member]:
    """Train the Laplace committee on all the rows."""
    trainer = partial(train_member, choice.recipe.for_laplace(), plan.layout, plan.rows, choice.training)
    tasks = [
        partial(trainer, plan.seed(Stream.MEMBERS, number))
        for number in range(plan.budget.members if choice.recipe.hidden else 1)
    ]
    with progress.stage("Laplace committee", len(tasks)) as advance:
        return workers.run(tasks, advance)


def by_laplace(plan: Plan, choice: Choice, workers: Workers, folds: list[Fold], members: int = 1) -> Forecast:
    """Return the Laplace method's forecast of the rows that these folds hold out."""
    entry = choice.recipe.for_laplace(), choice.training
    return _trials(plan, folds, workers).run([entry], members)[0].forecast


def _member_training(plan: Plan) -> Training:
    return Training("loose", plan.budget.effort.member_rounds, polish=1, rough=True, compact=True)


def _trials(plan: Plan, folds: list[Fold], workers: Workers) -> Trials:
    return Trials(plan.layout, plan.rows, folds, workers, plan.seed(Stream.TRIALS))


def _candidates(
    plan: Plan, choice: Choice, committee: Committee, checks: Checks | None
) -> tuple[Candidate, ...]:
    if checks is None or checks.held_out.rows is None or checks.held_out.forecast is None:
        first = choice.tried[0]
        return candidates(choice.tried, first.title, first.rows, first.comparable, first.evidence_per_row)
    title = committee.description.title
    if plan.options.method == "nuts":
        title = f"{plan.describe(sampled_recipe(plan, choice)).title}, by NUTS"
    scores = checks.held_out.rows, checks.held_out.forecast.row_log_density
    return candidates(choice.tried, title, *scores, committee.best.log_evidence / len(plan.rows))
