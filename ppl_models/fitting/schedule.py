"""Which samplers run, round by round, on all rows and on the folds."""

from dataclasses import dataclass, replace

from ppl_models.checks.convergence import FEWEST_DRAWS
from ppl_models.fitting.effort import FOLD_SHARE, Budget
from ppl_models.options import Options
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts
from ppl_models.sampling.sampler import Sampler
from ppl_models.sampling.superchain import Superchain

_SHORT_CHAIN = Nuts(tune=4, draws=5, max_depth=4, adapts=False)
_FOLD_CHAIN = Nuts(tune=55, draws=25, max_depth=7)
_FEWEST_TO_ADAPT = 30  # Tuning steps.
_SHORT_DRAWS = 160  # In all, at least.
_STARTS_PER_FOLD = 2
_CHAINS_SHARE, _WARM_UP_SHARE = 0.25, 0.4  # Of a round's gradients, at most; of the rest, in the first.
_CHAINS_IN_ROUND, KEPT_CHAINS = 8, 10  # From each explorer.
_WARM_UP_OF_LONG = 3000
_UPDATE_SHARE = 0.25


@dataclass(frozen=True)
class Schedule:
    """The samplers of each round, and the number of starts, on all rows and on the folds."""

    nuts: Nuts
    starts: int  # Independent ones.
    fold_starts: int
    rounds: tuple[Sampler, ...]
    fold_rounds: tuple[Sampler, ...]
    fewest_rounds: int
    rehearsal: Superchain | None = None  # On a sample of the rows, before the first round on all of them.

    @classmethod
    def of(cls, options: Options, budget: Budget, folds: int, has_layers: bool, rows: int) -> "Schedule":
        """Plan explorers and short chains, unless the user or a model with one mode calls for long ones."""
        explores = options.start == "auto" and has_layers
        short = explores and (options.draws or 0) < FEWEST_DRAWS and (options.tune or 0) < _FEWEST_TO_ADAPT
        usual = _SHORT_CHAIN if short else budget.long_chain
        chains = int(options.chains or budget.explorers * (_CHAINS_IN_ROUND if short else 1))
        draws = options.draws or (max(usual.draws, _SHORT_DRAWS // chains) if short else usual.draws)
        nuts = replace(usual, tune=int(options.tune or usual.tune), draws=int(draws), backend=options.backend)
        if not explores:
            return cls(
                nuts, chains, _STARTS_PER_FOLD, (nuts,), (replace(_FOLD_CHAIN, backend=options.backend),), 1
            )
        fold_chain = replace(_SHORT_CHAIN, backend=options.backend)
        fold_share = FOLD_SHARE * budget.explorers / (folds * _STARTS_PER_FOLD)
        if options.chains is None and options.tune is None and options.draws is None:
            lengths = [budget.gradients * 2 ** max(number - 1, 0) for number in range(budget.most_rounds)]
            rounds, fold_rounds = (
                tuple(
                    _superchain(fold_chain, share * length, first=not number)
                    for number, length in enumerate(lengths)
                )
                for share in (budget.share_on_all(rows), fold_share)
            )
            rehearsal = (
                Superchain(fold_chain, budget.gradients, 0, 1) if budget.share_on_all(rows) < 1 else None
            )
            return cls(
                fold_chain,
                budget.explorers,
                _STARTS_PER_FOLD,
                rounds,
                fold_rounds,
                budget.fewest_rounds,
                rehearsal,
            )
        length = budget.gradients * 2 ** (budget.fewest_rounds - 1)
        starts, whole = chains, Superchain(nuts, _WARM_UP_OF_LONG, 0, 1)
        if short:  # Nested R-hat needs as many chains from each explorer.
            starts = max(
                (count for count in range(2, budget.explorers + 1) if chains % count == 0), default=chains
            )
            warm_up = int(_WARM_UP_SHARE * length)
            whole = Superchain(nuts, warm_up, (length - warm_up) * starts // chains, chains // starts)
        return cls(
            nuts, starts, _STARTS_PER_FOLD, (whole,), (_superchain(fold_chain, fold_share * length, True),), 1
        )


def _superchain(nuts: Nuts, gradients: float, first: bool) -> Superchain:
    chains = max(1, min(_CHAINS_IN_ROUND, round(_CHAINS_SHARE * gradients / nuts.gradients)))
    steps = max(gradients - chains * nuts.gradients, gradients / 2)
    warm_up = int(_WARM_UP_SHARE * steps) if first else 0
    return Superchain(nuts, warm_up, int(steps - warm_up) // chains, chains)


def continuing_sampler(earlier: Draws, budget: Budget, rows: int) -> Superchain:
    """Return the sampler for explorers that start from a fit to most of the rows.

    One that needed more rounds gets more.
    """
    least = budget.gradients * 2 ** (budget.fewest_rounds - 1) * budget.share_on_all(rows)
    steps = int(_UPDATE_SHARE * max(least, (earlier.gradients or 0) / earlier.starts))
    chains = earlier.shape[0] // earlier.starts
    return Superchain(earlier.sampler, steps // 3, 2 * steps // 3 // chains, chains)
