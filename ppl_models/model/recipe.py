"""From a few choices and the observed targets to a full Description."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.model.description import Description, hyperparameter_names
from ppl_models.model.expansion import Expansion
from ppl_models.model.hyperpriors import Fixed, HalfStudentT, Hyperprior
from ppl_models.model.likelihoods import Classes, Continuous, Counts, Likelihood
from ppl_models.model.network import NOISE_CLASS, Network
from ppl_models.model.warp import Warp, learn_warp

COUNT_FAMILIES = ("poisson", "negative-binomial")
MOST_WEIGHTS = 20_000
LEAST_NOISE = 1e-4  # Of the target's sd: single-precision layers resolve no less.
_FLOOR_SHARE = 0.02  # Of the typical residual: repeated rows would pull varying noise lower still.


@dataclass(frozen=True)
class Layout:
    """What a model needs to know of a table."""

    columns: tuple[str, ...]
    column_of_feature: tuple[int, ...]
    targets: tuple[str, ...]
    classes: int = 0


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (16, 16)
    family: str = "normal"
    noise: str | float = "constant"  # constant, varying, or a known sd in the target's units
    logarithmic: tuple[int, ...] = ()  # Positions of the targets that are taken on a log scale.
    regularisation: str = "ard"
    direct: str = "none"
    weight_power: float = 2.0
    floor: tuple[float, ...] = ()
    expansion: Expansion | None = None
    priors: Mapping[str, Any] = field(default_factory=dict)


def describe(recipe: Recipe, layout: Layout, y: Array) -> Description:
    continuous = not layout.classes and recipe.family not in COUNT_FAMILIES
    warps = _warps(recipe, y) if continuous else (Warp(),) * len(y)
    likelihood = _likelihood(recipe, layout, y)
    groups = recipe.expansion.groups() if recipe.expansion else (layout.columns, layout.column_of_feature)
    noise_outputs = len(y) if continuous and recipe.noise == "varying" else 0
    network = Network(
        *groups, recipe.hidden, likelihood.outputs, noise_outputs, recipe.regularisation, recipe.direct
    )
    require_affordable(network)
    overrides = dict(recipe.priors)
    if continuous and not isinstance(recipe.noise, str):
        # Laplace noise is the one known-sd family whose scale is not its sd.
        scale = recipe.noise / np.sqrt(2) if recipe.family == "laplace" else recipe.noise
        overrides |= {
            f"noise:{name}": scale / warp.scale for name, warp in zip(layout.targets, warps, strict=True)
        }
    priors = choose_priors(
        hyperparameter_names(network, likelihood, layout.targets), overrides, likelihood.family
    )
    return Description(
        network, likelihood, layout.targets, warps, priors, recipe.weight_power, recipe.expansion
    )


def _warps(recipe: Recipe, y: Array) -> tuple[Warp, ...]:
    return tuple(learn_warp(values, index in recipe.logarithmic) for index, values in enumerate(y))


def floored(recipe: Recipe, layout: Layout, y: Array, typical: Array | None = None) -> Recipe:
    """Floor the noise where it could collapse onto repeated values: when it varies or has heavy tails.

    The floor is the sd of rounding. `typical` is the sd of each target's held-out residuals in the model's
    units, where known: values on an exact grid are not rounded, and then the residuals are the smaller.
    """
    if (
        layout.classes
        or recipe.family in COUNT_FAMILIES
        or (recipe.family == "normal" and recipe.noise != "varying")
    ):
        return replace(recipe, floor=())
    floor = np.array([rounding_sd(values, warp) for values, warp in zip(y, _warps(recipe, y), strict=True)])
    if typical is not None:
        floor = np.clip(
            floor * np.minimum(typical / np.maximum(floor, 1e-300), 1) ** 2,
            _FLOOR_SHARE * typical,
            0.6 * typical,
        )
    return replace(recipe, floor=tuple(np.maximum(floor, LEAST_NOISE).tolist()))


def require_affordable(network: Network) -> None:
    if network.size > MOST_WEIGHTS:
        raise InputError(
            f"The network would have {network.size:,} weights; the limit is {MOST_WEIGHTS:,}. "
            "Use narrower hidden layers or ignore some columns."
        )


def _likelihood(recipe: Recipe, layout: Layout, y: Array) -> Likelihood:
    family: Any = recipe.family
    if layout.classes:
        counts = np.bincount(y[0].astype(int), minlength=layout.classes)
        return Classes(
            "bernoulli" if layout.classes == 2 else "categorical", tuple((counts / counts.sum()).tolist())
        )
    if family in COUNT_FAMILIES:
        for name, values in zip(layout.targets, y, strict=True):
            if not is_count(values):
                raise InputError(
                    f"The {family} likelihood needs whole numbers from 0 up, and {name!r} has others."
                )
        return Counts(family, tuple(np.maximum(y.mean(axis=1), 1e-3).tolist()))
    known = not isinstance(recipe.noise, str) or isinstance(recipe.priors.get("noise"), Fixed)
    floor = (0.0,) * len(y) if known else recipe.floor or (LEAST_NOISE,) * len(y)
    return Continuous(family, floor, recipe.noise == "varying")


def choose_priors(names: list[str], overrides: Mapping[str, Any], family: str = "") -> tuple[Hyperprior, ...]:
    """The most specific override wins: a full name, then its kind (input, noise, tail), then `scales`."""
    priors = []
    for name in names:
        keys = prior_keys(name)
        prior = next((overrides[key] for key in keys if key in overrides), _default_prior(keys, family))
        priors.append(prior if isinstance(prior, Hyperprior) else Fixed(prior))
    return tuple(priors)


def prior_keys(name: str) -> list[str]:
    kind = name.partition(":")[0]
    return [name, kind] + ["inputs"] * (kind == "input") + ["scales"] * (kind not in ("noise", "tail"))


def require_known_priors(names: list[str], overrides: Mapping[str, Any]) -> None:
    known = dict.fromkeys(key for name in names for key in prior_keys(name))
    for key in overrides:
        if key not in known:
            raise InputError(f"The model has no prior named {key!r}. It has: {', '.join(known)}.")


def _default_prior(keys: list[str], family: str) -> Hyperprior:
    if "noise" in keys or NOISE_CLASS in keys:
        return HalfStudentT(3, 0.5)
    return HalfStudentT(3, 0.25 if "tail" in keys and family == "student" else 1.0)


def is_count(values: Array) -> bool:
    return bool(np.all((values >= 0) & (values == np.round(values))))


def is_skewed_positive(values: Array) -> bool:
    """True when logarithms would make the values clearly more symmetric."""
    if values.min() <= 0:
        return False
    skew, log_skew = (np.mean(((v - v.mean()) / v.std()) ** 3) for v in (values, np.log(values)))
    return bool(skew > 1 and abs(log_skew) < skew / 1.5)


def rounding_sd(values: Array, warp: Warp) -> float:
    """The sd, in the model's units, of rounding to the step on which the values lie."""
    levels = np.unique(values)
    if len(levels) < 2:
        return 0.0
    step = np.quantile(np.diff(levels), 0.25) if len(levels) < len(values) * 0.9 else np.diff(levels).min()
    return float(step / np.sqrt(12) / warp.stretch(warp.to_model(np.median(values))))
