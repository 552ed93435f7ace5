"""Actions of least expected cost."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from ppl_models.arrays import Array
from ppl_models.errors import InputError, require_number
from ppl_models.files.reading import read_table
from ppl_models.files.text import listed, tidy
from ppl_models.outcomes.mixture import Mixture
from ppl_models.tables.columns import match_labels
from ppl_models.tables.numbers import read_numbers

REFER = "refer"


def risk(costs: Array, probabilities: Array, aversion: float) -> Array:
    """Return the expected cost over the first axis, or log E exp(aversion * cost) / aversion."""
    if aversion == 0:
        return (costs * probabilities).sum(axis=0)
    if np.isinf(aversion):
        return np.where(probabilities > 0, costs, -np.inf).max(axis=0)
    return special.logsumexp(aversion * costs, axis=0, b=probabilities) / aversion


def cost_matrix(
    costs: Any, labels: tuple[str, ...], typed_labels: Array, refer: float | None
) -> tuple[list[Any], Array]:
    """Return actions, and their costs as (action, true class)."""
    if isinstance(costs, str | os.PathLike):
        table = read_table(costs, wanted=labels)
        names = list(table.frame.columns[1:])
        costs = pd.DataFrame(
            {name: read_numbers(table, name)[0] for name in names},
            index=table.frame.iloc[:, 0].map(tidy).to_list(),
        )
    elif isinstance(costs, Mapping):
        costs = pd.DataFrame.from_dict(dict(costs), orient="index")
    actions = typed_labels.tolist()
    if isinstance(costs, pd.DataFrame):
        positions = match_labels([tidy(name) for name in costs.columns], labels)
        if sorted(positions) != list(range(len(labels))):
            raise InputError(
                f"The costs need one column for each true class, {listed(labels)}; they have"
                f" {listed(costs.columns)}."
            )
        actions, costs = list(costs.index), costs.iloc[:, np.argsort(positions)]
    try:
        matrix = 1 - np.eye(len(labels)) if costs is None else np.array(costs, float)
    except (TypeError, ValueError):
        raise InputError(
            "The costs must be numbers, with a row for each action and a column for each true class."
        ) from None
    if not actions or matrix.shape != (len(actions), len(labels)) or not np.isfinite(matrix).all():
        raise InputError(
            f"The costs need a finite number for every action and each of the classes {listed(labels)}."
        )
    if refer is None:
        return actions, matrix
    if REFER in actions:
        raise InputError(f"An action is already named {REFER!r}; give its costs in the matrix instead.")
    return [*actions, REFER], np.vstack([matrix, np.full(len(labels), refer)])


def choose_class_action(matrix: Array, probabilities: Array, aversion: float) -> tuple[Array, Array]:
    """Return each row's best action, by position, and its expected cost."""
    best = np.array([risk(costs[:, None], probabilities, aversion) for costs in matrix]).argmin(axis=0)
    return best, (matrix[best].T * probabilities).sum(axis=0)


def choose_quantile(mixture: Mixture, over: float, under: float) -> tuple[Array, Array]:
    """Return the newsvendor's answer, for costs per unit of guessing too high and too low."""
    action = mixture.quantile(under / (over + under))
    values, probabilities = mixture.outcomes()
    costs = np.where(action > values, over * (action - values), under * (values - action))
    return action, risk(costs, probabilities, 0)


def choose_number(
    mixture: Mixture, cost: Callable[[Array, Array], Array], actions: Array | None, aversion: float
) -> tuple[Array, Array]:
    """Return each row's best action and its expected cost, among `actions` or else among the outcomes."""
    values, probabilities = mixture.outcomes()
    offered = values if actions is None else np.repeat(actions[:, None], values.shape[1], axis=1)
    risks, expected = np.empty((2, *offered.shape))
    for position, action in enumerate(offered):
        costs = np.broadcast_to(cost(*np.broadcast_arrays(action, values)), values.shape)
        if not np.isfinite(costs).all():
            raise InputError("The cost function returned a value that is not finite.")
        risks[position] = risk(costs, probabilities, aversion)
        expected[position] = risk(costs, probabilities, 0)
    best = risks.argmin(axis=0), np.arange(values.shape[1])
    return offered[best], expected[best]


def number_rule(
    costs: Any, over: float | None, under: float | None, actions: Any, aversion: float
) -> Callable[[Mixture], tuple[Array, Array]]:
    """Check the costs, and return the function that finds a mixture's best action and expected cost."""
    if callable(costs) and over is None and under is None:
        offered = None if actions is None else pd.to_numeric(np.ravel(actions), errors="coerce").astype(float)
        if offered is not None and not (offered.size and np.isfinite(offered).all()):
            raise InputError("actions must be a list of finite numbers.")
        return lambda mixture: choose_number(mixture, costs, offered, aversion)
    if costs is not None or actions is not None or over is None or under is None:
        raise InputError(
            "For a numeric target give both over and under, or else costs(action, outcome) as a function."
        )
    if aversion:
        raise InputError(
            "risk_aversion needs bounded costs, and over and under are unbounded. Give a cost function."
        )
    require_number("over", over, 0)
    require_number("under", under, 0)
    return lambda mixture: choose_quantile(mixture, over, under)
