"""The main job. Each stage is a function of the Plan and of earlier stages' results."""

import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import metadata

from ppl_models.arrays import Array
from ppl_models.basis.choosing import choose_basis
from ppl_models.checks.probes import make_probes
from ppl_models.checks.running import Checks, Fitted, run_checks
from ppl_models.checks.verdict import PARTIAL, judge
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.rounds import Run, held_out, sample_adaptively, sample_round
from ppl_models.fitting.schedule import Schedule
from ppl_models.laplace.committee import Committee, first_mode, train_member
from ppl_models.laplace.member import Member, Training
from ppl_models.model.recipe import describe, require_known_priors
from ppl_models.outcomes.forecast import Forecast
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import explorer_start, prior_start
from ppl_models.saving.record import FitRecord
from ppl_models.selection.choice import Candidate, Choice, beats, candidates, choose, lines, winner
from ppl_models.selection.starts import chain_start
from ppl_models.selection.trials import Trials
from ppl_models.tables.folds import Fold, affordable

_LIBRARIES = "ppl-models pymc pytensor nutpie numba arviz numpy scipy pandas scikit-learn"
_PROBED_FOLDS, _PROBED_ROWS, _MOST_TRAINED_IN_PROBE = 2, 200, 3000
_FOLD_MEMBERS = 2  # One member alone is far too sure.
_LINEAR_TRAINING = Training("loose", rounds=100, tolerance=0.01)


def carry_out(plan: Plan, workers: Workers, progress: Progress, checked: bool = True) -> FitRecord:
    """After Ctrl-C, a partial record once there is a committee to keep."""
    choice = choose_model(plan, workers, progress)
    refit: Callable[[], Forecast]
    if plan.options.method == "laplace":
        choice, forecast = hold_against_the_line(plan, choice, workers, progress)
        refit = lambda: forecast  # noqa: E731
    members = train_members(plan, choice, workers, progress)
    committee = Committee.of(plan.describe(replace(choice.recipe, weight_power=2.0)), members)
    schedule = Schedule.of(plan.options, plan.budget, len(plan.folds), bool(choice.recipe.hidden))
    whole = Run(plan.describe(choice.recipe), plan.rows, [], plan.seed(Stream.CHAINS))
    checks = None
    try:
        if plan.options.method == "nuts":
            refit = sample(plan, choice, members, schedule, whole, workers, progress)
        if checked:
            with progress.stage("Checks"):
                fitted = Fitted(
                    plan.training, plan.rows, committee, whole.draws(schedule) if whole.kept else None
                )
                checks = run_checks(fitted, plan.folds, refit, workers, plan.seed(Stream.FOLDS))
    except KeyboardInterrupt:
        if not checked:
            raise
    return FitRecord(
        plan.training,
        plan.rows,
        plan.inspection,
        _candidates(plan, choice, committee, checks),
        committee,
        whole.draws(schedule) if whole.kept else None,
        checks,
        (PARTIAL,) if checks is None else judge(checks, plan.inspection.warnings),
        plan.options.as_given(),
        {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES.split()},
        dict(progress.seconds),
    )


def choose_model(plan: Plan, workers: Workers, progress: Progress) -> Choice:
    options, assumed = plan.options, plan.options.assumed
    base = assumed.plain_recipe(plan.layout, plan.rows.y, plan.budget.hidden)
    try_starts = "if precise" if plan.budget.tight_starts and options.start == "auto" else "never"
    if options.method == "nuts" and options.start == "laplace":
        try_starts = "always"
    with progress.stage("Choosing a model"):
        if options.basis is not None:
            base = choose_basis(
                options.basis, replace(base, hidden=(), flexible=False), plan.layout, plan.rows
            )[0]
        require_known_priors(plan.describe(assumed.fullest(base)).hyper_names, assumed.priors)
        training = Training("loose", plan.budget.member_rounds, polish=1, rough=True, compact=True)
        trials = _trials(
            plan, affordable(plan.folds[-_PROBED_FOLDS:], _PROBED_ROWS, _MOST_TRAINED_IN_PROBE), workers
        )
        return choose(assumed, base, trials, training if base.hidden else _LINEAR_TRAINING, try_starts)


def hold_against_the_line(
    plan: Plan, choice: Choice, workers: Workers, progress: Progress
) -> tuple[Choice, Forecast]:
    """Laplace members can overfit where NUTS would not, so a plain line stays unless they beat it."""
    assumed, entries = plan.options.assumed, [(choice.recipe, choice.training)]
    if not assumed.hidden and assumed.noise != "varying":
        entries += [
            (line, _LINEAR_TRAINING)
            for line in lines(assumed, choice.recipe, plan.rows.y)
            if line != choice.recipe
        ]
    with progress.stage("Folds"):
        best, *others = tried = _trials(plan, plan.folds, workers).run(entries, _FOLD_MEMBERS)
    if others and not beats(best, line := winner(others, 1), 0.5):
        best = line
    rivals = (*choice.tried, *(trial for trial in tried if trial is not best))
    return Choice(best.recipe, best.training, None, rivals), best.forecast


