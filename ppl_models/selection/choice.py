"""What `auto` means: one hierarchy that contains the simpler models, its outcome from a few cheap fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, mean_and_error, shared_positions
from ppl_models.laplace.member import Training
from ppl_models.model.recipe import Recipe, describe
from ppl_models.options import Options
from ppl_models.outcomes.recognition import (
    first_candidates,
    is_coarsely_rounded,
    is_wild_on_both_sides,
    keeping_the_mean,
    with_one_sided_tails,
    without_heavy_tails,
)
from ppl_models.outcomes.skewed import BIASED
from ppl_models.selection.related import target_weights
from ppl_models.selection.trials import Trial, Trials

PROBING = Training("loose", rounds=6, polish=1, rough=True, compact=True)
_PROBE_UNITS, _PROBE_WEIGHTS = 8, 320
_FEW_COUNTS = 20
_MOST_TIGHT_WEIGHTS = 1200
_CHEAP_WORK = 3e7  # Multiplications in a round, under which tight members are always tried.
# A probe's residuals, in sds of the target, under which tight starts are tried: up to so many rows; beyond.
_PRECISE, _CHEAP_ROWS, _VERY_PRECISE = 0.36, 1200, 0.15
_SHARPER = 0.05  # Nats a row.
_NEAR_ENOUGH = 1.1  # A tight member's errors, over a loose one's.
_LEAST_NOISE = 0.55  # A tight member's noise, over its errors.
_FAR_BEHIND = 0.3  # Nats a row.
_UNBIASED, _SURELY_BIASED = 2.0, 4.5  # Standard errors of the mean residual.


@dataclass(frozen=True)
class Candidate:
    """One model that was tried, as `Result.candidates` lists it."""

    title: str
    log_density: float  # Mean over held-out rows.
    error: float  # Standard error of its difference from the chosen candidate.
    evidence_per_row: float
    chosen: bool


@dataclass(frozen=True)
class Choice:
    """The model to fit, how to train its members, and the trials behind that."""

    recipe: Recipe
    training: Training  # Of its Laplace members.
    starter: Trial | None  # Present if such members held up on held-out rows, and so may start chains.
    tried: tuple[Trial, ...]


def beats(challenger: Trial, holder: Trial, errors: float) -> bool:
    """Return whether the challenger leads on held-out rows by so many standard errors.

    Each is mixed with a little of the other, as a committee would soften one member's worst rows.
    """
    ahead, behind = np.maximum(challenger.comparable, -1e9), np.maximum(holder.comparable, -1e9)
    gain, error = mean_and_error(
        np.logaddexp(ahead, behind - 5) - np.logaddexp(behind, ahead - 5), None, holder.forecast.weights
    )
    return bool(gain > errors * (error + 0.005) and holder.forecast.average(ahead - behind) > -0.05)


def winner(trials: Sequence[Trial], errors: float) -> Trial:
    """Return the best trial.

    Earlier trials are the plainer, and hold their place unless beaten by so many standard errors.
    """
    holder = trials[0]
    for challenger in trials[1:]:
        holder = challenger if beats(challenger, holder, errors) else holder
    return holder


def underfits(deep: Trial, others: Sequence[Trial]) -> bool:
    """Return whether two layers seem to have missed the curve.

    Two layers can settle on a straight line where one finds the curve. A simpler trial then keeps up.
    """
    for other in (each for each in others if len(each.recipe.hidden) < 2):
        ours, theirs = shared_positions([deep.rows, other.rows])
        gain, error = mean_and_error(deep.comparable[ours] - other.comparable[theirs])
        if gain < (0 if other.recipe.hidden else error):
            return True
    return False


def lines(options: Options, recipe: Recipe, y: Array) -> list[Recipe]:
    """Return linear models of the recipe's outcome, the plainest first."""
    line = replace(recipe.plain(), hidden=(), flexible=recipe.flexible and not recipe.hidden)
    if options.likelihood == "auto" and (light := without_heavy_tails(line)) != line:
        line = light.floored(y)
    own_scales = any(name.startswith("input:") for name in line.priors)
    if options.widths is None and line.basis is None and line.regularisation == "ard" and not own_scales:
        return [replace(line, regularisation="layer"), line]
    return [line]


