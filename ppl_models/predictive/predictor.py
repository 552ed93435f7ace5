"""What every fitted model can do, in the user's own columns, units and labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ppl_models.arrays import Array, fingerprint
from ppl_models.errors import InputError, require_choice, require_count, require_number
from ppl_models.model.recipe import Layout
from ppl_models.predictive import decisions, explanation
from ppl_models.predictive.forecast import crps, forecast, prefixes, scores
from ppl_models.predictive.functions import posterior_functions, prior_functions
from ppl_models.predictive.moderation import MODERATIONS
from ppl_models.predictive.posterior import Posterior
from ppl_models.tables.columns import match_labels, shown_values
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.table import Reading
from ppl_models.tables.text import listed, name_key, tidy

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class Setting:
    """The table that a model was fitted to, as far as predictions and explanations need it."""

    encoder: Encoder
    reference: Array  # (feature, row): a sample of training rows, over which effects are averaged.
    sd: Array  # Of each target; for classes, ones.
    fingerprint: str  # Of the training targets, to tell whether two fits can be compared.

    @classmethod
    def of(cls, encoder: Encoder, x: Array, y: Array) -> "Setting":
        sample = explanation.representative_rows(x)
        labels = encoder.targets.labels
        return cls(
            encoder,
            np.ascontiguousarray(x[:, sample]),
            np.ones(len(labels)) if labels else y.std(axis=1),
            fingerprint(y),
        )


def layout_of(encoder: Encoder) -> Layout:
    return Layout(
        encoder.names,
        tuple(encoder.column_of_feature.tolist()),
        encoder.targets.names,
        len(encoder.targets.labels),
    )


class Predictor:
    """Wherever a method takes `rows`, give a DataFrame, an array or a file's path."""

    def __init__(self, setting: Setting, posterior: Posterior, rows: tuple[Array, Array] | None) -> None:
        self._setting, self._encoder, self._posterior = setting, setting.encoder, posterior
        self._rows = rows

    @property
    def targets(self) -> list[str]:
        return list(self._encoder.targets.names)

    @property
    def inputs(self) -> list[str]:
        return list(self._encoder.features_by_name)

    @property
    def classes(self) -> list[Any]:
        """The class labels; empty for regression."""
        return self._encoder.targets.typed_labels().tolist()

    def predict(
        self,
        rows: Any,
        level: float = 0.9,
        *,
        moderation: str = "standard",
        base_rates: Mapping[Any, float] | None = None,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """Means and intervals, or class probabilities, with the index of `rows`."""
        require_number("level", level, 0, 1)
        x, unfamiliar, index = self._encode(rows, reading)
        if self.classes:
            probabilities = self._probabilities(x, moderation, base_rates)
            columns = {"prediction": self._encoder.targets.typed_labels()[probabilities.argmax(axis=0)]}
            columns |= {
                f"p_{label}": row
                for label, row in zip(self._encoder.targets.labels, probabilities, strict=True)
            }
            return pd.DataFrame(columns | {"unfamiliar": unfamiliar}, index=index)
        self._require_classes(moderation=moderation != "standard", base_rates=base_rates is not None)
        summary = self._posterior.summary(x, level) | {
            "unfamiliar": np.tile(unfamiliar, (len(self.targets), 1))
        }
        return self._frame(summary, index)

    def score(self, rows: Any, level: float = 0.9, *, reading: Reading | None = None) -> dict[str, float]:
        """How well rows with known targets are predicted. Rows with a blank target do not count."""
        require_number("level", level, 0, 1)
        x, y, _ = self._observed(rows, reading)
        row_crps = None if self.classes else crps(self._posterior, x, y)
        return scores(forecast(self._posterior, x, y, level), self.targets, row_crps)

    def log_density(self, rows: Any, *, reading: Reading | None = None) -> pd.Series:
        """The log predictive density of each row whose target is known."""
        x, y, index = self._observed(rows, reading)
        return pd.Series(forecast(self._posterior, x, y).row_log_density, index, name="log_density")

    def probability_above(
        self, rows: Any, threshold: float, *, reading: Reading | None = None
    ) -> pd.DataFrame:
        """The probability that a new observation exceeds the threshold."""
        self._require_numbers(threshold=True)
        require_number("threshold", threshold)
        x, _, index = self._encode(rows, reading)
        above = self._posterior.per_target(x, lambda mixture: 1 - mixture.cdf(np.array([threshold], float)))
        return self._frame({"p_above": above}, index)

    def decide(
        self,
        rows: Any,
        costs: Any = None,
        *,
        refer: float | None = None,
        over: float | None = None,
        under: float | None = None,
        actions: Any = None,
        risk_aversion: float = 0.0,
        moderation: str = "standard",
        base_rates: Mapping[Any, float] | None = None,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """The action of least expected cost for each row.

        Classes: `costs` has a row for each action and a column for each true class, and `refer` is
        the cost of referring to a person. Numbers: `over` and `under` are costs per unit of guessing
        too high and too low, or `costs(action, outcome)` is a function of two arrays.
        """
        if risk_aversion not in (0, np.inf):
            require_number("risk_aversion", risk_aversion, 0)
        x, unfamiliar, index = self._encode(rows, reading)
        if self.classes:
            self._require_numbers(over=over is not None, under=under is not None, actions=actions is not None)
            if refer is not None:
                require_number("refer", refer)
            targets = self._encoder.targets
            names, matrix = decisions.cost_matrix(costs, targets.labels, targets.typed_labels(), refer)
            best, cost = decisions.choose_class_action(
                matrix, self._probabilities(x, moderation, base_rates), risk_aversion
            )
            return pd.DataFrame(
                {
                    "action": pd.Series(names).to_numpy()[best],
                    "expected_cost": cost,
                    "unfamiliar": unfamiliar,
                },
                index,
            )
        self._require_classes(
            refer=refer is not None, moderation=moderation != "standard", base_rates=base_rates is not None
        )
        chosen = self._posterior.per_target(
            x, decisions.number_rule(costs, over, under, actions, risk_aversion)
        )
        flags = np.tile(unfamiliar, (len(self.targets), 1))
        return self._frame(
            {"action": chosen[:, 0], "expected_cost": chosen[:, 1], "unfamiliar": flags}, index
        )

    def draws(
        self,
        rows: Any,
        count: int = 200,
        *,
        kind: str = "observation",
        prior: bool = False,
        seed: int = 0,
        reading: Reading | None = None,
    ) -> "xr.DataArray":
        """Draws, joint across rows: (draw, row), with a last dimension for several targets or classes.

        `kind` is "observation", with noise, or "function", for expected values or class probabilities.
        """
        import xarray as xr

        require_choice("kind", kind, ("observation", "function"))
        require_count("count", count)
        x, _, index = self._encode(rows, reading)
        rng = np.random.default_rng(seed)
        functions = (prior_functions if prior else posterior_functions)(self._posterior, count, rng)
        values = np.array([(f.response(x) if kind == "function" else f.observe(x, rng)).T for f in functions])
        last, names = (
            ("class", self.classes) if self.classes and kind == "function" else ("target", self.targets)
        )
        if self.classes and kind == "observation":
            values = self._encoder.targets.typed_labels()[values]
        drawn = xr.DataArray(
            values, {"draw": np.arange(count), "row": index.to_numpy(), last: names}, ("draw", "row", last)
        )
        return drawn.squeeze(last, drop=True) if len(names) == 1 else drawn

    def relevance(self, level: float = 0.9) -> pd.DataFrame:
        """Each input's effect on predictions and its ARD scale, with intervals, most relevant first."""
        require_number("level", level, 0, 1)
        return self._relevance.to_frame(level)

    def effect(self, column: str, level: float = 0.9) -> pd.DataFrame:
        """The average prediction as one input varies and the others stay as observed, with a band."""
        require_number("level", level, 0, 1)
        matching = [found for found in self._encoder.columns if found.name == column] or [
            found for found in self._encoder.columns if name_key(found.name) == name_key(column)
        ]
        if not matching:
            raise InputError(f"{column!r} is not an input. The inputs are {listed(self.inputs)}.")
        name, grid = matching[0].name, matching[0].grid()
        curves = explanation.partial_dependence(
            self._functions, self._encoder, self._setting.reference, {name: grid}
        )
        lower, upper = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
        index = pd.Index(shown_values(matching[0], grid), name=name)
        return self._frame({"mean": curves.mean(axis=0), "lower": lower, "upper": upper}, index)

    @cached_property
    def _functions(self) -> list[Any]:
        return explanation.functions_for(self._posterior, self._encoder)

    @cached_property
    def _relevance(self) -> explanation.Relevance:
        return explanation.relevance(
            self._posterior, self._encoder, self._setting.reference, self._setting.sd
        )

    def _held_out(self) -> tuple[str, Array, Array] | None:
        """How training rows were held out, which ones, and their log densities; None if none were."""
        return None

    def _evidence(self) -> tuple[float, float]:
        """The log evidence at the fitted hyperparameters, and with them integrated out."""
        return np.nan, np.nan

    def _training_rows(self) -> tuple[Array, Array]:
        if self._rows is None:
            raise InputError("This needs the training rows, and the model was saved without them.")
        return self._rows

    def _encode(self, rows: Any, reading: Reading | None) -> tuple[Array, Array, pd.Index]:
        table = self._encoder.table(rows, reading)
        return *self._encoder.encode(table), table.frame.index

    def _observed(self, rows: Any, reading: Reading | None) -> tuple[Array, Array, pd.Index]:
        table = self._encoder.table(rows, reading)
        y = self._encoder.targets.read(table)
        known = ~np.isnan(y).any(axis=0)
        if not known.any():
            raise InputError(f"No row has a value for {listed(self.targets)}, so there is nothing to score.")
        return self._encoder.encode(table)[0][:, known], y[:, known], table.frame.index[known]

    def _frame(self, values: dict[str, Array], index: pd.Index) -> pd.DataFrame:
        heads = [f"p_{label}_" for label in self._encoder.targets.labels] or prefixes(self.targets)
        return pd.DataFrame(
            {head + name: array[at] for at, head in enumerate(heads) for name, array in values.items()}, index
        )

    def _probabilities(self, x: Array, moderation: str, base_rates: Mapping[Any, float] | None) -> Array:
        require_choice("moderation", moderation, MODERATIONS)
        if moderation == "none" and not all(ensemble.spreads for ensemble in self._posterior.ensembles):
            raise InputError("NUTS has no most probable weights. Use result.laplace for moderation='none'.")
        return self._posterior.probabilities(
            x, moderation, None if base_rates is None else self._rates(base_rates)
        )

    def _rates(self, given: Mapping[Any, float]) -> Array:
        labels = self._encoder.targets.labels
        rates = np.full(len(labels), np.nan)
        for label, rate in given.items() if hasattr(given, "items") else ():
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

    def _require_classes(self, **given: bool) -> None:
        for option in (option for option, present in given.items() if present and not self.classes):
            raise InputError(f"{option} applies to classes, and this model predicts numbers.")

    def _require_numbers(self, **given: bool) -> None:
        for option in (option for option, present in given.items() if present and self.classes):
            raise InputError(f"{option} applies to numbers, and this model predicts classes.")
