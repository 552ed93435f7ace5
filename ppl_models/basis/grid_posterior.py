"""The posterior over every polynomial on a grid of coefficients, updated point by point."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_choice, require_count, require_number
from ppl_models.model.description import Description
from ppl_models.model.hyperpriors import Fixed
from ppl_models.model.network import Network
from ppl_models.model.terms import Layers
from ppl_models.outcomes import Continuous
from ppl_models.outcomes.shapes import SHAPES
from ppl_models.outcomes.warp import Warp
from ppl_models.posterior.ensemble import Ensemble
from ppl_models.posterior.posterior import Posterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CURVES = 20_000_000
_COMPONENTS = 4000


def _numbers(name: str, values: Any) -> Array:
    numbers = pd.to_numeric(np.ravel(values), errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must hold finite numbers.")
    return numbers


@dataclass(frozen=True, eq=False, repr=False)
class GridPosterior:
    """A posterior over y = c0 + c1 x + c2 x^2 + ... + noise, from `grid`.

    `log_probability` has one axis for each coefficient, and `log_evidence` is that of the points so far.

    Examples
    --------
    >>> belief = pp.basis.grid(degree=2)
    """

    values: Array
    log_probability: Array
    likelihood: Literal["normal", "laplace"]
    noise: float
    x: Array
    y: Array
    log_evidence: float

    def update(self, x: Any, y: Any) -> "GridPosterior":
        """A new posterior that has also seen these points.

        Parameters
        ----------
        x, y
            Numbers, or lists of them.

        Examples
        --------
        >>> belief.update([0.0, 1.0], [1.0, 2.5]).entropy
        """
        x, y = _numbers("x", x), _numbers("y", y)
        if len(x) != len(y):
            raise InputError(f"There are {len(x)} values of x but {len(y)} of y.")
        joint, shape = self.log_probability.copy(), SHAPES[self.likelihood]
        for at, observed in zip(x, y, strict=True):
            curves = reduce(np.add.outer, [self.values * at**power for power in range(joint.ndim)])
            joint += shape.log_density(((observed - curves) / self._scale) ** 2, np.zeros(1)) - np.log(
                self._scale
            )
        total = float(special.logsumexp(joint))
        return replace(
            self,
            log_probability=joint - total,
            x=np.append(self.x, x),
            y=np.append(self.y, y),
            log_evidence=self.log_evidence + total,
        )

    def most_probable(self, count: int = 10) -> pd.DataFrame:
        """The likeliest coefficients, with their probabilities.

        Parameters
        ----------
        count
            How many sets.

        Examples
        --------
        >>> belief.update(0.0, 1.0).most_probable(3)
        """
        flat = self.log_probability.ravel()
        require_count("count", count)
        best = np.argpartition(-flat, min(count, len(flat)) - 1)[:count]
        best = best[np.argsort(-flat[best])]
        return pd.DataFrame(self._coefficients(best)).add_prefix("c").assign(probability=np.exp(flat[best]))

    @property
    def entropy(self) -> float:
        """The logarithm of the number of curves that are still in the running, in nats."""
        return float(special.entr(np.exp(self.log_probability)).sum())

    def predict(self, x: Any, level: float = 0.9) -> pd.DataFrame:
        """The columns of any fit's `predict`. Curves of under 1 in 4,000 probability are sampled.

        Parameters
        ----------
        x
            Where to predict.
        level
            The probability that an interval holds.

        Examples
        --------
        >>> belief.predict([0.0, 0.5])
        """
        require_number("level", level, 0, 1)
        x = _numbers("x", x)
        summary = Posterior((self._ensemble,)).summary(
            x ** np.arange(1, self.log_probability.ndim)[:, None], level
        )
        return pd.DataFrame({name: values[0] for name, values in summary.items()}, pd.Index(x, name="x"))

    def plot(self, low: float, high: float, curves: int = 300) -> "Figure":
        """A bundle of curves drawn from the posterior, coloured by their probability.

        Parameters
        ----------
        low, high
            The range of x.
        curves
            How many to draw.

        Examples
        --------
        >>> belief.plot(-2, 2)
        """
        from matplotlib.collections import LineCollection

        from ppl_models.runtime.figures import ShownFigure

        chosen, flat = self._resampled(curves)[0], self.log_probability.ravel()
        chosen, x = chosen[np.argsort(flat[chosen])], np.linspace(low, high, 100)
        heights = np.polynomial.polynomial.polyval(x, self._coefficients(chosen).T)
        lines = LineCollection(
            [np.column_stack([x, y]) for y in heights],
            array=flat[chosen] / np.log(10),
            cmap="viridis_r",
            linewidths=0.8,
            rasterized=True,
        )
        figure = ShownFigure(figsize=(5, 3.4), layout="constrained")
        axes = figure.subplots()
        axes.add_collection(lines)
        axes.plot(self.x, self.y, "o", color="crimson", markersize=4)
        axes.set(xlabel="x", ylabel="y")
        figure.colorbar(lines, label="log10 probability of the curve")
        return figure

    @property
    def _scale(self) -> float:
        return self.noise / np.sqrt(2) if self.likelihood == "laplace" else self.noise

    @cached_property
    def _description(self) -> Description:
        powers = self.log_probability.ndim - 1
        network = Network((Layers(("x",), (0,) * powers, (), 1, regularisation="shared"),))
        return Description(
            network, Continuous(self.likelihood, (Warp(),), (0.0,)), ("y",), (Fixed(1.0), Fixed(self._scale))
        )

    def _coefficients(self, curves: Array) -> Array:
        return self.values[np.transpose(np.unravel_index(curves, self.log_probability.shape))]

    def _resampled(self, count: int) -> tuple[Array, Array]:
        """Return about `count` curves and their shares.

        Probable curves keep their exact share; the rest are drawn, and share what is left.
        """
        probability = np.exp(self.log_probability.ravel())
        heavy = probability >= 1 / count
        light = np.where(heavy, 0, probability)
        draws = int(np.ceil(light.sum() * count))
        drawn = (
            np.random.default_rng(0).choice(len(light), draws, p=light / light.sum())
            if draws
            else np.zeros(0, int)
        )
        return np.append(np.flatnonzero(heavy), drawn), np.append(
            probability[heavy], np.full(draws, light.sum() / max(draws, 1))
        )

    @cached_property
    def _ensemble(self) -> Ensemble:
        curves, share = self._resampled(_COMPONENTS)
        # A network's bias comes last.
        return Ensemble(
            self._description,
            share,
            np.roll(self._coefficients(curves), -1, axis=1),
            np.tile([1.0, self._scale], (len(curves), 1)),
        )


def grid(
    degree: int = 3,
    low: float = -10,
    high: float = 10,
    step: float = 0.5,
    *,
    noise: float = 1.0,
    likelihood: Literal["normal", "laplace"] = "normal",
) -> GridPosterior:
    """Equal belief in every polynomial whose coefficients lie on a grid, as a `GridPosterior`.

    Parameters
    ----------
    degree
        Of the polynomials.
    low, high, step
        Of each coefficient's values.
    noise
        Its sd.
    likelihood
        `normal` or `laplace`.

    Examples
    --------
    >>> pp.basis.grid(degree=1).update(1.0, 2.5).most_probable(3)
    """
    require_count("degree", degree, 1, 20)
    require_number("low", low)
    require_number("high", high, low)
    require_number("step", step, 0)
    require_number("noise", noise, 0)
    require_choice("likelihood", likelihood, ("normal", "laplace"))
    count = int(min((high - low) / step + 1e-9, MOST_CURVES)) + 1
    if count ** (degree + 1) > MOST_CURVES:
        raise InputError(
            f"The grid would have {count ** (degree + 1):,} curves; the limit is {MOST_CURVES:,}. Use a"
            " larger step or a lower degree."
        )
    uniform = np.full((count,) * (degree + 1), -(degree + 1) * np.log(count))
    return GridPosterior(
        low + step * np.arange(count), uniform, likelihood, float(noise), np.zeros(0), np.zeros(0), 0.0
    )
