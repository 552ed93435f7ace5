"""A density and a start in; draws and statistics out. A sampler knows nothing of networks."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ppl_models.arrays import Array


@dataclass(frozen=True)
class LogDensity:
    """`function(*arguments, point)` gives a log density and its gradient, as arrays."""

    function: Callable[..., tuple[Any, Array]]
    arguments: tuple[Any, ...] = ()
    numba_type: Any = None  # Of `function`, if compiled code can call it.

    def __call__(self, point: Array) -> tuple[Any, Array]:
        return self.function(*self.arguments, point)


class Start(NamedTuple):
    point: Array
    mean_square: Array | None = None  # Of the gradient, once an explorer has learned it.
    step: float | None = None


class Sample(NamedTuple):
    points: Array  # (chain, draw, coordinate)
    statistics: dict[str, Array]  # Each (chain, draw).
    end: Start  # From which sampling can go on.
    gradients: int


class Sampler(Protocol):
    @property
    def backend(self) -> str:
        """What should compute the density."""

    @property
    def steps(self) -> int: ...

    def sample(self, density: LogDensity, start: Start, seed: int) -> Sample: ...
