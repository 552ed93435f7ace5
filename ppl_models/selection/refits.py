"""Held-out forecasts from refits. One member or chain is far too sure, so each fold gets several."""

from collections.abc import Callable

from ppl_models.arrays import derive_seed
from ppl_models.laplace.committee import Committee
from ppl_models.model.recipe import Recipe, describe
from ppl_models.outcomes.forecast import Forecast
from ppl_models.posterior.posterior import Posterior
from ppl_models.sampling.chains import ChainPlan, prior_start, run_chains
from ppl_models.sampling.draws import Draws
from ppl_models.sampling.nuts import Nuts
from ppl_models.selection.starts import chain_start
from ppl_models.selection.trials import Trial, Trials


def _repeated(trials: Trials, trial: Trial, count: int) -> list[Trial]:
    """The trial, then the same again from other random weights."""
    if not trial.recipe.hidden:
        return [trial] * count
    return [
        trial,
        *(
            trials.run([(trial.recipe, trial.start)], lambda: None, repeat=repeat)[0]
            for repeat in range(1, count)
        ),
    ]


def _joined(trials: Trials, posteriors: list[Posterior]) -> Forecast:
    return Forecast.joined(
        [
            posterior.forecast(trials.rows.take(fold.test))
            for posterior, fold in zip(posteriors, trials.folds, strict=True)
        ]
    )


def by_committees(trials: Trials, trial: Trial, members: int) -> Forecast:
    repeats = _repeated(trials, trial, members)
    return _joined(
        trials,
        [
            Committee.of(description, [each.members[number] for each in repeats]).posterior
            for number, description in enumerate(trial.descriptions)
        ],
    )


def by_short_chains(
    trials: Trials,
    recipe: Recipe,
    starter: Trial | None,
    sampler: Nuts,
    chains: int,
    advance: Callable[[float], None],
) -> Forecast:
    """Each chain starts from a member that never saw the fold's test rows, or else from the prior."""
    starters = [None] * chains if starter is None else _repeated(trials, starter, chains)
    plans = []
    for number, fold in enumerate(trials.folds):
        rows = trials.rows.take(fold.train)
        description = describe(recipe, trials.layout, rows)
        for chain, source in enumerate(starters):
            seed = derive_seed(trials.seed, number, chain, 0)
            if source is None:
                start = prior_start(description, seed)
            else:
                start = chain_start(
                    source.descriptions[number],
                    source.members[number].weights,
                    source.members[number].hyper,
                    source,
                    description,
                    seed,
                )
            plans.append(ChainPlan(description, rows, sampler, start, seed))
    found = run_chains(plans, trials.workers, lambda steps: advance(steps / len(plans) / sampler.steps), {})
    return _joined(
        trials,
        [
            Draws.of(plans[first].description, sampler, found[first : first + chains]).posterior
            for first in range(0, len(plans), chains)
        ],
    )
