"""One file for each kind of target. docs/architecture.md says how to add one."""

from ppl_models.outcomes.base import Components, Outcome, Request
from ppl_models.outcomes.classes import Classes
from ppl_models.outcomes.continuous import Continuous
from ppl_models.outcomes.counts import Counts
from ppl_models.outcomes.gamma import Gamma

__all__ = [
    "CLASSES",
    "LIKELIHOODS",
    "OUTCOMES",
    "Classes",
    "Components",
    "Continuous",
    "Counts",
    "Outcome",
    "Request",
]

CLASSES = "classes"
LIKELIHOODS: dict[str, type[Outcome]] = {
    **dict.fromkeys(("normal", "student", "laplace", "power"), Continuous),
    **dict.fromkeys(("poisson", "negative-binomial"), Counts),
    "gamma": Gamma,
}
OUTCOMES = LIKELIHOODS | {CLASSES: Classes}
