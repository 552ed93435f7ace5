"""`fit`: a table in, a checked result out."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from ppl_models.api.result import Result
from ppl_models.errors import InputError
from ppl_models.files.table import Reading
from ppl_models.fitting.options import Options
from ppl_models.fitting.plan import Plan
from ppl_models.fitting.stages import carry_out
from ppl_models.model.assumptions import Assumptions
from ppl_models.runtime.progress import Progress
from ppl_models.runtime.workers import open_workers
from ppl_models.saving.record import FitRecord
from ppl_models.saving.unfinished import Unfinished
from ppl_models.tables.dataset import Dataset, Roles, load_dataset

_SMALL, _SMALL_IF_LINEAR = 150, 5000  # Target values; such a job ends before workers could start.


def fit(
    data: Any,
    target: Any,
    *,
    method: str = "nuts",
    task: str = "auto",
    hidden: Any = "auto",
    likelihood: str = "auto",
    noise: str | float = "auto",
    ignore: Any = (),
    categorical: Any = (),
    keep: Any = (),
    groups: Any = None,
    time: str | None = None,
    holidays: str | None = None,
    bounds: Any = None,
    order: Any = None,
    positive: Any = None,
    trials: str | None = None,
    exposure: str | None = None,
    row_weights: str | None = None,
    event: Any = None,
    censored: str | None = None,
    effort: str = "standard",
    chains: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    start: str = "auto",
    priors: Mapping[str, Any] | None = None,
    regularisation: str = "ard",
    direct: str = "none",
    weight_power: float = 2.0,
    flexible: bool | None = None,
    basis: str | None = None,
    reading: Reading | None = None,
    backend: str = "numba",
    cores: int | None = None,
    scheduler: Any = None,
    progress: bool | None = None,
    resume: str | os.PathLike[str] | None = None,
    seed: int = 0,
) -> Result:
    """Fit a Bayesian neural network to a table, check it, and return a `Result`.

    Only `data` and `target` are needed. After Ctrl-C the result holds what had finished, and `result.partial`
    is true.

    Parameters
    ----------
    data
        A DataFrame of pandas, Polars or Arrow, an array, or the path of a CSV, Excel, Parquet, Feather or
        JSON lines file.
    target
        The column to predict, a list of them, or the values themselves.
    method
        `nuts` samples the posterior. `laplace` approximates it, and is less accurate.
    task
        `regression` or `classification`. To `auto`, text, booleans and two-valued numbers are classes.
    hidden
        The layers' widths, such as `(16, 16)`, or `()` for a linear model.
    likelihood
        `normal`, `student`, `laplace`, `power`, `poisson`, `negative-binomial`, `gamma`, `hurdle`, `beta`,
        `binomial`, `beta-binomial` or `ordinal`. `auto` chooses from the target's values, and says what it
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
        One or more columns of patients, sites or the like. Each level gets a partially pooled effect, and the
        checks hold out whole groups of the first column.
    time
        A column of dates or numbers. It gets a trend, and the checks forecast.
    holidays
        A country's code such as `US`, or a region's such as `GB-SCT`, whose holidays become inputs.
    bounds
        `(low, high)` that the target cannot pass. Either may be `None`.
    order
        A rating's levels, lowest first. An ordered Categorical needs none.
    positive
        Of two classes, the one that scores, explanations and contrasts speak of. By default it is 1, true or
        yes, and otherwise the rarer.
    trials
        A column with each row's number of trials. The target counts the successes.
    exposure
        A column, such as years at risk, to which the target's mean is proportional.
    row_weights
        A column with the number of times that each row counts. Weights that are not whole are relative, and
        are scaled to average one.
    event
        A column that is true or 1 where the target was seen, and false or 0 where it is only known to be
        larger. With other values, give the column and the one that means seen, as in `("status", "Dead")`.
    censored
        A column of `left`, `right` or blank. Target cells such as `<0.5` and `>100` mean the same.
    effort
        `quick`, `standard` or `thorough`.
    chains, draws, tune
        The trace's shape. Giving one turns adaptive effort off.
    start
        `auto` starts short chains along explorers' paths. Long chains start at modes with `laplace`, or from
        the `prior`.
    priors
        Maps hyperparameters' names to a `HalfStudentT`, a `LogNormal`, a `GammaPrecision` or a fixed number.
    regularisation
        `ard` gives each input a scale, `layer` gives each layer one, and `shared` has one for all weights.
    direct
        Connections from the inputs to the outputs: `none`, `separate` or `coupled`.
    weight_power
        The p of a weight prior exp(-|w|^p), from 1 to 2.
    flexible
        Input warps and heavy-tailed first-layer weights. `None` turns them on for hidden layers.
    basis
        In place of a network, `polynomial[:degree]`, `radial[:radius]` or `spline[:segments]`.
    reading
        A `Reading`, if a file is ambiguous.
    backend
        `numba` or `jax`.
    cores
        The number of processes; by default one for each core, up to 8.
    scheduler
        The address of a Dask scheduler, or a client.
    progress
        Whether to show it; by default, in a terminal or a notebook.
    resume
        A folder that keeps finished work. The same call then carries on from it. Delete it afterwards.
    seed
        Fixes the random choices of the final fit.

    Examples
    --------
    >>> import ppl_models as pp
    >>> table = pp.examples.load("diabetes")
    >>> result = pp.fit(table, "progression", effort="quick")
    >>> print(result.verdict.explain())
    >>> result.predict(table.head())
    """
    result = Result(run(**locals()))
    if result.partial:
        warnings.warn(result.verdict.reasons[0], stacklevel=2)
    return result


DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(fit).parameters.items()
    if parameter.kind is parameter.KEYWORD_ONLY
}


def read_options(arguments: Mapping[str, Any]) -> Options:
    for name in arguments.keys() - DEFAULTS.keys():
        raise InputError(f"There is no option {name!r}. The options are {', '.join(DEFAULTS)}.")

    def pick(names: str) -> dict[str, Any]:
        return {name: arguments.get(name, DEFAULTS[name]) for name in names.split()}

    return Options(
        assumed=Assumptions.of(
            **pick("hidden likelihood noise regularisation direct weight_power priors flexible bounds")
        ),
        roles=Roles.of(
            **pick(
                "task ignore categorical keep groups time holidays order trials exposure row_weights"
                " event censored positive"
            )
        ),
        **pick("method basis effort chains draws tune start backend seed"),
    )


def read_dataset(data: Any, target: Any, options: Options, reading: Reading | None) -> Dataset:
    return load_dataset(
        data,
        target,
        options.roles,
        reading,
        unskew=options.assumed.hidden != () and options.basis is None,
        ordinal=options.assumed.likelihood == "ordinal",
        pooling=options.basis is None,
        bounds=options.assumed.bounds,
    )


def run(
    data: Any,
    target: Any,
    checked: bool = True,
    keep_unfinished: Callable[[FitRecord], None] | None = None,
    **arguments: Any,
) -> FitRecord:
    options, progress = read_options(arguments), Progress(arguments.get("progress"))
    with progress.timed("Reading"):
        dataset = read_dataset(data, target, options, arguments.get("reading"))
    dataset.inspection.warn()
    linear = options.assumed.hidden == () or options.basis is not None
    small = options.method == "laplace" and dataset.rows.y.size < (_SMALL_IF_LINEAR if linear else _SMALL)
    with open_workers(arguments.get("cores"), arguments.get("scheduler"), small) as workers:
        plan = Plan.of(dataset, options)
        if (folder := arguments.get("resume")) is not None:
            workers.shelf = Unfinished(
                folder, plan.rows, (options.as_given(), plan.layout, plan.budget, checked)
            )
        return carry_out(plan, workers, progress, checked, keep_unfinished)
