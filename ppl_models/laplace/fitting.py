"""The evidence framework from a table, for one model that the user names."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ppl_models.answers.training_table import TrainingTable, layout_of
from ppl_models.arrays import derive_seed
from ppl_models.errors import require_choice, require_count, require_number
from ppl_models.laplace.committee import Committee, train_member
from ppl_models.laplace.curvature import CURVATURES
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.laplace.member import STARTS, Member, Training, affordable_rounds
from ppl_models.model.assumptions import plain_recipe
from ppl_models.model.recipe import describe, require_known_priors
from ppl_models.options import TABLE_OPTIONS, Options, documented
from ppl_models.runtime.workers import open_workers
from ppl_models.tables.dataset import load_dataset

_SHARED_OPTIONS = (*TABLE_OPTIONS, "regularisation", "direct", "priors", "cores", "seed")
_SMALL_JOB = 1e8  # Multiplications in a round.


@documented(*_SHARED_OPTIONS)
def fit(
    data: Any,
    target: Any,
    *,
    hidden: Any = (8,),
    likelihood: str = "normal",
    noise: str | float = "constant",
    flexible: bool = False,
    members: int = 4,
    start: str = "auto",
    initial: Mapping[str, float] | None = None,
    hyperparameters: str = "evidence",
    curvature: str = "gauss-newton",
    rounds: int | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> LaplaceFit:
    """Fit the one model that you name by MacKay's evidence framework, and return a `LaplaceFit`.

    It runs no checks. For those, or to save the fit, use `pp.fit(method="laplace")`.

    Parameters
    ----------
    data, target
        As in `pp.fit`.
    flexible
        Input warps and heavy-tailed first-layer weights.
    members
        The number of starts in the committee.
    start
        `loose`, `middle` or `tight`. `auto` tries the first and the last, and keeps the higher evidence.
    initial
        Maps hyperparameters' names to the values at which their re-estimation begins.
    hyperparameters
        `evidence`, or `joint` to maximise over them and the weights together, for comparison.
    curvature
        `gauss-newton`, `exact` or `differences`.
    rounds
        The most re-estimations; by default 40 to 240, by the network's size.
    tolerance
        How near the hyperparameters must come to their optimum, in their own error bars.

    Examples
    --------
    >>> print(pp.laplace.fit(pp.examples.robot_arm(60), ["y1", "y2"], hidden=(4,), members=1))
    """
    require_choice("start", start, ("auto", *STARTS))
    require_choice("hyperparameters", hyperparameters, ("evidence", "joint"))
    require_choice("curvature", curvature, CURVATURES)
    require_count("members", members, 1, 200)
    require_count("rounds", 1 if rounds is None else rounds)
    require_number("tolerance", 1 if tolerance is None else tolerance, 0)
    for name, value in dict(initial or {}).items():
        require_number(name, value, 0)
    given = replace(
        Options.of(options, _SHARED_OPTIONS),
        hidden=hidden,
        likelihood=likelihood,
        noise=noise,
        flexible=flexible,
    )
    dataset = load_dataset(data, target, given)
    dataset.inspection.warn()
    rows, layout = dataset.rows, layout_of(dataset.encoder)
    recipe = replace(plain_recipe(given, layout, rows), blocks=curvature == "gauss-newton")
    description = describe(recipe, layout, rows)
    require_known_priors(description.hyper_names, {**recipe.priors, **(initial or {})})
    tolerance = tolerance or (0.05 if recipe.hidden else 1e-4)
    training = Training(
        start,
        rounds or affordable_rounds(description, len(rows), 40),
        tolerance,
        joint=hyperparameters == "joint",
        curvature=curvature,
        initial=initial or {},
    )
    count = members if recipe.hidden else 1
    with open_workers(
        given.cores, small=rows.y.size * len(description.network.dense) ** 2 * count < _SMALL_JOB
    ) as workers:

        def train(starts: list[str], first: int) -> list[Member]:
            trainer = partial(train_member, recipe, layout, rows)
            tasks = [
                partial(trainer, replace(training, start=each), derive_seed(given.seed, number))
                for number, each in enumerate(starts, first)
            ]
            return workers.run(tasks)

        if start == "auto":
            trained = [max(train(["loose", "tight"], 0), key=lambda member: member.evidence.log_evidence)]
            trained += train([trained[0].evidence.start] * (count - 1), 2)
        else:
            trained = train([start] * count, 0)
    committee = Committee.of(description, trained).with_outlook(layout.timeline, rows)
    return LaplaceFit(TrainingTable.of(dataset.encoder, rows), committee, rows)
