"""The main job, stage by stage: choose, Laplace committee, NUTS, checks."""

import platform
import time
from dataclasses import replace
from functools import partial
from importlib import metadata

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.basis.choosing import choose_expansion
from ppl_models.checks.battery import Checks, run_checks
from ppl_models.checks.verdict import PARTIAL, judge
from ppl_models.effort import MOST_HELD_OUT, MOST_TRAINED_IN_FOLD
from ppl_models.laplace.committee import Committee, extend, train_member
from ppl_models.laplace.member import Member, Training, affordable_rounds
from ppl_models.model import forward
from ppl_models.model.description import Description
from ppl_models.model.recipe import Recipe, describe, require_known_priors
from ppl_models.options import Options
from ppl_models.predictive.predictor import Setting, layout_of
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import ChainPlan, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Chain, Sampler, prior_start
from ppl_models.saving.record import FitRecord, Rows
from ppl_models.selection.choice import Choice, choose
from ppl_models.selection.refits import by_committees, by_short_chains
from ppl_models.selection.starts import chain_start
from ppl_models.selection.trials import Trial, Trials
from ppl_models.tables.dataset import Dataset
from ppl_models.tables.folds import affordable, make_folds

_LIBRARIES = (
    "ppl-models",
    "pymc",
    "pytensor",
    "nutpie",
    "numba",
    "arviz",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
)
_FOLDS, _TRIALS, _MEMBERS, _CHAINS = range(4)  # Streams of randomness.
_LEAST_TO_CROSS_CHECK = 4  # Members.
_GRADIENT_OVER_FORWARD = 0.45  # A compiled gradient's time over that of NumPy's forward pass.


