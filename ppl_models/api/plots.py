"""Each of the report's figures, as a method."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ppl_models.report.fit_view import FitView

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plots:
    """The report's figures as methods, each of which returns a Matplotlib figure."""

    @property
    def _view(self) -> FitView:
        raise NotImplementedError

    def plot_predictions(self, target: str | None = None) -> "Figure":
        """Held-out predictions against observations, with intervals.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_predictions()
        """
        return self._plot("predictions", target)

    def plot_residuals(self, target: str | None = None) -> "Figure":
        """Held-out errors against predictions.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_residuals()
        """
        return self._plot("residuals", target)

    def plot_calibration(self, target: str | None = None) -> "Figure":
        """Coverage of intervals, or a classifier's reliability curve.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_calibration()
        """
        return self._plot("calibration", target)

    def plot_pit(self, target: str | None = None) -> "Figure":
        """Where held-out values fall within their predictions. It is flat if those are honest.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_pit()
        """
        return self._plot("pit", target)

    def plot_distribution(self, target: str | None = None) -> "Figure":
        """The share of rows above each value, predicted and observed; for lifetimes, the survival curve.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_distribution()
        """
        return self._plot("distribution", target)

    def plot_lift(self) -> "Figure":
        """How many of a class are found by taking the likeliest rows first.

        Examples
        --------
        >>> classes = pp.fit(pp.examples.load("iris"), "species", method="laplace", hidden=())
        >>> classes.plot_lift()
        """
        return self._plot("lift")

    def plot_explanation(self, row: Any, target: Any = None) -> "Figure":
        """One row's contributions, from the baseline to its prediction.

        Parameters
        ----------
        row
            A table of one row.
        target
            Which target or class, if there are several.

        Examples
        --------
        >>> result.plot_explanation(table.head(1))
        """
        return self._plot("explanation", row, target)

    def plot_interaction(
        self, first: str | None = None, second: str | None = None, target: str | None = None
    ) -> "Figure":
        """One input's effect at several values of another.

        Parameters
        ----------
        first, second
            The inputs; by default the strongest pair.
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_interaction("bmi", "s5")
        """
        return self._plot("interaction", first, second, target)

    def plot_suggestions(self, suggested: pd.DataFrame, target: str | None = None) -> "Figure":
        """The predictions for suggested rows, beside the training rows' targets.

        Parameters
        ----------
        suggested
            What `suggest` gave.
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_suggestions(result.suggest(3, "minimise", table))
        """
        return self._plot("suggestions", suggested, target)

    def plot_groups(self, column: str | None = None) -> "Figure":
        """The levels' effects in order, with intervals.

        Parameters
        ----------
        column
            The groups' column; by default the first.

        Examples
        --------
        >>> clinics = table.assign(clinic=table.index % 15)
        >>> grouped = pp.fit(clinics, "progression", groups="clinic", method="laplace", hidden=())
        >>> grouped.plot_groups()
        """
        return self._plot("groups", column)

    def plot_series(self, target: str | None = None) -> "Figure":
        """The target over time, with forecasts from rolling origins and their bands.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> weekly = table.assign(week=table.index)
        >>> pp.fit(weekly, "progression", time="week", method="laplace", hidden=()).plot_series()
        """
        return self._plot("series", target)

    def plot_relevance(self) -> "Figure":
        """Each input's effect, by both methods.

        Examples
        --------
        >>> result.plot_relevance()
        """
        return self._plot("relevance")

    def plot_effect(self, column: str, target: str | None = None) -> "Figure":
        """The average prediction as one input varies.

        Parameters
        ----------
        column
            The input.
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_effect("bmi")
        """
        return self._plot("effect", column, target)

    def plot_fit(self, target: str | None = None) -> "Figure":
        """The curve with bands for one input; contours for the two most relevant otherwise.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_fit()
        """
        return self._plot("fitted", target)

    def plot_prior(self, target: str | None = None) -> "Figure":
        """Functions drawn from the prior, along the most relevant input.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_prior()
        """
        return self._plot("prior", target)

    def plot_moderation(self) -> "Figure":
        """A classifier's probabilities, with and without the uncertainty of its weights.

        Examples
        --------
        >>> classes = pp.fit(pp.examples.load("iris"), "species", method="laplace", hidden=())
        >>> classes.plot_moderation()
        """
        return self._plot("moderation")

    def plot_cross_check(self, target: str | None = None) -> "Figure":
        """The predictions of NUTS against those of the Laplace method.

        Parameters
        ----------
        target
            Which one, if there are several.

        Examples
        --------
        >>> result.plot_cross_check()
        """
        return self._plot("cross_check", target)

    def plot_chains(self) -> "Figure":
        """Whether the chains agree, draw by draw.

        Examples
        --------
        >>> result.plot_chains()
        """
        return self._plot("chains")

    def plot_candidates(self) -> "Figure":
        """The models that were tried, by evidence and held-out score.

        Examples
        --------
        >>> result.plot_candidates()
        """
        return self._plot("candidates")

    def _plot(self, name: str, *arguments: Any) -> "Figure":
        from ppl_models.report.figures import draw

        return draw(name, self._view, *arguments).figure
