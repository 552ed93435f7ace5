"""`effort` and the table's size, as the size of the networks and the work that each stage may do."""

from dataclasses import dataclass
from typing import Self

from ppl_models.options import Options
from ppl_models.sampling.nuts import Nuts
from ppl_models.tuning import TUNING, Capacity, Effort, at_size

FOLDS = 4
MOST_HELD_OUT = 2000


@dataclass(frozen=True)
class Budget:
    """One level of effort, for one table."""

    effort: Effort
    capacity: Capacity  # Of the network that NUTS samples.
    laplace_hidden: tuple[int, ...]
    committee_hidden: tuple[int, ...]  # Smaller, if the committee is only a check.
    steps: int  # Of each explorer in the first round. Each later round doubles the total.
    long_chain: Nuts
    members: int

    @classmethod
    def of(cls, options: Options, rows: int, columns: int) -> Self:
        """Return the budget of a fit to a table of this size."""
        effort: Effort = getattr(TUNING, options.effort)
        length = max(rows / TUNING.usual_rows, 1) ** TUNING.rows_power
        width = max(columns / TUNING.usual_columns, 0.5) ** TUNING.columns_power
        answers, hidden = options.method == "laplace", at_size(effort.laplace_hidden, rows)
        return cls(
            effort,
            at_size(effort.capacities, rows),
            hidden,
            hidden if answers or options.start == "laplace" else TUNING.checking_hidden,
            round(effort.steps * length * width),
            Nuts(*at_size(effort.long_chains, rows), options.backend),
            effort.members if answers else at_size(effort.checking_members, rows),
        )
