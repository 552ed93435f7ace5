"""From a few choices and the observed targets to a full Description."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ppl_models.arrays import Array
from ppl_models.errors import InputError
from ppl_models.model.description import Description, hyperparameter_names
from ppl_models.model.hyperpriors import Fixed, HalfStudentT, Hyperprior
from ppl_models.model.network import Network
from ppl_models.model.terms import Basis, Blueprint
from ppl_models.model.terms.base import NOISE_CLASS, USUAL_RAMPS
from ppl_models.outcomes import OUTCOMES, Outcome, Request, learn_outcome
from ppl_models.outcomes.continuous import LEAST_NOISE
from ppl_models.rows import Rows
from ppl_models.timeline import Timeline

_NOISE_PRIOR = HalfStudentT(3, 0.5)


@dataclass(frozen=True)
class Layout:
    """What a model needs to know of a table."""

    columns: tuple[str, ...]
    column_of_feature: tuple[int, ...]
    targets: tuple[str, ...]
    labels: tuple[str, ...] = ()
    ordered: bool = False
    size_role: str = ""  # exposure or trials, if rows have a size.
    groups: tuple[int, ...] = ()  # These three are as in a Blueprint.
    time: int | None = None
    categories: tuple[tuple[int, Array], ...] = ()
    timeline: Timeline | None = None
    holidays: tuple[tuple[int, ...], ...] = ()
    monotone: tuple[tuple[int, int], ...] = ()  # As in a Description.
    unwarped: tuple[int, ...] = ()

    @property
    def has_series(self) -> bool:
        """Whether the rows are many series."""
        return self.timeline is not None and bool(self.timeline.series)


@dataclass(frozen=True)
class Recipe(Request):
    """The choices from which a model is described for any rows of one table."""

    hidden: tuple[int, ...] = (16, 16)
    regularisation: str = "ard"
    direct: str = "none"
    weight_power: float = 2.0
    flexible: bool = False
    ramps: int = USUAL_RAMPS  # These two are as in a Blueprint.
    channels: int = 1
    basis: Basis | None = None
    blocks: bool = True
    constrained: bool = True  # Whether it keeps to any monotone inputs.
    own_noises: bool = False  # Series have noises of their own sizes, even in the plain model.
    priors: Mapping[str, Any] = field(default_factory=dict)
    target_weights: tuple[float, ...] = ()  # As in a Description.

    @property
    def outcome(self) -> type[Outcome]:
        """The kind of outcome that it asks for."""
        return OUTCOMES[self.family]

    @property
    def fixes_noise(self) -> bool:
        """Whether the user has given the noise's size."""
        return not isinstance(self.noise, str) or isinstance(self.priors.get("noise"), Fixed)

    @property
    def shares_scales(self) -> bool:
        """Whether one more scale multiplies those of the inputs, and one those of the warps.

        A user's prior on an input's scale must mean what it says, so nothing then multiplies it.
        """
        kinds = {name.partition(":")[0] for name in self.priors}
        return (
            self.flexible
            and self.regularisation == "ard"
            and kinds.isdisjoint(("input", "inputs", "warp", "scales"))
        )

    def for_laplace(self) -> "Recipe":
        """Return a copy without what a Gaussian cannot follow: weights with a corner or a sign."""
        return replace(self, weight_power=2.0, constrained=False)

    def plain(self) -> "Recipe":
        """Return a copy with normal priors, no warps and constant noise."""
        noise = "constant" if self.noise == "varying" and not self.own_noises else self.noise
        return replace(self.for_laplace(), flexible=False, noise=noise)

    def floored(self, y: Array, typical: Array | None = None) -> "Recipe":
        """Return a copy with the noise floors that these targets call for."""
        return replace(self, floor=self.outcome.floor_for(self, y, typical))


def describe(recipe: Recipe, layout: Layout, rows: Rows) -> Description:
    """Return the recipe's model of these rows: its network, its outcome and its hyperpriors."""
    fixed = [
        recipe.fixes_noise or isinstance(recipe.priors.get(f"noise:{name}"), Fixed) for name in layout.targets
    ]
    floors = recipe.floor or (LEAST_NOISE,) * len(fixed)
    request = replace(
        recipe, floor=tuple(0.0 if is_fixed else floor for floor, is_fixed in zip(floors, fixed, strict=True))
    )
    outcome = learn_outcome(request, rows, layout.labels or layout.targets)
    repeated = rows.repeated()
    blueprint = Blueprint(
        columns=layout.columns,
        column_of_feature=layout.column_of_feature,
        hidden=recipe.hidden,
        outputs=outcome.outputs,
        noise_outputs=outcome.noise_outputs,
        regularisation=recipe.regularisation,
        direct=recipe.direct,
        basis=recipe.basis,
        flexible=recipe.flexible,
        ramps=recipe.ramps,
        channels=recipe.channels if recipe.hidden else 1,
        shared_scales=recipe.shares_scales,
        x=repeated.x,
        groups=layout.groups,
        time=layout.time if recipe.basis is None else None,
        timeline=layout.timeline,
        linked=outcome.linked(repeated) if layout.has_series and rows.censoring is None else None,
        categories=layout.categories,
        holidays=layout.holidays,
        unwarped=layout.unwarped,
        monotone=tuple(feature for feature, _ in layout.monotone),
        blocks=recipe.blocks,
    )
    network = Network.of(blueprint)
    overrides = dict(recipe.priors)
    if not isinstance(recipe.noise, str):
        known = zip(layout.targets, outcome.noise_of_sd(recipe.noise), strict=True)
        overrides |= {f"noise:{target}": value for target, value in known}
    names = hyperparameter_names(network, outcome, layout.targets)
    priors = choose_priors(names, overrides, outcome.tail_prior_scale)
    # Without hidden layers the targets share no weights, so no evidence is counted twice.
    target_weights = recipe.target_weights if recipe.hidden else ()
    monotone = layout.monotone if recipe.constrained else ()
    return Description(
        network, outcome, layout.targets, priors, recipe.weight_power, target_weights, monotone
    )


def choose_priors(
    names: list[str], overrides: Mapping[str, Any], tail: float | None = None
) -> tuple[Hyperprior, ...]:
    """Return the hyperprior of each name.

    The most specific override wins: a full name, then its kind (input, noise, tail), then `scales`.
    """
    priors = []
    for name in names:
        keys = prior_keys(name)
        prior = next((overrides[key] for key in keys if key in overrides), _default_prior(keys, tail))
        priors.append(prior if isinstance(prior, Hyperprior) else Fixed(prior))
    return tuple(priors)


def prior_keys(name: str) -> list[str]:
    """Return the keys of `priors` that reach a hyperparameter, the most specific first."""
    kind = name.partition(":")[0]
    if kind in ("noise", "tail", "group", "shift", "drift", "holiday") or kind.endswith("_wobble"):
        return [name, kind]
    return [name, kind, "inputs", "scales"] if kind == "input" else [name, kind, "scales"]


def require_known_priors(names: list[str], overrides: Mapping[str, Any]) -> None:
    """Refuse a key of `priors` that reaches no hyperparameter."""
    known = dict.fromkeys(key for name in names for key in prior_keys(name))
    for key in overrides:
        if key not in known:
            raise InputError(f"The model has no prior named {key!r}. It has: {', '.join(known)}.")


def _default_prior(keys: list[str], tail: float | None) -> Hyperprior:
    if "noise" in keys or NOISE_CLASS in keys:
        return _NOISE_PRIOR
    return HalfStudentT(3, tail if "tail" in keys and tail else 1.0)
