"""One value that rows heap on, such as a cost of zero, or else a value from another outcome.

Outputs are the inner outcome's locations, the logits of leaving the heap, and the inner noise outputs.
Exposure multiplies the odds of leaving the heap, and the inner amount by what makes the mean proportional.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import special

from ppl_models.arrays import Array
from ppl_models.outcomes.base import Outcome
from ppl_models.outcomes.numbers import Numbers, logit_link, typical_size
from ppl_models.outcomes.parts import Atom, Blend, moderated_chance
from ppl_models.outcomes.predictive import Components
from ppl_models.outcomes.recogniser import Request
from ppl_models.rows import Rows

MARKS = (0.0, 1.0)  # Stand for the heaps in the model's units, unless the inner outcome's values could.
_FAR_BELOW = -1e6


@dataclass(frozen=True)
class Hurdle(Numbers):
    """The likelihood of a heap on one value, with an inner outcome for the other rows."""

    inner: Numbers
    value: float
    mark: float
    offsets: tuple[float, ...]  # For each target, the logit of leaving the heap when its output is zero.
    usual_size: float = 1.0
    size: Any = 1.0

    family, size_role = "hurdle", "exposure"

    @classmethod
    def around(cls, inner: Outcome, request: Request, rows: Rows) -> Outcome:
        """Return the inner outcome behind one hurdle for each of the request's heaps."""
        for number, value in enumerate(request.heaps):
            reaching = ~np.isin(rows.y, request.heaps[number + 1 :])
            left = ((reaching & (rows.y != value)).sum(axis=1) + 0.5) / (reaching.sum(axis=1) + 1)
            mark = _FAR_BELOW if inner.noise_can_vary else MARKS[value == request.bounds[1]]
            size = typical_size(rows)
            inner = cls(cast(Numbers, inner), value, mark, tuple(special.logit(left).tolist()), size, size)
        return inner

    def __post_init__(self) -> None:
        object.__setattr__(self, "discrete", self.inner.discrete)
        object.__setattr__(self, "has_noise", self.inner.has_noise)
        object.__setattr__(self, "heaps", (*self.inner.heaps, self.value))

    @property
    def targets(self) -> int:
        return self.inner.targets

    @property
    def outputs(self) -> int:
        return self.inner.outputs + self.targets

    @property
    def noise_outputs(self) -> int:
        return self.inner.noise_outputs

    @property
    def tail_prior_scale(self) -> float | None:
        return self.inner.tail_prior_scale

    @property
    def title(self) -> str:
        return f"hurdle at {self.value:g}, {self.inner.title}"

    @property
    def notes(self) -> list[str]:
        return self.inner.notes

    def rising_outputs(self, targets: int) -> int:
        """Leaving a heap at zero raises the mean too."""
        return self.logits.stop if self.heaps == (0,) else targets

    @cached_property
    def logits(self) -> slice:
        """Where the logits of leaving the heap lie among the outputs."""
        first = self.inner.outputs - self.noise_outputs
        return slice(first, first + self.targets)

    @cached_property
    def inner_outputs(self) -> Array:
        """The positions of the inner outcome's outputs."""
        return np.delete(np.arange(self.outputs), self.logits)

    @property
    def stand_in(self) -> float:
        """A value that the inner outcome can take, for rows on the heap."""
        return 1.0 if self.discrete else 0.5

    def to_model(self, y: Array) -> Array:
        return np.where(y == self.value, self.mark, self.inner.to_model(y))

    def log_jacobian(self, scaled: Array) -> Array:
        return (scaled != self.mark) * self.inner.log_jacobian(self._inner_values(scaled))

    def _inner_values(self, y: Array) -> Array:
        return np.where(y == self.mark, self.stand_in, y)

    def _split(self, f: Array) -> tuple[Numbers, Array, Array, Array]:
        """Return the inner outcome, its outputs, the chance of reaching it, and d log(its size) / d logit."""
        usual = logit_link(f[self.logits] + np.array(self.offsets)[:, None])
        ratio = self.size / self.usual_size
        size = 1 + (ratio - 1) * usual
        chance = ratio * usual / size
        return (
            self.inner.sized(size if np.any(ratio != 1) else None),
            f[self.inner_outputs],
            chance,
            chance - usual,
        )

    def _joined(self, inner: Array, logits: Array) -> Array:
        first = self.logits.start
        return np.concatenate([inner[..., :first, :], logits, inner[..., first:, :]], axis=-2)

    def log_density(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        inner, own, chance, _ = self._split(f)
        beyond = inner.log_density(own, self._inner_values(y), noise, tail, output_variance)
        return np.where(y == self.mark, np.log1p(-chance), np.log(chance) + beyond)

    def slope(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array | float = 0.0
    ) -> Array:
        (inner, own, chance, pull), left = self._split(f), y != self.mark
        slope = inner.slope(own, self._inner_values(y), noise, tail, output_variance)
        slope = slope * np.tile(left, (len(own) // self.targets, 1))
        return self._joined(slope, left - chance + pull * slope[: self.targets])

    def information_roots(self, f: Array, noise: Array, tail: Array) -> Array:
        inner, own, chance, pull = self._split(f.astype(float))
        roots = inner.information_roots(own, noise, tail) * np.tile(
            np.sqrt(chance), (len(own) // self.targets, 1)
        )
        in_logits = np.eye(self.targets)[:, :, None] * np.sqrt(chance * (1 - chance))
        of_inner = self._joined(roots, pull * roots[:, : self.targets])
        return np.vstack([of_inner, self._joined(np.zeros((self.targets, *own.shape)), in_logits)])

    def noise_gradient_terms(
        self, f: Array, y: Array, noise: Array, tail: Array, output_variance: Array
    ) -> tuple[Array, Array]:
        inner, own, *_ = self._split(f)
        squares, count = inner.noise_gradient_terms(own, self._inner_values(y), noise, tail, output_variance)
        return squares * (y != self.mark), count * (y != self.mark)

    def residuals(self, f: Array, y: Array) -> Array:
        inner, own, *_ = self._split(f)
        return np.where(y == self.mark, np.nan, inner.residuals(own, self._inner_values(y)))

    def part(self, components: Components, target: int) -> Blend:
        output, ratio = self.logits.start + target, self.size / self.usual_size
        usual, chance_variance = moderated_chance(
            components.f[:, output] + self.offsets[target], components.variance(output)
        )
        size = 1 + (ratio - 1) * usual
        inner, on_heap = self.inner.sized(size if np.any(ratio != 1) else None), (1 - usual) / size
        beyond = replace(
            components.of_outputs(inner, self.inner_outputs), share=components.share * (1 - on_heap)
        )
        heap = Atom(self.value, components.share * on_heap)
        return Blend(
            components.share, on_heap, chance_variance * (ratio / size) ** 2, inner.part(beyond, target), heap
        )

    def draw(self, f: Array, noise: Array, tail: Array, rng: np.random.Generator) -> Array:
        inner, own, chance, _ = self._split(f)
        beyond = inner.draw(own, noise, tail, rng)
        return np.where(rng.uniform(size=chance.shape) < chance, beyond, self.value).astype(beyond.dtype)

    def dispersion(self, f: Array, noise: Array, tail: Array) -> Array:
        return self.inner.dispersion(f[..., self.inner_outputs, :], noise, tail)

    def statistics(self, tables: Array, responses: Sequence[str]) -> dict[str, Array]:
        return self.inner.statistics(tables, responses) | {
            f"share of {self.value:g} in {target!r}": np.mean(tables[:, at] == self.value, axis=1)
            for at, target in enumerate(responses)
        }
