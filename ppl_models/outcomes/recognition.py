"""The outcomes that a target's values allow, and what to tell the user of the one that was chosen."""

from dataclasses import replace

import numpy as np

from ppl_models.arrays import Array
from ppl_models.options import Options
from ppl_models.outcomes import OUTCOMES, Continuous, Hurdle, Outcome, Request
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.recogniser import UNBOUNDED
from ppl_models.outcomes.requests import beta_request, has_values_inside, heaps_in, hurdle_request
from ppl_models.outcomes.skewed import BIASED, far_residuals, find_spike, lopsidedness
from ppl_models.outcomes.warp import is_skewed_positive
from ppl_models.rows import Rows

_FEW_LEVELS = 7
_COARSE = 0.3  # A noise floor above this share of the residuals marks a coarsely rounded target.
_NEAR = 0.5  # Standard deviations. A bound that is further from every value changes nothing.
_FEWEST_UNDER_A_CAP, _OVER_ITS_NEIGHBOURS = 20, 5  # Distinct values; times the rows at each of the next five.
_HEAP, _COUNT_HEAP = 0.02, 0.2  # Shares of the rows.


def with_seen_bounds[R: Request](options: Options, base: R, rows: Rows) -> R:
    """Return the request with the bounds that the values show: zero if they come near it but are never below,
    likewise 1 or 100 for shares, and any upper limit at which they heap.
    """
    y = rows.y
    free = options.likelihood == "auto" and options.bounds is None and OUTCOMES[base.family].noise_can_vary
    if not free or options.basis is not None or rows.censoring is not None:
        return base
    near, low, high = _NEAR * y.std(axis=1), -np.inf, _upper_limit(y)
    if y.min() >= 0 and y.max() <= 1 and np.any(1 - y.max(axis=1) < near):
        low, high = 0.0, 1.0
    elif y.min() >= 0 and y.max() == 100 and np.sum(y == 100) > 1:
        low, high = 0.0, 100.0
    elif y.min() >= 0 and np.any(y.min(axis=1) <= near):
        low = 0.0
    if (low, high) == UNBOUNDED:
        return base
    return replace(base, bounds=(low, high), heaps=heaps_in(y, (low, high), _HEAP))


def _upper_limit(y: Array) -> float:
    """Return the largest value, if one target heaps there as it would under a cap, and otherwise infinity."""
    levels, counts = np.unique(y, return_counts=True)
    if len(y) > 1 or len(levels) < _FEWEST_UNDER_A_CAP:
        return np.inf
    heaped = counts[-1] > max(_HEAP * y.size, _OVER_ITS_NEIGHBOURS * counts[-6:-1].max())
    return float(levels[-1]) if heaped else np.inf


def _skewed_targets(y: Array | list[Array]) -> tuple[int, ...]:
    return tuple(at for at, values in enumerate(y) if np.ptp(values) and is_skewed_positive(values))


def _logarithmic_hurdle[R: Request](probe: R, y: Array) -> R:
    return replace(probe.with_outcome_of(hurdle_request("normal")), logarithmic=tuple(range(len(y))))


def first_candidates[R: Request](options: Options, probe: R, rows: Rows, fixes_noise: bool) -> list[R]:
    """Return the outcomes that are worth trying, the plainest first. `probe` has the plainest outcome."""
    y, (low, high) = rows.y, probe.bounds
    if options.likelihood == "hurdle" and not options.is_linear and rows.sizes is None:
        return [probe, _logarithmic_hurdle(probe, y)]
    if options.likelihood != "auto" or fixes_noise or rows.sizes is not None:
        return [probe]
    free, every = options.noise == "auto", tuple(range(len(y)))
    if rows.censoring is not None:  # Nothing shows how heavy a tail is beyond the limits.
        positive = [replace(probe, logarithmic=every)]
        if free and high == np.inf:
            positive.append(probe.with_outcome_of(Request("gamma")))
        return [probe, *positive] if y.min() > 0 and low <= 0 else [probe]
    found = [probe if probe.heaps else replace(probe, family="student")]
    if skewed := _skewed_targets(y):
        found.append(replace(found[0], logarithmic=skewed))
    others: list[Request] = []
    if np.isfinite([low, high]).all():
        others.append(beta_request(y, (low, high)))
    elif low <= 0 and high == np.inf and y.min() >= 0:
        zeros = np.mean(y == 0, axis=1).min()
        if is_count(y).all():
            others.append(Request("negative-binomial"))
            others += [hurdle_request("negative-binomial")] if zeros > _COUNT_HEAP else []
        if probe.heaps and zeros > _HEAP and (not is_count(y).all() or y.max() > 100):
            others += [hurdle_request("gamma"), _logarithmic_hurdle(probe, y)]
    return found + [probe.with_outcome_of(each) for each in others if free and has_values_inside(each, y)]


