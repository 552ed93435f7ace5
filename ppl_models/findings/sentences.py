"""The wording of every finding and remedy, by its code.

Each is a function of the figures, `f`. Options stand between backticks, for `spelling.py` to show.
"""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

from ppl_models.files.text import listed

type Wording = Callable[[Any], str]

_MOST_NAMES = 6


def reason(code: str, figures: Mapping[str, Any]) -> str:
    """Return the sentences of a finding."""
    return REASONS[code](SimpleNamespace(**figures))


def remedy(code: str, figures: Mapping[str, Any]) -> str:
    """Return the sentence of a remedy."""
    return REMEDIES[code](SimpleNamespace(**figures))


def _of(target: str | None) -> str:
    """Return words that name the target, where there are several."""
    return "" if target is None else f" of {target!r}"


def _and(names: list[str]) -> str:
    if 1 < len(names) <= _MOST_NAMES:
        return f"{listed(names[:-1])} and {names[-1]!r}"
    return listed(names, _MOST_NAMES)


def _nats(lead: float, error: float) -> str:
    return f"{abs(lead):.2f} \N{PLUS-MINUS SIGN} {error:.2f} nats a row"


def _cover(f: Any) -> str:
    return f"90% intervals cover {f.coverage:.0%} of {f.count:,} {f.rows}{_of(f.target)}"


def _against(f: Any) -> str:
    ratio = f"its {f.loss} is {f.ratio:.2f} times as large, and " if f.ratio else ""
    return f"{ratio}its log density is {_nats(f.gain, f.error)} {'higher' if f.gain > 0 else 'lower'}"


def _total(f: Any) -> str:
    way = "much" if f.bias > 0 else "little"
    miss = "their total" if round(f.bias, 2) == 0 else f"{abs(f.bias):.0%} too {way}"
    return f"Predictions{_of(f.response)} for the {f.rows} add up to {miss}"


def _confidence(f: Any) -> str:
    return (
        f"On {f.rows} the predicted class is given {f.stated:.0%} on average, and is right {f.right:.0%} of"
        " the time."
    )


def _agreement(f: Any) -> str:
    if f.state == "converged":
        opening = "The optimiser converged" if f.rhat is None else "The chains converged"
    elif f.state == "out-of-rounds":
        opening = "Some committee members ran out of rounds before their scales settled"
    else:
        who = (
            "The chains were still settling, and they"
            if f.settling
            else "Each chain is steady, but the chains"
        )
        opening = f"{who} differ (R-hat of predictions {f.rhat:.2f}, highest {f.highest_rhat:.2f})"
    return f"{opening}. Another seed would move predictions by about {f.rerun_error:.2f} of a predictive sd."


def _gap(f: Any) -> str:
    return f"The Laplace method's predictions differ from these by {f.gap:.1f} of a predictive sd"


def _refit(f: Any) -> str:
    parts = []
    if f.given:
        parts.append("with " + " and ".join(f"`{name}={value!r}`" for name, value in f.given.items()))
    if f.dropped:
        parts.append("without " + " or ".join(f"`{name}`" for name in f.dropped))
    return f"Refit {', and '.join(parts)}."


_OTHER_METHOD = "A second way of fitting gives other predictions, which may be better."

