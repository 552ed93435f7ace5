"""Many chains as independent tasks, with progress, and with what finished kept after Ctrl-C."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.model.terms.base import NOISE_CLASS
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.sampler import Sampler, Start

_FIRST_RAW_SD, _FIRST_SHAPE = 0.5, 0.03
_COMPILING = threading.Lock()  # PyTensor's settings are global, and Dask workers have threads.


@dataclass(frozen=True)
class ChainPlan:
    """All that a worker needs to sample from one start."""

    description: Description
    rows: Rows
    sampler: Sampler
    start: tuple[Array, Array]  # Weights and hyperparameters.
    seed: int
    resume: Start | None = None  # Where an earlier round from that start ended.
    rehearsal: tuple[Sampler, Rows] | None = None  # What runs first, on a sample of the rows.


@dataclass(frozen=True)
class Chains:
    """All that came of one start."""

    weights: Array  # (chain, draw, weight), in the single precision in which the layers saw them
    hyper: Array  # (chain, draw, hyperparameter)
    statistics: dict[str, Array]
    start: tuple[Array, Array]
    end: Start
    gradients: int

    def followed_by(self, later: "Chains", most: int) -> "Chains":
        """Return the last chains of both."""

        def join(*parts: Array) -> Array:
            return np.concatenate(parts)[-most:]

        statistics = {name: join(values, later.statistics[name]) for name, values in self.statistics.items()}
        joined = join(self.weights, later.weights), join(self.hyper, later.hyper), statistics
        return Chains(*joined, self.start, later.end, self.gradients + later.gradients)


def prior_start(description: Description, seed: int) -> tuple[Array, Array]:
    """Return weights drawn from their prior, with each hyperparameter from the middle half of its own."""
    rng = np.random.default_rng(seed)
    hyper = np.array([prior.quantile(rng.uniform(0.25, 0.75)) for prior in description.priors])
    return description.draw_weights(hyper, rng), hyper


def explorer_start(description: Description, seed: int) -> tuple[Array, Array]:
    """Return small weights, from which no unit saturates, under wide noise that is nearly constant and
    normal.

    Noise that could vary from the first step would give up on the hard rows before they had been tried.
    """
    first = np.where(np.array(description.hyper_names) == NOISE_CLASS, _FIRST_SHAPE, 1.0)
    first[description.hyper_slices["tail"]] = description.outcome.first_tail
    hyper = np.where(description.free, first, [prior.quantile(0.5) for prior in description.priors])
    raw = _FIRST_RAW_SD * np.random.default_rng(seed).standard_normal(description.network.size)
    return description.from_raw(raw, hyper), hyper


def run_chain(plan: ChainPlan) -> Chains:
    """Compile the density, sample it, and return the draws as weights and hyperparameters."""
    from ppl_models.sampling.density import Coordinates, compile_density

    coordinates = Coordinates(plan.description)
    with _COMPILING:
        density = compile_density(plan.description, plan.rows, plan.sampler.backend)
    start = plan.resume or Start(coordinates.flatten(*plan.start))
    if plan.rehearsal is not None:
        sampler, rows = plan.rehearsal
        with _COMPILING:
            cheaper = compile_density(plan.description, rows, sampler.backend)
        start = sampler.sample(cheaper, start, plan.seed + 1).end
        if start.mean_square is not None:
            start = start._replace(mean_square=start.mean_square * len(plan.rows) / len(rows))
    sample = plan.sampler.sample(density, start, plan.seed)
    weights, hyper = coordinates.unflatten(sample.points)
    return Chains(
        weights.astype(np.float32), hyper, sample.statistics, plan.start, sample.end, sample.gradients
    )


def run_chains(
    plans: Sequence[ChainPlan],
    workers: Workers,
    advance: Callable[[float], None],
    finished: dict[int, Chains],
) -> list[Chains]:
    """Run the chains as tasks, and return them in order.

    `finished` is filled as chains end, so that the caller still has them after an interrupt.
    """
    for position, chains in workers.as_finished([partial(run_chain, plan) for plan in plans]):
        finished[position] = chains
        advance(plans[position].sampler.steps)
    return [finished[position] for position in range(len(plans))]
