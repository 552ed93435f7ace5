"""Fixed basis functions of the scaled inputs, for models that are linear in their weights."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.inputs import Inputs
from ppl_models.model.terms.base import Blueprint, Term


@dataclass(frozen=True)
class Basis(Term):
    """A term that replaces the inputs by fixed functions of them."""

    family: str  # polynomial, radial or spline
    count: int  # The degree, or the number of basis functions.
    low: tuple[float, ...]
    high: tuple[float, ...]
    radius: float = 0.0
    centres: tuple[tuple[float, ...], ...] = ()
    segments: int = 1

    @classmethod
    def of(cls, blueprint: Blueprint) -> "Basis | None":
        return blueprint.basis

    @property
    def title(self) -> str:
        return f"{self.family}:{self.fineness:.3g}"

    @property
    def fineness(self) -> float:
        """What the evidence chooses: the degree, the radius or the number of segments."""
        return {"polynomial": self.count, "radial": self.radius, "spline": self.segments}[self.family]

    def prepare(self, inputs: Inputs) -> Inputs:
        return inputs.with_dense(self._functions(inputs.dense))

    def _functions(self, x: Array) -> Array:
        low, high = np.array(self.low)[:, None], np.array(self.high)[:, None]
        across = (x - low) / (high - low)
        if self.family == "polynomial":
            return self._legendre(2 * across - 1)
        if self.family == "radial":
            squared = sum(
                (row - centre[:, None]) ** 2 for row, centre in zip(x, np.array(self.centres).T, strict=True)
            )
            return np.exp(-np.asarray(squared) / (2 * self.radius**2))
        return self._spline(across[0])

    def _legendre(self, x: Array) -> Array:
        values = np.polynomial.legendre.legvander(x, self.count)
        inputs = np.arange(len(x))
        return np.array([values[inputs, :, powers].prod(axis=0) for powers in self._powers()])

    def _powers(self) -> list[Array]:
        inputs = len(self.low)
        return [
            np.bincount(term, minlength=inputs)
            for degree in range(1, self.count + 1)
            for term in combinations_with_replacement(range(inputs), degree)
        ]

    def _spline(self, across: Array) -> Array:
        """Return a line, then rounded hinges: each weight is the change of slope at one knot."""
        knots = (np.arange(self.count)[:, None] + 0.5) / self.count
        distance = np.abs(across - knots) * self.count
        # |d| / 2 averaged over a triangular window, which makes the curve a cubic spline.
        hinges = distance / 2 + np.maximum(1 - distance, 0) ** 3 / 6
        ends = (knots * (1 - across) + (1 - knots) * across) * self.count / 2
        return np.vstack([2 * across - 1, (hinges - ends) / np.sqrt(self.count)])

    def passes_on(self, blueprint: Blueprint) -> Blueprint:
        """Return the blueprint for the later terms, in which functions that share a scale count as one
        column.
        """
        if self.family == "spline":
            names = ("slope", *(f"bend_{segment + 1}" for segment in range(self.segments)))
            groups = (0, *(1 + knot * self.segments // self.count for knot in range(self.count)))
            return replace(blueprint, columns=names, column_of_feature=groups)
        functions = len(self._powers()) if self.family == "polynomial" else len(self.centres)
        return replace(blueprint, columns=(self.family,), column_of_feature=(0,) * functions)
