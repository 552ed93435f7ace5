"""Ordinary long chains of the No-U-Turn sampler, by nutpie."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ppl_models.sampling.sampler import LogDensity, Sample

STATISTICS = (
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
    """One chain of the No-U-Turn Sampler (Hoffman and Gelman, 2014)."""

    tune: int
    draws: int
    max_depth: int = 10
    target_accept: float = 0.9
    backend: str = "numba"
    adapts: bool = True  # Otherwise it is a short chain, in an explorer's metric, and `tune` lets it settle.

    @property
    def steps(self) -> int:
        """The amount of work that the progress bar counts."""
        return self.tune + self.draws

    @property
    def gradients(self) -> int:
        """The most gradients that one chain can take."""
        return self.steps * (2**self.max_depth - 1)

    def sample(self, density: LogDensity, start: Any, seed: int) -> Sample:
        """Run one long chain from a point."""
        import nutpie
        import pyarrow
        from nutpie.compiled_pyfunc import from_pyfunc

        model = from_pyfunc(
            len(start),
            lambda: density,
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
            return_raw_trace=True,  # Building a DataTree would take as long as a short chain.
            blocking=False,  # A blocking call would answer Ctrl-C with a padded trace that looks whole.
        )
        draws, table = (pyarrow.record_batch(batch) for (batch,) in _wait_for(running).get_arrow_trace())
        points = draws["point"].flatten().to_numpy().reshape(1, self.steps, -1)[:, self.tune :]
        every = {name: table[name].to_numpy(zero_copy_only=False) for name in STATISTICS}
        statistics = {name: values[None, self.tune :] for name, values in every.items()}
        return Sample(points, statistics, int(every["n_steps"].sum()))


def _wait_for(running: Any) -> Any:
    try:
        return running.wait()
    except KeyboardInterrupt:
        running.cancel()
        raise
