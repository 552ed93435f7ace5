"""The hierarchical network as one part of a user's own PyMC model."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
from pymc.data import MinibatchOp
from pytensor.graph.basic import Variable
from pytensor.graph.replace import clone_replace
from pytensor.graph.traversal import ancestors

from ppl_models.errors import InputError, require_count
from ppl_models.model.assumptions import read_priors
from ppl_models.model.network import Network
from ppl_models.model.recipe import choose_priors, require_known_priors
from ppl_models.model.terms import Blueprint
from ppl_models.options import Options
from ppl_models.sampling import terms
from ppl_models.sampling.ops import by_kernels
from ppl_models.sampling.priors import weights


def network(
    name: str,
    X: Any,
    hidden: Any = (16,),
    *,
    outputs: int = 1,
    dims: Any = None,
    priors: Mapping[str, Any] | None = None,
    regularisation: str = "ard",
    direct: str = "none",
    flexible: bool = False,
    standardise: bool = True,
    tuned: bool = True,
) -> Any:
    """Add a network to the enclosing `pm.Model`, and return its values: (row,), or (row, output).

    The prior expects outputs of about unit size.

    Parameters
    ----------
    name
        Of the values, and the prefix of the network's variables.
    X
        (row, column): numbers, which become `pm.Data` named `<name>_X`, or a tensor such as your own
        `pm.Data`.
    hidden, priors, regularisation, direct, flexible
        As in `fit`.
    outputs
        The number of values for each row.
    dims
        The values' dimensions in the model.
    standardise
        Centre and scale `X` by its present values.
    tuned
        Give `False` for a backend other than Numba.

    Examples
    --------
    >>> import pymc as pm
    >>> with pm.Model():
    ...     f = pp.network("f", table[["bmi", "s5"]], hidden=(8,))
    ...     pm.Bernoulli("high", logit_p=f, observed=table["progression"] > 200)
    """
    model = pm.modelcontext(None)
    widths = Options(hidden=hidden, regularisation=regularisation, direct=direct, flexible=flexible).widths
    priors = read_priors(priors)
    require_count("outputs", outputs)
    if widths is None:
        raise InputError("pp.network needs widths for hidden, such as (16,).")
    tensor: Any = X if isinstance(X, Variable) else pm.Data(f"{name}_X", _numbers(X))
    tensor = tensor[:, None] if tensor.ndim == 1 else tensor
    latent = not set(model.free_RVs).isdisjoint(ancestors([tensor]))
    values = _numbers(pm.draw(tensor, random_seed=0) if latent else _unbatched(tensor).eval())
    columns = tuple(map(str, getattr(X, "columns", [f"x{index}" for index in range(values.shape[1])])))
    if standardise and not latent:
        centre, sd = values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)
        tensor, values = (tensor - centre) / sd, (values - centre) / sd
    blueprint = Blueprint(
        columns=columns,
        column_of_feature=tuple(range(len(columns))),
        hidden=widths,
        outputs=outputs,
        regularisation=regularisation,
        direct=direct,
        flexible=flexible,
        x=values.reshape(len(values), -1).T,
    )
    shape = Network.of(blueprint)
    require_known_priors(list(shape.classes), priors)
    drawn = weights(shape, choose_priors(list(shape.classes), priors), 2.0, f"{name}_")
    prepared = terms.prepare(shape, tensor.T)
    f = by_kernels(shape, drawn, prepared) if tuned and not latent else terms.outputs(shape, drawn, prepared)
    return pm.Deterministic(name, f[0] if outputs == 1 else f.T, dims=dims)


def _unbatched(tensor: Any) -> Any:
    """Return the tensor on the whole data, where it reads a pm.Minibatch."""
    batches = [each for each in ancestors([tensor]) if each.owner and isinstance(each.owner.op, MinibatchOp)]
    whole = {each: each.owner.inputs[each.index] for each in batches}
    return whole[tensor] if tensor in whole else clone_replace(tensor, whole, rebuild_strict=False)


def _numbers(X: Any) -> Any:
    try:
        values = np.asarray(X, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold numbers; encode text columns first ({error}).") from None
    if values.ndim not in (1, 2) or not values.size or not np.isfinite(values).all():
        raise InputError("X must be (row, column), with no blank or infinite value.")
    return values