REASONS: dict[str, Wording] = {
    # Formats 1 and 2 kept the sentences alone.
    "recorded": lambda f: f.text,
    "partial": lambda f: "This fit is partial: it was interrupted before its checks had run.",
    # The table.
    "leak": lambda f: f"{f.column!r} merely repeats the target {f.target!r}.",
    "markers": lambda f: (
        "These lie far from all other values, and were read as markers of a missing value: "
        + ", ".join(f"{value:g} in {name!r}" for name, values in f.markers.items() for value in values)
        + "."
    ),
    "copies": lambda f: (
        f"{f.copies:,} of {f.count:,} rows are copies or near copies of others. Copies were held out"
        " together, but the fit counts each as new evidence."
    ),
    "series": lambda f: (
        f"The rows look like a series in {f.column!r}, but the checks did not forecast, so they say nothing"
        " of later rows."
    ),
    "grouped": lambda f: (
        f"The rows look grouped by {f.column!r}, but whole groups were not held out, so the checks say"
        " nothing of new groups."
    ),
    "in-order": lambda f: (
        "Neighbouring rows are alike, in their inputs and their errors, so they were held out in blocks."
    ),
    "rare-classes": lambda f: (
        "There are too few rows to learn or to check the class "
        + ", ".join(f"{label!r} ({count:g})" for label, count in f.counts.items())
        + "."
    ),
    "twins": lambda f: f"{_and(f.columns)} say nearly the same thing, so their effects cannot be told apart.",
    "survey-weights": lambda f: (
        f"The weights make {f.count:,} rows count as {f.total:,.0f}. If they are a survey's, the error bars"
        " of means and effects are far too narrow."
    ),
    # What could be held out.
    "few-rows": lambda f: f"There are only {f.count} {f.rows}, too few to check anything by.",
    "few-groups": lambda f: (
        f"With only {f.count} groups, their spread is a rough guess, and so are intervals for new ones."
    ),
    "nothing-held-out": lambda f: (
        f"{_and(f.models)} kept no held-out rows like the others', so the average could not be checked."
    ),
    "horizon": lambda f: f"Forecasts were checked up to {f.ahead:.4g}{f.unit} ahead, and no further.",
    "contradicted": lambda f: f"The rows contradict the direction that was set for {_and(f.columns)}.",
    "shifted": lambda f: f"These inputs have shifted since training: {listed(f.columns)}.",
    "test-rows-worse": lambda f: (
        "The test rows are predicted much worse than the held-out rows were. Their log density is lower by"
        f" {f.fall:.2f} nats a row."
    ),
    # Predictions.
    "baselines": lambda f: f"On {f.rows}, against the best baseline ({f.baseline}), {_against(f)}.",
    "baseline-wins": lambda f: (
        f"The network lost to the {f.baseline} on {f.rows}. In figures, {_against(f)}."
    ),
    "baseline-unsure": lambda f: (
        f"The {f.rows} cannot rule out that the {f.baseline} would do far better. In figures, {_against(f)}."
    ),
    "no-skill": lambda f: (
        f"The model has learned next to nothing: it predicts the {f.rows} no better than a plain guess."
    ),
    "missed-pattern": lambda f: (
        "Similar rows have similar errors, so the model misses some of the pattern. Their correlation is"
        f" {f.correlation:.2f}."
    ),
    # Intervals, and a classifier's probabilities.
    "coverage": lambda f: f"{_cover(f)}.",
    "too-narrow": lambda f: f"{_cover(f)}, so they are too narrow.",
    "far-too-narrow": lambda f: f"{_cover(f)}, so they are far too narrow.",
    "coverage-unsure": lambda f: f"{_cover(f)}, but those cannot rule out a true figure of {f.least:.0%}.",
    "wrong-shape": lambda f: (
        f"{_cover(f)}, but 50% intervals cover {f.central:.0%}, so the noise has the wrong size or shape."
    ),
    "one-sided": lambda f: (
        f"{f.share:.0%} of the {f.rows}{_of(f.target)} lie {f.side} their 90% interval, where 5% should."
    ),
    "impossible": lambda f: (
        f"{f.target!r} is {'never negative' if f.high is None else 'always from 0 to 1'}, but {f.share:.0%}"
        " of its intervals go beyond that."
    ),
    "poor-region": lambda f: (
        f"90% intervals of {f.target!r} cover only {f.coverage:.0%} of the {f.count} {f.rows} {f.region}."
    ),
    "known-groups": lambda f: f"For groups that it knows, they cover {f.coverage:.0%} of {f.count:,}.",
    "memorised": lambda f: (
        f"Held-out errors are {f.ratio:.1f} times what this fit expects. It has memorised rows, or its noise"
        " has collapsed."
    ),
    "confidence": _confidence,
    "confidence-unsure": lambda f: f"{_confidence(f)} They are too few to rule out a large gap.",
    "recalibrated": lambda f: (
        f"The intervals are recalibrated: {', '.join(f'{each:.2f}' for each in f.factors)} times as wide as"
        " the model's own. Each held-out row was scored again, at a width that the others set."
    ),
    # Totals.
    "total": lambda f: f"{_total(f)}. A bias of over {max(f.most, 0.01):.0%} is ruled out.",
    "total-off": lambda f: f"{_total(f)}.",
    "total-unsure": lambda f: (
        f"The {f.rows} cannot rule out that totals{_of(f.response)} are off by {f.most:.0%}."
    ),
    "censored-totals": lambda f: (
        f"{f.share:.0%} of the values are only known to pass a limit, so means and totals cannot be checked."
    ),
    # Effects.
    "effects": lambda f: (
        f"Correcting for the priors moves no input's effect by over {max(f.move, 0.01):.0%} of the largest."
    ),
    "effects-moved": lambda f: (
        f"Curves and contributions misstate the effect of {_and(f.columns)}. Correcting for the priors moves"
        f" it by up to {f.move:.0%} of the largest effect."
    ),
    "effects-unsure": lambda f: (
        f"These rows cannot tell for sure which inputs matter most. Each effect has an error of about"
        f" {f.error:.0%} of the largest."
    ),
    "understated": lambda f: (
        f"Curves and contributions are much flatter than the corrected effect of {_and(f.columns)}."
    ),
    "entangled": lambda f: (
        f"The other inputs nearly determine {_and(f.columns)}, so effects cannot be told apart. They explain"
        f" over {f.explained:.0%} of the variance."
    ),
    "effects-unmeasured": lambda f: (
        "Effects were not checked. That needs the training rows, and an input that is not a date, the time or"
        " a column of many levels."
    ),
    # The computation.
    "failed": lambda f: f"The computation went wrong. Sampling failed: {'; '.join(f.failures)}.",
    "agreement": _agreement,
    "disagreement": lambda f: f"Fitting again would give noticeably different predictions. {_agreement(f)}",
    "divergent": lambda f: (
        f"Some plausible answers may have been missed. {f.share:.0%} of transitions diverged."
    ),
    "unsteady": lambda f: (
        "The search for plausible answers was unsteady. At worst an explorer rejected"
        f" {f.rejected:.0%} of its steps, had {f.energy_error:.1f} times the energy error that it aims at,"
        f" and ran at a temperature of {f.temperature:.2f}, where 1 is right."
    ),
    "nuts-wins": lambda f: f"{_gap(f)}. On held-out rows NUTS does better, by {_nats(f.lead, f.error)}.",
    "laplace-wins": lambda f: (
        f"{_OTHER_METHOD} {_gap(f)}. On held-out rows the Laplace method does better, by"
        f" {_nats(f.lead, f.error)}."
    ),
    "methods-differ": lambda f: (
        f"{_OTHER_METHOD} {_gap(f)}, and held-out rows cannot settle it:"
        f" {'NUTS' if f.lead > 0 else 'the Laplace method'} does better, but only by"
        f" {_nats(f.lead, f.error)}."
    ),
    "priors-matter": lambda f: (
        f"The priors matter here: doubling their strength moves predictions by {f.move:.2f} of a"
        " predictive sd."
    ),
}

