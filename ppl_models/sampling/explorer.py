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
from ppl_models.sampling.sampler import LogDensity
from ppl_models.tuning import TUNING

_STRETCH = 100  # Steps between renewals of the rotation.
_RESCALE_EVERY, _REMEMBER_EVERY = 25, 8
_WORST_COUNTED, _WORST_KEPT, _WORST_HEAT = 30.0, 3000.0, 100.0  # Energy errors, over their target.
_RETREAT = 0.82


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
    kick: float = TUNING.first_kick  # On batches: the step times the root mean square of the force.
    taken: int = 0

    @classmethod
    def at(cls, point: Array, density: LogDensity) -> Self:
        """Return an explorer at rest."""
        mean_square = TUNING.first_mean_square * max(density.rows, 500) + density(point)[1] ** 2
        metric = Metric.of(density.matrices, np.nan_to_num(mean_square).clip(max=1e20))
        force = math.sqrt(np.mean(metric.scales(1) ** 2 * metric.mean_square))
        return cls(point, np.zeros(len(point), np.float32), metric, TUNING.first_kick / force)


class Readings(NamedTuple):
    """What an explorer measured of itself, as means over some steps."""

    rejected: float  # The share of steps.
    energy_error: float  # Over its target.
    temperature: float


class Walk:
    """Moves an explorer on, in place.

    The batches come in a fixed order. Their noise is then periodic, and heats less than that of fresh ones.
    """

    def __init__(self, explorer: Explorer, density: LogDensity, rng: np.random.Generator) -> None:
        self.explorer, self.density, self.rng = explorer, density, rng
        count = batches_of(density.rows)
        self.batches = [np.sort(each) for each in np.array_split(rng.permutation(density.rows), count)]
        self.ahead, self.last_step = explorer.point, 0.0  # The step under way, which is yet to be weighed.
        self.bath = 0.0  # The energy that refreshing the velocity has added.
        self.energies: list[float] = []  # In this epoch: the total energy, less the bath's.
        self.last_energy = math.nan  # Their mean in the last epoch.
        self.number, self.blur = 0, 0.0

    def warm_up(self, steps: int, blur: float) -> None:
        """Take steps in which the metric and the step size are learned quickly, and the blur fades.

        Without a blur, noise that can vary would shrink onto the easiest rows, and give up on the rest.
        """
        for first in range(0, steps, _STRETCH):
            self._set_blur(blur * max(1 - first / steps / TUNING.blurred_share, 0) ** 2)
            self._stretch(min(_STRETCH, steps - first), first / steps)
        self._set_blur(0.0)

    def _set_blur(self, blur: float) -> None:
        if blur != self.blur:  # Energies under different blurs cannot be compared.
            self.blur, self.energies, self.last_energy = blur, [], math.nan

    def go(self, steps: int) -> Readings:
        """Take steps after warm-up."""
        stretches = max(round(steps / _STRETCH), 1)
        each = [self._stretch(max(steps // stretches, 1), 1.0) for _ in range(stretches)]
        return Readings(*np.mean(each, axis=0))

    def _stretch(self, steps: int, warmed: float) -> Readings:
        """Take steps under one rotation, when the share `warmed` of warm-up is done."""
        from ppl_models.sampling.langevin import arrive, depart, moved, rotated

        explorer, size, phase = self.explorer, len(self.ahead), int(warmed == 1)
        velocity, rotation, mean_square = (
            explorer.velocity,
            explorer.metric.rotation,
            explorer.metric.mean_square,
        )
        # Fresh normal numbers for every step would cost as much as the rest of it.
        noise, offsets = (
            self.rng.standard_normal(2 * size + steps, np.float32),
            self.rng.permutation(size + steps),
        )
        rate = TUNING.square_rate[phase]
        remembered, rejected, errors, heat = [], 0, 0.0, 0.0
        for number in range(steps):
            if number % _RESCALE_EVERY == 0:
                scale, friction = self._rescale()
            value, gradient = self.density(
                self.ahead, self.batches[self.number % len(self.batches)], self.blur
            )
            force = rotated(gradient, rotation)
            kinetic, error = 0.0, math.inf
            if math.isfinite(value + force @ force):
                kinetic = arrive(velocity, force, scale, mean_square, self.last_step, TUNING.clip, rate)
                error = self._control(kinetic - value - self.bath, warmed)
            if error == math.inf:
                rejected += 1
                self._retreat()
                continue
            errors, heat, self.number = errors + error, heat + 2 * kinetic / size, self.number + 1
            if number % _REMEMBER_EVERY == 0:
                remembered.append(gradient)
            # The first descent releases far more heat than friction could take away.
            cooling = min(math.sqrt(size / 2 / (kinetic + 1e-9)), 1.0) if warmed < 0.5 else 1.0
            own_noise = noise[offsets[number] :]
            self.bath += depart(velocity, force, scale, friction, own_noise, explorer.step, cooling) - kinetic
            explorer.point, self.ahead, self.last_step = (
                self.ahead,
                moved(self.ahead, force, rotation),
                explorer.step,
            )
        explorer.taken += steps
        if remembered:
            explorer.metric.renew(np.array(remembered), TUNING.factor_rate[phase], velocity)
        kept = max(steps - rejected, 1)
        return Readings(rejected / steps, errors / kept, heat / kept)

    def _rescale(self) -> tuple[Array, Array]:
        """Return each axis's scale and friction. On batches, the step follows from the kick."""
        explorer, scale = self.explorer, self.explorer.metric.scales(len(self.batches))
        square_force = scale**2 * explorer.metric.mean_square
        if len(self.batches) > 1:
            wanted = explorer.kick / math.sqrt(square_force.mean() + 1e-12)
            explorer.step = min(wanted, 2 * explorer.step, TUNING.longest_step)
        else:
            self.last_energy = (
                math.nan
            )  # The step under way ends under other scales, so its error is unknown.
        # At first a few scales have all the gradient. With a long memory they would coast too far.
        memory = min(TUNING.first_memory + TUNING.memory_growth * explorer.taken, TUNING.memory)
        return scale, (TUNING.own_friction * explorer.step**2 * square_force).clip(1 / memory, 0.5)

    def _control(self, energy: float, warmed: float) -> float:
        """Adjust the step to the energy error, and return that over its target; infinity rejects the step.

        Exact dynamics would keep this energy constant. The batches' noise cancels in its mean over an epoch.
        """
        self.energies.append(energy)
        if len(self.energies) < len(self.batches):
            return 0.0
        mean = sum(self.energies) / len(self.energies)
        gained, self.last_energy, self.energies = mean - self.last_energy, mean, []
        if math.isnan(gained):
            return float(len(self.batches))
        return self._hold_error(gained, warmed) if len(self.batches) == 1 else self._hold_heat(gained, warmed)

    def _hold_error(self, gained: float, warmed: float) -> float:
        """On all the rows, hold the variance of a step's error."""
        ratio = gained * gained / (len(self.ahead) * TUNING.energy_variance)
        if ratio > _WORST_KEPT:
            return math.inf
        counted = min(ratio, _WORST_COUNTED)
        step = self.explorer.step * math.exp(TUNING.step_gain[warmed == 1] * (1 - counted))
        self.explorer.step = min(step, TUNING.longest_step)
        return counted

    def _hold_heat(self, gained: float, warmed: float) -> float:
        """On batches, hold an epoch's heat. Against a fixed friction, that holds the excess temperature."""
        count, explorer = len(self.batches), self.explorer
        allowed = min(TUNING.heat_per_row * self.density.rows, TUNING.heat_per_coordinate * len(self.ahead))
        allowed *= TUNING.first_heat ** min(2 * (1 - warmed), 1)
        counted = min(max(gained / allowed, -_WORST_HEAT), count + _WORST_HEAT)
        kick = explorer.kick * math.exp(TUNING.kick_gain[warmed == 1] * (count - counted))
        explorer.kick = min(kick, TUNING.hardest_kick)
        return counted

    def _retreat(self) -> None:
        """Give up the step under way, and start it again with a new velocity and a shorter step."""
        explorer = self.explorer
        explorer.velocity[:] = self.rng.standard_normal(len(self.ahead), np.float32)
        explorer.step, explorer.kick = _RETREAT * explorer.step, _RETREAT * explorer.kick
        self.ahead, self.last_step, self.energies, self.last_energy = explorer.point, 0.0, [], math.nan