def choose(options: Options, base: Recipe, trials: Trials, training: Training, try_starts: str) -> Choice:
    """Try candidates on folds, and return the model to fit.

    `base` holds the plainest choices. Chains may start at members `always`, `never`, or `if precise`.
    """
    y = trials.rows.y
    probes = _probes(options, base, trials)
    line, *probed = trials.run([(recipe, PROBING) for recipe in (lines(options, base, y)[0], *probes)])
    recipe, best, tried = base, None, [line, *probed]
    if probed:
        best = _best_outcome(probed, y)
        if len(probed) > 1 or best.recipe.family != base.family:
            best, more = _keep_the_mean(options, best, probed, trials)
            tried += more
        recipe = base.with_outcome_of(best.recipe)
        recipe = replace(recipe, target_weights=target_weights(best))
    starter, plain = None, _hierarchy(options, recipe, best, y).plain()
    # Tight members need the exact curvature, whose cost grows with the rows and the square of the weights.
    weights = describe(plain, trials.layout, trials.rows).network.size
    affordable, cheap = weights <= _MOST_TIGHT_WEIGHTS, len(trials.rows) * weights**2 <= _CHEAP_WORK
    limit = _PRECISE if len(trials.rows) <= _CHEAP_ROWS else _VERY_PRECISE
    precise = best is not None and recipe.outcome.has_noise and bool(np.any(best.typical_residual < limit))
    if recipe.hidden and (
        try_starts == "always" or cheap or (precise and affordable and try_starts != "never")
    ):
        loose, tight = trials.run([(plain, training), (plain, _tightened(training, affordable))])
        best, tried = _better_start(loose, tight), [*tried, loose, tight]
        training = best.training
        if try_starts == "always":
            starter = None if _overfits(best, line) else best
        elif try_starts != "never" and _is_sharper(tight, loose) and not _overfits(tight, line):
            starter = tight
    return Choice(
        _hierarchy(options, recipe, best, y), training, starter if recipe.hidden else line, tuple(tried)
    )


