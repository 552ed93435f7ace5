"""Change over time that no input explains: a line, a random walk, and wobbles that come and go.

Time runs from 0 to 1 over the training rows. The walk and the wobbles are sums of cosines, which are nearly
orthogonal there, and so easy to sample. Past the data the line goes on, the walk stays where it ended, the
wobbles fade, and `variance_beyond` gives what new steps and wobbles add.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint
from ppl_models.model.terms.lookup import Lookup

CELLS = 256  # Over the training rows, and as many again on either side. Values between are interpolated.
_BANDS = (4, 16, 48, 112)  # Of the wobbles, in half waves over the training rows.
_WALK_WAVES, _TIMES_PER_WAVE = 20, 3
_FADING = 2.0
_STEP = 2.0**-9  # In sds of the times: the ends of their span are rounded to it.


@dataclass(frozen=True, eq=False)
class Trend(Lookup):
    """A function of time that adds to the outputs."""

    start: float
    span: float
    waves: int  # The most that the distinct times resolve.

    @classmethod
    def all_of(cls, blueprint: Blueprint) -> list[Self]:
        if blueprint.time is None or blueprint.x is None or blueprint.has_paths:
            return []
        times, width = np.unique(blueprint.x[blueprint.time]), blueprint.outputs - blueprint.noise_outputs
        # Outwards, and finely, since a forecast's uncertainty grows from the end of the span.
        start, end = np.floor(times[0] / _STEP) * _STEP, np.ceil(times[-1] / _STEP) * _STEP
        extent = float(start), float(end - start) or 1.0, max(len(times) // _TIMES_PER_WAVE, 3)
        return [cls(blueprint.column(blueprint.time), blueprint.time, width, *extent)]

    @property
    def takes_feature(self) -> bool:
        """False: the layers see the time too, so that a weekly pattern or a patient's course can change."""
        return False

    @property
    def notes(self) -> list[str]:
        return [f"over the span of {self.column}, a line rises by trend and a random walk moves by drift"]

    @cached_property
    def _parts(self) -> dict[str, tuple[Array, Array]]:
        """For each kind of scale, its cosines' half waves and their sizes."""
        walk = np.arange(1, min(_WALK_WAVES, self.waves) + 1)
        parts = {"trend": (np.zeros(1), np.ones(1)), "drift": (walk, np.sqrt(2) / (np.pi * walk))}
        for name, (low, high) in zip(("slow", "middle", "fast"), pairwise(_BANDS), strict=True):
            if len(waves := np.arange(low, min(high, self.waves))):
                parts[f"{name}_wobble"] = waves, np.full(len(waves), np.sqrt(2 / len(waves)))
        return parts

    @property
    def size(self) -> int:
        return self.width * sum(len(waves) for waves, _ in self._parts.values())

    def classes(self) -> Array:
        names = np.array([self.named(kind) for kind in self._parts], object).T
        return np.repeat(names, [len(waves) for waves, _ in self._parts.values()], axis=1).ravel()

    def starting_sd(self, sharpness: float) -> Array:
        return np.zeros(self.size)

    @cached_property
    def basis(self) -> Array:
        times = np.linspace(-1, 2, 3 * CELLS + 1)
        rows = [times[None] - 0.5]
        for kind, (waves, sizes) in list(self._parts.items())[1:]:
            held = sizes[:, None] * np.cos(np.pi * waves[:, None] * times.clip(0, 1))
            rows.append(held if kind == "drift" else held * self._fading(waves, times))
        return np.vstack(rows)

    def _fading(self, waves: Array, place: Array) -> Array:
        return np.exp(-_FADING * waves[:, None] * self.horizon(place))

    def place(self, x: Array) -> Array:
        return (x[self.feature] - self.start) / self.span

    def place_in(self, inputs: Inputs) -> Array:
        assert inputs.time is not None
        return inputs.time

    def with_place(self, inputs: Inputs, place: Array) -> Inputs:
        return replace(inputs, time=place)

    def horizon(self, place: Array) -> Array:
        """Return how far each time lies outside the training rows, in spans of them."""
        return np.abs(place - place.clip(0, 1))

    def cells(self, place: Array) -> tuple[Array, Array]:
        """Return the two cells between which each row lies, and their shares.

        Past the last cell, the shares carry the line on.
        """
        position = (place.astype(float) + 1) * CELLS
        below = np.floor(position).clip(0, 3 * CELLS - 1).astype(int)
        return np.array([below, below + 1]), np.array([below + 1 - position, position - below])

    def variance_beyond(self, place: Array) -> dict[str, Array]:
        """Return, for each kind of scale, what it adds to each row when that scale is 1."""
        horizon = self.horizon(place)
        # The walk's cosines leave out its last few steps.
        unseen = 2 / (np.pi**2 * len(self._parts["drift"][0])) * np.minimum(horizon * self.waves, 1)
        wobbles = list(self._parts.items())[2:]
        return {"drift": horizon + unseen} | {
            kind: 1 - np.mean(self._fading(waves, place) ** 2, axis=0) for kind, (waves, _) in wobbles
        }

    def path_beyond(self, kind: str, place: Array, rng: np.random.Generator) -> Array:
        """Return one joint draw of that, over the rows, in units of its sd."""
        if kind != "drift":
            waves = self._parts[kind][0][:, None]
            phases = rng.uniform(0, 2 * np.pi, waves.shape)
            return (
                rng.standard_normal(len(waves))
                @ np.cos(np.pi * waves * place + phases)
                * np.sqrt(2 / len(waves))
            )
        path, variance = np.zeros(len(place)), self.variance_beyond(place)["drift"]
        for side in (place < 0, place > 1):
            reached, which = np.unique(variance[side], return_inverse=True)
            steps = np.sqrt(np.diff(reached, prepend=0)) * rng.standard_normal(len(reached))
            path[side] = (steps.cumsum() / np.sqrt(reached))[which]
        return path
