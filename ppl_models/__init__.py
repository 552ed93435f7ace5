"""Bayesian neural networks for tables: honest error bars, and a verdict on how far to trust them.

Start with `fit`, which takes a table and the name of the column to predict.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ppl_models import basis, examples, laplace
    from ppl_models.api.comparison import Average, average, compare
    from ppl_models.api.crossvalidation import crossval
    from ppl_models.api.estimators import BNNClassifier, BNNRegressor
    from ppl_models.api.fitting import fit
    from ppl_models.api.inspecting import inspect
    from ppl_models.api.loading import load
    from ppl_models.api.result import Result
    from ppl_models.api.sampled_checks import sampled_evidence
    from ppl_models.errors import InputError, TableWarning
    from ppl_models.files.table import Reading
    from ppl_models.model.hyperpriors import GammaPrecision, HalfStudentT, LogNormal
    from ppl_models.sampling.component import network

# Each name is imported on first use, so that --help and prediction never wait for PyMC or scikit-learn.
_NAMES_BY_MODULE = {
    "api.comparison": ("Average", "average", "compare"),
    "api.crossvalidation": ("crossval",),
    "api.estimators": ("BNNClassifier", "BNNRegressor"),
    "api.fitting": ("fit",),
    "api.inspecting": ("inspect",),
    "api.loading": ("load",),
    "api.result": ("Result",),
    "api.sampled_checks": ("sampled_evidence",),
    "errors": ("InputError", "TableWarning"),
    "files.table": ("Reading",),
    "model.hyperpriors": ("GammaPrecision", "HalfStudentT", "LogNormal"),
    "sampling.component": ("network",),
}
__all__ = sorted(
    ["basis", "examples", "laplace", *(name for names in _NAMES_BY_MODULE.values() for name in names)]
)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("ppl-models")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    return import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return list(__all__)
