"""Opening a saved model of either kind."""

import os
import warnings
from typing import Any

from ppl_models.api.comparison import Average
from ppl_models.api.result import Result
from ppl_models.saving.names import model_file
from ppl_models.saving.record import FitRecord
from ppl_models.saving.store import load_record


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved `Result` or `Average`, from this release or an earlier one.

    Parameters
    ----------
    path
        The file that `save` wrote, or the folder that the `fit` command did. Its file of rows is opened too,
        if that is beside it.

    Examples
    --------
    >>> pp.load(result.save("model.nc")).predict(table.head())
    """
    record = load_record(model_file(path))
    if not isinstance(record, FitRecord):
        return Average(record)
    if record.checks is None:
        warnings.warn(f"{path} is a partial fit: it was interrupted, and has not been checked.", stacklevel=2)
    return Result(record)