def _probes(options: Options, base: Recipe, trials: Trials) -> list[Recipe]:
    """Return small networks, one for each outcome that the target's values allow.

    They also size its noise, and show whether several targets share theirs.
    """
    y = trials.rows.y
    if base.basis is not None or (len(y) == 1 and not base.outcome.has_noise):
        return []
    units = int(np.clip(_PROBE_WEIGHTS // len(trials.rows.x), 2, _PROBE_UNITS))
    probe = replace(base.plain(), hidden=(units,) if base.hidden else ())
    return [each.floored(y) for each in first_candidates(options, probe, trials.rows, probe.fixes_noise)]


def _best_outcome(probed: list[Trial], y: Array) -> Trial:
    best = winner([trial for trial in probed if not trial.recipe.outcome.discrete] or probed, 0.5)
    # Large whole numbers are mostly measurements, so there a count model must clearly win.
    errors = 0 if np.median(y) < _FEW_COUNTS else 2
    return winner([best, *(trial for trial in probed if trial.recipe.outcome.discrete)], errors)


def _keep_the_mean(
    options: Options, best: Trial, probed: list[Trial], trials: Trials
) -> tuple[Trial, list[Trial]]:
    """Return a trial whose means keep the total, and the further trials that were run.

    The best density may discard a one-sided tail, and so miss the total.
    """
    if trials.rows.censoring is not None or not best.missed_totals:
        return best, []
    y, known = trials.rows.y, [trial.description.title for trial in probed]
    posterior, repeated = best.fits[-1][0], trials.rows.repeated()
    f = posterior.ensembles[0].outputs(repeated.x).mean(axis=0)
    if is_wild_on_both_sides(posterior.outcome, f, repeated.y):
        return best, []
    recipes = keeping_the_mean(options, best.recipe, trials.rows) if best.bias >= BIASED else []
    recipes += with_one_sided_tails(best.recipe, posterior.outcome, f, repeated.y, best.bias)
    more = [
        each
        for each in trials.run([(each.floored(y), PROBING) for each in recipes])
        if each.description.title not in known
    ]
    if best.bias < BIASED:
        # The rows show a tail, but few of its values are held out. So a model of it wins a tie.
        tailed = [
            trial for trial in more if trial.bias < _UNBIASED and trial.largest_miss < best.largest_miss
        ]
        return winner([best, winner(tailed, 0.5)], -0.5) if tailed else best, more
    unbiased = [trial for trial in (*probed, *more) if trial.bias < _UNBIASED]
    other = _best_outcome(unbiased, y) if unbiased else min((*probed, *more), key=lambda trial: trial.bias)
    return best if best.bias < _SURELY_BIASED and beats(best, other, 2) else other, more


def _hierarchy(options: Options, recipe: Recipe, best: Trial | None, y: Array) -> Recipe:
    """Return the recipe with the noise that it will be fitted with.

    Student-t noise of varying scale contains constant normal noise, so nothing need choose.
    """
    if best is None or recipe.fixes_noise or not recipe.outcome.noise_can_vary:
        return recipe
    typical = best.typical_residual
    recipe = replace(recipe, noise="varying" if options.noise == "auto" else options.noise).floored(
        y, typical
    )
    if options.likelihood == "auto" and is_coarsely_rounded(recipe, y, typical):
        return without_heavy_tails(recipe).floored(y, typical)
    return recipe


def _tightened(training: Training, exact: bool) -> Training:
    """Return the training of a tight start.

    Fine structure takes more rounds and every scale free. The curvature is rough unless `exact`.
    """
    return replace(training, start="tight", rounds=3 * training.rounds, rough=not exact)


def _is_sharper(tight: Trial, loose: Trial) -> bool:
    """Return whether the tight start predicts better.

    Sampling mends a tight member's error bars, so it need only be about as near to the held-out rows.
    """
    loose_error, tight_error = (
        np.abs(each.forecast.y - each.forecast.mean).mean(axis=1) for each in (loose, tight)
    )
    sharper = np.median(tight.comparable - loose.comparable) > _SHARPER or np.all(
        _NEAR_ENOUGH * tight_error < loose_error
    )
    return bool(sharper and np.all(tight_error < _NEAR_ENOUGH * loose_error))


def _better_start(loose: Trial, tight: Trial) -> Trial:
    if not tight.recipe.outcome.has_noise:
        # With no noise to collapse, the evidence is a fair second witness that loose members miss the curve.
        agreed = tight.evidence_per_row > loose.evidence_per_row + _SHARPER
        return winner([loose, tight], 0.5 if agreed else 2)
    sound = np.all(tight.noise > _LEAST_NOISE * tight.typical_residual)
    return tight if sound and _is_sharper(tight, loose) else winner([loose, tight], 2)


def _overfits(trial: Trial, line: Trial) -> bool:
    lead = trial.comparable - line.comparable
    gain, error = mean_and_error(lead)
    return bool((gain + error < -_FAR_BEHIND and np.median(lead) < 0.1) or gain + error < -2)


def candidates(
    tried: Sequence[Trial], title: str, rows: Array, log_density: Array, evidence: float
) -> tuple[Candidate, ...]:
    """Return the trials beside the final model, whose held-out `rows` have `log_density`, on the rows they
    share.
    """
    held = np.flatnonzero(rows >= 0)
    own, *positions = shared_positions([rows[held], *(trial.rows for trial in tried)])
    final, weights = log_density[held[own]], tried[0].forecast.row_weights[positions[0]]

    def mean(values: Array) -> tuple[float, float]:
        return mean_and_error(values, None, weights)

    by_title = {
        trial.title: (trial.comparable[shared], trial.evidence_per_row)
        for trial, shared in zip(tried, positions, strict=True)
    }
    by_title[title] = final, evidence
    return tuple(
        Candidate(name, mean(values)[0], mean(values - final)[1], per_row, name == title)
        for name, (values, per_row) in by_title.items()
    )
