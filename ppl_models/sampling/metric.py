"""A metric learned from gradients: a rotation of each matrix of coordinates, and then a scale for each.

A matrix is turned into the eigenbases of its gradients' two Kronecker factors, as in SOAP (Vyas and others,
2024). Inputs or units that go together then share one stiff axis, and the rest can take long steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.tuning import TUNING


class Rotation(NamedTuple):
    """A rotation of coordinates, as compiled code reads it."""

    order: Array  # The coordinates: each matrix in turn, and then the rest.
    shapes: Array  # (matrix, 4): its rows and columns, and the size of each side's axes; zero if not turned.
    axes: Array  # Each matrix's left and right eigenvectors, end to end.


@dataclass(frozen=True)
class Metric:
    """A rotation, and the running means from which it and the scales are learned, in place."""

    rotation: Rotation
    factors: Array  # The Kronecker factors, laid out as the axes are.
    mean_square: Array  # Of the gradient along each rotated axis.
    stiff: float = np.inf  # The mean square past which an axis is whitened fully.

    @classmethod
    def of(cls, matrices: Sequence[Array], mean_square: Array, stiff: float = np.inf) -> Self:
        """Return a metric that has not yet turned. Each matrix holds the positions of its coordinates."""
        turned = np.concatenate([np.zeros(0, int), *(each.ravel() for each in matrices)])
        order = np.append(turned, np.setdiff1d(np.arange(len(mean_square)), turned))
        shapes = np.array([each.shape for each in matrices], int).reshape(-1, 2)
        sides = np.where((shapes > 1) & (shapes <= TUNING.most_rotated), shapes, 0)
        axes = np.concatenate([[], *(np.eye(size).ravel() for size in sides.ravel())], dtype=np.float32)
        rotation = Rotation(order, np.hstack([shapes, sides]), axes)
        return cls(rotation, np.zeros(len(axes)), mean_square[order].astype(np.float32), stiff)

    def scales(self, batches: float) -> Array:
        """Return each rotated axis's scale. Squared gradients grow with the number of batches.

        A power under a half lets an explorer descend, since far from the posterior a large gradient shows
        distance and not stiffness. From a mode of precise rows, a few stiff axes would hold back the rest.
        """
        square = self.mean_square / batches
        powers = np.full(len(square), TUNING.other_power, np.float32)
        powers[: self.rotation.shapes[:, :2].prod(axis=1).sum()] = TUNING.matrix_power
        return (1 + square) ** -powers * (1 + square / self.stiff) ** (powers - 0.5)

    def renew(self, gradients: Array, rate: float, velocity: Array) -> None:
        """Learn from (step, coordinate) gradients, and turn the axes. The `velocity` turns with them."""
        ordered, first, at = gradients[:, self.rotation.order].astype(float), 0, 0
        for rows, columns, *sides in self.rotation.shapes.tolist():
            part = slice(first, first := first + rows * columns)
            own = ordered[:, part].reshape(-1, rows, columns)
            along, square = (each[part].reshape(rows, columns) for each in (velocity, self.mean_square))
            for size in sides:
                span = slice(at, at := at + size**2)
                if size:
                    factor, axes = (
                        each[span].reshape(size, size) for each in (self.factors, self.rotation.axes)
                    )
                    lines = own.swapaxes(0, 1).reshape(size, -1)
                    factor += rate * (lines @ lines.T - factor)
                    new = np.linalg.eigh(factor)[1].astype(np.float32)
                    change = new.T @ axes
                    axes[:], along[:], square[:] = new, change @ along, change**2 @ square
                own, along, square = own.swapaxes(1, 2), along.T, square.T
