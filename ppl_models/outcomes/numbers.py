"""What all numeric outcomes share. Each adds its density, and its part of a predictive mixture."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.outcomes.base import Outcome
from ppl_models.outcomes.count_mixture import CountMixture
from ppl_models.outcomes.forecast import NumberForecast
from ppl_models.outcomes.mixture import Mixture
from ppl_models.outcomes.parts import Part
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rounding import coarse, rounded_range
from ppl_models.rows import Rows

LOG_MEAN_LIMIT = 15.0
_LOG_MEAN_NODES = np.linspace(-4, 4, 25)
# Of one table's values. Its ends are rounded, since each is one row's value.
_STATISTICS: dict[str, Any] = {
    "mean": np.mean,
    "sd": np.std,
    "minimum": lambda values: rounded_range(values)[0],
    "maximum": lambda values: rounded_range(values)[1],
}


class Numbers(Outcome):
    """An outcome whose targets are numbers, and whose predictions are mixtures of `Part`s."""

    kind = "numbers"
    gap_unit, close_gap = "predictive sd", 0.5

    @property
    @abstractmethod
    def targets(self) -> int:
        """The number of targets."""

    @property
    def outputs(self) -> int:
        return self.targets + self.noise_outputs

    @abstractmethod
    def part(self, components: Components, target: int) -> Part:
        """Return these components' terms of one target's `mixture`."""

    def mixtures(self, mixture: Sequence[Components]) -> list[Mixture]:
        """Return each target's predictive distribution."""
        return [
            (CountMixture if self.discrete else Mixture)(
                [cast(Numbers, each.outcome).part(each, target) for each in mixture]
            )
            for target in range(self.targets)
        ]

    def responses(self, components: Components) -> Array:
        return np.stack([self.part(components, at).moments()[0][0] for at in range(self.targets)], axis=1)

    def moments(self, mixture: Sequence[Components]) -> Array:
        return np.stack([each.moments for each in self.mixtures(mixture)], axis=1)

    def forecast(
        self, mixture: Sequence[Components], rows: Rows, level: float, rng: np.random.Generator
    ) -> NumberForecast:
        ends, by_target = ((1 - level) / 2, (1 + level) / 2), []
        for target, (each, y) in enumerate(zip(self.mixtures(mixture), rows.y, strict=True)):
            logs, pit = each.log_density(y), each.pit(y, rng)
            if rows.censoring is not None:  # The PIT is drawn from the part of its range that is left open.
                side = rows.censoring[target]
                logs = np.where(side == 0, logs, each.log_beyond(y, side))
                pit = pit + side * rng.uniform(0, 1, len(y)) * np.where(side > 0, 1 - pit, pit)
            by_target.append([logs, *each.moments[:2], *map(each.quantile, ends), pit])
        return NumberForecast(
            rows.y, *np.stack(by_target, axis=1), weights=rows.weights, censoring=rows.censoring
        )

    def observed_and_sd(self, y: Array, moments: Array) -> tuple[Array, Array]:
        return y, moments[1]

    def statistics(self, tables: Array, responses: Sequence[str]) -> dict[str, Array]:
        return {
            f"{name} of {target!r}": np.array(list(map(statistic, tables[:, at])))
            for at, target in enumerate(responses)
            for name, statistic in _STATISTICS.items()
        }

    def gaps(self, ours: Array, theirs: Array) -> Array:
        return (ours[0] - theirs[0]) / np.sqrt((ours[1] ** 2 + theirs[1] ** 2) / 2)

    def ratios(self, ours: Array, theirs: Array) -> list[float]:
        above, below = (
            np.array([sd, mean_sd, np.sqrt(np.maximum(sd**2 - mean_sd**2, 1e-300))])
            for _, sd, mean_sd in (ours, theirs)
        )
        return np.median(above / (below + 1e-300), axis=(1, 2)).tolist()


def require_values(allowed: Array, need: str, rows: Rows, targets: Sequence[str]) -> None:
    """Raise an error that names the first value which is not allowed.

    `allowed` is (target, row), and `need` says what the likelihood needs.
    """
    if not allowed.all():
        target, row = np.argwhere(~allowed)[0]
        raise InputError(
            f"{need}, and {targets[target]!r} is {rows.y[target, row]:g} in row {rows.number(row)}."
        )


def log_link(f: Array) -> Array:
    """Return exp(f), within limits that keep it finite."""
    return np.exp(np.clip(f, -LOG_MEAN_LIMIT, LOG_MEAN_LIMIT))


def logit_link(f: Array) -> Array:
    """Return 1 / (1 + exp(-f)), within those limits."""
    return 1 / (1 + log_link(-f))


def output_nodes(components: Components, output: int) -> tuple[Array, Array]:
    """Return values and shares, (node, component, row).

    Nodes integrate over a Gaussian member's uncertainty.
    """
    f, share = components.f[None, :, output], components.share[None]
    if components.covariance is not None:
        nodes = _LOG_MEAN_NODES[:, None, None]
        f, share = f + nodes * np.sqrt(components.variance(output)), share * special.softmax(-(nodes**2) / 2)
    return f, share


def typical_size(rows: Rows) -> float:
    """Return the median exposure or number of trials, rounded."""
    return 1.0 if rows.sizes is None else coarse(np.quantile(rows.sizes, 0.5, method="higher"))


def typical_rates(request: Request, rows: Rows) -> Array:
    """Return each target's mean for a row of size 1."""
    return np.array([values.mean() for values in request.inside(rows.y)]) / rows.units.mean()


def diagonal_roots(information: Array, f: Array) -> Array:
    """Return the information's roots for outputs that are independent of each other."""
    return np.eye(len(f))[:, :, None] * np.broadcast_to(np.sqrt(information), f.shape)
