"""Whether effects can be read from the model: how far their correction moves them, and if they vary apart."""

from collections.abc import Iterator

import numpy as np

from ppl_models.answers.correction import APART, BEYOND_CHANCE, SLIGHT, Correction
from ppl_models.findings.finding import CAUTION, EFFECTS, PREDICTIONS, TRUST, UNCHECKED, Finding, Remedy

MOVED, _UNSURE = 0.25, 0.25  # A move, and a standard error, as shares of the largest effect.


def all_rules(correction: Correction | None) -> Iterator[Finding]:
    """Yield the findings that measure effects."""
    if correction is None or not correction.inputs:
        yield Finding("effects-unmeasured", UNCHECKED, (EFFECTS,))
        return
    inputs, largest = correction.inputs, correction.largest + 1e-300
    if entangled := [each.name for each in correction.entangled if each.effect > SLIGHT * largest]:
        figures = {"columns": entangled, "explained": 1 - APART}
        yield Finding("entangled", CAUTION, (EFFECTS,), figures, Remedy("drop-related"))
    moved = [
        each for each in inputs if each.move > MOVED * largest and each.chance * len(inputs) < BEYOND_CHANCE
    ]
    move = max(each.move for each in inputs) / largest
    error = np.median([each.error for each in inputs]) / largest
    if moved:
        figures = {
            "columns": [each.name for each in moved],
            "move": max(each.move for each in moved) / largest,
        }
        yield Finding("effects-moved", CAUTION, (EFFECTS,), figures, Remedy("use-contrast"))
    elif error > _UNSURE:
        yield Finding("effects-unsure", CAUTION, (EFFECTS,), {"error": float(error)}, Remedy("more-rows"))
    else:
        yield Finding("effects", TRUST, (EFFECTS,), {"move": move})
    if understated := [each.name for each in correction.understated if each not in moved]:
        yield Finding.note("understated", Remedy("use-contrast"), columns=understated)


def constraints(contradicted: tuple[str, ...]) -> Iterator[Finding]:
    """Yield a caution if the rows contradict the direction that a monotone input was given."""
    if contradicted:
        figures = {"columns": list(contradicted)}
        yield Finding("contradicted", CAUTION, (PREDICTIONS, EFFECTS), figures, Remedy("check-directions"))
