"""Finding a `Correction` from the training rows: what each input is compared within, and its slopes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from ppl_models.answers.bootstrap import Bootstrap, Design
from ppl_models.answers.correction import Correction, InputEffect, effect_draws, mean_slope
from ppl_models.answers.partialling import Regressors, level_means, unexplained, within_levels
from ppl_models.answers.score_residuals import ScoreResiduals, links_for
from ppl_models.answers.training_table import TrainingTable, rough_relevance
from ppl_models.arrays import Array, levels_of
from ppl_models.model.terms import Paths
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.runtime.workers import one_thread
from ppl_models.tables.columns import Date, Group, Number
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.free_text import Text

_DRAWS, _FEWEST_DRAWS, _MOST_SCORES = 200, 50, 1_000_000
_REPLICATES, _MOST_SLOPES = 800, 2_000_000
_MOST_CELLS = 20_000_000  # Rows times regressors, or times draws. A longer table is sampled.
_VARIES_WITHIN = 0.1  # The share of an input's variance, within a grouping's levels, that makes it usable.
_WAVES = (0, 2, 4, 8, 16, 32, 64, 112)


def correct(posterior: Posterior, training: TrainingTable, rows: Rows) -> Correction:
    """Return the correction of every input but dates, text, the time and partially pooled levels."""
    with one_thread():
        return _correct(posterior, training, rows)


def _correct(posterior: Posterior, training: TrainingTable, rows: Rows) -> Correction:
    encoder, responses = training.encoder, len(training.sd)
    sizes = _reference_sizes(rows, training.reference)
    rows = rows.sample(_MOST_CELLS // max(Regressors.most(len(rows.x)), _FEWEST_DRAWS * responses))
    draws = int(np.clip(_MOST_SCORES // (responses * len(rows)), _FEWEST_DRAWS, _DRAWS))
    affordable = _MOST_SLOPES // (responses * len(rows.x) * draws)
    replicates = draws * int(np.clip(affordable, 1, _REPLICATES // draws))
    links = links_for(posterior.outcome, rows, responses)
    if not any(_can_be_corrected(encoder, name) for name in encoder.inputs):
        slopes = np.zeros((draws, responses, len(rows.x)), np.float32)
        return Correction(links, draws, slopes, rows.x.mean(axis=1), sizes, ())
    scores = ScoreResiduals(effect_draws(posterior, draws), links, rows, _groupings(encoder, rows))
    own_effects = np.median(rough_relevance(posterior, training).effect, axis=0)
    effects = dict(zip(encoder.inputs, own_effects, strict=True))
    # In the units of `relevance`, which is taken at a typical size.
    reach = (
        mean_slope(links, scores.means) * posterior.outcome.size / np.maximum(training.sd, 1e-300)[:, None]
    )
    designs = list(_designs(encoder, scores, effects))
    slopes, inputs = np.zeros((replicates, responses, len(rows.x)), np.float32), []
    for grouping in dict.fromkeys(each.grouping for each in designs):
        alike = [each for each in designs if each.grouping == grouping]
        for design, (by_draw, noise) in zip(
            alike, Bootstrap(scores, grouping, replicates).slopes(alike), strict=True
        ):
            slopes[..., design.features] = np.resize(by_draw, noise.shape) + noise
            measured = _move(design.residuals, by_draw.mean(axis=0), noise, reach, rows.counts)
            inputs.append(InputEffect(design.name, float(effects[design.name]), *measured, design.apart))
    centre = np.average(rows.x, axis=1, weights=scores.weights)
    return Correction(links, draws, slopes, centre, sizes, tuple(inputs))


def _can_be_corrected(encoder: Encoder, name: str) -> bool:
    return not isinstance(encoder.inputs[name], Date | Text) and name != encoder.time


def _reference_sizes(rows: Rows, reference: Array) -> Array | None:
    """Return the sizes that the reference rows' inputs suggest, scaled to the training rows' mean."""
    if rows.sizes is None:
        return None
    mean, rows = np.average(rows.sizes, weights=rows.weights), rows.repeated().sample(20_000)
    assert rows.sizes is not None
    centre = rows.x.mean(axis=1, keepdims=True)
    x = rows.x - centre
    coefficients = np.linalg.solve(x @ x.T + np.eye(len(x)), x @ rows.sizes)
    sizes = np.maximum(mean + coefficients @ (reference - centre), rows.sizes.min())
    return sizes * mean / sizes.mean()


def _groupings(encoder: Encoder, rows: Rows) -> dict[int, Array]:
    """Return each row's level, numbered from 0, by the feature of each partially pooled column."""
    return {
        feature: np.unique(levels_of(rows.x[feature]), return_inverse=True)[1]
        for feature, column in encoder.first_features
        if isinstance(column, Group)
    }


