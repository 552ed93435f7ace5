"""Every option of a fit, with its default, its help and its reader.

The command line's flags and the docstrings' parameters are made from this record. A new option needs its
field and help here, a line in the signatures of `fit` and of the estimators, and its use.
"""

import importlib.util
import inspect
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from enum import StrEnum
from numbers import Real
from typing import Any, Self

from ppl_models.errors import InputError
from ppl_models.options import readers
from ppl_models.options.readers import Bounds, one_of, whole_number

LIKELIHOODS = (
    *("normal", "student", "laplace", "power", "poisson", "negative-binomial"),
    *("gamma", "hurdle", "beta", "binomial", "beta-binomial", "ordinal"),
)
_NAMES = list[str]


class Section(StrEnum):
    """A section of the command line's help. They are shown in this order."""

    MAIN = "Main options"
    COLUMNS = "Columns"
    TARGET = "What the target is"
    STRUCTURE = "Groups and time"
    FILE = "Reading the file"
    RUNNING = "Further options"
    MODEL = "The model, for experts"
    SAMPLING = "Sampling, for experts"


def option(
    default: Any,
    section: Section,
    read: readers.Reader | None = None,
    *,
    flag: Any = str,
    metavar: str | None = None,
    saved: bool = True,
) -> Any:
    """Declare an option.

    `flag` is the type of its flag, or None if it has none, and `metavar` shows how the flag's value is typed.
    An option that changes no result is not `saved`.
    """
    about = {"section": section, "read": read, "flag": flag, "metavar": metavar, "saved": saved}
    return field(default=default, metadata=about)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of one fit, checked before any work is done.

    Parameters
    ----------
    method
        `nuts` samples the posterior. `laplace` approximates it, and is less accurate.
    task
        `regression` or `classification`. To `auto`, text, booleans and two-valued numbers are classes.
    hidden
        The layers' widths, such as `16, 16`. With none, the model is linear.
    likelihood
        `normal`, `student`, `laplace`, `power`, `poisson`, `negative-binomial`, `gamma`, `hurdle`, `beta`,
        `binomial`, `beta-binomial`, `ordinal`. `auto` chooses from the target's values, and says what it
        chose.
    noise
        `constant`, `varying`, or a known sd in the target's units.
    ignore
        Columns to leave out, such as any that are unknown when a prediction is needed.
    categorical
        Columns whose numbers are codes for categories.
    keep
        Columns to use as they are, although they look like identifiers or hold markers such as -9999.
    groups
        One or more columns of patients, sites or the like. Each level gets a partially pooled effect, and
        the checks hold out whole groups of the first column. With `time`, long groups are series.
    time
        A column of dates or numbers. Forecasts start from where each series is, and the checks forecast.
    holidays
        A country's code such as `US`, or a region's such as `GB-SCT`, whose holidays become inputs.
    bounds
        The low and the high value that the target cannot pass. Either may be `None`.
    order
        A rating's levels, lowest first. An ordered Categorical needs none.
    positive
        Of two classes, the one that scores, explanations and contrasts speak of. By default it is 1, true
        or yes, and otherwise the rarer.
    trials
        A column with each row's number of trials. The target counts the successes.
    exposure
        A column, such as years at risk, to which the target's mean is proportional.
    row_weights
        A column with the number of times that each row counts. Weights that are not whole are relative, and
        are scaled to average one.
    event
        A column that is true or 1 where the target was seen, and false or 0 where it is only known to be
        larger. With other values, give a pair: the column, and the value that means seen.
    censored
        A column of `left`, `right` or blank. Target cells such as `<0.5` and `>100` mean the same.
    effort
        `quick`, `standard` or `thorough`.
    chains
        The number of chains. Giving it, `draws`, `tune` or a `start` means plain long NUTS.
    draws
        The number of draws in each chain.
    tune
        The number of tuning steps in each chain.
    start
        `auto` starts short chains along explorers' paths. Long chains start at modes with `laplace`, or
        from the `prior`.
    priors
        Maps hyperparameters' names to a `HalfStudentT`, `LogNormal`, `GammaPrecision` or fixed number.
    monotone
        Maps inputs to `increasing` or `decreasing`. The prediction can then move only that way with each.
    regularisation
        `ard` gives each input a scale, `layer` gives each layer one, and `shared` has one for all weights.
    direct
        Connections from the inputs to the outputs: `none`, `separate` or `coupled`.
    weight_power
        The p of a weight prior exp(-|w|^p), from 1 to 2.
    flexible
        Input warps and heavy-tailed first-layer weights. By default they are on for hidden layers.
    basis
        In place of a network, `polynomial[:degree]`, `radial[:radius]` or `spline[:segments]`.
    reading
        A `Reading`, if a file is ambiguous.
    backend
        `numba` or `jax`.
    cores
        The number of processes; by default one for each core, up to 8.
    scheduler
        The address of a Dask scheduler, or in Python a client.
    progress
        Whether to show it; by default, in a terminal or a notebook.
    resume
        A folder that keeps finished work, from which the same fit carries on. The `fit` command has one
        inside its own folder; delete any other afterwards.
    seed
        Fixes the random choices of the final fit.
    """

    method: str = option("nuts", Section.SAMPLING, one_of("nuts", "laplace"))
    task: str = option("auto", Section.COLUMNS, one_of("auto", "regression", "classification"))
    hidden: str | tuple[int, ...] = option("auto", Section.MODEL, readers.hidden, metavar="WIDTHS|none")
    likelihood: str = option("auto", Section.TARGET, one_of("auto", *LIKELIHOODS))
    noise: str | float = option("auto", Section.MODEL, readers.noise)
    ignore: tuple[str, ...] = option((), Section.COLUMNS, readers.columns, flag=_NAMES)
    categorical: tuple[str, ...] = option((), Section.COLUMNS, readers.columns, flag=_NAMES)
    keep: tuple[str, ...] = option((), Section.COLUMNS, readers.columns, flag=_NAMES)
    groups: str | tuple[str, ...] | None = option(None, Section.STRUCTURE, readers.groups, flag=_NAMES)
    time: str | None = option(None, Section.STRUCTURE)
    holidays: str | None = option(None, Section.STRUCTURE)
    bounds: Bounds | None = option(None, Section.TARGET, readers.bounds, metavar="LOW,HIGH")
    order: tuple[Any, ...] | None = option(None, Section.TARGET, readers.order, flag=_NAMES)
    positive: Any = option(None, Section.TARGET, readers.label)
    trials: str | None = option(None, Section.TARGET, readers.column)
    exposure: str | None = option(None, Section.TARGET, readers.column)
    row_weights: str | None = option(None, Section.TARGET, readers.column)
    event: str | tuple[str, str] | None = option(
        None, Section.TARGET, readers.event, metavar="COLUMN[=VALUE]"
    )
    censored: str | None = option(None, Section.TARGET, readers.column)
    effort: str = option("standard", Section.MAIN, one_of("quick", "standard", "thorough"))
    chains: int | None = option(None, Section.SAMPLING, whole_number(1, 64), flag=int)
    draws: int | None = option(None, Section.SAMPLING, whole_number(4, 100000), flag=int)
    tune: int | None = option(None, Section.SAMPLING, whole_number(1, 100000), flag=int)
    start: str = option("auto", Section.SAMPLING, one_of("auto", "laplace", "prior"))
    priors: Mapping[str, Any] | None = option(None, Section.MODEL, flag=None)
    monotone: Mapping[str, str] | None = option(
        None, Section.MODEL, readers.monotone, flag=_NAMES, metavar="COLUMN=WAY"
    )
    regularisation: str = option("ard", Section.MODEL, one_of("ard", "layer", "shared"))
    direct: str = option("none", Section.MODEL, one_of("none", "separate", "coupled"))
    weight_power: float = option(2.0, Section.MODEL, readers.weight_power, flag=float)
    flexible: bool | None = option(None, Section.MODEL, one_of(True, False, None), flag=bool)
    basis: str | None = option(None, Section.MODEL)
    reading: Any = option(None, Section.FILE, flag=None, saved=False)
    backend: str = option("numba", Section.RUNNING, one_of("numba", "jax"))
    cores: int | None = option(None, Section.RUNNING, flag=int, saved=False)
    scheduler: Any = option(None, Section.RUNNING, saved=False)
    progress: bool | None = option(None, Section.RUNNING, flag=None, saved=False)
    resume: Any = option(None, Section.RUNNING, saved=False)
    seed: int = option(0, Section.RUNNING, whole_number(0, 2**63, False), flag=int)

    def __post_init__(self) -> None:
        for name, each in FIELDS.items():
            if read := each.metadata["read"]:
                object.__setattr__(self, name, read(name, getattr(self, name)))
        if self.trials is not None and self.exposure is not None:
            raise InputError("Give trials or exposure, not both.")
        if self.flexible and self.weight_power != 2:
            raise InputError(
                "flexible gives weights heavy tails of its own; give flexible or weight_power, not both."
            )
        if self.method == "laplace" and self.weight_power != 2:
            raise InputError(
                "The Laplace method needs normal weight priors: |w|^p has no finite curvature at zero. Use"
                " method='nuts', or weight_power=2."
            )
        if self.monotone and ("laplace" in (self.method, self.start) or self.basis is not None):
            raise InputError(
                "monotone holds for every draw of NUTS from a network or a line. The Laplace method and"
                " basis functions cannot keep it, so leave out method, start and basis."
            )
        if self.basis is not None and self.flexible:
            raise InputError("Basis functions take no input warps; give basis or flexible, not both.")
        if self.basis is not None and self.widths:
            raise InputError(
                "Basis functions take the place of hidden layers; give basis or hidden, not both."
            )
        if self.backend == "jax" and importlib.util.find_spec("jax") is None:
            raise InputError("backend='jax' needs JAX: install the `jax` package, or this one's `jax` extra.")

    @classmethod
    def of(cls, given: Mapping[str, Any], allowed: Any = None) -> Self:
        """Check keyword arguments from a user, who may name the `allowed` options, or by default any."""
        allowed = FIELDS if allowed is None else allowed
        if unknown := [name for name in given if name not in allowed]:
            raise InputError(f"There is no option {unknown[0]!r}. The options are {', '.join(allowed)}.")
        return cls(**given)

    @property
    def widths(self) -> tuple[int, ...] | None:
        """The hidden layers that the user asked for, or None if they are to be chosen."""
        return None if isinstance(self.hidden, str) else self.hidden

    @property
    def is_linear(self) -> bool:
        """Whether the user asked for a model that is linear in its weights."""
        return self.hidden == () or self.basis is not None

    @property
    def asks_for_plain_nuts(self) -> bool:
        """Whether the user gave the chains a shape or a start, which leaves the explorers out."""
        return self.start != "auto" or bool(self.chains or self.tune or self.draws)

    def as_saved(self) -> dict[str, Any]:
        """Return the options that repeat the fit, as plain JSON values."""
        saved = {name: getattr(self, name) for name, each in FIELDS.items() if each.metadata["saved"]}
        saved["priors"] = {name: _as_json(prior) for name, prior in (self.priors or {}).items()}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in saved.items()}


def _as_json(prior: Any) -> Any:
    if isinstance(prior, Real):
        return {"value": float(prior), "family": "fixed"}
    return dict(prior) if isinstance(prior, Mapping) else asdict(prior)


FIELDS = {each.name: each for each in fields(Options)}
HELP = {
    name: " ".join(text.split())
    for name, text in re.findall(
        r"^(\w+)\n((?: .*\n?)+)", inspect.cleandoc(Options.__doc__ or ""), re.MULTILINE
    )
}
# Those that say what the columns are. With `hidden` and `basis`, they decide how a table is read.
TABLE_OPTIONS = tuple(
    name
    for name, each in FIELDS.items()
    if each.metadata["section"] in (Section.COLUMNS, Section.TARGET, Section.STRUCTURE, Section.FILE)
)
# Those that `inspect` lists. A linear model changes how columns are encoded, so the last two count.
INSPECT_OPTIONS = (*TABLE_OPTIONS, "hidden", "basis")
