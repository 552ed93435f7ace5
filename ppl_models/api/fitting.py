"""`fit` takes a table and returns a checked result."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from ppl_models.api.result import Result
from ppl_models.files.table import Reading
from ppl_models.fitting.running import run_fit
from ppl_models.options import Options, documented


@documented()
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
    monotone: Mapping[str, str] | None = None,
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

    Examples
    --------
    >>> import ppl_models as pp
    >>> table = pp.examples.load("diabetes")
    >>> result = pp.fit(table, "progression", effort="quick")
    >>> print(result.verdict.explain())
    >>> result.predict(table.head())
    """
    options = {name: value for name, value in locals().items() if name not in ("data", "target")}
    result = Result(run_fit(data, target, Options(**options)))
    if result.partial:
        warnings.warn(result.verdict.reasons[0], stacklevel=2)
    return result
