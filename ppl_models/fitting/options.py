"""The options of a fit, checked before any work is done."""

import importlib.util
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ppl_models.basis.choosing import read_basis
from ppl_models.errors import InputError, require_choice, require_count
from ppl_models.fitting.effort import EFFORTS
from ppl_models.model.assumptions import Assumptions
from ppl_models.tables.dataset import Roles


@dataclass(frozen=True)
class Options:
    method: str
    assumed: Assumptions
    roles: Roles
    basis: str | None
    effort: str
    chains: int | None
    draws: int | None
    tune: int | None
    start: str
    backend: str
    seed: int

    def __post_init__(self) -> None:
        require_choice("method", self.method, ("nuts", "laplace"))
        require_choice("effort", self.effort, EFFORTS)
        require_choice("start", self.start, ("auto", "laplace", "prior"))
        require_choice("backend", self.backend, ("numba", "jax"))
        require_count("seed", self.seed, 0, 2**63)
        for name, least, most in (("chains", 1, 64), ("draws", 4, 100_000), ("tune", 1, 100_000)):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name), least, most)
        if self.backend == "jax" and importlib.util.find_spec("jax") is None:
            raise InputError("backend='jax' needs JAX: install the `jax` package, or this one's `jax` extra.")
        if self.method == "laplace" and self.assumed.weight_power != 2:
            raise InputError(
                "The Laplace method needs normal weight priors: |w|^p has no finite curvature at zero. Use"
                " method='nuts', or weight_power=2."
            )
        if self.basis is not None:
            if self.assumed.flexible:
                raise InputError("Basis functions take no input warps; give basis or flexible, not both.")
            read_basis(self.basis)
            if self.assumed.hidden:
                raise InputError(
                    "Basis functions take the place of hidden layers; give basis or hidden, not both."
                )

    def as_given(self) -> dict[str, Any]:
        """Under the names of `fit`'s arguments, as plain JSON values."""
        options = (
            {name: value for name, value in vars(self).items() if name not in ("assumed", "roles")}
            | asdict(self.assumed)
            | asdict(self.roles)
        )
        options["hidden"] = "auto" if self.assumed.hidden is None else self.assumed.hidden
        return {name: _as_json(value) for name, value in options.items()}


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    return value.item() if isinstance(value, np.generic) else value
