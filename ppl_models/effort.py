"""`effort` is a budget of work, never of seconds, so that a seed repeats."""

from dataclasses import dataclass

from ppl_models.sampling.nuts import Sampler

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
    sampler: Sampler
    fold_chains: int
    fold_sampler: Sampler


def budget(effort: str, rows: int, one_layer: bool = False) -> Budget:
    """Short tables get more draws, which are cheap there; long ones get shallower trees."""
    depth = 10 if rows < 4000 else 9 if rows < 30_000 else 8
    tune, draws = (250, 400) if rows <= 400 else (120, 140) if rows < 4000 else (100, 100)
    if rows <= 400 and one_layer:
        draws = 600  # These chains can converge, given long enough.
    folds, members = 8 if rows < 60 else 4, 6 if rows < 20_000 else 4
    if effort == "quick":
        return Budget(4, 15, 2, 4, 25, 2, Sampler(120, 120, depth - 2), 2, Sampler(40, 30, depth - 3))
    if effort == "standard":
        # Less work than this on the folds raises false alarms: they miss the spread of the whole fit.
        fold_runs = (2, Sampler(100, 50, depth - 1)) if rows <= 400 else (4, Sampler(55, 25, depth - 2))
        return Budget(
            folds,
            25,
            2,
            members,
            50,
            4,
            Sampler(tune, draws, depth, 0.95 if rows <= 400 else 0.9),
            *fold_runs,
        )
    return Budget(
        8, 40, 3, 12, 100, 12, Sampler(2 * tune, 3 * draws, depth, 0.95), 4, Sampler(100, 50, depth - 1)
    )
