"""An explorer, and short NUTS chains from along its path. Only the chains' draws are kept."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ppl_models.arrays import derive_seed
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import LogDensity, Sample, Start

_FIRST_MEAN_SQUARE, _FIRST_STEP = 30.0, 0.3
# At first a few scales have all the gradient. With a long memory they would coast far past their place.
_FIRST_MEMORY, _MEMORY_GROWTH, _MEMORY = 10.0, 0.2, 150.0
_STEPS_AT_ONCE = 100  # Compiled code hears no Ctrl-C.


@dataclass(frozen=True)
class Superchain:
    """One explorer, and the short chains of NUTS that leave from along its path."""

    nuts: Nuts
    warm_up: int  # The explorer's steps while it learns its scales quickly.
    gap: int  # Its further steps before each chain.
    chains: int

    @property
    def backend(self) -> str:
        """The backend of its chains."""
        return self.nuts.backend

    @property
    def steps(self) -> int:
        """The most gradients that it can take."""
        return self.warm_up + self.chains * (self.gap + self.nuts.gradients)

    def sample(self, density: LogDensity, start: Start, seed: int) -> Sample:
        """Warm the explorer up, and run a short chain after each stretch of its path."""
        state = np.array(
            [start.point, np.zeros_like(start.point), np.full_like(start.point, _FIRST_MEAN_SQUARE)]
        )
        if start.mean_square is not None:
            state[2] = start.mean_square
        step, rng = start.step or _FIRST_STEP, np.random.default_rng(seed)
        walk, samples = _walker(density, state, rng), []
        for leg, steps in enumerate([self.warm_up] + [self.gap] * self.chains):
            for first in range(0, steps, _STEPS_AT_ONCE):
                memory = _MEMORY if leg else min(_FIRST_MEMORY + _MEMORY_GROWTH * first, _MEMORY)
                step = walk(state, step, min(_STEPS_AT_ONCE, steps - first), int(leg == 0), memory, rng)
            if leg:
                here = Start(state[0].copy(), state[2].copy(), step)
                # The explorer's velocity has length one, and a chain's momentum the root of its size.
                begin = here._replace(step=step / np.sqrt(len(here.point)))
                samples.append(self.nuts.sample(density, begin, derive_seed(seed, leg)))
        statistics = {
            name: np.concatenate([each.statistics[name] for each in samples])
            for name in samples[0].statistics
        }
        gradients = self.warm_up + self.chains * self.gap + sum(each.gradients for each in samples)
        return Sample(np.concatenate([each.points for each in samples]), statistics, here, gradients)


def _walker(density: LogDensity, state: Any, rng: np.random.Generator) -> Any:
    from numba import typeof

    from ppl_models.sampling.compile_cache import compiling
    from ppl_models.sampling.explorer import walk

    if density.numba_type is None:
        return partial(walk.py_func, density.function, density.arguments)
    # Given the density by its address, the loop is compiled apart from it, and can be kept on disk.
    signature = (density.numba_type, *map(typeof, (density.arguments, state, 1.0, 1, 1, 1.0, rng)))
    with nullcontext() if signature in walk.signatures else compiling():
        compiled = walk.compile(signature)
    return partial(compiled, density.function, density.arguments)
