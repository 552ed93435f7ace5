"""What `auto` means: a short ladder of candidates for Laplace, and one hierarchy for NUTS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import mean_and_error
from ppl_models.model.assumptions import Assumptions
from ppl_models.model.recipe import Recipe
from ppl_models.outcomes.counts import is_count
from ppl_models.outcomes.warp import is_skewed_positive
from ppl_models.selection.trials import Trial, Trials

SHORT_TABLE, LONG_TABLE = 400, 4000
_COUNT_FAMILIES = ("poisson", "negative-binomial")
_FEW_COUNTS = 20
_FIRST_LAYER_WEIGHTS = 1600  # The Laplace method's cost grows with the square of the weights.
_COARSE = 0.3  # A noise floor above this share of the residuals marks a coarsely rounded target.


@dataclass(frozen=True)
class Candidate:
    title: str
    log_density: float  # Mean over held-out rows, for one network rather than a committee.
    error: float  # Standard error of its difference from the chosen candidate.
    evidence_per_row: float
    chosen: bool


@dataclass(frozen=True)
class Choice:
    laplace: Trial
    sampled: Recipe
    starter: Trial | None  # Whose members may start chains; None when every one overfits.
    candidates: tuple[Candidate, ...]


def _width(features: int, most: int) -> int:
    return int(np.clip(_FIRST_LAYER_WEIGHTS // features, 4, most))


def network_sizes(rows: int, features: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The small and the large candidate."""
    width = 24 if rows >= LONG_TABLE else 16
    first = _width(features, width)
    return (first if rows <= SHORT_TABLE else min(first, 8),), (first, width)


def _beats(challenger: Trial, holder: Trial, errors: float) -> bool:
    """Each is mixed with a little of the other, as a committee would soften one member's worst rows."""
    ahead, behind = np.maximum(challenger.comparable, -1e9), np.maximum(holder.comparable, -1e9)
    gain, error = mean_and_error(np.logaddexp(ahead, behind - 5) - np.logaddexp(behind, ahead - 5))
    return gain > errors * (error + 0.005) and np.mean(ahead - behind) > -0.05


def _winner(trials: Sequence[Trial], errors: float) -> Trial:
    """Earlier trials are the plainer, and hold their place unless beaten by so many standard errors."""
    holder = trials[0]
    for challenger in trials[1:]:
        holder = challenger if _beats(challenger, holder, errors) else holder
    return holder


def _starter(loose: Trial, tight: Trial) -> Trial:
    """NUTS mends a tight member's error bars, but does not find the fine structure that a loose one missed.

    So a tight start need only be about as near to the held-out rows, with noise that is not far too small.
    """
    if tight.recipe.outcome.has_noise:
        loose_error, tight_error = (
            np.abs(trial.forecast.y - trial.forecast.mean).mean(axis=1) for trial in (loose, tight)
        )
        sharper = np.median(tight.comparable - loose.comparable) > 0
        if sharper and np.all(
            (tight_error < 1.1 * loose_error) & (tight.noise > 0.55 * tight.typical_residual)
        ):
            return tight
    return _winner([loose, tight], 2)


