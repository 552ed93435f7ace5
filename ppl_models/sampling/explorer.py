"""An explorer: Langevin dynamics with no accept step, on batches of rows if there are many.

It crosses a network's posterior far faster than NUTS does, at the price of a small bias. Errors in its steps
heat it, and sampled scales turn a little heat into a poor fit. So it measures its energy error, and sets its
step to hold that.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.sampling.metric import Metric
from ppl_models.sampling.sampler import Easing, LogDensity
from ppl_models.tuning import TUNING

_STRETCH = 100  # Steps between renewals of the rotation.
_RESCALE_EVERY, _REMEMBER_EVERY = 25, 8
_WORST_COUNTED, _WORST_KEPT = 30.0, 3000.0  # Energy errors, over their target.
_RETREAT, _MOST_CHANGE = 0.82, 0.25  # Of the step, and of its logarithm in one epoch.


def batches_of(rows: int) -> int:
    """Return the number of batches into which an explorer splits the rows."""
    return 1 if rows <= TUNING.most_unbatched else min(round(rows / TUNING.batch), TUNING.most_batches)


@dataclass
class Explorer:
    """Where an explorer stands, and all that it has learned."""

    point: Array
    velocity: Array  # Along the metric's axes. At the right temperature its mean square is one.
    metric: Metric
    step: float
    taken: int = 0

    @classmethod
    def at(cls, point: Array, density: LogDensity, easing: Easing = Easing(), at_mode: bool = False) -> Self:
        """Return an explorer at rest."""
        least = TUNING.first_mean_square * max(easing.power * density.rows, 500)
        mean_square = np.nan_to_num(least + density(point, None, easing)[1] ** 2).clip(max=1e20)
        metric = Metric.of(density.matrices, mean_square, TUNING.stiff if at_mode else np.inf)
        force = math.sqrt(np.mean(metric.scales(1) ** 2 * metric.mean_square))
        return cls(point, np.zeros(len(point), np.float32), metric, TUNING.first_kick / force)


class Readings(NamedTuple):
    """What an explorer measured of itself, as means over some steps."""

    rejected: float  # The share of steps.
    energy_error: float  # Over its target.
    temperature: float


def easing_at(warmed: float, rows: int) -> Easing:
    """Return how the likelihood is eased when this share of a fresh start's warm-up is done.

    Without a blur, noise that can vary would shrink onto the easiest rows, and give up on the rest. Without a
    power, a long table's steps would be too short for the first descent.
    """
    left = max(1 - warmed / TUNING.eased_share, 0)
    return Easing(TUNING.first_blur * left**2, min(TUNING.first_rows / rows, 1) ** left)


class Walk:
    """Moves an explorer on, in place.

    The batches come in a fixed order. Their noise is then periodic, and heats less than that of fresh ones.
    Injecting less noise to allow for theirs would run cold and memorise rows, and a thermostat is unstable.
    """

    def __init__(self, explorer: Explorer, density: LogDensity, rng: np.random.Generator) -> None:
        self.explorer, self.density, self.rng, self.easing = explorer, density, rng, Easing()
        count = batches_of(density.rows)
        self.batches = [np.sort(each) for each in np.array_split(rng.permutation(density.rows), count)]
        self.number = 0  # Of the steps taken.
        self.ahead, self.last_step = explorer.point, 0.0  # The step under way, which is yet to be weighed.
        self.bath = 0.0  # The energy that refreshing the velocity has added.
        self.energies: list[float] = []  # In this epoch: the total energy, less the bath's.
        self.last_energy = math.nan  # Their mean in the last epoch.

    def warm_up(self, steps: int, eased: bool) -> None:
        """Take steps in which the metric and the step size are learned quickly."""
        for first in range(0, steps, _STRETCH):
            self._ease(easing_at(first / steps, self.density.rows) if eased else Easing())
            self._stretch(min(_STRETCH, steps - first), first / steps)
        self._ease(Easing())

    def go(self, steps: int) -> Readings:
        """Take steps after warm-up, and end at a point that is fit to start a chain.

        The batches' heat gathers in the few stiffest directions. Short steps under high friction let it out.
        """
        settling = min(TUNING.settling_steps, steps // 2) if len(self.batches) > 1 else 0
        stretches = max(round((steps - settling) / _STRETCH), 1)
        each = [self._stretch(max((steps - settling) // stretches, 1), 1.0) for _ in range(stretches)]
        if settling:
            self._stretch(settling, 1.0, settles=True)
            self._forget_energies()
        return Readings(*np.mean(each, axis=0))

    @np.errstate(all="ignore")
    def _stretch(self, steps: int, warmed: float, settles: bool = False) -> Readings:
        """Take steps under one rotation, when the share `warmed` of warm-up is done."""
        from ppl_models.sampling.langevin import arrive, depart, moved, rotated

        explorer, size, phase = self.explorer, len(self.ahead), int(warmed == 1)
        velocity, metric, rate = explorer.velocity, explorer.metric, TUNING.square_rate[phase]
        # Fresh normal numbers for every step would cost as much as the rest of it.
        noise = self.rng.standard_normal(2 * size + steps, np.float32)
        offsets = self.rng.choice(size + steps, steps, replace=False)
        remembered, rejected, errors, heat = [], 0, 0.0, 0.0
        for number in range(steps):
            if number % _RESCALE_EVERY == 0:
                scale, friction = self._rescale(settles)
            batch = self.batches[self.number % len(self.batches)]
            value, gradient = self.density(self.ahead, batch, self.easing)
            force, kinetic, error = rotated(gradient, metric.rotation), 0.0, math.inf
            if math.isfinite(value + force @ force):
                kinetic = arrive(
                    velocity, force, scale, metric.mean_square, self.last_step, TUNING.clip, rate
                )
                error = 0.0 if settles else self._control(kinetic - value - self.bath, warmed)
            if error == math.inf:
                rejected += 1
                self._retreat()
                continue
            errors, heat, self.number = errors + error, heat + 2 * kinetic / size, self.number + 1
            if number % _REMEMBER_EVERY == 0 and not settles:
                remembered.append(gradient)
            # The first descent releases far more heat than friction could take away.
            cooling = min(math.sqrt(size / 2 / (kinetic + 1e-9)), 1.0) if warmed < 0.5 else 1.0
            step = explorer.step * (TUNING.settling_step if settles else 1.0)
            self.bath += (
                depart(velocity, force, scale, friction, noise[offsets[number] :], step, cooling) - kinetic
            )
            explorer.point, self.last_step = self.ahead, step
            self.ahead = moved(self.ahead, force, metric.rotation)
        explorer.taken += steps
        if remembered:
            metric.renew(np.array(remembered), TUNING.factor_rate[phase], velocity)
        kept = max(steps - rejected, 1)
        return Readings(rejected / steps, errors / kept, heat / kept)

    def scales(self) -> Array:
        """Return the metric's scale for each axis."""
        return self.explorer.metric.scales(max(self.easing.power * len(self.batches), 1))

    def _rescale(self, settles: bool) -> tuple[Array, Array]:
        """Return each axis's scale and friction."""
        explorer, scale = self.explorer, self.scales()
        if len(self.batches) == 1:
            self._forget_energies()  # The step under way ends under other scales, so its error is unknown.
        # At first a few scales have all the gradient. With a long memory they would coast too far.
        memory = min(TUNING.first_memory + TUNING.memory_growth * explorer.taken, TUNING.memory)
        own = TUNING.own_friction * explorer.step**2 * scale**2 * explorer.metric.mean_square
        return scale, own.clip(TUNING.settling_friction if settles else 1 / memory, 0.5)

    def _control(self, energy: float, warmed: float) -> float:
        """Adjust the step to the energy error, and return that over its target; infinity rejects the step.

        Exact dynamics would keep this energy constant. On all the rows, a step's squared error is held. On
        batches their noise cancels only over an epoch, and the heat gained from one to the next is held.
        """
        count, size = len(self.batches), len(self.ahead)
        self.energies.append(energy)
        if len(self.energies) < count:
            return 0.0
        mean = sum(self.energies) / count
        gained, self.last_energy, self.energies = mean - self.last_energy, mean, []
        if math.isnan(gained):
            return float(count)
        if count == 1:
            error, gain = gained * gained / (size * TUNING.energy_variance), TUNING.step_gain[warmed == 1]
            if error > _WORST_KEPT:
                return math.inf
            error = min(error, _WORST_COUNTED)
        else:
            allowed = min(TUNING.heat_per_row * self.density.rows, TUNING.heat_per_coordinate * size)
            gain = TUNING.batch_step_gain[warmed == 1]
            error = gained / allowed / TUNING.first_heat ** min(2 * (1 - warmed), 1)
            error = min(max(error, count - _MOST_CHANGE / gain), count + _MOST_CHANGE / gain)
        self.explorer.step = min(self.explorer.step * math.exp(gain * (count - error)), TUNING.longest_step)
        return error

    def _forget_energies(self) -> None:
        self.energies, self.last_energy = [], math.nan

    def _ease(self, easing: Easing) -> None:
        if easing != self.easing:  # Energies under different easings cannot be compared.
            self.easing = easing
            self._forget_energies()

    def _retreat(self) -> None:
        """Give up the step under way, and start it again with a new velocity and a shorter step."""
        self.explorer.velocity[:] = self.rng.standard_normal(len(self.ahead), np.float32)
        self.explorer.step *= _RETREAT
        self.ahead, self.last_step = self.explorer.point, 0.0
        self._forget_energies()
