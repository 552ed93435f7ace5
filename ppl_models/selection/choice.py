"""What `auto` means: one hierarchy that contains the simpler models, its outcome from a few cheap fits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, mean_and_error, shared_positions
from ppl_models.comparing import lead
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
from ppl_models.tuning import TUNING

PROBING = Training("loose", rounds=6, polish=1, rough=True, compact=True)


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

    The lead is softened, as a committee would soften one member's worst rows; but those may not be ruinous.
    """
    scores = challenger.comparable, holder.comparable, None, holder.forecast.weights
    return lead(*scores, softened=True).exceeds(errors, 0.005 * errors) and lead(*scores).exceeds(0, -0.05)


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
        if not lead(deep.comparable[ours], other.comparable[theirs]).exceeds(0 if other.recipe.hidden else 1):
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


def choose(
    options: Options, base: Recipe, trials: Trials, training: Training, deep: tuple[int, ...]
) -> Choice:
    """Try candidates on folds, and return the model to fit.

    `base` holds the plainest choices, and `deep` the layers of a Laplace fit that is more than a check.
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
    model = _hierarchy(options, recipe, best, y)
    if not recipe.hidden:
        return Choice(model, training, line, tuple(tried))
    from_modes = best is not None and _explores_from_modes(options, best, trials)
    plain = replace(model.plain(), hidden=deep) if from_modes else model.plain()
    # Tight members need the exact curvature, whose cost grows with the rows and the square of the weights.
    weights = describe(plain, trials.layout, trials.rows).network.size
    if not _tries_tight(options, model, best, len(trials.rows), weights, from_modes):
        return Choice(model, training, None, tuple(tried))
    tightened = _tightened(training, weights <= TUNING.most_tight_weights)
    loose, tight = trials.run([(plain, training), (plain, tightened)])
    best = _better_start(loose, tight)
    model, starter = _hierarchy(options, recipe, best, y), None if _overfits(best, line) else best
    if options.method == "laplace" or options.start == "laplace":
        training = best.training
    elif from_modes and starter is tight and _is_nearly_exact(tight):
        model = replace(model, hidden=deep)
    else:
        starter = None
    return Choice(model, training, starter, (*tried, loose, tight))


def _tries_tight(
    options: Options, model: Recipe, best: Trial | None, rows: int, weights: int, from_modes: bool
) -> bool:
    """Return whether tight members are worth a trial, given the `best` probe."""
    cheap = rows * weights**2 <= TUNING.cheap_work
    if cheap if options.method == "laplace" else options.start == "laplace":
        return True
    if best is None or not model.outcome.has_noise or weights > TUNING.most_tight_weights:
        return False
    limit = TUNING.precise if rows <= TUNING.precise_rows else TUNING.very_precise
    if options.effort == "quick" or np.all(best.typical_residual >= limit):
        return False
    if options.method == "laplace" or from_modes:
        return True
    # A closer fit might lower a noise floor that is near the residuals.
    return bool(model.floor) and any(model.floor > TUNING.binding_floor * best.typical_residual)


def _explores_from_modes(options: Options, trial: Trial, trials: Trials) -> bool:
    """Return whether the rows are so precise that Newton's steps may find what explorers alone would miss.

    On noisier rows, explorers gain nothing by starting at Laplace modes.
    """
    if options.asks_for_plain_nuts or options.monotone or len(trials.rows) > TUNING.most_tight_rows:
        return False
    return _is_nearly_exact(trial)


def _is_nearly_exact(trial: Trial) -> bool:
    return bool(np.all(trial.typical_residual < TUNING.nearly_exact))


def _probes(options: Options, base: Recipe, trials: Trials) -> list[Recipe]:
    """Return small networks, one for each outcome that the target's values allow.

    They also size its noise, and show whether several targets share theirs.
    """
    y = trials.rows.y
    if base.basis is not None or trials.layout.has_series or (len(y) == 1 and not base.outcome.has_noise):
        return []
    units = int(np.clip(TUNING.probe_weights // len(trials.rows.x), 2, TUNING.probe_units))
    probe = replace(base.plain(), hidden=(units,) if base.hidden else ())
    return [each.floored(y) for each in first_candidates(options, probe, trials.rows, probe.fixes_noise)]


def _best_outcome(probed: list[Trial], y: Array) -> Trial:
    best = winner([trial for trial in probed if not trial.recipe.outcome.discrete] or probed, 0.5)
    # Large whole numbers are mostly measurements, so there a count model must clearly win.
    errors = 0 if np.median(y) < TUNING.few_counts else 2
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
            trial for trial in more if trial.bias < TUNING.unbiased and trial.largest_miss < best.largest_miss
        ]
        return winner([best, winner(tailed, 0.5)], -0.5) if tailed else best, more
    unbiased = [trial for trial in (*probed, *more) if trial.bias < TUNING.unbiased]
    other = _best_outcome(unbiased, y) if unbiased else min((*probed, *more), key=lambda trial: trial.bias)
    return best if best.bias < TUNING.surely_biased and beats(best, other, 2) else other, more


def _hierarchy(options: Options, recipe: Recipe, best: Trial | None, y: Array) -> Recipe:
    """Return the recipe with the noise that it will be fitted with.

    Student-t noise of varying scale contains constant normal noise, so nothing need choose, and
    plain normal noise does no better on validation rows.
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

    It may do so on most rows, if its errors on the rest are not much larger.
    """
    loose_error, tight_error = (
        np.abs(each.forecast.y - each.forecast.mean).mean(axis=1) for each in (loose, tight)
    )
    sharper = np.median(tight.comparable - loose.comparable) > TUNING.sharper or np.all(
        TUNING.near_enough * tight_error < loose_error
    )
    return bool(sharper and np.all(tight_error < TUNING.near_enough * loose_error))


def _better_start(loose: Trial, tight: Trial) -> Trial:
    if not tight.recipe.outcome.has_noise:
        # With no noise to collapse, the evidence is a fair second witness that loose members miss the curve.
        agreed = tight.evidence_per_row > loose.evidence_per_row + TUNING.sharper
        return winner([loose, tight], 0.5 if agreed else 2)
    sound = np.all(tight.noise > TUNING.least_noise * tight.typical_residual)
    return tight if sound and _is_sharper(tight, loose) else winner([loose, tight], 2)


def _overfits(trial: Trial, line: Trial) -> bool:
    behind = lead(line.comparable, trial.comparable)
    usually = np.median(trial.comparable - line.comparable) < 0.1
    return behind.exceeds(1, TUNING.far_behind if usually else 2)


def candidates(
    tried: Sequence[Trial], title: str, rows: Array, log_density: Array, evidence: float
) -> tuple[Candidate, ...]:
    """Return the trials beside the final model, whose held-out `rows` have `log_density`, on the rows they
    share.
    """
    held = np.flatnonzero(rows >= 0)
    own, *positions = shared_positions([rows[held], *(trial.rows for trial in tried)])
    final, weights = log_density[held[own]], tried[0].forecast.row_weights[positions[0]]

    by_title = {
        trial.title: (trial.comparable[shared], trial.evidence_per_row)
        for trial, shared in zip(tried, positions, strict=True)
    }
    by_title[title] = final, evidence
    return tuple(
        Candidate(
            name,
            mean_and_error(values, None, weights)[0],
            lead(values, final, None, weights).error,
            per_row,
            name == title,
        )
        for name, (values, per_row) in by_title.items()
    )
