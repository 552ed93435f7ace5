"""The two ways to sample: explorers with short chains, and ordinary long NUTS."""

from dataclasses import dataclass, replace
from typing import Any

from ppl_models.fitting.effort import Budget
from ppl_models.options import Options
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.explorer import batches_of
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.superchain import Superchain
from ppl_models.tuning import TUNING, at_size

_SHORT_ACCEPTANCE = 0.8


@dataclass(frozen=True)
class Exploring:
    """The default: each start is an explorer, which goes on for more rounds while they pay."""

    budget: Budget
    rows: int
    backend: str
    is_fitted: bool = False  # Whether the starts already fit the rows, which easing would undo.
    at_modes: bool = False  # Whether they are Laplace modes.

    @property
    def starts(self) -> int:
        """The number of independent starts."""
        return self.budget.effort.explorers

    @property
    def most_rounds(self) -> int:
        """The number of rounds after which sampling ends in any case."""
        return at_size(self.budget.effort.most_rounds, self.rows)

    def in_round(self, number: int) -> Superchain:
        """Return the sampler of one round on all the rows. Each later round doubles the steps so far."""
        steps, chains = self.budget.steps * 2 ** max(number - 1, 0), self.budget.effort.chains
        return self._superchain(steps, chains, is_first=not number)

    def on_folds(self, rounds: int) -> Superchain:
        """Return the folds' sampler, given the rounds that all the rows took."""
        return self._superchain(TUNING.fold_share * self.budget.steps * 2 ** (rounds - 1), TUNING.fold_chains)

    def continuing(self, earlier: Draws) -> Superchain:
        """Return the sampler for explorers that start from a fit to most of the rows.

        One that needed more rounds gets more.
        """
        steps = max(self.budget.steps, (earlier.gradients or 0) / earlier.starts)
        return self._superchain(TUNING.update_share * steps, self.budget.effort.chains)

    def _superchain(self, steps: float, chains: int, is_first: bool = True) -> Superchain:
        """Share the steps out. The short chains read every row, so on a long table they are shorter still."""
        affordable = TUNING.chains_share * steps / batches_of(self.rows) / chains
        shapes = [Nuts(*each, _SHORT_ACCEPTANCE, self.backend, adapts=False) for each in TUNING.short_chains]
        nuts = next((each for each in shapes if each.gradients <= affordable), shapes[-1])
        warm_up = int(TUNING.warm_up_share * steps)
        return Superchain(
            nuts,
            warm_up,
            int(steps - warm_up) // chains,
            chains,
            is_first and not (self.is_fitted or self.at_modes),
            self.at_modes,
        )


@dataclass(frozen=True)
class LongChains:
    """Ordinary NUTS: each start is one chain, which adapts by itself."""

    nuts: Nuts
    starts: int
    most_rounds = 1

    def in_round(self, number: int) -> Nuts:
        """Return the sampler of all the rows."""
        return self.nuts

    def on_folds(self, rounds: int) -> Nuts:
        """Return the folds' sampler, which is no longer than that of all the rows."""
        tune, draws, depth = TUNING.long_fold_chain
        return Nuts(min(tune, self.nuts.tune), min(draws, self.nuts.draws), depth, backend=self.nuts.backend)


type Schedule = Exploring | LongChains


def schedule_for(
    options: Options, budget: Budget, has_layers: bool, rows: int, at_modes: bool = False
) -> Schedule:
    """Explore, unless the user asked for plain NUTS, or the model has no hidden layer and so one mode."""
    if has_layers and not options.asks_for_plain_nuts:
        return Exploring(budget, rows, options.backend, at_modes=at_modes)
    shape: dict[str, Any] = {
        name: int(given) for name in ("tune", "draws") if (given := getattr(options, name))
    }
    return LongChains(replace(budget.long_chain, **shape), int(options.chains or budget.effort.explorers))
