"""The No-U-Turn sampler, by nutpie."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.sampler import Density, Sample

_STATISTICS = (
    "diverging",
    "depth",
    "maxdepth_reached",
    "n_steps",
    "step_size",
    "mean_tree_accept",
    "logp",
    "energy",
)


@dataclass(frozen=True)
class Nuts:
    tune: int
    draws: int
    max_depth: int = 10
    target_accept: float = 0.9
    backend: str = "numba"

    @property
    def steps(self) -> int:
        return self.tune + self.draws

    def sample(self, density: Density, start: Array, seed: int, report: Callable[[int], None]) -> Sample:
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

        model = from_pyfunc(
            len(start),
            partial(_on_sampler_thread, density),
            lambda *seeds: lambda point: {"point": point.copy()},
            [np.dtype("float64")],
            [start.shape],
            ["point"],
            make_initial_point_fn=lambda seed: start.copy(),
        )
        running = nutpie.sample(
            model,
            chains=1,
            cores=1,
            seed=seed,
            tune=self.tune,
            draws=self.draws,
            maxdepth=self.max_depth,
            target_accept=self.target_accept,
            save_warmup=False,
            progress_bar=False,
            progress_callback=lambda chains: report(chains[0].finished_draws),
            progress_rate=250,
            blocking=False,  # A blocking call would answer Ctrl-C with a padded trace that looks whole.
        )
        trace = _wait_for(running)
        statistics = {name: trace["sample_stats"][name].values[0] for name in _STATISTICS}
        return Sample(trace["posterior"]["point"].values[0], statistics)


def _on_sampler_thread(density: Any) -> Any:
    """Keep this thread's Python state, or each gradient maps and unmaps a stack, at 20 microseconds."""
    ctypes.pythonapi.PyGILState_Ensure()
    return density


def _wait_for(running: Any) -> Any:
    try:
        return running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
