"""Many chains as independent tasks, with progress, and with what finished kept after Ctrl-C."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.rows import Rows
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.sampler import Sampler

_COMPILING = threading.Lock()  # PyTensor's settings are global, and Dask workers have threads.


@dataclass(frozen=True)
class ChainPlan:
    description: Description
    rows: Rows
    sampler: Sampler
    start: tuple[Array, Array]  # Weights and hyperparameters.
    seed: int


@dataclass(frozen=True)
class Chain:
    weights: Array  # (draw, weight)
    hyper: Array  # (draw, hyperparameter)
    statistics: dict[str, Array]
    start: tuple[Array, Array]


def prior_start(description: Description, seed: int) -> tuple[Array, Array]:
    """Weights drawn from their prior, with each hyperparameter from the middle half of its own."""
    rng = np.random.default_rng(seed)
    hyper = np.array([prior.quantile(rng.uniform(0.25, 0.75)) for prior in description.priors])
    return description.draw_weights(hyper, rng), hyper


def run_chain(plan: ChainPlan, progress_file: Path | None = None) -> Chain:
    from ppl_models.sampling.density import Coordinates, compile_density

    coordinates = Coordinates(plan.description)
    with _COMPILING:
        density = compile_density(plan.description, plan.rows, plan.sampler.backend)
    sample = plan.sampler.sample(
        density, coordinates.flatten(*plan.start), plan.seed, partial(_report, progress_file)
    )
    return Chain(*coordinates.unflatten(sample.points), sample.statistics, plan.start)


def _report(progress_file: Path | None, steps: int) -> None:
    # One byte per step: a size can be read at any moment. A remote worker has no such folder.
    if progress_file is not None:
        with suppress(OSError), progress_file.open("ab") as file:
            file.truncate(steps)


def run_chains(
    plans: Sequence[ChainPlan], workers: Workers, advance: Callable[[float], None], finished: dict[int, Chain]
) -> list[Chain]:
    """`finished` is filled as chains end, so that the caller still has them after an interrupt."""
    with tempfile.TemporaryDirectory(prefix="ppl-models-", ignore_cleanup_errors=True) as folder:
        files = [Path(folder) / str(position) for position in range(len(plans))]
        for file in files:
            file.touch()
        stop = threading.Event()

        def watch() -> None:
            shown = 0
            while not stop.wait(0.5):
                done = sum(
                    plan.sampler.steps if position in finished else files[position].stat().st_size
                    for position, plan in enumerate(plans)
                )
                advance(done - shown)
                shown = done

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        tasks = [partial(run_chain, plan, file) for plan, file in zip(plans, files, strict=True)]
        try:
            for position, chain in workers.as_finished(tasks):
                finished[position] = chain
        finally:
            stop.set()
            watcher.join()
    return [finished[position] for position in range(len(plans))]