def keeping_the_mean[R: Request](options: Options, biased: R, rows: Rows) -> list[R]:
    """Return outcomes with light tails, whose fit is drawn to the mean whatever the shape of the noise."""
    if biased.hurdled or not OUTCOMES[biased.family].noise_can_vary:
        return []
    normal, free = replace(biased, family="normal"), options.noise == "auto"
    found = [normal, *([replace(normal, logarithmic=())] if biased.logarithmic else [])]
    if rows.y.min() > 0 and biased.bounds[0] <= 0 and biased.bounds[1] == np.inf and free:
        found.append(biased.with_outcome_of(Request("gamma")))
    return found


def with_one_sided_tails[R: Request](recipe: R, outcome: Outcome, f: Array, y: Array, lean: float) -> list[R]:
    """Return the request with a further step in some rows, if its fit misses the total or shows such a tail.

    `outcome` is the fitted one, `f` its mean outputs for the targets `y`, and `lean` its misses'
    `lopsidedness`.
    """
    core = outcome.inner if isinstance(outcome, Hurdle) else outcome
    if not isinstance(core, Continuous) or core.heaps:
        return []
    targets = []
    for values, location, warp in zip(y, f[: core.targets], core.warps, strict=True):
        inside = ~np.isin(values, recipe.heaps)
        far = far_residuals(warp.to_model(values[inside]) - location[inside])
        lean = max(lean, lopsidedness(far))
        targets.append((values[inside], warp.to_user(location[inside]), far))
    if lean < BIASED:
        return []
    scales = [recipe.logarithmic]
    if recipe.bounds[0] == 0:  # On a linear scale, the bound would cut off the steps that pass it.
        scales.insert(0, tuple(at for at, (values, _, _) in enumerate(targets) if values.min() > 0))
    found = []
    for logarithmic in dict.fromkeys(scales):
        guesses = [find_spike(*target, at in logarithmic) for at, target in enumerate(targets)]
        spikes, knees = tuple(each[:2] for each in guesses), tuple(each[2] for each in guesses)
        found.append(replace(recipe, family="skewed", logarithmic=logarithmic, spikes=spikes, knees=knees))
    return found


def is_wild_on_both_sides(outcome: Outcome, f: Array, y: Array) -> bool:
    """Return whether, over all the rows, wild values lie on both sides of the fit and add up to neither.

    The few that are held out can then fall on one side by chance, and look like a missed tail.
    """
    if not isinstance(outcome, Continuous) or any(warp.knee is not None for warp in outcome.warps):
        return False
    for residuals in outcome.to_model(y) - f[: outcome.targets]:
        far = far_residuals(residuals)
        lesser_side = min(np.sum(far[far > 0] ** 2), np.sum(far[far < 0] ** 2))
        if lesser_side <= np.sum(residuals[far == 0] ** 2) or lopsidedness(residuals) >= BIASED:
            return False
    return True


def without_heavy_tails[R: Request](request: R) -> R:
    """Return the request with normal noise in place of Student's t."""
    return replace(request, family="normal") if request.family == "student" else request


def is_coarsely_rounded(request: Request, y: Array, typical: Array) -> bool:
    """Return whether the targets lie on so few levels that heavy tails would shrink onto the commonest."""
    return bool(np.any(np.array(request.floor) > _COARSE * typical) or len(np.unique(y)) <= _FEW_LEVELS)


def with_most_hyperparameters[R: Request](options: Options, request: R) -> R:
    """Return the fullest outcome that `auto` could choose in place of this one."""
    if not OUTCOMES[request.family].noise_can_vary:
        return request
    family = "student" if options.likelihood == "auto" else request.family
    return replace(request, family=family, noise="varying" if options.noise == "auto" else request.noise)


def what_auto_chose(options: Options, recipe: Request) -> tuple[str, ...]:
    """Return a hint that says what was assumed from the target's values, and how to undo it."""
    if options.likelihood != "auto":
        return ()
    low, high = recipe.bounds
    heaps = " and ".join(f"{heap:g}" for heap in recipe.heaps)
    is_share = low == 0 and high in (1, 100)
    seen = {
        "is never negative": options.bounds is None and low == 0 and not is_share,
        f"is a share from {low:g} to {high:g}": options.bounds is None and is_share,
        f"never passes {high:g}": options.bounds is None and high < np.inf and not is_share,
        f"heaps at {heaps}": bool(heaps),
        "is a count": recipe.family == "negative-binomial",
        "is a positive, skewed amount": recipe.family == "gamma" or bool(recipe.logarithmic),
        "has a one-sided tail, which the mean includes": recipe.family == "skewed",
    }
    if recipe.family == "ordinal":
        return ("The classes are taken in their order. `task='classification'`, with no order, undoes that.",)
    said = ", and ".join(text for text, holds in seen.items() if holds)
    undo = "Name a likelihood, as in `likelihood='normal'`, to undo that."
    return (f"From its values, the fit assumes that the target {said}. {undo}",) if said else ()
