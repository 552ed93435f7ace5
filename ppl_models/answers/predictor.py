"""What every fitted model can do, in the user's own columns, units and labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ppl_models.answers import explanation
from ppl_models.answers.by_kind import ANSWERS, ClassAnswers, NumberAnswers, Question
from ppl_models.answers.contrasts import contrast, group_effects
from ppl_models.answers.contributions import explain
from ppl_models.answers.design_space import DesignSpace
from ppl_models.answers.interactions import MOST_COLUMNS, interactions
from ppl_models.answers.local_effects import local_effects
from ppl_models.answers.suggestions import Chooser, Goal
from ppl_models.arrays import Array, fingerprint
from ppl_models.errors import InputError, require_choice, require_count, require_number, warn_of_table
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import listed
from ppl_models.model.recipe import Layout
from ppl_models.posterior.functions import Function, posterior_functions, prior_functions, widened
from ppl_models.posterior.posterior import Posterior
from ppl_models.rows import Rows
from ppl_models.tables.columns import Category, Group, Number, shown_values
from ppl_models.tables.encoder import Encoder
from ppl_models.tables.pairing import as_names

if TYPE_CHECKING:
    import xarray as xr


_INTERVAL_DRAWS = 400


@dataclass(frozen=True)
class TrainingTable:
    """The table that a model was fitted to, as far as predictions and explanations need it."""

    encoder: Encoder
    reference: Array  # (feature, row): a sample of training rows, over which effects are averaged.
    sd: Array  # Of each target; for classes, ones.
    fingerprint: str  # Of the training targets, to tell whether two fits can be compared.

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows) -> "TrainingTable":
        repeated = rows.repeated()
        reference = np.ascontiguousarray(repeated.x[:, explanation.representative_rows(repeated.x)])
        observed = np.vstack([each for each in (rows.y, rows.censoring, rows.weights) if each is not None])
        return cls(encoder, reference, encoder.targets.sd(repeated.y), fingerprint(observed))


def layout_of(encoder: Encoder) -> Layout:
    targets, columns = encoder.targets, encoder.first_features
    times = (at for at, each in columns if each.name == encoder.time and not isinstance(each, Category))
    categories = ((at, each) for at, each in columns if type(each) is Category)
    return Layout(
        encoder.names,
        tuple(encoder.column_of_feature.tolist()),
        targets.names,
        targets.labels,
        targets.ordered,
        encoder.observing.size_role,
        tuple(at for at, each in columns if isinstance(each, Group)),
        next(times, None),
        tuple((at, each.encode(np.arange(len(each.levels) + bool(each.pooled)))) for at, each in categories),
    )


class Predictor:
    """Wherever a method takes `rows`, give a DataFrame, an array or a file's path."""

    def __init__(self, training: TrainingTable, posterior: Posterior, rows: Rows | None) -> None:
        self._training, self._encoder, self._posterior = training, training.encoder, posterior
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
        carry: Any = (),
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """Means and intervals, or class probabilities: a row for each of `rows`, with their index.

        `carry` names columns of `rows`, such as identifiers, to copy to the front of the output.
        """
        require_number("level", level, 0, 1)
        table = self._encoder.table(rows, reading)
        carried = table.frame[list(dict.fromkeys(map(table.find, as_names(carry))))]
        answers, x, unfamiliar, index = self._ask(table, reading)
        predicted = pd.DataFrame(
            answers.predict(x, unfamiliar, level, Question(moderation, base_rates)), index
        )
        for name in carried.columns.intersection(predicted.columns):
            raise InputError(f"{name!r} cannot be carried, since the predictions have a column of that name.")
        return pd.concat([carried, predicted], axis=1) if carried.shape[1] else predicted

    def score(self, rows: Any, level: float = 0.9, *, reading: Reading | None = None) -> dict[str, float]:
        """How well rows with known targets are predicted. Rows with a blank target do not count."""
        require_number("level", level, 0, 1)
        observed = self._observed(rows, reading)[0]
        return self._answers(None).score(observed.take(observed.counts > 0), level)

    def log_density(self, rows: Any, *, reading: Reading | None = None) -> pd.Series:
        """The log predictive density of each row whose target is known."""
        observed, index = self._observed(rows, reading)
        return pd.Series(self._posterior.forecast(observed).row_log_density, index, name="log_density")

    def quantiles(
        self, rows: Any, levels: Any = (0.05, 0.5, 0.95), *, reading: Reading | None = None
    ) -> pd.DataFrame:
        """A column for each level: the value that a new observation stays at or below with that
        probability."""
        levels = np.ravel(np.array(levels, object)).tolist()
        for level in levels or [None]:
            require_number("Each of the levels", level, 0, 1)
        answers, x, _, index = self._ask(rows, reading)
        return pd.DataFrame(answers.quantiles(x, list(map(float, levels))), index)

    def probability_above(self, rows: Any, threshold: Any, *, reading: Reading | None = None) -> pd.DataFrame:
        """The probability that a new observation exceeds the threshold: for a lifetime, of surviving it."""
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
        """The action of least expected cost for each row.

        Classes: `costs` has a row for each action and a column for each true class, and `refer` is
        the cost of referring to a person. Numbers: `over` and `under` are costs per unit of guessing
        too high and too low, or `costs(action, outcome)` is a function of two arrays.
        """
        if risk_aversion not in (0, np.inf):
            require_number("risk_aversion", risk_aversion, 0)
        answers, x, unfamiliar, index = self._ask(rows, reading)
        question = Question(moderation, base_rates, costs, refer, over, under, actions, risk_aversion)
        return pd.DataFrame(answers.decide(x, unfamiliar, question), index)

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
        table = self._encoder.table(rows, reading)
        answers, x, _, index = self._ask(table, reading)
        rng, sizes = np.random.default_rng(seed), answers.posterior.sizes
        functions = (prior_functions if prior else posterior_functions)(self._posterior, count, rng)
        identities = self._encoder.identities(table)
        functions = [function.meeting(x, identities, rng) for function in functions]
        functions = functions if prior else widened(functions, x, self._posterior)
        targets = self._encoder.targets
        if kind == "function":
            values, last, names = (
                np.array([f.response(x, sizes).T for f in functions]),
                targets.dimension,
                targets.responses,
            )
        else:
            values, last, names = (
                targets.typed(np.array([f.observe(x, rng, sizes).T for f in functions])),
                "target",
                self.targets,
            )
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
        found = self._encoder.find(column)
        name, grid = found.name, found.grid()
        if isinstance(found, Number) and name in self._encoder.relatives:
            curves = local_effects(self._functions, self._encoder, self._training.reference, found)[0]
        else:
            curves = explanation.partial_dependence(
                self._functions, self._encoder, self._training.reference, {name: grid}
            )
        lower, upper = np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)
        index = pd.Index(shown_values(found, grid), name=name)
        return pd.DataFrame(
            self._encoder.targets.columns({"mean": curves.mean(axis=0), "lower": lower, "upper": upper}),
            index,
        )

    def contrast(
        self,
        column: str,
        a: Any,
        b: Any,
        rows: Any = None,
        level: float = 0.9,
        *,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """The average change in the prediction when one input goes from `a` to `b` and the others stay.

        It averages over `rows`, or else over the training rows. It is a cause only if nothing that the table
        leaves out moves both the input and the target.
        """
        require_number("level", level, 0, 1)
        x = self._training.reference if rows is None else self._ask(rows, reading)[1]
        return contrast(self._every_function, self._encoder, x, column, (a, b), level)

    def explain(
        self, rows: Any, level: float | None = None, *, reading: Reading | None = None
    ) -> pd.DataFrame:
        """Why each row is predicted as it is: a `baseline`, and each input's Shapley contribution.

        They sum to the predicted mean, or to the probability. With a `level`, each also gets an interval.
        """
        if level is not None:
            require_number("level", level, 0, 1)
        answers, x, _, index = self._ask(rows, reading)
        return pd.DataFrame(
            explain(answers.posterior, self._encoder, x, self._training.reference, level), index
        )

    def interactions(self, level: float = 0.9) -> pd.DataFrame:
        """Pairs among the most relevant inputs, by how strongly they act together.

        A pair is claimed only if its `lower` is above zero.
        """
        require_number("level", level, 0, 1)
        names, training = list(self.relevance().index[:MOST_COLUMNS]), self._training
        return interactions(self._functions, self._encoder, training.reference, training.sd, names, level)

    def suggest(
        self,
        count: int,
        goal: str | float,
        candidates: Any = None,
        bounds: Mapping[str, Any] | None = None,
        fixed: Mapping[str, Any] | None = None,
        *,
        target: Any = None,
        limits: Mapping[Any, Any] | None = None,
        seed: int = 0,
        reading: Reading | None = None,
    ) -> pd.DataFrame:
        """Distinct rows to try next, with their predictions.

        `goal` is `maximise`, `minimise`, `learn` or a number to hit. Rows come from `candidates`, or else
        lie within `bounds`: for any input a (low, high) or a list of levels, by default those of training.
        `fixed` holds inputs at one value. With several targets, `target` names the goal's, and `limits`
        gives the others a (low, high).
        """
        require_count("count", count, 1, 1000)
        encoder, role = self._encoder, self._encoder.observing.size_role
        known = self._training.reference if self._rows is None else self._rows.sample(2000).x
        aim = Goal.of(goal, target, limits, encoder.targets)
        chooser = Chooser(self._posterior, self._every_function[::2], encoder, known, aim)
        space = DesignSpace.of(encoder, bounds, fixed)
        if candidates is None:
            rows = chooser.within(space, count, np.random.default_rng(seed))
        else:
            table = encoder.table(candidates, reading)
            absent = {
                encoder.find(name).name: value
                for name, value in (fixed or {}).items()
                if not table.matches(name)
            }
            given = {encoder.find(name).name for name in (*(bounds or ()), *(fixed or ()))}
            space = replace(space, ranges={name: space.ranges[name] for name in given})
            rows = chooser.among(replace(table, frame=table.frame.assign(**absent)), space, count)
        if role and not Table(rows).matches(column := getattr(encoder.observing, role)):
            rows = rows.assign(**{column: self._posterior.outcome.size})
        predicted = self.predict(Table(rows, reading or Reading()))
        return pd.concat([rows.drop(columns=predicted.columns, errors="ignore"), predicted], axis=1)

    def group_effects(self, level: float = 0.9) -> pd.DataFrame:
        """How far each level's predictions lie from those of a typical level, with intervals."""
        require_number("level", level, 0, 1)
        return group_effects(self._every_function, self._encoder, self._training.reference, level)

    @property
    def _fullest(self) -> Posterior:
        """With every draw, since the ends of an interval need more of them than a mean does."""
        return self._posterior

    @cached_property
    def _every_function(self) -> list[Function]:
        return posterior_functions(self._fullest, _INTERVAL_DRAWS, np.random.default_rng(0))

    @cached_property
    def _functions(self) -> list[Any]:
        return explanation.functions_for(self._posterior, self._encoder)

    @cached_property
    def _relevance(self) -> explanation.Relevance:
        return explanation.relevance(
            self._posterior, self._encoder, self._training.reference, self._training.sd
        )

    def _held_out(self) -> tuple[str, Array, Array] | None:
        """How training rows were held out, which ones, and their log densities; None if none were."""
        return None

    def _evidence(self) -> tuple[float, float]:
        """The log evidence at the fitted hyperparameters, and with them integrated out."""
        return np.nan, np.nan

    def _training_rows(self) -> Rows:
        if self._rows is None:
            raise InputError("This needs the training rows, and the model was saved without them.")
        return self._rows

    def _answers(self, sizes: Array | None) -> NumberAnswers | ClassAnswers:
        return ANSWERS[self._posterior.outcome.kind](self._encoder.targets, self._posterior.sized(sizes))

    def _ask(
        self, rows: Any, reading: Reading | None
    ) -> tuple[NumberAnswers | ClassAnswers, Array, Array, pd.Index]:
        """What answers for these rows; their features; which are unfamiliar; and their index."""
        table = self._encoder.table(rows, reading)
        x, unfamiliar = self._encoder.encode(table)
        warn_of_table(table.notes)
        return self._answers(self._encoder.observing.sizes(table)), x, unfamiliar, table.frame.index

    def _observed(self, rows: Any, reading: Reading | None) -> tuple[Rows, pd.Index]:
        table = self._encoder.table(rows, reading, every_row=False)
        known = ~np.isnan(self._encoder.targets.read(table)).any(axis=0)
        if not known.any():
            raise InputError(f"No row has a value for {listed(self.targets)}, so there is nothing to score.")
        observed = self._encoder.rows(table.at(np.flatnonzero(known)))
        warn_of_table(table.notes)
        if not observed.counts.any():
            raise InputError("Every row has a weight of 0, so there is nothing to score.")
        return replace(observed, numbers=table.row_numbers[known]), table.frame.index[known]
