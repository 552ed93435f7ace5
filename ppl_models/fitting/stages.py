"""The main job. Each stage is a function of the Plan and of earlier stages' results."""

import platform
import timeit
from dataclasses import replace
from functools import partial
from importlib import metadata

import numpy as np

from ppl_models.arrays import Array
from ppl_models.basis.choosing import choose_basis
from ppl_models.checks.running import Checks, Fitted, run_checks
from ppl_models.checks.verdict import PARTIAL, judge
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.laplace.committee import Committee, extend, train_member
from ppl_models.laplace.member import Member, Training, affordable_rounds
from ppl_models.model.recipe import require_known_priors
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import Chain, ChainPlan, prior_start, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts
from ppl_models.saving.record import FitRecord
from ppl_models.selection.choice import Choice, choose
from ppl_models.selection.refits import by_committees, by_short_chains
from ppl_models.selection.starts import chain_start
from ppl_models.selection.trials import Trial, Trials

_LIBRARIES = "ppl-models pymc pytensor nutpie numba arviz numpy scipy pandas scikit-learn"
_LEAST_TO_CROSS_CHECK = 4  # Members.
_GRADIENT_OVER_FORWARD = 0.45  # A compiled gradient's time over that of NumPy's forward pass.
_MINUTES_WORTH_A_WARNING = 3

type Trained = dict[str, list[Member]]  # By the title of their trial.


def carry_out(plan: Plan, workers: Workers, progress: Progress, checked: bool = True) -> FitRecord:
    """After Ctrl-C, a partial record once there is a committee to keep."""
    choice = choose_model(plan, workers, progress)
    count = _committee_size(plan, choice)
    trained = train_members(plan, choice.laplace, count, {}, workers, progress)
    committee = Committee.of(plan.describe(choice.laplace.recipe), trained[choice.laplace.title])
    finished: dict[int, Chain] = {}
    checks = None
    try:
        if plan.options.method == "nuts":
            sample(
                plan,
                choice,
                chain_starts(plan, choice, trained, workers, progress),
                finished,
                workers,
                progress,
            )
        if checked:
            checks = check(plan, choice, committee, _draws(plan, choice, finished), workers, progress)
    except KeyboardInterrupt:
        if not checked:
            raise
    return FitRecord(
        plan.training,
        plan.rows,
        plan.inspection,
        choice.candidates,
        committee,
        _draws(plan, choice, finished),
        checks,
        (PARTIAL,) if checks is None else judge(checks, plan.inspection.warnings),
        plan.options.as_given(),
        {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES.split()},
        dict(progress.seconds),
    )


def choose_model(plan: Plan, workers: Workers, progress: Progress) -> Choice:
    assumed = plan.options.assumed
    base = assumed.plain_recipe(plan.layout, plan.rows.y)
    with progress.stage("Choosing a model") as advance:
        if plan.options.basis is not None:
            base = choose_basis(plan.options.basis, replace(base, hidden=()), plan.layout, plan.rows)[0]
        require_known_priors(plan.describe(assumed.fullest(base)).hyper_names, assumed.priors)
        return choose(assumed, base, _trials(plan, workers), advance)


def train_members(
    plan: Plan, trial: Trial, count: int, trained: Trained, workers: Workers, progress: Progress
) -> Trained:
    """`trained`, with `count` members of the trial's model, and of any that it goes on from."""
    rounds = affordable_rounds(trial.descriptions[0], len(plan.rows), plan.budget.rounds)
    trainers = [partial(train_member, trial.recipe, plan.layout)] * count
    if trial.origin is not None:
        trained = train_members(plan, trial.origin, count, trained, workers, progress)
        source, target = plan.describe(trial.origin.recipe), plan.describe(trial.recipe)
        trainers = [
            partial(extend, source, (each.weights, each.hyper), target)
            for each in trained[trial.origin.title]
        ]
    known, training = trained.get(trial.title, []), Training(trial.start, rounds, polish=5)
    tasks = [
        partial(trainers[number], plan.rows, training, plan.seed(Stream.MEMBERS, number))
        for number in range(len(known), count)
    ]
    if not tasks:
        return trained
    with progress.stage("Laplace committee", len(tasks)) as advance:
        return trained | {trial.title: known + workers.run(tasks, advance)}


