"""`effort` is a budget of work, never of seconds, so that a seed repeats."""

from dataclasses import dataclass

from ppl_models.sampling.nuts import Nuts
from ppl_models.selection.choice import LONG_TABLE, SHORT_TABLE

EFFORTS = ("quick", "standard", "thorough")
MOST_HELD_OUT = 2000
MOST_TRAINED_IN_FOLD = 10_000


@dataclass(frozen=True)
class Budget:
    folds: int
    fold_rounds: int
    fold_members: int
    members: int
    rounds: int
    chains: int
    sampler: Nuts
    fold_chains: int
    fold_sampler: Nuts


def budget(effort: str, rows: int, one_layer: bool = False) -> Budget:
    """Short tables get more draws, which are cheap there; long ones get shallower trees."""
    depth = 10 if rows < LONG_TABLE else 9 if rows < 30_000 else 8
    # Less work than this on the folds raises false alarms: they miss the spread of the whole fit.
    if rows <= SHORT_TABLE:
        # One layer's chains can converge, given long enough.
        sampler = Nuts(250, 600 if one_layer else 400, depth, 0.95)
        fold_chains, fold_sampler = 2, Nuts(100, 50, depth - 1)
    else:
        sampler = Nuts(120, 140, depth) if rows < LONG_TABLE else Nuts(100, 100, depth)
        fold_chains, fold_sampler = 4, Nuts(55, 25, depth - 2)
    if effort == "quick":
        return Budget(
            folds=4,
            fold_rounds=15,
            fold_members=2,
            members=4,
            rounds=25,
            chains=2,
            sampler=Nuts(120, 120, depth - 2),
            fold_chains=2,
            fold_sampler=Nuts(40, 30, depth - 3),
        )
    if effort == "standard":
        return Budget(
            folds=8 if rows < 60 else 4,
            fold_rounds=25,
            fold_members=2,
            members=6 if rows < 20_000 else 4,
            rounds=50,
            chains=4,
            sampler=sampler,
            fold_chains=fold_chains,
            fold_sampler=fold_sampler,
        )
    # Chains on middling tables stay near their starts and differ most, so the work goes into more of them.
    chains, tune, draws = (
        (36, sampler.tune, sampler.draws)
        if SHORT_TABLE < rows < LONG_TABLE
        else (12, 2 * sampler.tune, 3 * sampler.draws)
    )
    return Budget(
        folds=8,
        fold_rounds=40,
        fold_members=3,
        members=12,
        rounds=100,
        chains=chains,
        sampler=Nuts(tune, draws, depth, 0.95),
        fold_chains=4,
        fold_sampler=Nuts(100, 50, depth - 1),
    )