REMEDIES: dict[str, Wording] = {
    "recorded": lambda f: f.text,
    "refit": _refit,
    "finish": lambda f: "Run the fit again, to the end.",
    "recalibrate": lambda f: "Recalibrate the intervals on the held-out rows: `recalibrate()`.",
    "average-seeds": lambda f: "Fit with several seeds, and use the average of those fits.",
    "average-results": lambda f: "Average results of `fit` that have their rows and share their folds.",
    "use-baseline": lambda f: f"Use the {f.baseline} instead.",
    "use-contrast": lambda f: "For the size of an effect, use `contrast()`, which is corrected.",
    "use-medians": lambda f: "Rely on medians and on chances of passing a value, not on means.",
    "use-draws": lambda f: "Give any total with its range, which only more rows can narrow.",
    "more-rows": lambda f: "Gather more rows.",
    "more-groups": lambda f: "Gather more groups, or predict only for those that it knows.",
    "more-of-class": lambda f: "Gather more of them, or merge them with another class.",
    "better-inputs": lambda f: "Look for inputs that bear on the target, or gather more rows.",
    "look-at-rows": lambda f: "Look at the least expected rows for errors in the data.",
    "keep-refitting": lambda f: "Refit as new rows arrive, since forecasts further ahead may drift.",
    "check-directions": lambda f: (
        "Check the directions in `monotone`. If they must hold, expect larger errors there."
    ),
    "check-inputs": lambda f: (
        "Check how those inputs are now recorded. If the change is real, update the fit."
    ),
    "add-test-rows": lambda f: (
        "These rows are unlike the training rows. Refit with some of them among the training rows."
    ),
    "name-structure": lambda f: "If rows come in groups or in time order, refit with `groups` or `time`.",
    "name-time": lambda f: f"To predict later rows, refit with `time={f.time!r}`.",
    "name-bounds": lambda f: f"If the target cannot pass them, refit with `bounds={tuple(f.bounds)!r}`.",
    "drop-leak": lambda f: f"If it is not known at prediction, refit with `ignore={f.ignore!r}`.",
    "drop-twins": lambda f: f"To read one such input's effect, refit with `ignore={f.ignore!r}`.",
    "drop-related": lambda f: "To read one such input's effect, refit and `ignore` those that go with it.",
    "drop-copies": lambda f: "Unless they are separate observations, remove the copies.",
    "blank-markers": lambda f: (
        f"If they are markers, blank them. If they are real, refit with `keep={f.keep!r}`."
    ),
    "rescale-weights": lambda f: (
        f"Unless each row stands for that many real cases, divide {f.column!r} by its mean, and refit."
    ),
}