def _designs(encoder: Encoder, scores: ScoreResiduals, effects: dict[str, float]) -> Iterator[Design]:
    """Yield the design of each input that can be corrected.

    An input is compared within the levels of groups if it varies there, and otherwise between them.
    """
    rows, weights = scores.rows, scores.weights
    x = rows.x.copy()
    x[list(scores.groupings)] = 0
    own = {
        name: np.flatnonzero(mask & (np.ptp(x, axis=1) > 0))
        for name, mask in encoder.features_by_name.items()
    }
    by_feature = {int(at): effects[name] for name, features in own.items() for at in features[:1]}
    regressors = Regressors.of(x, by_feature, _time_waves(x, scores))
    containing = {
        name: _containing(x[own[name]], scores.groupings, weights)
        for name in encoder.inputs
        if len(own[name]) and _can_be_corrected(encoder, name)
    }
    for grouping in dict.fromkeys(containing.values()):
        names = [name for name in containing if containing[name] == grouping]
        if grouping is None:
            units, shares = np.arange(len(rows)), np.ones(len(rows))
            # A series' path takes up an input's slow moves, which then say nothing of its effect.
            paths = scores.functions[0].single.description.network.find(Paths)
            stretches = [paths.stretches(scores.functions[0].single.own(rows.x))] if paths else []
            values = within_levels(regressors.values, [*scores.groupings.values(), *stretches], weights)
        else:
            units, shares = scores.groupings[grouping], scores.level_shares(grouping)
            values = level_means(regressors.values, units, weights)
        found = unexplained(
            replace(regressors, values=values),
            np.bincount(units, weights) * shares,
            [own[name] for name in names],
        )
        for name, (residuals, apart) in zip(names, found, strict=True):
            # Of a number, only the value counts, and not the feature that marks its blanks.
            counted = slice(1 if isinstance(encoder.inputs[name], Number) else None)
            share = np.average(apart[counted], weights=x[own[name]][counted].var(axis=1))
            yield Design(name, own[name], residuals[:, units], float(share), grouping, shares[units])


def _containing(features: Array, groupings: dict[int, Array], weights: Array) -> int | None:
    """Return the coarsest grouping within whose levels these features hardly vary."""
    for grouping, levels in sorted(groupings.items(), key=lambda item: item[1].max()):
        if (
            within_levels(features, [levels], weights).var(axis=1).sum()
            < _VARIES_WITHIN * features.var(axis=1).sum()
        ):
            return grouping
    return None


def _time_waves(x: Array, scores: ScoreResiduals) -> Array:
    """Return as many cosines of time as the target follows, by the Bayesian information criterion, as (wave,
    row).
    """
    times = scores.rows.times
    if times is None:
        return np.zeros((0, x.shape[1]))
    counts = [count for count in _WAVES if 3 * count + len(x) < len(np.unique(times))] or [0]
    waves = np.cos(np.pi * np.arange(1, counts[-1] + 1)[:, None] * (times - times.min()) / np.ptp(times))
    root, groupings = np.sqrt(scores.weights), list(scores.groupings.values())
    design, target = (
        root * within_levels(each, groupings or [np.zeros(len(times), int)], scores.weights)
        for each in (np.vstack([x, waves]), scores.working_response)
    )
    explained = np.cumsum((target @ np.linalg.qr(design.T)[0]) ** 2, axis=1)
    left = (
        np.square(target).sum(axis=1, keepdims=True)
        - explained[:, np.minimum(len(x) + np.array(counts), len(explained.T)) - 1]
    )
    misfit = len(times) * np.log(np.maximum(left, 1e-300)).mean(axis=0)
    criterion = misfit + np.log(len(times)) * np.array(counts)
    return waves[: counts[int(criterion.argmin())]]


def _move(
    residuals: Array, slopes: Array, noise: Array, reach: Array, counts: Array
) -> tuple[float, float, float]:
    """Return the `move`, `error` and `chance` of an `InputEffect`. `reach` is (response, row)."""
    squares = np.array([(residuals * each**2 * counts) @ residuals.T for each in reach])
    squares /= counts.sum() * len(reach)
    square = float(np.einsum("ka,kab,kb->", slopes, squares, slopes))
    by_chance = np.einsum("dka,kab,dkb->d", noise, squares, noise)
    # Satterthwaite's chi-squared approximation to the square's distribution.
    usual = float(by_chance.mean()) + 1e-300
    freedom = max(2 * usual**2 / (by_chance.var() + 1e-300), 1)
    chance = special.chdtrc(freedom, freedom * square / usual)
    return float(np.sqrt(max(square - usual, 0))), float(np.sqrt(usual / freedom)), float(chance)
