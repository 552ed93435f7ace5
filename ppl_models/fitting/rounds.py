"""Sampling in rounds, on all rows and on the folds together, for as long as it still pays."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ppl_models.arrays import Array, derive_seed, mean_and_error
from ppl_models.checks.convergence import chains_rerun_error
from ppl_models.fitting.effort import REHEARSED_ROWS
from ppl_models.fitting.schedule import KEPT_CHAINS, Schedule
from ppl_models.model.description import Description
from ppl_models.model.terms.groups import GroupEffect
from ppl_models.outcomes.forecast import Forecast
from ppl_models.rows import Rows
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import ChainPlan, Chains, explorer_start, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.sampler import Sampler
from ppl_models.sampling.superchain import Superchain

# The folds' short runs gain more from a round than the whole fit does. Theirs must be large to count, unless
# the starts still disagree.
_LARGE_GAIN, _SMALL_GAIN = 0.1, 0.02  # Nats a row.
_FAR_BEHIND = 0.3  # Nats a training row.
_FEWEST_TO_COMPARE, _COMPARED_ROWS = 3, 500
_REHEARSED_FOR_A_LEVEL = 20  # Rows, on average.
_HIGH_RERUN_ERROR, _WORTHWHILE_FALL = 0.16, 0.95


def can_rehearse(description: Description) -> bool:
    """Return whether explorers can first run on a sample of the rows.

    A sample says little of many levels. An explorer would leave it with far too long a step for them.
    """
    levels = sum(len(term.seen) for term in description.network.lookups if type(term) is GroupEffect)
    return levels * _REHEARSED_FOR_A_LEVEL <= REHEARSED_ROWS


@dataclass
class Run:
    """One set of rows, and the chains that each of its starts has given so far."""

    description: Description
    rows: Rows
    seed: int
    test: Rows | None = None
    rehearsal: Sampler | None = None
    starts: dict[int, tuple[Array, Array]] = field(default_factory=dict)
    kept: dict[int, Chains] = field(default_factory=dict)

    def plans(self, sampler: Sampler, number: int) -> dict[int, ChainPlan]:
        """Return the chains to run in this round.

        In the first, they are only for starts that have not yet run.
        """
        return {
            at: ChainPlan(
                self.description,
                self.rows,
                sampler,
                start,
                derive_seed(self.seed, at, number),
                self.kept[at].end if number else None,
                None
                if number or self.rehearsal is None
                else (self.rehearsal, self.rows.sample(REHEARSED_ROWS)),
            )
            for at, start in sorted(self.starts.items())
            if number or at not in self.kept
        }

    def keep(self, at: int, chains: Chains) -> None:
        """Add a round's chains to those of one start."""
        self.kept[at] = self.kept[at].followed_by(chains, KEPT_CHAINS) if at in self.kept else chains

    def drop(self, at: int) -> None:
        """Forget one start and its chains."""
        del self.starts[at], self.kept[at]

    def restart_laggard(self) -> bool:
        """Give a new start to an explorer that fits far worse than the rest, and say whether one did."""
        if len(self.kept) < _FEWEST_TO_COMPARE:
            return False
        rows, fits = self.rows.sample(_COMPARED_ROWS), {}
        for at, each in self.kept.items():
            by_row = self.description.log_likelihood(each.weights[:, -1], each.hyper[:, -1], rows)
            fits[at] = by_row.sum(axis=1) / rows.counts.sum()
        worst, next_worst, *_ = sorted(fits, key=lambda at: float(np.mean(fits[at])))
        if max(fits[worst]) > min(fits[next_worst]) - _FAR_BEHIND:
            return False
        self.drop(worst)
        self.starts[worst] = explorer_start(self.description, derive_seed(self.seed, worst))
        return True

    def draws(self, schedule: Schedule) -> Draws:
        """Return the chains of every start together."""
        return Draws.of(self.description, schedule.nuts, [self.kept[at] for at in sorted(self.kept)])


def held_out(folds: Sequence[Run], schedule: Schedule) -> Forecast:
    """Return the folds' forecasts of their test rows, in turn."""
    return Forecast.joined(
        [fold.draws(schedule).posterior.forecast(fold.test) for fold in folds if fold.test]
    )


def sample_round(
    work: Sequence[tuple[Run, Sampler]], number: int, stage: str, workers: Workers, progress: Progress
) -> None:
    """Run one round of each run's sampler.

    An explorer that the first round leaves trapped in a far worse mode gets one more try.
    """
    _run(work, number, stage, workers, progress)
    again = [
        (run, sampler)
        for run, sampler in work
        if not number and isinstance(sampler, Superchain) and run.restart_laggard()
    ]
    if again:
        _run(again, 0, stage, workers, progress)


def _run(
    work: Sequence[tuple[Run, Sampler]], number: int, stage: str, workers: Workers, progress: Progress
) -> None:
    """Run the round's chains, and keep them in their runs.

    After Ctrl-C in the first round the runs hold what had finished; in a later one, the round before.
    """
    tasks = [(run, at, plan) for run, sampler in work for at, plan in run.plans(sampler, number).items()]
    plans = [plan for _, _, plan in tasks]
    finished: dict[int, Chains] = {}
    try:
        with progress.stage(stage, sum(plan.sampler.steps for plan in plans)) as advance:
            run_chains(plans, workers, advance, finished)
    finally:
        if not number or len(finished) == len(plans):
            for position, chains in finished.items():
                run, at, _ = tasks[position]
                run.keep(at, chains)


def sample_adaptively(
    whole: Run, folds: Sequence[Run], schedule: Schedule, probes: Array, workers: Workers, progress: Progress
) -> Forecast:
    """Sample round after round while that pays, and return the folds' forecast.

    `probes` are the rows at which the rerun error is taken.
    """
    earlier = None
    for number, (sampler, fold_sampler) in enumerate(zip(schedule.rounds, schedule.fold_rounds, strict=True)):
        sample_round(
            [(whole, sampler), *((fold, fold_sampler) for fold in folds)],
            number,
            f"NUTS, round {number + 1}",
            workers,
            progress,
        )
        forecast = held_out(folds, schedule)
        if number + 1 == len(schedule.rounds):
            break
        now = forecast.row_log_density, chains_rerun_error(whole.draws(schedule), probes)
        if earlier and number + 1 >= schedule.fewest_rounds and not still_improving(earlier, now):
            break
        earlier = now
    return forecast


def still_improving(earlier: tuple[Array, float], now: tuple[Array, float]) -> bool:
    """Return whether the last round gained enough to call for another.

    Each is the held-out rows' log densities, and the rerun error.
    """
    gain, error = mean_and_error(now[0] - earlier[0])
    if now[1] > _HIGH_RERUN_ERROR:
        return gain > _SMALL_GAIN or now[1] < _WORTHWHILE_FALL * earlier[1]
    return gain > max(_LARGE_GAIN, 2 * error)
