"""Many chains as independent tasks, with progress, and with what finished kept after Ctrl-C."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from uuid import UUID, uuid4

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.coordinates import Coordinates
from ppl_models.sampling.explorer import Explorer
from ppl_models.sampling.sampler import BUILDING, LogDensity, Sampler


@dataclass(frozen=True)
class Target:
    """A model with its rows. Copies in other processes are equal to it, so each builds its density once."""

    description: Description = field(compare=False)
    rows: Rows = field(compare=False)
    identity: UUID = field(default_factory=uuid4)


@dataclass(frozen=True)
class ChainPlan:
    """All that a worker needs to sample from one start."""

    target: Target
    sampler: Sampler
    start: tuple[Array, Array]  # Weights and hyperparameters.
    seed: int
    resume: Explorer | None = None  # Where an earlier round from that start ended.


@dataclass(frozen=True)
class Chains:
    """All that came of one start."""

    weights: Array  # (chain, draw, weight), in the single precision in which the layers saw them
    hyper: Array  # (chain, draw, hyperparameter)
    statistics: dict[str, Array]
    start: tuple[Array, Array]
    end: Explorer | None
    gradients: int


@lru_cache(maxsize=1)
def _density(target: Target, backend: str) -> LogDensity:
    from ppl_models.sampling.density import compile_density

    return compile_density(target.description, target.rows, backend)


def run_chain(plan: ChainPlan) -> Chains:
    """Sample the plan's density, and return the draws as weights and hyperparameters."""
    coordinates = Coordinates(plan.target.description)
    with BUILDING:
        density = _density(plan.target, plan.sampler.backend)
    sample = plan.sampler.sample(density, plan.resume or coordinates.flatten(*plan.start), plan.seed)
    weights, hyper = coordinates.unflatten(sample.points)
    return Chains(
        weights.astype(np.float32), hyper, sample.statistics, plan.start, sample.state, sample.gradients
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
    try:
        for position, chains in workers.as_finished([partial(run_chain, plan) for plan in plans]):
            finished[position] = chains
            advance(plans[position].sampler.steps)
    finally:
        _density.cache_clear()  # It holds the rows.
    return [finished[position] for position in range(len(plans))]
