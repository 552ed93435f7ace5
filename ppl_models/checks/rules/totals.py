"""Whether predictions add up: to each target's total, or to each class's count."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ppl_models.checks.advice import Advice
from ppl_models.checks.rules.scored_rows import ONE_SIDED, ScoredRows
from ppl_models.checks.totals import Total, forecast_totals
from ppl_models.findings.finding import (
    CAUTION,
    DISTRUST,
    PREDICTIONS,
    TOTALS,
    TRUST,
    UNCHECKED,
    Finding,
    Remedy,
)

BIASED, FAR_OFF, _LARGE = 0.05, 0.1, 0.3  # Of the sum of absolute targets.
_PROBABLY, _SURELY = 2.5, 3.3  # Standard errors.
_MOST_ABOVE, _MOST_BELOW = 0.1, 0.5  # Shares of the rows that may be censored on each side.


def _level(total: Total) -> str:
    """Return a total's level, by its bias's size and by how many standard errors that is.

    The smaller of the two errors counts.
    """
    size = abs(total.bias)
    errors = size / (min(total.error, total.claimed_error) or total.claimed_error or 1e-300)
    if size > FAR_OFF and errors > _SURELY:
        return DISTRUST
    return (
        CAUTION if (size > BIASED and errors > _SURELY) or (size > FAR_OFF and errors > _PROBABLY) else TRUST
    )


def _most_off(total: Total) -> float:
    """Return the largest bias that the rows do not rule out."""
    return abs(total.bias) + ONE_SIDED * total.error


def all_rules(unseen: ScoredRows, in_training: Sequence[Total], advice: Advice) -> Iterator[Finding]:
    """Yield the finding that measures totals. `in_training` are the final fit's, on its own rows."""
    sides = unseen.rows.censoring
    if sides is not None and (np.mean(sides > 0) > _MOST_ABOVE or np.mean(sides < 0) > _MOST_BELOW):
        share = {"share": float(np.mean(sides != 0))}
        yield Finding("censored-totals", UNCHECKED, (TOTALS,), share, Remedy("use-medians"))
        return
    names = unseen.targets.response_names
    measured = {
        unseen.name: forecast_totals(unseen.forecast, unseen.rows.clusters),
        "training rows": in_training,
    }
    every = [(rows, at, total) for rows, totals in measured.items() for at, total in enumerate(totals)]

    def figures(rows: str, at: int, total: Total) -> dict[str, Any]:
        response = names[at] if len(names) > 1 else None
        return {"rows": rows, "response": response, "bias": total.bias, "error": total.error}

    if off := [each for each in every if _level(each[2]) != TRUST]:
        rows, at, total = max(off, key=lambda each: (_level(each[2]) == DISTRUST, abs(each[2].bias)))
        yield Finding(
            "total-off", _level(total), (PREDICTIONS, TOTALS), figures(rows, at, total), advice.noise
        )
        return
    # A total cannot be overfitted, so training rows may settle it, unless new rows will differ as a whole.
    settling = every if unseen.training.independent else every[: len(names)]
    surest = [
        min((each for each in settling if each[1] == at), key=lambda each: _most_off(each[2]))
        for at in range(len(names))
        if not unseen.targets.labels or np.any(unseen.training.y == at)
    ]
    rows, at, total = max(surest, key=lambda each: _most_off(each[2]))
    if _most_off(total) > _LARGE:
        unsure = figures(rows, at, total) | {"most": _most_off(total)}
        yield Finding("total-unsure", CAUTION, (TOTALS,), unsure, Remedy("use-draws"))
    else:
        yield Finding("total", TRUST, (TOTALS,), figures(*every[at]) | {"most": _most_off(total)})
