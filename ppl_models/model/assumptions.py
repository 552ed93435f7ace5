"""The user's choices about the model, checked. Whatever is `auto` is left for selection."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any, get_args

import numpy as np

from ppl_models.errors import InputError, require_choice, require_count, require_number
from ppl_models.model.hyperpriors import Fixed, Hyperprior
from ppl_models.model.network import MOST_WEIGHTS
from ppl_models.model.recipe import Layout, Recipe
from ppl_models.model.terms.base import REGULARISATIONS
from ppl_models.model.terms.direct import DIRECT_CONNECTIONS
from ppl_models.outcomes import CLASSES, LIKELIHOODS, OUTCOMES, Request
from ppl_models.outcomes.requests import Bounds, read_bounds, request_for
from ppl_models.rows import Rows

DEFAULT_HIDDEN = (16, 16)
_FEW_GROUPS = 500
_MOST_FIRST_LAYER_WEIGHTS = 16_000  # So that `auto` stays within the limit on the widest table.


def read_hidden(hidden: Any) -> tuple[int, ...] | None:
    """Widths, or None for auto."""
    if isinstance(hidden, str):
        text = hidden.strip().lower()
        if text == "auto":
            return None
        if text in ("none", "()", "", "0"):
            return ()
        if not re.fullmatch(r"[(\[]?\d{1,9}(\s*[,x ]\s*\d{1,9})*,?[)\]]?", text):
            raise InputError(f"hidden must be auto, none, or widths such as 16,16; got {hidden!r}.")
        hidden = [int(width) for width in re.findall(r"\d+", text)]
    widths = () if hidden is None else tuple(hidden) if isinstance(hidden, Iterable) else (hidden,)
    for width in widths:
        require_count("Each width in hidden", width, 1, MOST_WEIGHTS)
    return tuple(map(int, widths))


def read_priors(priors: Mapping[str, Any] | None) -> dict[str, Hyperprior]:
    if not isinstance(priors, Mapping | None):
        raise InputError(f"priors must map names to hyperpriors or fixed values; got {priors!r}.")
    priors = {name: _from_fields(prior) for name, prior in (priors or {}).items()}
    for name, prior in priors.items():
        if not isinstance(prior, Hyperprior | Real):
            raise InputError(
                f"The prior {name!r} must be a HalfStudentT, LogNormal or GammaPrecision, or a fixed number."
            )
    return {
        name: prior if isinstance(prior, Hyperprior) else Fixed(float(prior))
        for name, prior in priors.items()
    }


def _from_fields(prior: Any) -> Any:
    """A prior as `Result.options` gives it."""
    if isinstance(prior, Mapping):
        for kind in get_args(Hyperprior):
            if prior.get("family") == kind.family and len(prior) == len(fields(kind)):
                return kind(*(prior.get(each.name) for each in fields(kind) if each.init))
    return prior


def _read_noise(noise: Any) -> str | float:
    if isinstance(noise, str) and noise in ("auto", "constant", "varying"):
        return noise
    try:
        require_number("noise", float(noise), 0)
    except (TypeError, ValueError):
        raise InputError(
            f"noise must be auto, constant, varying or a known sd above 0; got {noise!r}."
        ) from None
    return float(noise)


def _describes_groups(layout: Layout, rows: Rows) -> bool:
    """Whether an input is constant within a few groups. ARD would leave its effect to the groups' own."""
    if rows.groups is None or not layout.groups or rows.groups.max() >= _FEW_GROUPS:
        return False
    _, first, which = np.unique(rows.groups, return_index=True, return_inverse=True)
    x = np.delete(rows.x, layout.groups, axis=0)
    return bool(np.any((x == x[:, first[which]]).all(axis=1) & (np.ptp(x, axis=1) > 0)))


@dataclass(frozen=True)
class Assumptions:
    hidden: tuple[int, ...] | None = None
    likelihood: str = "auto"
    noise: str | float = "auto"
    regularisation: str = "ard"
    direct: str = "none"
    weight_power: float = 2.0
    priors: Mapping[str, Hyperprior] = field(default_factory=dict)
    flexible: bool | None = None
    bounds: Bounds | None = None

    @classmethod
    def of(
        cls,
        hidden: Any,
        likelihood: str,
        noise: Any,
        regularisation: str,
        direct: str,
        weight_power: float,
        priors: Any,
        flexible: bool | None = False,
        bounds: Any = None,
    ) -> "Assumptions":
        require_choice("likelihood", likelihood, ("auto", *LIKELIHOODS))
        require_choice("regularisation", regularisation, REGULARISATIONS)
        require_choice("direct", direct, DIRECT_CONNECTIONS)
        if not (isinstance(weight_power, Real) and 1 <= weight_power <= 2):
            raise InputError(f"weight_power must be from 1 to 2; got {weight_power!r}.")
        require_choice("flexible", flexible, (True, False, None))
        if flexible and weight_power != 2:
            raise InputError(
                "flexible gives weights heavy tails of its own; give flexible or weight_power, not both."
            )
        noise = _read_noise(noise)
        if likelihood != "auto":
            LIKELIHOODS[likelihood].require_noise(likelihood, noise)
        return cls(
            read_hidden(hidden),
            likelihood,
            noise,
            regularisation,
            direct,
            float(weight_power),
            read_priors(priors),
            None if flexible is None else bool(flexible),
            read_bounds(bounds),
        )

    def _request(self, layout: Layout, rows: Rows) -> Request:
        if not layout.labels:
            request = request_for(self.likelihood, self.bounds, layout.size_role, rows, layout.targets)
            OUTCOMES[request.family].require_noise(request.family, self.noise)
            return request
        if (
            self.likelihood not in ("auto", "normal", "ordinal")
            or self.noise not in ("auto", "constant")
            or self.bounds
        ):
            raise InputError(
                f"{layout.targets[0]!r} holds classes, so likelihood, noise and bounds do not apply. If it"
                " holds numbers, give task='regression'."
            )
        return Request("ordinal" if layout.ordered and len(layout.labels) > 2 else CLASSES)

    def plain_recipe(self, layout: Layout, rows: Rows, hidden: tuple[int, ...] = DEFAULT_HIDDEN) -> Recipe:
        """With the plainest choice for everything that is `auto`."""
        request = self._request(layout, rows)
        first = min(hidden[0], _MOST_FIRST_LAYER_WEIGHTS // len(layout.column_of_feature))
        hidden = (first, *hidden[1:]) if self.hidden is None else self.hidden
        recipe = Recipe(
            hidden=hidden,
            flexible=bool(hidden) and self.weight_power == 2 if self.flexible is None else self.flexible,
            noise="constant" if self.noise == "auto" else self.noise,
            regularisation=self.regularisation,
            direct=self.direct,
            weight_power=self.weight_power,
            priors=self.priors,
        )
        if recipe.flexible and recipe.direct == "none" and _describes_groups(layout, rows):
            recipe = replace(recipe, direct="separate")
        return recipe.asking(request).floored(rows.repeated().y)

    def fullest(self, base: Recipe) -> Recipe:
        """The model with the most hyperparameters that `auto` could choose."""
        if self.hidden is None and base.hidden:
            base = replace(base, hidden=(1, 1))
        if base.outcome.noise_can_vary and self.likelihood == "auto":
            base = replace(base, family="student")
        return (
            replace(base, noise="varying") if base.outcome.noise_can_vary and self.noise == "auto" else base
        )