def train_members(plan: Plan, choice: Choice, workers: Workers, progress: Progress) -> list[Member]:
    count = plan.budget.members if plan.options.method == "laplace" else plan.budget.checking_members
    trainer = partial(
        train_member, replace(choice.recipe, weight_power=2.0), plan.layout, plan.rows, choice.training
    )
    tasks = [
        partial(trainer, plan.seed(Stream.MEMBERS, number))
        for number in range(count if choice.recipe.hidden else 1)
    ]
    with progress.stage("Laplace committee", len(tasks)) as advance:
        return workers.run(tasks, advance)


def sample(
    plan: Plan,
    choice: Choice,
    members: list[Member],
    schedule: Schedule,
    whole: Run,
    workers: Workers,
    progress: Progress,
) -> Callable[[], Forecast]:
    """Fills in `whole`, and returns what gives the folds' forecast, which long chains may not need."""
    folds = [
        Run(
            describe(choice.recipe, plan.layout, rows := plan.rows.take(fold.train)),
            rows,
            [],
            plan.seed(Stream.FOLD_CHAINS, number),
            plan.rows.take(fold.test),
        )
        for number, fold in enumerate(plan.folds)
    ]
    whole.starts = _starts(
        plan, choice, [(whole, schedule.starts)], [each.first_mode for each in members], workers, progress
    )[0]
    progress.say(
        f"Sampling {whole.description.title}, from {schedule.starts} starts. Ctrl-C keeps what has finished."
    )

    def start_folds() -> None:
        starts = _starts(
            plan, choice, [(fold, schedule.fold_starts) for fold in folds], [], workers, progress
        )
        for fold, own in zip(folds, starts, strict=True):
            fold.starts = own

    def refit() -> Forecast:
        start_folds()
        sample_round([(fold, schedule.fold_rounds[0]) for fold in folds], 0, "Folds", workers, progress)
        return held_out(folds, schedule)

    if len(schedule.rounds) == 1:
        sample_round([(whole, schedule.rounds[0])], 0, "NUTS", workers, progress)
        return refit
    start_folds()
    probes = make_probes(plan.rows.x, plan.training.encoder.column_of_feature).fresh
    forecast = sample_adaptively(whole, folds, schedule, probes, workers, progress)
    return lambda: forecast


def _starts(
    plan: Plan,
    choice: Choice,
    wanted: list[tuple[Run, int]],
    modes: list[tuple[Array, Array]],
    workers: Workers,
    progress: Progress,
) -> list[list[tuple[Array, Array]]]:
    """So many for each run. A fold's never see its test rows. `modes` are those known for the first run."""
    places = [
        (run, plan.seed(Stream.STARTS, run.seed, number)) for run, count in wanted for number in range(count)
    ]
    if plan.options.start == "prior":
        starts = [prior_start(run.description, seed) for run, seed in places]
    elif choice.starter is None:
        starts = [explorer_start(run.description, seed) for run, seed in places]
    else:
        plain, residual = choice.recipe.plain(), choice.starter.typical_residual
        tasks = [
            partial(first_mode, plain, plan.layout, run.rows, choice.training, seed)
            for run, seed in places[len(modes) :]
        ]
        with progress.stage("Starts for chains", len(tasks)) as advance:
            modes = modes + workers.run(tasks, advance)
        starts = [
            chain_start(describe(plain, plan.layout, run.rows), mode, residual, run.description, seed)
            for (run, seed), mode in zip(places, modes, strict=False)
        ]
    return [
        [start for start, place in zip(starts, places, strict=True) if place[0] is run] for run, _ in wanted
    ]


def _trials(plan: Plan, folds: list[Fold], workers: Workers) -> Trials:
    return Trials(plan.layout, plan.rows, folds, workers, plan.seed(Stream.TRIALS))


def _candidates(
    plan: Plan, choice: Choice, committee: Committee, checks: Checks | None
) -> tuple[Candidate, ...]:
    if checks is None or checks.held_out.rows is None or checks.held_out.forecast is None:
        first = choice.tried[0]
        return candidates(choice.tried, first.title, first.rows, first.comparable, first.evidence_per_row)
    title = plan.describe(choice.recipe).title + (", by NUTS" if plan.options.method == "nuts" else "")
    scores = checks.held_out.rows, checks.held_out.forecast.row_log_density
    return candidates(choice.tried, title, *scores, committee.best.log_evidence / len(plan.rows))
