"""Draws as a DataTree that ArviZ takes as it is."""

from typing import Any

import numpy as np
import xarray as xr

from ppl_models.arrays import Array, random_rows
from ppl_models.model.hyperpriors import by_family
from ppl_models.rows import Rows
from ppl_models.sampling.draws import Draws

MOST_TRACED_ROWS = 5000
_PREDICTED_ROWS = 20
_SAMPLE = ("chain", "draw")
_PYMC_NAMES = {
    "depth": "tree_depth",
    "maxdepth_reached": "reached_max_treedepth",
    "logp": "lp",
    "mean_tree_accept": "acceptance_rate",
}


def build_trace(draws: Draws, rows: Rows | None, labels: tuple[str, ...]) -> xr.DataTree:
    """Return the draws as ArviZ's groups, with the figures for single rows if there are rows."""
    groups = draw_groups(draws)
    if rows is not None:
        of_rows = row_groups(draws, rows, labels)
        groups |= of_rows | {"posterior": groups["posterior"].assign(of_rows["posterior"])}
    return xr.DataTree.from_dict(groups)


def _sample_coordinates(draws: Draws) -> dict[str, Array]:
    return {name: np.arange(size) for name, size in zip(_SAMPLE, draws.shape, strict=True)}


def draw_groups(draws: Draws) -> dict[str, xr.Dataset]:
    """Return the groups that say nothing of any row."""
    description, outcome, sample = draws.description, draws.description.outcome, _sample_coordinates(draws)
    scale, noise, tail = (draws.hyper[..., part] for part in description.hyper_slices.values())
    raw = description.to_raw(draws.weights, draws.hyper).astype(draws.weights.dtype)
    variables = {
        "weight_value": ((*_SAMPLE, "weight"), draws.weights),
        "weight_raw": ((*_SAMPLE, "weight"), raw),
        "scale": ((*_SAMPLE, "weight_class"), scale),
    }
    variables |= {
        name: ((*_SAMPLE, dimension), values)
        for name, dimension, values in (("noise", "target", noise), ("tail", outcome.tail_dimension, tail))
        if values.size
    }
    variables |= _by_family(draws)
    coords = {
        "weight": np.arange(raw.shape[-1]),
        "weight_class": list(description.network.classes),
        "target": list(description.targets),
    }
    if tail.size:
        coords[outcome.tail_dimension] = outcome.tail_labels(description.targets)
    return {
        "posterior": xr.Dataset(variables, sample | coords),
        "sample_stats": xr.Dataset(
            {_PYMC_NAMES.get(name, name): (_SAMPLE, values) for name, values in draws.statistics.items()},
            sample,
        ),
        "log_prior": xr.Dataset({"hyperparameters": (_SAMPLE, draws.log_hyperprior())}, sample),
    }


def _by_family(draws: Draws) -> dict[str, Any]:
    """Return the model's own variables, where it has several families of prior or one on a precision."""
    variables = {}
    for name, part in draws.description.hyper_slices.items():
        families = by_family(draws.description.priors[part])
        if len(families) > 1 or "gamma_precision" in families:
            for family, at in families.items():
                values = draws.hyper[..., part][..., at] ** (-2 if family == "gamma_precision" else 1)
                if family != "fixed":
                    variables[f"{name}_{family}"] = (*_SAMPLE, f"{name}_{family}_dim_0"), values
    return variables


def row_groups(draws: Draws, rows: Rows, labels: tuple[str, ...]) -> dict[str, xr.Dataset]:
    """Return the figures for single rows."""
    sample, shown = _sample_coordinates(draws), random_rows(len(rows), _PREDICTED_ROWS)
    response = {"response": list(labels or draws.description.targets), "predicted_row": shown}
    predicted = xr.DataArray(draws.responses(rows.x[:, shown]), sample | response, (*_SAMPLE, *response))
    kept, ensemble, rng = random_rows(len(rows), MOST_TRACED_ROWS), draws.ensemble, np.random.default_rng(0)
    rows = rows.take(kept)
    y, description, inputs = rows.y, draws.description, ensemble.inputs(rows.x)
    outcome = description.outcome.sized(rows.sizes)
    pairs = zip(description.network.run_each(ensemble.weights, inputs), ensemble.hyper, strict=True)
    replicas = np.array([outcome.draw(f, *description.split(hyper)[1:], rng) for f, hyper in pairs])
    cells = {"target": list(draws.description.targets), "row": kept}
    observed = xr.Dataset({"y": (tuple(cells), y.astype(replicas.dtype))}, cells)
    replicated = xr.Dataset(
        {"y": ((*_SAMPLE, *cells), replicas.reshape(*draws.shape, *y.shape))}, sample | cells
    )
    if len(y) == 1:
        observed, replicated = observed.squeeze("target", drop=True), replicated.squeeze("target", drop=True)
    log_likelihood = xr.Dataset(
        {"y": ((*_SAMPLE, "row"), draws.log_likelihood(rows))}, sample | {"row": kept}
    )
    x = inputs.stacked().astype(np.float32)
    constant = xr.Dataset({"x": (("feature", "row"), x)}, {"row": kept})
    if rows.sizes is not None:
        constant[draws.description.outcome.size_role] = "row", rows.sizes
    return {
        "posterior": xr.Dataset({"prediction": predicted}),
        "observed_data": observed,
        "constant_data": constant,
        "posterior_predictive": replicated,
        "log_likelihood": log_likelihood,
    }