class Pipeline:
    def __init__(self, dataset: Dataset, options: Options, workers: Workers, progress: Progress) -> None:
        self.dataset, self.options, self.workers, self.progress = dataset, options, workers, progress
        self.x, self.y, self.layout = dataset.x, dataset.y, layout_of(dataset.encoder)
        self.setting = Setting.of(dataset.encoder, self.x, self.y)
        self.budget = options.budget(self.x.shape[1])
        self.trained: dict[int, list[Member]] = {}
        folds = make_folds(
            dataset.strata, dataset.groups, dataset.times, self.budget.folds, self._seed(_FOLDS)
        )
        training = Training(rounds=self.budget.fold_rounds, polish=3)
        self.trials = Trials(
            self.layout,
            self.x,
            self.y,
            affordable(folds, MOST_HELD_OUT, MOST_TRAINED_IN_FOLD),
            training,
            workers,
            self._seed(_TRIALS),
        )

    def run(self, checked: bool = True) -> FitRecord:
        """After Ctrl-C, a partial record once there is a committee to keep."""
        choice = self._choose()
        count = self.budget.members
        if self.options.method == "nuts":
            count = min(count, max(self.budget.chains, _LEAST_TO_CROSS_CHECK))
        members = self._members(
            choice.laplace, count if choice.laplace.recipe.hidden else 1, "Laplace committee"
        )
        committee = Committee.of(self._describe(choice.laplace.recipe), members)
        finished: dict[int, Chain] = {}
        checks = None
        try:
            if self.options.method == "nuts":
                self._sample(choice, finished)
            if checked:
                checks = self._check(choice, committee, self._draws(choice, finished))
        except KeyboardInterrupt:
            if not checked:
                raise
        table = self.dataset.table
        return FitRecord(
            self.setting,
            Rows(self.x, self.y, table.row_numbers),
            self.dataset.inspection,
            choice.candidates,
            committee,
            self._draws(choice, finished),
            checks,
            (PARTIAL,) if checks is None else judge(checks, self.dataset.inspection.warnings),
            self.options.as_given(),
            {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES},
            dict(self.progress.seconds),
        )

    def _seed(self, *path: int) -> int:
        return derive_seed(self.options.seed, *path)

    def _describe(self, recipe: Recipe) -> Description:
        return describe(recipe, self.layout, self.y)

    def _choose(self) -> Choice:
        assumed = self.options.assumed
        base = assumed.plain_recipe(self.layout, self.y)
        with self.progress.stage("Choosing a model") as advance:
            if self.options.basis is not None:
                base = choose_expansion(
                    self.options.basis, replace(base, hidden=()), self.layout, self.x, self.y
                )[0]
            # Names are checked against the fullest model that auto could choose.
            fullest = replace(
                base,
                family="student" if assumed.likelihood == "auto" else base.family,
                noise="varying" if assumed.noise == "auto" else base.noise,
                hidden=(1, 1) if assumed.hidden is None and base.hidden else base.hidden,
            )
            require_known_priors(self._describe(fullest).hyper_names, assumed.priors)
            return choose(assumed, base, self.trials, advance)

    def _members(self, trial: Trial, count: int, stage: str) -> list[Member]:
        """The trial's model on every row. Members are kept, as committee and chains often share them."""
        known = self.trained.setdefault(id(trial), [])
        rounds = affordable_rounds(trial.descriptions[0], self.x.shape[1], self.budget.rounds)
        given = (self.x, self.y, Training(trial.start, rounds, polish=5))
        if trial.origin is None:
            trainers = [partial(train_member, trial.recipe, self.layout)] * count
        else:
            source, target = self._describe(trial.origin.recipe), self._describe(trial.recipe)
            trainers = [
                partial(extend, source, (member.weights, member.hyper), target)
                for member in self._members(trial.origin, count, stage)
            ]
        tasks = [
            partial(trainers[number], *given, self._seed(_MEMBERS, number))
            for number in range(len(known), count)
        ]
        if tasks:
            with self.progress.stage(stage, len(tasks)) as advance:
                known += self.workers.run(tasks, advance)
        return known[:count]

    def _starts(self, choice: Choice) -> list[tuple[Array, Array]]:
        starter, target, chains = choice.starter, self._describe(choice.sampled), self.budget.chains
        seeds = [self._seed(_CHAINS, number) for number in range(chains)]
        if starter is None or self.options.start == "prior":
            return [prior_start(target, seed) for seed in seeds]
        # Members with varying noise give up on hard rows, and chains that start from them do too.
        members = self._members(starter, chains, "Starts for chains")
        described = self._describe(starter.recipe)
        return [
            chain_start(described, member.weights, member.hyper, starter, target, seed)
            for member, seed in zip(members, seeds, strict=False)
        ]

    def _sampler(self, choice: Choice) -> Sampler:
        return self.options.budget(self.x.shape[1], one_layer=len(choice.sampled.hidden) == 1).sampler

    def _sample(self, choice: Choice, finished: dict[int, Chain]) -> None:
        description = self._describe(choice.sampled)
        plans = [
            ChainPlan(description, self.x, self.y, self._sampler(choice), start, self._seed(_CHAINS, number))
            for number, start in enumerate(self._starts(choice))
        ]
        self._announce(plans)
        with self.progress.stage("NUTS", sum(plan.steps for plan in plans)) as advance:
            run_chains(plans, self.workers, advance, finished)

    def _announce(self, plans: list[ChainPlan]) -> None:
        plan, sample = plans[0], plans[0].description.features(self.x[:, :2000])
        timings = []
        for _ in range(3):
            started = time.perf_counter()
            forward.outputs(plan.description.network, plan.start[0], sample)
            timings.append(time.perf_counter() - started)
        gradient = _GRADIENT_OVER_FORWARD * min(timings) * self.x.shape[1] / sample.shape[1]
        minutes = (
            gradient * 2**plan.sampler.max_depth * plan.steps * np.ceil(len(plans) / self.workers.count) / 60
        )
        self.progress.say(f"Sampling {plan.description.title}: {len(plans)} chains of {plan.steps} steps.")
        if minutes > 3 and plan.description.network.hidden:
            self.progress.say(
                f"That will take up to about {minutes:.0f} minutes. --method laplace or --effort quick would"
                " be quicker; Ctrl-C keeps the Laplace fit and any finished chains."
            )

    def _draws(self, choice: Choice, finished: dict[int, Chain]) -> Draws | None:
        chains = [finished[position] for position in sorted(finished)]
        return Draws.of(self._describe(choice.sampled), self._sampler(choice), chains) if chains else None

    def _check(self, choice: Choice, committee: Committee, draws: Draws | None) -> Checks:
        starter = None if self.options.start == "prior" else choice.starter
        with self.progress.stage("Checks") as advance:
            if draws is None:
                refit = partial(by_committees, self.trials, choice.laplace, self.budget.fold_members)
            else:
                refit = partial(
                    by_short_chains,
                    self.trials,
                    choice.sampled,
                    starter,
                    self.budget.fold_sampler,
                    self.budget.fold_chains,
                    lambda share: advance(0.8 * share),
                )
            return run_checks(
                self.dataset,
                self.setting,
                committee,
                draws,
                self.trials.folds,
                refit,
                self.workers,
                self._seed(_FOLDS),
            )
