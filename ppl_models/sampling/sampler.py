"""A density and a start in; draws and statistics out. A sampler knows nothing of networks."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ppl_models.arrays import Array

type Density = Callable[[Array], tuple[float, Array]]  # A log density and its gradient.


class Sample(NamedTuple):
    points: Array  # (draw, coordinate)
    statistics: dict[str, Array]  # Each (draw,).


class Sampler(Protocol):
    @property
    def backend(self) -> str:
        """What should compute the density."""

    @property
    def steps(self) -> int: ...

    def sample(self, density: Density, start: Array, seed: int, report: Callable[[int], None]) -> Sample:
        """`report` is told how many of the `steps` are done."""
