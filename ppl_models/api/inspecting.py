"""`inspect` reads a table as `fit` would, and fits nothing."""

from typing import Any

from ppl_models.options import INSPECT_OPTIONS, Options, documented
from ppl_models.tables.dataset import load_dataset
from ppl_models.tables.inspection import Inspection


@documented(*INSPECT_OPTIONS)
def inspect(data: Any, target: Any, **options: Any) -> Inspection:
    """Show how `fit` would read and use each column, with any doubts and hints. It fits nothing.

    Print the result, or call its `to_frame()`. The other options of `fit` are allowed, and change nothing.

    Parameters
    ----------
    data, target
        As in `fit`.

    Examples
    --------
    >>> print(pp.inspect(table, "progression", categorical="sex"))
    """
    return load_dataset(data, target, Options.of(options)).inspection
