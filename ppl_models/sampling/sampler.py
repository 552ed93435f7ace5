"""A density and a start in; draws and statistics out. A sampler knows nothing of networks."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ppl_models.arrays import Array

BUILDING = threading.Lock()  # Of graphs: PyTensor's settings are global, and Dask workers have threads.


class Easing(NamedTuple):
    """Two ways to make a likelihood easier, while an explorer warms up."""

    blur: float = 0.0  # Further noise, in sds of the target, if the outcome has such noise.
    power: float = 1.0  # To which the likelihood is raised.


@dataclass(frozen=True)
class LogDensity:
    """A log prior plus the log likelihood of some rows, with its gradient.

    `function(point, batch, easing)` scales the likelihood of a batch of row numbers up to that of all the
    rows. With no batch it takes them all.
    """

    function: Callable[[Array, Array | None, Easing], tuple[float, Array]]
    rows: int = 1
    matrices: Sequence[Array] = ()  # Each holds the positions of coordinates that form a matrix.

    def __call__(
        self, point: Array, batch: Array | None = None, easing: Easing = Easing()
    ) -> tuple[float, Array]:
        return self.function(point, batch, easing)


class Sample(NamedTuple):
    """What a sampler returns."""

    points: Array  # (chain, draw, coordinate)
    statistics: dict[str, Array]  # Each (chain, draw).
    gradients: int  # Of a batch or of all the rows.
    state: Any = None  # From which the same sampler can go on, if it can.


class Sampler(Protocol):
    """What the rounds of sampling ask of a sampler."""

    @property
    def backend(self) -> str:
        """The backend that should compute the density."""

    @property
    def steps(self) -> int:
        """The amount of work that the progress bar counts."""

    def sample(self, density: LogDensity, start: Any, seed: int) -> Sample:
        """Sample the density from a point, or from the `state` of an earlier sample."""
