"""An explorer, and short NUTS chains from along its path. Only the chains' draws are kept."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.explorer import Explorer, Walk, easing_at
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import Easing, LogDensity, Sample


@dataclass(frozen=True)
class Superchain:
    """One explorer, and the short chains of NUTS that leave from along its path."""

    nuts: Nuts
    warm_up: int  # The explorer's steps while it learns its metric quickly.
    gap: int  # Its further steps before each chain.
    chains: int
    eased: bool = False  # Whether warm-up begins under an easier likelihood, as suits a fresh start.
    at_mode: bool = False  # Whether its start is a Laplace mode.

    @property
    def backend(self) -> str:
        """The backend of its chains."""
        return self.nuts.backend

    @property
    def steps(self) -> int:
        """The explorer's steps."""
        return self.warm_up + self.chains * self.gap

    def sample(self, density: LogDensity, start: Array | Explorer, seed: int) -> Sample:
        """Warm the explorer up, and run a short chain after each stretch of its path.

        Each chain's statistics include the explorer's readings on the way to it.
        """
        from ppl_models.sampling.langevin import compile_steps
        from ppl_models.sampling.short_chains import ShortChains

        compile_steps()
        easing = easing_at(0, density.rows) if self.eased else Easing()
        explorer = (
            deepcopy(start)
            if isinstance(start, Explorer)
            else Explorer.at(start, density, easing, self.at_mode)
        )
        walk = Walk(explorer, density, np.random.default_rng(seed))
        chains, samples = ShortChains(self.nuts, density, len(explorer.point), seed + 1), []
        walk.warm_up(self.warm_up, self.eased)
        for _ in range(self.chains):
            readings, scales = walk.go(self.gap), walk.scales()
            samples.append(chains.run(explorer.point, explorer.metric.rotation, scales, explorer.step))
            for name, value in readings._asdict().items():
                samples[-1].statistics[f"explorer_{name}"] = np.full((1, self.nuts.draws), value)
        statistics = {
            name: np.concatenate([each.statistics[name] for each in samples])
            for name in samples[0].statistics
        }
        gradients = self.steps + sum(each.gradients for each in samples)
        return Sample(np.concatenate([each.points for each in samples]), statistics, gradients, explorer)
