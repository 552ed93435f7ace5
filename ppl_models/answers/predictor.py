"""What every fitted model can do: predict, and say why and what to try next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ppl_models.answers.contrasts import contrast
from ppl_models.answers.design_space import DesignSpace
from ppl_models.answers.interactions import MOST_COLUMNS, interactions
from ppl_models.answers.monitoring import monitor
from ppl_models.answers.predictions import Predictions
from ppl_models.answers.suggestions import BatchSelector, Goal
from ppl_models.errors import InputError, require_count, require_number, warn_of_table
from ppl_models.files.table import Reading, Table
from ppl_models.files.text import listed
from ppl_models.rows import Rows
from ppl_models.tables.columns import Group
from ppl_models.tables.free_text import Text

_ENTANGLED = "{!r} hardly varies apart from the other inputs, so its effect cannot be told from theirs."
_UNDERSTATED = "The model's own effect of {} is much flatter than the corrected one, which contrast gives."
_UNSEEN_TRIES = "Without {}, the model cannot see which rows were tried, and may suggest them again."
_UNCORRECTED = (
    "This contrast is the model's own, which its priors shrink towards zero. The model was saved with neither"
    " the correction nor the rows to find it from, so fit it again."
)


class Predictor(Predictions):
    """The questions that every fit answers, whichever method made it."""

    def relevance(self, level: float = 0.9) -> pd.DataFrame:
        """Each input's `effect` and ARD `scale`, with intervals, most relevant first.

        An effect is the sd that the input adds to predictions, in sds of the target or in probability.

        Parameters
        ----------
        level
            The probability that an interval holds.

        Examples
        --------
        >>> result.relevance().head()
        """
        require_number("level", level, 0, 1)
        return self.fitted.relevance.to_frame(level)

    def monitor(self, rows: Any, *, reading: Reading | None = None) -> pd.DataFrame:
        """Which inputs of new rows have moved since training. It needs no targets, nor the file of rows.

        `shift` is the largest change in a share of the rows: those up to some value, at some level, or blank.
        `effect` is how far that moves the mean prediction. `shifted` marks a change that is large and beyond
        chance.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.monitor(table.assign(bmi=table["bmi"] * 2)).query("shifted")
        """
        table = self._encoder.table(rows, reading, every_row=False)
        found = monitor(self.fitted, table)
        warn_of_table(table.notes)
        return found

    def effect(self, column: str, level: float = 0.9) -> pd.DataFrame:
        """The average prediction as one input varies, with a band from `lower` to `upper`.

        The curve is the model's own, so a warning says if `contrast` finds a much larger effect.

        Parameters
        ----------
        column
            The input.
        level
            The probability that an interval holds.

        Examples
        --------
        >>> result.effect("bmi")
        """
        require_number("level", level, 0, 1)
        name = self._encoder.find(column).name
        self._training.require_labels([name], "An effect")
        self._warn_if_understated([name])
        return self.fitted.effect(column, level)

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

        It gives `mean`, `lower`, `upper` and `p_positive`, in the units of `predict`. The priors shrink any
        one input's effect, and this figure is corrected for that. The change is a cause only if nothing that
        the table leaves out moves both the input and the target.

        Parameters
        ----------
        column
            The input.
        a, b
            Its values before and after.
        rows
            Those to average over; by default synthetic rows that stand for the training rows.
        level
            The probability that an interval holds.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.contrast("bmi", 25, 30)
        """
        require_number("level", level, 0, 1)
        name, correction = self._encoder.find(column).name, self.fitted.correction
        if rows is None:
            x, weights = self._training.reference, None
            sizes = None if correction is None else correction.sizes
        else:
            table = self._encoder.table(rows, reading)
            answers, x, _, _ = self._ask(table, reading)
            sizes, weights = answers.posterior.sizes, self._encoder.observing.weights(table)
        over = Rows(x, x[:0], weights=weights, sizes=sizes)
        found = contrast(self.fitted.fullest, correction, self._encoder, over, name, (a, b), level)
        if correction is None:
            warn_of_table([_UNCORRECTED])
        elif any(each.name == name for each in correction.entangled):
            warn_of_table([_ENTANGLED.format(name)])
        return found

    def explain(
        self, rows: Any, level: float | None = None, *, reading: Reading | None = None
    ) -> pd.DataFrame:
        """Why each row is predicted as it is: a `baseline`, and each input's Shapley contribution.

        They sum to the predicted mean, or to the probability. They are the model's own, so a warning names
        any input whose `contrast` is much larger.

        Parameters
        ----------
        rows
            A DataFrame, an array or the path of a file.
        level
            If given, each contribution also gets an interval of this probability.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.explain(table.head(3))
        """
        if level is not None:
            require_number("level", level, 0, 1)
        answers, x, _, index = self._ask(rows, reading)
        self._warn_if_understated(self.inputs)
        values = self.fitted.explainer.explain(x, answers.posterior.sizes, level)
        return self._encoder.targets.brief_frame(values, index)

    def interactions(self, level: float = 0.9) -> pd.DataFrame:
        """Pairs among the twelve most relevant inputs, by how strongly they act together.

        A `strength` is the sd that a pair adds beyond its separate effects. A pair is claimed only if its
        `lower` is above zero.

        Parameters
        ----------
        level
            The probability that an interval holds.

        Examples
        --------
        >>> result.interactions().head()
        """
        require_number("level", level, 0, 1)
        names, training = list(self.relevance().index[:MOST_COLUMNS]), self._training
        return interactions(
            self.fitted.functions, self._encoder, training.reference, training.sd, names, level
        )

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

        If the noise is negligible, rows that were tried come last. A warning says if a limit is unlikely to
        be met. A column of predictions whose name is taken gets the prefix `predicted_`.

        Parameters
        ----------
        count
            How many.
        goal
            `maximise`, `minimise`, `learn` or a number to hit.
        candidates
            Rows to choose among. Without them, rows are searched for within the bounds.
        bounds
            Maps inputs to a `(low, high)` or to a list of levels; by default those of the training rows.
        fixed
            Maps inputs to the one value that they must have.
        target
            The goal's target or class, if there are several.
        limits
            Maps other targets to a `(low, high)` that they should stay within.
        seed
            Fixes the random choices.
        reading
            A `Reading`, if a file is ambiguous.

        Examples
        --------
        >>> result.suggest(3, "minimise", bounds={"bmi": (22, 30)}, fixed={"age": 50})
        """
        require_count("count", count, 1, 1000)
        encoder, role = self._encoder, self._encoder.observing.size_role
        known = self._training.reference if self.fitted.rows is None else self.fitted.rows.sample(2000).x
        if texts := [each.name for each in encoder.columns if isinstance(each, Text)]:
            raise InputError(f"suggest cannot search over the free text in {listed(texts)}. Fit without it.")
        aim = Goal.of(goal, target, limits, encoder.targets)
        selector = BatchSelector(
            self._posterior, self.fitted.many_functions[::2], encoder, known, aim
        ).given_training_rows(self.fitted.rows)
        space = DesignSpace.of(encoder, bounds, fixed)
        if self.fitted.rows is None:
            warn_of_table([_UNSEEN_TRIES.format(self._training.rows_file or "its rows")])
        if candidates is None:
            named = {encoder.find(name).name for name in (*(bounds or ()), *(fixed or ()))}
            self._training.require_labels(encoder.inputs.keys() - named, "A search")
            rows = selector.within(space, count, np.random.default_rng(seed))
        else:
            table = encoder.table(candidates, reading)
            absent = {
                encoder.find(name).name: value
                for name, value in (fixed or {}).items()
                if not table.matches(name)
            }
            given = {encoder.find(name).name for name in (*(bounds or ()), *(fixed or ()))}
            space = replace(space, ranges={name: space.ranges[name] for name in given})
            rows = selector.among(replace(table, frame=table.frame.assign(**absent)), space, count)
        if role and not Table(rows).matches(column := getattr(encoder.observing, role)):
            rows = rows.assign(**{column: self._posterior.outcome.size})
        table = Table(rows, reading or Reading())
        predicted = self.predict(table)
        warn_of_table(selector.unmet_limits(encoder.encode(table)[0]))
        while len(taken := predicted.columns.intersection(rows.columns)):
            predicted = predicted.rename(columns={name: f"predicted_{name}" for name in taken})
        return pd.concat([rows, predicted], axis=1)

    def group_effects(self, level: float = 0.9) -> pd.DataFrame:
        """How far each level's predictions lie from those of a typical level.

        The columns are `group`, `level`, `rows`, `mean`, `lower` and `upper`.

        Parameters
        ----------
        level
            The probability that an interval holds.

        Examples
        --------
        >>> clinics = table.assign(clinic=table.index % 15)
        >>> pp.laplace.fit(clinics, "progression", groups="clinic", hidden=()).group_effects()
        """
        require_number("level", level, 0, 1)
        groups = [each.name for each in self._encoder.columns if isinstance(each, Group)]
        self._training.require_labels(groups, "group_effects")
        return self.fitted.group_effects(level)

    def _warn_if_understated(self, inputs: list[str]) -> None:
        if names := [name for name in self.fitted.understated if name in inputs]:
            warn_of_table([_UNDERSTATED.format(listed(names))])
