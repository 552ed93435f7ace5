"""The NUTS stage: where chains start, on all rows and on the folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.rounds import Run, sample_adaptively, sample_round
from ppl_models.fitting.schedule import Schedule, schedule_for
from ppl_models.laplace.committee import first_mode
from ppl_models.model.assumptions import at_capacity
from ppl_models.model.recipe import Recipe, describe
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import Target
from ppl_models.sampling.starting import explorer_starts, prior_start
from ppl_models.selection.choice import Choice
from ppl_models.selection.starts import chain_start
from ppl_models.series.forecasting import forecast_fold
from ppl_models.tuning import TUNING


def sampled_recipe(plan: Plan, choice: Choice) -> Recipe:
    """Return the chosen recipe at the size that NUTS samples. Chains from Laplace modes keep its own."""
    if not choice.recipe.hidden or choice.starter is not None:
        return choice.recipe
    return at_capacity(choice.recipe, plan.budget.capacity, plan.options, plan.layout)


@dataclass(frozen=True)
class Sampling:
    """The NUTS stage of one fit."""

    plan: Plan
    choice: Choice
    workers: Workers
    progress: Progress

    @property
    def schedule(self) -> Schedule:
        """The way to sample."""
        plan = self.plan
        has_layers, at_modes = bool(self.choice.recipe.hidden), self.choice.starter is not None
        return schedule_for(plan.options, plan.budget, has_layers, len(plan.rows), at_modes)

    def run_of(self, rows: Rows, seed: int) -> Run:
        """Return a run of the sampled model on these rows, which has no starts yet."""
        return Run(
            Target(describe(sampled_recipe(self.plan, self.choice), self.plan.layout, rows), rows), seed
        )

    def on_all_rows(self, whole: Run) -> int:
        """Sample `whole`, and return the number of rounds that it took."""
        self._start([whole], self.schedule.starts)
        self.progress.say(f"Sampling {whole.target.description.title}. Ctrl-C keeps what has finished.")
        return sample_adaptively(whole, self.schedule, self.workers, self.progress)

    def on_folds(self, rounds: int) -> Forecast:
        """Refit the same model on each fold, and return their forecasts of the rows that they held out."""
        plan = self.plan
        runs = [
            self.run_of(fold.training_rows(plan.rows), plan.seed(Stream.FOLD_CHAINS, number))
            for number, fold in enumerate(plan.folds)
        ]
        self._start(runs, TUNING.fold_explorers)
        sample_round(runs, self.schedule.on_folds(rounds), 0, "Folds", self.workers, self.progress)
        pairs = zip(runs, plan.folds, strict=True)
        return Forecast.joined(
            [forecast_fold(run.draws.posterior, plan.layout.timeline, fold, plan.rows) for run, fold in pairs]
        )

    def _start(self, runs: Sequence[Run], count: int) -> None:
        """Give each run its starts. With a starter, they are at Laplace modes of its own rows."""
        plan, starter = self.plan, self.choice.starter
        seeded = [(run, [plan.seed(Stream.STARTS, run.seed, at) for at in range(count)]) for run in runs]
        if plan.options.start == "prior":
            for run, seeds in seeded:
                run.starts.extend(prior_start(run.target.description, seed) for seed in seeds)
            return
        if starter is None:
            for run, seeds in seeded:
                run.starts.extend(explorer_starts(run.target.description, seeds, run.target.rows))
            return
        places = [(run, seed) for run, seeds in seeded for seed in seeds]
        plain = self.choice.recipe.plain()
        tasks = [
            partial(first_mode, plain, plan.layout, run.target.rows, starter.training, seed)
            for run, seed in places
        ]
        with self.progress.stage("Starts for chains", len(tasks)) as advance:
            modes = self.workers.run(tasks, advance)
        for (run, seed), mode in zip(places, modes, strict=True):
            source = describe(plain, plan.layout, run.target.rows)
            run.starts.append(chain_start(source, mode, starter.typical_residual, run.target, seed))
