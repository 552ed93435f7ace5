"""`fit`: a table in, a checked result out."""

import inspect
import os
import warnings
from collections.abc import Mapping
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
from ppl_models.tables.dataset import Roles, load_dataset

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
    trials: str | None = None,
    exposure: str | None = None,
    row_weights: str | None = None,
    event: str | None = None,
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
    """Fit a Bayesian neural network to a DataFrame, an array or a file, and check it.

    `target` names one column or several, or holds the values. Nothing else is needed; docs/reference.md
    explains each option. After Ctrl-C the result holds what had finished, and `result.partial` is true.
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
                " event censored"
            )
        ),
        **pick("method basis effort chains draws tune start backend seed"),
    )


def run(data: Any, target: Any, checked: bool = True, **arguments: Any) -> FitRecord:
    options, progress = read_options(arguments), Progress(arguments.get("progress"))
    with progress.timed("Reading"):
        dataset = load_dataset(
            data,
            target,
            options.roles,
            arguments.get("reading"),
            unskew=options.assumed.hidden != () and options.basis is None,
            ordinal=options.assumed.likelihood == "ordinal",
            pooling=options.basis is None,
        )
    dataset.inspection.warn()
    linear = options.assumed.hidden == () or options.basis is not None
    small = options.method == "laplace" and dataset.rows.y.size < (_SMALL_IF_LINEAR if linear else _SMALL)
    with open_workers(arguments.get("cores"), arguments.get("scheduler"), small) as workers:
        plan = Plan.of(dataset, options)
        if (folder := arguments.get("resume")) is not None:
            workers.shelf = Unfinished(
                folder, plan.rows, (options.as_given(), plan.layout, plan.budget, checked)
            )
        return carry_out(plan, workers, progress, checked)
