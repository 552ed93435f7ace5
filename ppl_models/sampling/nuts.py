"""One NUTS chain. Chains are separate tasks, so that each has its own start and its own process."""

import ctypes
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.description import Description

_COMPILING = threading.Lock()  # PyTensor's settings are global, and Dask workers have threads.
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
class Sampler:
    tune: int
    draws: int
    max_depth: int = 10
    target_accept: float = 0.9
    backend: str = "numba"


@dataclass(frozen=True)
class Chain:
    weights: Array  # (draw, weight)
    hyper: Array  # (draw, hyperparameter)
    statistics: dict[str, Array]
    start: tuple[Array, Array]


def run_chain(
    description: Description,
    x: Array,
    y: Array,
    sampler: Sampler,
    start: tuple[Array, Array],
    seed: int,
    progress_file: Path | None = None,
) -> Chain:
    """Sample from `start`, a pair of weights and hyperparameters."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    from ppl_models.sampling.density import Coordinates, compile_density

    coordinates = Coordinates(description)
    with _COMPILING:
        density = compile_density(description, x, y, sampler.backend)
    first = coordinates.flatten(*start)
    model = from_pyfunc(
        len(first),
        partial(_on_sampler_thread, density),
        lambda *seeds: lambda point: {"point": point.copy()},
        [np.dtype("float64")],
        [first.shape],
        ["point"],
        make_initial_point_fn=lambda seed: first.copy(),
    )
    running = nutpie.sample(
        model,
        chains=1,
        cores=1,
        seed=seed,
        tune=sampler.tune,
        draws=sampler.draws,
        maxdepth=sampler.max_depth,
        target_accept=sampler.target_accept,
        save_warmup=False,
        progress_bar=False,
        progress_callback=_reporter(progress_file),
        progress_rate=250,
        blocking=False,  # A blocking call would answer Ctrl-C with a padded trace that looks whole.
    )
    trace = _wait_for(running)
    weights, hyper = coordinates.unflatten(trace["posterior"]["point"].values[0])
    return Chain(weights, hyper, {name: trace["sample_stats"][name].values[0] for name in _STATISTICS}, start)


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


def _reporter(progress_file: Path | None) -> Any:
    def report(chains: Any) -> None:
        # One byte per step: a size can be read at any moment. A remote worker has no such folder.
        with suppress(OSError):
            if progress_file is not None:
                with progress_file.open("ab") as file:
                    file.truncate(chains[0].finished_draws)

    return report


def prior_start(description: Description, seed: int) -> tuple[Array, Array]:
    """Weights drawn from their prior, with each hyperparameter from the middle half of its own."""
    rng = np.random.default_rng(seed)
    hyper = np.array([prior.quantile(rng.uniform(0.25, 0.75)) for prior in description.priors])
    return description.draw_weights(hyper, rng), hyper
