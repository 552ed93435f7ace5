"""The columns and options that differ between numbers and classes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np
import pandas as pd

from ppl_models.answers import decisions
from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_choice, require_number
from ppl_models.files.text import listed, tidy
from ppl_models.outcomes.classes import MODERATIONS
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.outcomes.mixture import Mixture
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import match_labels
from ppl_models.tables.targets import Targets

type Columns = dict[str, Any]


@dataclass(frozen=True)
class DecisionOptions:
    """The options of `predict` and `decide`."""

    moderation: str = "standard"
    base_rates: Mapping[Any, float] | None = None
    costs: Any = None
    refer: float | None = None
    over: float | None = None
    under: float | None = None
    actions: Any = None
    risk_aversion: float = 0.0

    def refuse(self, options: tuple[str, ...], cause: str) -> None:
        """Raise an error if any of these options was given."""
        for field in fields(self):
            value = getattr(self, field.name)
            is_given = value is not None and (field.default is None or value != field.default)
            if field.name in options and is_given:
                raise InputError(f"{field.name} {cause}")


@dataclass(frozen=True)
class NumberAnswers:
    """The answers of a model of numbers, for encoded rows."""

    targets: Targets
    posterior: Posterior

    def predict(self, x: Array, unfamiliar: Array, level: float, options: DecisionOptions) -> Columns:
        """Return the columns of `predict`."""
        self._require_numbers(options)
        return self._columns(self.posterior.summary(x, level), unfamiliar)

    def score(self, rows: Rows, level: float) -> dict[str, float]:
        """Return the scores of rows whose targets are known."""
        posterior = self.posterior.sized(rows.sizes)
        if rows.censoring is None:
            crps = posterior.per_target(rows.x, lambda mixture, y: mixture.crps(y), rows.y)
        else:
            crps = posterior.per_target(rows.x, Mixture.crps_by_outcomes, rows.y, rows.censoring)
        return cast(NumberForecast, posterior.forecast(rows, level)).scores(self.targets.names, crps, level)

    def quantiles(self, x: Array, levels: list[float]) -> dict[Any, Any]:
        """Return a column for each level and target."""
        values = self.posterior.per_target(x, lambda mixture: list(map(mixture.quantile, levels)))
        if len(values) == 1:
            return dict(zip(levels, values[0], strict=True))
        return self.targets.columns(dict(zip(map(str, levels), values.swapaxes(0, 1), strict=True)))

    def probability_above(self, x: Array, threshold: Any) -> Columns:
        """Return each target's chance of passing the threshold."""
        require_number("threshold", threshold)

        def above(mixture: Mixture) -> Array:
            return 1 - mixture.cdf(np.array([threshold], float))

        return self.targets.columns({"p_above": self.posterior.per_target(x, above)})

    def decide(self, x: Array, unfamiliar: Array, options: DecisionOptions) -> Columns:
        """Return each target's best action and its expected cost."""
        self._require_numbers(options)
        rule = decisions.number_rule(
            options.costs, options.over, options.under, options.actions, options.risk_aversion
        )
        chosen = self.posterior.per_target(x, rule)
        return self._columns({"action": chosen[:, 0], "expected_cost": chosen[:, 1]}, unfamiliar)

    def _columns(self, values: Columns, unfamiliar: Array) -> Columns:
        return self.targets.columns(values | {"unfamiliar": [unfamiliar] * len(self.targets.names)})

    def _require_numbers(self, options: DecisionOptions) -> None:
        options.refuse(
            ("moderation", "base_rates", "refer"), "applies to classes, and this model predicts numbers."
        )


@dataclass(frozen=True)
class ClassAnswers:
    """The answers of a model of classes, for encoded rows."""

    targets: Targets
    posterior: Posterior

    _FOR_NUMBERS = "applies to numbers, and this model predicts classes."

    def predict(self, x: Array, unfamiliar: Array, level: float, options: DecisionOptions) -> Columns:
        """Return the likeliest class and every class's probability."""
        probabilities = self._probabilities(x, options)
        return {
            "prediction": self.targets.typed(probabilities.argmax(axis=0)),
            **{f"p_{label}": row for label, row in zip(self.targets.labels, probabilities, strict=True)},
            "unfamiliar": unfamiliar,
        }

    def score(self, rows: Rows, level: float) -> dict[str, float]:
        """Return the scores of rows whose classes are known."""
        return self.targets.scores(self.posterior.forecast(rows))

    def quantiles(self, x: Array, levels: list[float]) -> dict[Any, Any]:
        """Return a rating's level at each probability."""
        below = self._in_order(x, "quantiles").cumsum(axis=0)[:-1]
        return {level: self.targets.typed(np.sum(below < level, axis=0)) for level in levels}

    def probability_above(self, x: Array, threshold: Any) -> Columns:
        """Return a rating's chance of passing one of its levels."""
        probabilities, labels = self._in_order(x, "threshold"), self.targets.labels
        (position,) = match_labels([tidy(threshold)], labels)
        if position < 0:
            raise InputError(f"threshold must be one of the levels {listed(labels)}; got {threshold!r}.")
        return {"p_above": probabilities[position + 1 :].sum(axis=0)}

    def _in_order(self, x: Array, option: str) -> Array:
        if not self.targets.ordered:
            raise InputError(f"{option} {self._FOR_NUMBERS} If they have an order, fit with order.")
        return self.posterior.probabilities(x)

    def decide(self, x: Array, unfamiliar: Array, options: DecisionOptions) -> Columns:
        """Return the best action and its expected cost."""
        options.refuse(("over", "under", "actions"), self._FOR_NUMBERS)
        if options.refer is not None:
            require_number("refer", options.refer)
        names, matrix = decisions.cost_matrix(
            options.costs, self.targets.labels, self.targets.typed_labels(), options.refer
        )
        best, cost = decisions.choose_class_action(
            matrix, self._probabilities(x, options), options.risk_aversion
        )
        return {"action": pd.Series(names).to_numpy()[best], "expected_cost": cost, "unfamiliar": unfamiliar}

    def _probabilities(self, x: Array, options: DecisionOptions) -> Array:
        require_choice("moderation", options.moderation, MODERATIONS)
        if options.moderation == "none" and not all(each.covariances for each in self.posterior.ensembles):
            raise InputError("NUTS has no most probable weights. Use result.laplace for moderation='none'.")
        rates = None if options.base_rates is None else self._rates(options.base_rates)
        return self.posterior.probabilities(x, options.moderation, rates)

    def _rates(self, shares: Mapping[Any, float]) -> Array:
        labels = self.targets.labels
        rates, given = np.full(len(labels), np.nan), shares if hasattr(shares, "items") else {}
        for label, rate in given.items():
            (position,) = match_labels([tidy(label)], labels)
            if position < 0:
                raise InputError(
                    f"base_rates names {label!r}, which is not one of the classes {listed(labels)}."
                )
            require_number("A base rate", rate, 0, 1)
            rates[position] = rate
        if np.isnan(rates).sum() == 1:
            rates[np.isnan(rates)] = 1 - np.nansum(rates)
        if not (abs(rates.sum() - 1) < 1e-3 and rates.min() > 0):
            raise InputError(
                f"base_rates must map the classes {listed(labels)} to shares that sum to 1; one may be left"
                " out."
            )
        return rates


ANSWERS: dict[str, type[NumberAnswers | ClassAnswers]] = {"numbers": NumberAnswers, "classes": ClassAnswers}
