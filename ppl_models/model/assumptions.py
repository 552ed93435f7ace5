"""The plainest model that the user's options allow. Whatever is `auto` is left for selection."""

from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Real
from typing import Any, get_args

import numpy as np

from ppl_models.errors import InputError
from ppl_models.model.hyperpriors import Fixed, Hyperprior
from ppl_models.model.recipe import Layout, Recipe
from ppl_models.options import Options
from ppl_models.outcomes.recognition import with_most_hyperparameters
from ppl_models.outcomes.requests import request_for_classes, request_for_numbers
from ppl_models.rows import Rows
from ppl_models.tuning import Capacity

DEFAULT_HIDDEN = (16, 16)
_FEW_GROUPS = 500
_MOST_FIRST_LAYER_WEIGHTS = 16_000  # So that `auto` stays within the limit on the widest table.


def read_priors(priors: Any) -> dict[str, Hyperprior]:
    """Return the user's `priors` as hyperpriors, by name."""
    if not isinstance(priors, Mapping | None):
        raise InputError(f"priors must map names to hyperpriors or fixed values; got {priors!r}.")
    return {name: _read_prior(name, prior) for name, prior in (priors or {}).items()}


def _read_prior(name: str, prior: Any) -> Hyperprior:
    if isinstance(prior, Hyperprior):
        return prior
    if isinstance(prior, Real):
        return Fixed(float(prior))
    for kind in get_args(Hyperprior):  # `Result.options` gives a prior by its fields.
        if (
            isinstance(prior, Mapping)
            and prior.get("family") == kind.family
            and len(prior) == len(fields(kind))
        ):
            return kind(*(prior.get(each.name) for each in fields(kind) if each.init))
    raise InputError(
        f"The prior {name!r} must be a HalfStudentT, LogNormal or GammaPrecision, or a fixed number."
    )


def plain_recipe(
    options: Options, layout: Layout, rows: Rows, hidden: tuple[int, ...] = DEFAULT_HIDDEN
) -> Recipe:
    """Return the recipe with the plainest choice for all that is `auto`, and `hidden` if the layers are."""
    if layout.labels:
        request = request_for_classes(options, layout.targets[0], layout.ordered and len(layout.labels) > 2)
    else:
        request = request_for_numbers(options, layout.size_role, rows, layout.targets)
    hidden = widths(options, layout, hidden)
    flexible = options.flexible
    if flexible is None:
        flexible = bool(hidden) and options.weight_power == 2
    recipe = Recipe(
        hidden=hidden,
        flexible=flexible,
        noise="constant" if options.noise == "auto" else options.noise,
        regularisation=options.regularisation,
        direct=options.direct,
        weight_power=options.weight_power,
        priors=read_priors(options.priors),
    )
    if flexible and recipe.direct == "none" and _describes_groups(layout, rows):
        recipe = replace(recipe, direct="separate")
    return recipe.with_outcome_of(request).floored(rows.repeated().y)


def widths(options: Options, layout: Layout, hidden: tuple[int, ...]) -> tuple[int, ...]:
    """Return the user's hidden layers, or else these, narrowed for a very wide table."""
    first = min(hidden[0], _MOST_FIRST_LAYER_WEIGHTS // len(layout.column_of_feature))
    return (first, *hidden[1:]) if options.widths is None else options.widths


def at_capacity(recipe: Recipe, capacity: Capacity, options: Options, layout: Layout) -> Recipe:
    """Return the recipe with a network of this capacity, unless the user gave its widths."""
    if options.widths is not None:
        return recipe
    hidden = widths(options, layout, capacity.hidden)
    return replace(recipe, hidden=hidden, ramps=capacity.ramps, channels=capacity.channels)


def _describes_groups(layout: Layout, rows: Rows) -> bool:
    """Return whether an input is constant within a few groups.

    ARD would leave its effect to the groups' own.
    """
    if rows.groups is None or not layout.groups or rows.groups.max() >= _FEW_GROUPS:
        return False
    _, first, which = np.unique(rows.groups, return_index=True, return_inverse=True)
    x = np.delete(rows.x, layout.groups, axis=0)
    return bool(np.any((x == x[:, first[which]]).all(axis=1) & (np.ptp(x, axis=1) > 0)))


def fullest_recipe(options: Options, base: Recipe) -> Recipe:
    """Return the model with the most hyperparameters that `auto` could choose."""
    return with_most_hyperparameters(options, base)
