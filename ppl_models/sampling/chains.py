"""Many chains as independent tasks, with progress, and with what finished kept after Ctrl-C."""

import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ppl_models.arrays import Array
from ppl_models.model.description import Description
from ppl_models.runtime.workers import Workers
from ppl_models.sampling.nuts import Chain, Sampler, run_chain


@dataclass(frozen=True)
class ChainPlan:
    description: Description
    x: Array
    y: Array
    sampler: Sampler
    start: tuple[Array, Array]
    seed: int

    @property
    def steps(self) -> int:
        return self.sampler.tune + self.sampler.draws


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
                    plan.steps if position in finished else files[position].stat().st_size
                    for position, plan in enumerate(plans)
                )
                advance(done - shown)
                shown = done

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        tasks = [
            partial(run_chain, **vars(plan), progress_file=file)
            for plan, file in zip(plans, files, strict=True)
        ]
        try:
            for position, chain in workers.as_finished(tasks):
                finished[position] = chain
        finally:
            stop.set()
            watcher.join()
    return [finished[position] for position in range(len(plans))]
