"""The NUTS stage: where chains start, on all rows and on the folds, and the order in which they run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ppl_models.arrays import Array
from ppl_models.checks.probes import make_probes
from ppl_models.fitting.plan import Plan, Stream
from ppl_models.fitting.rounds import Run, held_out, sample_adaptively, sample_round
from ppl_models.fitting.schedule import Schedule
from ppl_models.laplace.committee import first_mode
from ppl_models.laplace.member import Member
from ppl_models.model.recipe import describe
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.stacking import stacking_weights
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import explorer_start, prior_start
from ppl_models.selection.choice import Choice
from ppl_models.selection.starts import chain_start

_MEMORISED = 2.0  # Nats a row by which tight starts trail. Stacking overlooks their few ruinous rows.
_CLEARLY_BETTER = 0.75  # The stacking weight at which one kind of start takes over.


def share_of_tight_starts(tight: Array, loose: Array) -> float:
    """Return the share of starts that should be tight, from each kind's held-out log densities.

    Both stay, unless one is clearly the better.
    """
    weight = stacking_weights(np.array([tight, loose]).clip(-1e9))[0]
    if weight < 1 - _CLEARLY_BETTER or np.mean(loose - tight) > _MEMORISED:
        return 0.0
    return 1.0 if weight > _CLEARLY_BETTER else 0.5


@dataclass(frozen=True)
class Sampling:
    """The NUTS stage of one fit."""

    plan: Plan
    choice: Choice
    members: Sequence[Member]
    schedule: Schedule
    workers: Workers
    progress: Progress

    def run(self, whole: Run) -> Callable[[], Forecast]:
        """Sample `whole`, and return a function that gives the folds' forecast, which an unchecked fit never
        calls.
        """
        plan, schedule, folds = self.plan, self.schedule, self._folds()
        share = 0.0 if self.choice.starter is None or plan.options.start == "prior" else 1.0
        if share and plan.options.start == "auto" and self.choice.recipe.hidden:
            share = self._hold_contest(folds)
        self._start([whole], schedule.starts, share)
        self.progress.say(f"Sampling {whole.description.title}. Ctrl-C keeps what has finished.")
        if len(schedule.rounds) == 1:
            sample_round([(whole, schedule.rounds[0])], 0, "NUTS", self.workers, self.progress)
            return lambda: held_out(self._first_round(folds, share), schedule)
        self._start(folds, schedule.fold_starts, share)
        probes = make_probes(plan.rows.x, plan.training.encoder.column_of_feature).fresh
        forecast = sample_adaptively(whole, folds, schedule, probes, self.workers, self.progress)
        return lambda: forecast

    def on_folds(self) -> Forecast:
        """Sample the folds alone, for one round, and return their forecast."""
        return held_out(self._first_round(self._folds(), 0.0), self.schedule)

    def _folds(self) -> list[Run]:
        plan, runs = self.plan, []
        for number, fold in enumerate(plan.folds):
            train, test = fold.training_rows(plan.rows), fold.predicted_rows(plan.rows)
            description = describe(self.choice.recipe, plan.layout, train)
            runs.append(Run(description, train, plan.seed(Stream.FOLD_CHAINS, number), test))
        return runs

    def _first_round(self, folds: list[Run], share: float) -> list[Run]:
        self._start(folds, self.schedule.fold_starts, share)
        sample_round(
            [(fold, self.schedule.fold_rounds[0]) for fold in folds], 0, "Folds", self.workers, self.progress
        )
        return folds

    def _hold_contest(self, folds: list[Run]) -> float:
        """Give each fold an explorer of either kind, and return the share of tight starts that stay."""
        self._first_round(folds, 0.5)
        by_kind = [
            held_out(
                [replace(fold, kept={at: fold.kept[at]}) for fold in folds], self.schedule
            ).row_log_density
            for at in range(2)
        ]
        share = share_of_tight_starts(*by_kind)
        if share != 0.5:
            for fold in folds:
                fold.drop(1 if share else 0)
        return share

    def _start(self, runs: Sequence[Run], count: int, share: float) -> None:
        """Give each run the starts that it lacks. The first `share` are at Laplace modes of its own rows."""
        lacking = [(run, at) for run in runs for at in range(count) if at not in run.starts]
        fresh = prior_start if self.plan.options.start == "prior" else explorer_start
        for run, at in lacking:
            run.starts[at] = fresh(run.description, self._seed(run, at))
        at_modes = [(run, at) for run, at in lacking if at < share * count]
        if not at_modes or (starter := self.choice.starter) is None:
            return
        plain, residual = self.choice.recipe.plain(), starter.typical_residual
        for (run, at), mode in zip(at_modes, self._modes(at_modes), strict=True):
            source = describe(plain, self.plan.layout, run.rows)
            run.starts[at] = chain_start(source, mode, residual, run.description, self._seed(run, at))

    def _modes(self, places: list[tuple[Run, int]]) -> list[tuple[Array, Array]]:
        """Return a Laplace mode for each place.

        On all rows, the committee has found the first few already.
        """
        assert self.choice.starter is not None
        training, known = self.choice.starter.training, []
        if places[0][0].test is None and training == self.choice.training:
            known = [member.first_mode for member in self.members[: len(places)]]
        find = partial(first_mode, self.choice.recipe.plain(), self.plan.layout)
        tasks = [partial(find, run.rows, training, self._seed(run, at)) for run, at in places[len(known) :]]
        if not tasks:
            return known
        with self.progress.stage("Starts for chains", len(tasks)) as advance:
            return known + self.workers.run(tasks, advance)

    def _seed(self, run: Run, at: int) -> int:
        return self.plan.seed(Stream.STARTS, run.seed, at)
