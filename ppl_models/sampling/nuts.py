"""The No-U-Turn sampler, by nutpie."""

import ctypes
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow

from ppl_models.arrays import Array
from ppl_models.sampling.sampler import LogDensity, Sample, Start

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
    """One chain of the No-U-Turn Sampler (Hoffman and Gelman, 2014), by nutpie."""

    tune: int
    draws: int
    max_depth: int = 10
    target_accept: float = 0.9
    backend: str = "numba"
    # Otherwise it keeps its start's step size and scales, and `tune` only lets it settle.
    adapts: bool = True

    @property
    def steps(self) -> int:
        """The amount of work that the progress bar counts."""
        return self.tune + self.draws

    @property
    def gradients(self) -> int:
        """The most gradients that one chain can take."""
        return self.steps * (2**self.max_depth - 1)

    def sample(self, density: LogDensity, start: Start, seed: int) -> Sample:
        """Run one chain from the start."""
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

        model = from_pyfunc(
            len(start.point),
            partial(_on_sampler_thread, density, None if self.adapts else start.mean_square),
            lambda *seeds: lambda point: {"point": point.copy()},
            [np.dtype("float64")],
            [start.point.shape],
            ["point"],
            make_initial_point_fn=lambda seed: start.point.copy(),
        )
        running = nutpie.sample(
            model,
            chains=1,
            cores=1,
            seed=seed,
            **self._lengths(start),
            maxdepth=self.max_depth,
            target_accept=self.target_accept,
            save_warmup=False,
            progress_bar=False,
            return_raw_trace=True,  # Building a DataTree would take as long as a short chain.
            blocking=False,  # A blocking call would answer Ctrl-C with a padded trace that looks whole.
        )
        draws, table = (pyarrow.record_batch(batch) for (batch,) in _wait_for(running).get_arrow_trace())
        points = draws["point"].flatten().to_numpy().reshape(1, self.steps, -1)[:, self.tune :]
        every = {name: table[name].to_numpy(zero_copy_only=False) for name in _STATISTICS}
        statistics = {name: values[None, self.tune :] for name, values in every.items()}
        return Sample(points, statistics, Start(points[0, -1]), int(every["n_steps"].sum()))

    def _lengths(self, start: Start) -> dict[str, Any]:
        if self.adapts or start.step is None:
            return {"tune": self.tune, "draws": self.draws}
        # nutpie needs one tuning step, and changes its metric only after three.
        return {"tune": 1, "draws": self.steps - 1, "step_size_adapt_method": repr(float(start.step))}


def _on_sampler_thread(density: LogDensity, mean_square: Array | None) -> Any:
    # Keep this thread's Python state, or each gradient maps and unmaps a stack, at 20 microseconds.
    ctypes.pythonapi.PyGILState_Ensure()
    bound = partial(density.function, *density.arguments)
    if mean_square is None:
        return bound
    # nutpie takes no metric, but sets each variance to one over the first gradient that it is shown.
    first = [np.sqrt(1 + mean_square)]
    return lambda point: (bound(point)[0], first.pop()) if first else bound(point)


def _wait_for(running: Any) -> Any:
    try:
        return running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
