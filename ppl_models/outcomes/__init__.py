"""One file for each kind of target. docs/architecture.md says how to add one."""

from collections.abc import Sequence
from dataclasses import replace

from ppl_models.outcomes.base import Outcome
from ppl_models.outcomes.beta import Beta
from ppl_models.outcomes.beta_binomial import BetaBinomial
from ppl_models.outcomes.binomial import Binomial
from ppl_models.outcomes.classes import Classes
from ppl_models.outcomes.continuous import Continuous
from ppl_models.outcomes.counts import Counts
from ppl_models.outcomes.gamma import Gamma
from ppl_models.outcomes.hurdle import Hurdle
from ppl_models.outcomes.ordinal import Ordinal
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.outcomes.skewed import Skewed
from ppl_models.rows import Rows

CLASSES = "classes"
LIKELIHOODS: dict[str, type[Outcome]] = {
    **dict.fromkeys(("normal", "student", "laplace", "power"), Continuous),
    **dict.fromkeys(("poisson", "negative-binomial"), Counts),
    "gamma": Gamma,
    "hurdle": Hurdle,
    "beta": Beta,
    "binomial": Binomial,
    "beta-binomial": BetaBinomial,
    "ordinal": Ordinal,
}
OUTCOMES: dict[str, type[Outcome]] = {**LIKELIHOODS, CLASSES: Classes, "skewed": Skewed}


def learn_outcome(request: Request, rows: Rows, responses: Sequence[str]) -> Outcome:
    """Return the outcome that a request asks for, in the units of these rows."""
    kind = OUTCOMES[request.family]
    rows = rows if issubclass(kind, Classes) else rows.repeated()
    if not request.hurdled:
        return kind.learn(request, rows, responses)
    return Hurdle.around(kind.learn(request, replace(rows, sizes=None), responses), request, rows)
