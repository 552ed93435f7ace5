"""`effort` is a budget of gradients and rounds, never of seconds, so that a seed repeats."""

from dataclasses import dataclass

from ppl_models.checks.rules.scored_rows import FEWEST_HELD_OUT
from ppl_models.sampling.nuts import Nuts

FOLDS = 4
MOST_HELD_OUT = 2000
MOST_TRAINED_IN_FOLD = 10_000
SHORT_TABLE, LONG_TABLE = 400, 4000
REHEARSED_ROWS = 8000
_FULL_EFFORT_ROWS, _FEWEST_GRADIENTS = 15_000, 2200
FOLD_SHARE = 0.5  # Of the gradients of the fit to all rows, and so a third of the whole.


@dataclass(frozen=True)
class Budget:
    """The size of the network, and the work that each stage may do."""

    hidden: tuple[int, ...]
    held_out_folds: int  # Those of the FOLDS that are refitted.
    explorers: int
    gradients: int  # Of each explorer and its chains, in the first round. Each later round doubles the total.
    fewest_rounds: int
    most_rounds: int
    long_chain: Nuts  # For chains that must find their own way.
    members: int  # With method="laplace".
    checking_members: int  # Beside NUTS.
    member_rounds: int
    tight_starts: bool

    def share_on_all(self, rows: int) -> float:
        """Return the share of `gradients` that is spent on all the rows.

        On a long table, explorers first find their way on a sample of the rows.
        """
        return min(1, max(_FULL_EFFORT_ROWS / rows, _FEWEST_GRADIENTS / self.gradients / self.fewest_rounds))


def _quick(rows: int) -> Budget:
    return Budget(
        hidden=(16, 16),
        held_out_folds=1 if rows >= FOLDS * FEWEST_HELD_OUT else FOLDS,
        explorers=4,
        gradients=2600,
        fewest_rounds=1,
        most_rounds=1,
        long_chain=Nuts(120, 120, 7),
        members=2,
        checking_members=1,
        member_rounds=5,
        tight_starts=False,
    )


def _standard(rows: int) -> Budget:
    return Budget(
        hidden=(24, 24) if rows >= LONG_TABLE else (16, 16),
        held_out_folds=FOLDS if rows <= SHORT_TABLE else 3,
        explorers=4,
        gradients=7000,
        fewest_rounds=2,
        most_rounds=4 if rows <= 1200 else 3 if rows <= 20_000 else 2,
        long_chain=Nuts(250, 400, 10, 0.95) if rows <= SHORT_TABLE else Nuts(120, 140, 9),
        members=4,
        checking_members=2 if rows <= 20_000 else 1,
        member_rounds=7,
        tight_starts=True,
    )


def _thorough(rows: int) -> Budget:
    return Budget(
        hidden=(32, 32),
        held_out_folds=FOLDS if rows <= SHORT_TABLE else 3,
        explorers=8,
        gradients=16_000,
        fewest_rounds=2,
        most_rounds=3,
        long_chain=Nuts(500, 1200, 10, 0.95) if rows <= SHORT_TABLE else Nuts(240, 420, 10, 0.95),
        members=12,
        checking_members=4,
        member_rounds=24,
        tight_starts=True,
    )


EFFORTS = {"quick": _quick, "standard": _standard, "thorough": _thorough}
