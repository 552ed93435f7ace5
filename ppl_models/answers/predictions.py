"""Predictions, scores and decisions, in the user's own columns, units and labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ppl_models.answers.by_kind import ANSWERS, ClassAnswers, DecisionOptions, NumberAnswers
from ppl_models.answers.fitted_model import FittedModel
from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_choice, require_count, require_number, warn_of_table
from ppl_models.files.table import Reading
from ppl_models.options.readers import as_names
from ppl_models.posterior.functions import posterior_functions, prior_functions, widened

if TYPE_CHECKING:
    import xarray as xr


class Predictions:
    """What a fitted model says of given rows."""

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted
        self._training, self._encoder, self._posterior = fitted.training, fitted.encoder, fitted.posterior

    @property
    def targets(self) -> list[str]:
        """The names of the columns that are predicted."""
        return list(self._encoder.targets.names)

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that are used."""
        return list(self._encoder.features_by_name)

    @property
    def classes(self) -> list[Any]:
        """The class labels; empty for regression."""
        return self._encoder.targets.typed_labels().tolist()

    @property
    def positive(self) -> Any:
        """Of two classes, the one that scores, explanations and contrasts speak of; otherwise None."""
        return self.classes[self._encoder.targets.positive] if len(self.classes) == 2 else None

    def predict(
        self,
        rows: Any,
        level: float = 0.9,
        *,
        moderation: str = "standard",
        base_rates: Mapping[Any, float] | None = None,
        carry: Any = (),
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """Predict each row. The output has the same rows, order and index.

        Numbers get `mean`, `median`, `sd`, an interval from `lower` to `upper` for a new observation, and
        `mean_sd`, the sd of the mean alone. With several targets, each is prefixed `<target>_`. Classes
        get `prediction` and `p_<label>`. `unfamiliar` marks rows unlike the training rows.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        level
            The probability that an interval holds.
        moderation
            Where doubtful probabilities drift: `standard` is towards equal odds, and `base-rate` towards the
            training rows' shares. `none` uses a Laplace fit's most probable weights.
        base_rates
            Maps classes to their shares in the population to be predicted. One may be left out.
        carry
            Columns of `rows`, such as identifiers, to copy to the front of the output.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.predict(table.head(), level=0.8, carry=["age"])
        """
        require_number("level", level, 0, 1)
        table = self._encoder.table(rows, reading)
        columns = dict.fromkeys(map(table.find, as_names(carry)))
        answers, x, unfamiliar, index = self._ask(table, reading)
        predicted = pd.DataFrame(
            answers.predict(x, unfamiliar, level, DecisionOptions(moderation, base_rates)), index
        )
        if not columns:
            return predicted
        carried = table.passed_on(columns)
        if len(taken := carried.columns.intersection(predicted.columns)):
            raise InputError(
                f"{taken[0]!r} cannot be carried, since the predictions have a column of that name."
            )
        return pd.concat([carried, predicted], axis=1)

    def score(self, rows: Any, level: float = 0.9, *, reading: Reading | None = None) -> dict[str, float]:
        """Score the rows whose targets are known.

        All get `rows` and `log_density`. Numbers add `rmse`, `mae`, `trimmed_mse` (of the best 90%), `crps`
        and `coverage`, and if censored, `censored` and `concordance`. Classes add `accuracy`, `brier`,
        `roc_auc` and `average_precision`, which for two classes are of the `positive` one.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        level
            The probability that an interval holds.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.score(table)["coverage"]
        """
        require_number("level", level, 0, 1)
        observed = self.fitted.observed(rows, reading)[0]
        return self._answers(None).score(observed.take(observed.counts > 0), level)

    def log_density(self, rows: Any, *, reading: Reading | None = None) -> pd.Series:
        """The log predictive density, in nats, of each row whose target is known.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.log_density(table).nsmallest(3)
        """
        observed, table = self.fitted.observed(rows, reading)
        return pd.Series(
            self._posterior.forecast(observed).row_log_density, table.frame.index, name="log_density"
        )

    def quantiles(
        self, rows: Any, levels: Any = (0.05, 0.5, 0.95), *, reading: Reading | None = None
    ) -> pd.DataFrame:
        """For each row, the values that a new observation stays at or below with given probabilities.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        levels
            The probabilities. Each gets a column.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.quantiles(table.head(), [0.5, 0.99])
        """
        levels = np.ravel(np.array(levels, object)).tolist()
        for level in levels or [None]:
            require_number("Each of the levels", level, 0, 1)
        answers, x, _, index = self._ask(rows, reading)
        return pd.DataFrame(answers.quantiles(x, list(map(float, levels))), index)

    def probability_above(self, rows: Any, threshold: Any, *, reading: Reading | None = None) -> pd.DataFrame:
        """The probability, `p_above`, of exceeding a value: for a lifetime, of surviving it.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        threshold
            A number, or a level of a rating.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.probability_above(table.head(), 200)
        """
        answers, x, _, index = self._ask(rows, reading)
        return pd.DataFrame(answers.probability_above(x, threshold), index)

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
        """The `action` of least `expected_cost` for each row.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        costs
            For classes, a DataFrame, dict, array or file with a row for each action and a column for each
            true class. For numbers, a function `costs(action, outcome)` of two arrays.
        refer
            For classes, the cost of referring a row to a person.
        over, under
            For numbers, in place of `costs`, the cost of each unit too high and too low.
        actions
            The numbers among which a cost function chooses.
        risk_aversion
            0 minimises the expected cost, and infinity the worst.
        moderation, base_rates
            As in `predict`.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.decide(table.head(), over=1, under=3)
        """
        if risk_aversion not in (0, np.inf):
            require_number("risk_aversion", risk_aversion, 0)
        answers, x, unfamiliar, index = self._ask(rows, reading)
        options = DecisionOptions(moderation, base_rates, costs, refer, over, under, actions, risk_aversion)
        return pd.DataFrame(answers.decide(x, unfamiliar, options), index)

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
        """Draws that are joint across rows, so that totals get the right uncertainty.

        They are an xarray of (draw, row), with a last dimension for several targets or classes.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        count
            The number of draws.
        kind
            `observation`, with noise, or `function`, for means or probabilities.
        prior
            Draw from the prior, in place of the posterior.
        seed
            Fixes the random choices.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.draws(table[:50], 500).sum("row").quantile([0.05, 0.95])
        """
        import xarray as xr

        require_choice("kind", kind, ("observation", "function"))
        require_count("count", count)
        table = self._encoder.table(rows, reading)
        answers, x, _, index = self._ask(table, reading)
        rng, sizes = np.random.default_rng(seed), answers.posterior.sizes
        functions = (prior_functions if prior else posterior_functions)(self._posterior, count, rng)
        identities = self._encoder.identities(table)
        functions = [function.with_unseen_effects(x, identities, rng) for function in functions]
        functions = functions if prior else widened(functions, x, self._posterior)
        targets = self._encoder.targets
        if kind == "function":
            values = np.array([each.response(x, sizes).T for each in functions])
            last, names = targets.dimension, targets.responses
        else:
            values = targets.typed(np.array([each.observe(x, rng, sizes).T for each in functions]))
            last, names = "target", self.targets
        drawn = xr.DataArray(
            values, {"draw": np.arange(count), "row": index.to_numpy(), last: names}, ("draw", "row", last)
        )
        return drawn.squeeze(last, drop=True) if len(names) == 1 else drawn

    def _answers(self, sizes: Array | None) -> NumberAnswers | ClassAnswers:
        return ANSWERS[self._posterior.outcome.kind](self._encoder.targets, self._posterior.sized(sizes))

    def _ask(
        self, rows: Any, reading: Reading | None
    ) -> tuple[NumberAnswers | ClassAnswers, Array, Array, pd.Index]:
        """Return the answers for these rows, their features, which are unfamiliar, and their index."""
        table = self._encoder.table(rows, reading)
        x, unfamiliar = self._encoder.encode(table)
        warn_of_table(table.notes)
        return self._answers(self._encoder.observing.sizes(table)), x, unfamiliar, table.frame.index
