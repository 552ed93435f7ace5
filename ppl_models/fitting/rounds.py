"""Sampling one set of rows from several starts, in rounds, for as long as that pays."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ppl_models.arrays import Array, derive_seed
from ppl_models.comparing import lead
from ppl_models.fitting.schedule import Schedule
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.chains import ChainPlan, Chains, Target, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.superchain import Superchain
from ppl_models.tuning import TUNING

_COMPARED_ROWS = 500


@dataclass
class Run:
    """A model of some rows, its starts, and the chains that each gave in its last round."""

    target: Target
    seed: int
    starts: list[tuple[Array, Array]] = field(default_factory=list)
    kept: dict[int, Chains] = field(default_factory=dict)
    nuts: Nuts | None = None  # Of those chains.

    def plans(self, sampler: Nuts | Superchain, number: int) -> list[ChainPlan]:
        """Return what each start does in this round."""
        return [
            ChainPlan(
                self.target,
                sampler,
                start,
                derive_seed(self.seed, at, number),
                self.kept[at].end if number else None,
            )
            for at, start in enumerate(self.starts)
        ]

    def keep(self, at: int, chains: Chains) -> None:
        """Keep one start's chains in place of those of its earlier rounds, which then count as warm-up."""
        earlier = self.kept[at].gradients if at in self.kept else 0
        self.kept[at] = replace(chains, gradients=earlier + chains.gradients)

    @property
    def draws(self) -> Draws:
        """The chains of every start together."""
        assert self.nuts is not None
        return Draws.of(self.target.description, self.nuts, [self.kept[at] for at in sorted(self.kept)])

    def would_gain(self) -> bool:
        """Return whether another round should pay.

        It does while an explorer is hot from its descent, or the training error still falls. On nearly exact
        data it always does, since the error there is mostly the sampler's.
        """
        draws, rows = self.draws, self.target.rows.sample(_COMPARED_ROWS)
        if draws.by_start(draws.statistics["explorer_temperature"]).mean(axis=1).max() > TUNING.still_hot:
            return True
        every = np.arange(draws.shape[0]).reshape(draws.starts, -1)
        earlier, later = (
            Posterior(
                (Ensemble.equal(draws.description, draws.weights[chains, -1], draws.hyper[chains, -1]),)
            ).forecast(rows)
            for chains in map(np.ravel, np.array_split(every, 2, axis=1))
        )
        (before, power), (after, _) = earlier.losses(earlier.mean), later.losses(later.mean)
        guessed = later.losses(later.plain_guess(rows, rows))[0]
        for old, new, plain in zip(before, after, guessed, strict=True):
            if lead(old, new).exceeds(1, TUNING.still_falling / power * old.mean()):
                return True
            if draws.description.outcome.has_noise and new.mean() < TUNING.nearly_exact**2 * plain.mean():
                return True
        return False


def sample_round(
    runs: Sequence[Run],
    sampler: Nuts | Superchain,
    number: int,
    stage: str,
    workers: Workers,
    progress: Progress,
) -> None:
    """Run one round from every start, and keep the chains in their runs.

    After Ctrl-C in the first round the runs hold what had finished; in a later one, the round before.
    """
    tasks = [(run, at, plan) for run in runs for at, plan in enumerate(run.plans(sampler, number))]
    finished: dict[int, Chains] = {}
    try:
        with progress.stage(stage, len(tasks) * sampler.steps) as advance:
            run_chains([plan for _, _, plan in tasks], workers, advance, finished)
    finally:
        if not number or len(finished) == len(tasks):
            for position, chains in finished.items():
                run, at, _ = tasks[position]
                run.keep(at, chains)
                run.nuts = sampler if isinstance(sampler, Nuts) else sampler.nuts


def sample_adaptively(run: Run, schedule: Schedule, workers: Workers, progress: Progress) -> int:
    """Sample round after round while that pays, and return the number of rounds."""
    for number in range(schedule.most_rounds):
        if number and not run.would_gain():
            return number
        stage = f"NUTS, round {number + 1}" if number else "NUTS"
        sample_round([run], schedule.in_round(number), number, stage, workers, progress)
    return schedule.most_rounds