class _Ladder:
    def __init__(self, assumed: Assumptions, trials: Trials, advance: Callable[[float], None]) -> None:
        self.assumed, self.trials, self.advance = assumed, trials, advance
        self.tried: list[Trial] = []

    def rung(
        self, entries: list[tuple[Recipe, str]], share: float, origin: Trial | None = None
    ) -> list[Trial]:
        def find(entry: tuple[Recipe, str]) -> Trial | None:
            return next((trial for trial in self.tried if (trial.recipe, trial.start) == entry), None)

        new = [
            entry
            for position, entry in enumerate(entries)
            if find(entry) is None and entry not in entries[:position]
        ]
        self.tried += self.trials.run(
            new, lambda: self.advance(share / len(new) / len(self.trials.folds)), origin
        )
        return [trial for entry in entries if (trial := find(entry))]

    def floored(self, recipe: Recipe, like: Trial | None = None) -> Recipe:
        known = like is not None and recipe.outcome.has_noise
        return recipe.floored(self.trials.rows.y, like.typical_residual if like and known else None)

    def family(self, base: Recipe) -> Recipe:
        """Judged on a small network, before size, because outliers or skew would mislead that choice."""
        y, free = (
            self.trials.rows.y,
            self.assumed.likelihood == "auto" and isinstance(self.assumed.noise, str),
        )
        if not (free and base.outcome.noise_can_vary):
            return base
        skewed = tuple(index for index, values in enumerate(y) if is_skewed_positive(values))
        recipes = [base, replace(base, logarithmic=skewed), self.floored(replace(base, family="student"))]
        counted = [replace(base, family=family) for family in _COUNT_FAMILIES] * (
            bool(is_count(y).all()) and self.assumed.noise == "auto"
        )
        found = self.rung([(recipe, "loose") for recipe in recipes + counted], 0.1)
        best = _winner(found[:3], 1.5)
        # Large whole numbers are mostly measurements, so there a count model must clearly win.
        if counted and _beats(count := _winner(found[3:], 1), best, 0 if np.median(y) < _FEW_COUNTS else 2):
            return count.recipe
        return best.recipe

    def size(self, base: Recipe, large: tuple[int, ...]) -> tuple[Trial, Trial, bool]:
        """The best size and start for Laplace, those for NUTS, and whether the latter's members overfit."""
        automatic = self.assumed.hidden is None
        shared = (
            automatic
            and base.regularisation == "ard"
            and not any(key.startswith("input:") for key in base.priors)
        )
        linear = replace(base, hidden=())
        lines = [(replace(linear, regularisation="layer") if shared else linear, "loose"), (linear, "loose")]
        shapes = [base.hidden, large]
        nets = [
            (replace(base, hidden=hidden), start if hidden else "loose")
            for hidden in shapes
            for start in ("loose", "tight")
        ]
        plain, ard, small_loose, small_tight, large_loose, large_tight = self.rung(lines + nets, 0.6)
        line = _winner([plain, ard], 1)
        network = _winner([_winner([small_loose, small_tight], 1), _winner([large_loose, large_tight], 1)], 0)
        # Where one layer fits a short table of numbers, a second only keeps chains from converging.
        shallow = (
            len(self.trials.rows) <= SHORT_TABLE
            and not base.outcome.saturates
            and network.recipe.hidden == base.hidden
        )
        starter = _starter(small_loose, small_tight) if shallow else _starter(large_loose, large_tight)
        line_holds = automatic and not _beats(network, line, 1)
        return (
            self._close_call(line, small_loose) if line_holds else network,
            starter,
            _overfits(starter, line),
        )

    def _close_call(self, line: Trial, network: Trial) -> Trial:
        """A network gains from a committee and a line does not, so a close call is settled by pairs."""
        if len(self.trials.rows) <= SHORT_TABLE or _beats(line, network, 1):
            return line
        (second,) = self.trials.run([(network.recipe, network.start)], lambda: None, repeat=1)
        pairs = np.logaddexp(network.comparable, second.comparable) - np.log(2)
        return network if np.mean(pairs - line.comparable) > 0 else line

    def noise(self, best: Trial) -> Trial:
        if not best.recipe.outcome.noise_can_vary or self.assumed.noise not in ("auto", "varying"):
            return best
        (varying,) = self.rung(
            [(self._with_tails(replace(best.recipe, noise="varying"), best), best.start)], 0.3, best
        )
        return varying if self.assumed.noise == "varying" else _winner([best, varying], 1)

    def _with_tails(self, recipe: Recipe, best: Trial) -> Recipe:
        """Where varying noise is small, one surprising row is ruinous unless the tails are heavy."""
        heavy = self.floored(replace(recipe, family="student"), best)
        # On a few whole-number levels, heavy tails let the noise shrink onto the commonest.
        coarse = np.any(np.array(heavy.floor) > _COARSE * best.typical_residual)
        return heavy if self.assumed.likelihood == "auto" and not coarse else self.floored(recipe, best)

    def hierarchy(self, best: Trial, hidden: tuple[int, ...]) -> Recipe:
        """Student-t noise of varying scale contains constant normal noise, so NUTS need not choose."""
        assumed = self.assumed
        recipe = replace(
            best.recipe,
            hidden=hidden,
            regularisation=assumed.regularisation,
            weight_power=assumed.weight_power,
        )
        if recipe.family in _COUNT_FAMILIES and assumed.likelihood == "auto":
            return replace(recipe, family="negative-binomial")
        if recipe.fixes_noise or not recipe.outcome.noise_can_vary:
            return recipe
        return self._with_tails(
            replace(recipe, noise="varying" if assumed.noise == "auto" else assumed.noise), best
        )


def _overfits(trial: Trial, linear: Trial) -> bool:
    gain, error = mean_and_error(trial.comparable - linear.comparable)
    return (
        gain < -0.3 - error and np.median(trial.comparable - linear.comparable) < 0.1
    ) or gain < -2 - error


def choose(assumed: Assumptions, base: Recipe, trials: Trials, advance: Callable[[float], None]) -> Choice:
    """`base` holds the plainest choices. `advance` is told of shares of the work, which sum to about one."""
    ladder = _Ladder(assumed, trials, advance)
    if base.basis is not None:
        (only,) = ladder.rung([(replace(base, weight_power=2.0), "loose")], 1)
        return Choice(only, base, only, _candidates(ladder, only))
    small, large = (
        network_sizes(len(trials.rows), len(trials.rows.x))
        if assumed.hidden is None
        else (assumed.hidden, assumed.hidden)
    )
    base = replace(base, weight_power=2.0, noise="constant" if base.noise == "varying" else base.noise)
    probe = network_sizes(LONG_TABLE, len(trials.rows.x))[0] if large else ()
    base = replace(ladder.family(ladder.floored(replace(base, hidden=probe))), hidden=small)
    best, starter, overfits = ladder.size(base, large)
    best = ladder.noise(best)
    hidden = starter.recipe.hidden
    if assumed.hidden is None and len(hidden) == 1:
        hidden = (_width(len(trials.rows.x), 2 * hidden[0]),)  # Spare units open paths between modes.
    return Choice(
        best,
        ladder.hierarchy(best, hidden),
        None if overfits else starter,
        _candidates(ladder, best),
    )


def _candidates(ladder: _Ladder, best: Trial) -> tuple[Candidate, ...]:
    rows = np.array([len(fold.train) for fold in ladder.trials.folds])
    return tuple(
        Candidate(
            trial.title,
            mean_and_error(trial.comparable)[0],
            mean_and_error(trial.comparable - best.comparable)[1],
            float(np.mean([member.evidence.log_evidence for member in trial.members] / rows)),
            trial is best,
        )
        for trial in ladder.tried
    )