def chain_starts(
    plan: Plan, choice: Choice, trained: Trained, workers: Workers, progress: Progress
) -> list[tuple[Array, Array]]:
    starter, target = _starter(plan, choice), plan.describe(choice.sampled)
    seeds = [plan.seed(Stream.CHAINS, number) for number in range(plan.budget.chains)]
    if starter is None:
        return [prior_start(target, seed) for seed in seeds]
    members = train_members(plan, starter, len(seeds), trained, workers, progress)[starter.title]
    source = plan.describe(starter.recipe)
    return [
        chain_start(source, member.weights, member.hyper, starter, target, seed)
        for member, seed in zip(members, seeds, strict=False)
    ]


def sample(
    plan: Plan,
    choice: Choice,
    starts: list[tuple[Array, Array]],
    finished: dict[int, Chain],
    workers: Workers,
    progress: Progress,
) -> None:
    description, sampler = plan.describe(choice.sampled), _sampler(plan, choice)
    chains = [
        ChainPlan(description, plan.rows, sampler, start, plan.seed(Stream.CHAINS, number))
        for number, start in enumerate(starts)
    ]
    progress.say(f"Sampling {description.title}: {len(chains)} chains of {sampler.steps} steps.")
    gradients = 2**sampler.max_depth * sampler.steps * np.ceil(len(chains) / workers.count)
    minutes = gradients * _gradient_seconds(chains[0]) / 60
    if minutes > _MINUTES_WORTH_A_WARNING and description.network.hidden:
        progress.say(
            f"That will take up to about {minutes:.0f} minutes. --method laplace or --effort quick would"
            " be quicker; Ctrl-C keeps the Laplace fit and any finished chains."
        )
    with progress.stage("NUTS", len(chains) * sampler.steps) as advance:
        run_chains(chains, workers, advance, finished)


def check(
    plan: Plan,
    choice: Choice,
    committee: Committee,
    draws: Draws | None,
    workers: Workers,
    progress: Progress,
) -> Checks:
    trials, budget = _trials(plan, workers), plan.budget
    with progress.stage("Checks") as advance:
        if draws is None:
            refit = partial(by_committees, trials, choice.laplace, budget.fold_members)
        else:
            chains = (_starter(plan, choice), budget.fold_sampler, budget.fold_chains)
            refit = partial(
                by_short_chains, trials, choice.sampled, *chains, lambda share: advance(0.8 * share)
            )
        fitted = Fitted(plan.training, plan.rows, committee, draws)
        return run_checks(fitted, plan.folds, refit, workers, plan.seed(Stream.FOLDS))


def _trials(plan: Plan, workers: Workers) -> Trials:
    training = Training(rounds=plan.budget.fold_rounds, polish=3)
    return Trials(plan.layout, plan.rows, plan.folds, training, workers, plan.seed(Stream.TRIALS))


def _committee_size(plan: Plan, choice: Choice) -> int:
    if not choice.laplace.recipe.hidden:
        return 1
    if plan.options.method == "nuts":
        return min(plan.budget.members, max(plan.budget.chains, _LEAST_TO_CROSS_CHECK))
    return plan.budget.members


def _starter(plan: Plan, choice: Choice) -> Trial | None:
    return None if plan.options.start == "prior" else choice.starter


def _sampler(plan: Plan, choice: Choice) -> Nuts:
    return plan.options.budget(len(plan.rows), one_layer=len(choice.sampled.hidden) == 1).sampler


def _draws(plan: Plan, choice: Choice, finished: dict[int, Chain]) -> Draws | None:
    chains = [finished[position] for position in sorted(finished)]
    return Draws.of(plan.describe(choice.sampled), _sampler(plan, choice), chains) if chains else None


def _gradient_seconds(chain: ChainPlan) -> float:
    network = chain.description.network
    x = network.prepare(chain.rows.x[:, :2000])
    seconds = min(timeit.repeat(lambda: network.run(chain.start[0], x), number=1, repeat=3))
    return _GRADIENT_OVER_FORWARD * seconds * len(chain.rows) / x.shape[1]
