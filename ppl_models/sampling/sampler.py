"""A density and a start in; draws and statistics out. A sampler knows nothing of networks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ppl_models.arrays import Array


@dataclass(frozen=True)
class LogDensity:
    """A log density and its gradient, which `function(*arguments, point)` gives as arrays."""

    function: Callable[..., tuple[Any, Array]]
    arguments: tuple[Any, ...] = ()
    numba_type: Any = None  # Of `function`, if compiled code can call it.

    def __call__(self, point: Array) -> tuple[Any, Array]:
        return self.function(*self.arguments, point)


class Start(NamedTuple):
    """A point to sample from, with any tuning that an earlier round learned."""

    point: Array
    mean_square: Array | None = None  # Of the gradient, once an explorer has learned it.
    step: float | None = None


class Sample(NamedTuple):
    """What a sampler returns."""

    points: Array  # (chain, draw, coordinate)
    statistics: dict[str, Array]  # Each (chain, draw).
    end: Start  # From which sampling can go on.
    gradients: int


class Sampler(Protocol):
    """What the rounds of sampling ask of a sampler."""

    @property
    def backend(self) -> str:
        """The backend that should compute the density."""

    @property
    def steps(self) -> int:
        """The amount of work that the progress bar counts."""

    def sample(self, density: LogDensity, start: Start, seed: int) -> Sample:
        """Sample the density from the start."""
