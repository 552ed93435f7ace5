"""Everything a model assumes, in one frozen record that both methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model import heavy_tails, monotone
from ppl_models.model.hyperpriors import Fixed, Hyperprior
from ppl_models.model.network import Network
from ppl_models.outcomes import Outcome
from ppl_models.outcomes.likelihood import Likelihood
from ppl_models.rows import Rows


def hyperparameter_names(network: Network, outcome: Outcome, targets: tuple[str, ...]) -> list[str]:
    """Return the names of the scales, the noises and the tails, in their order."""
    noises = (f"noise:{target}" for target in targets if outcome.has_noise)
    return [*network.classes, *noises, *(f"tail:{label}" for label in outcome.tail_labels(targets))]


@dataclass(frozen=True)
class Description:
    """A network, an outcome and their hyperpriors.

    Hyperparameters are one positive vector: class scales, then noise scales, then tails.
    """

    network: Network
    outcome: Outcome
    targets: tuple[str, ...]
    priors: tuple[Hyperprior, ...]
    weight_power: float = 2.0  # Weights have density proportional to exp(-|w / sd|**p / p).
    # Where targets share their noise, each one's likelihood is raised to a power below 1. Otherwise empty.
    target_weights: tuple[float, ...] = ()
    monotone: tuple[
        tuple[int, int], ...
    ] = ()  # Features, each with the one way in which it moves the outputs.

    @cached_property
    def signs(self) -> Array | None:
        """The sign that each weight must have, as `monotone.signs_of` gives it, if any must."""
        rising = self.outcome.rising_outputs(len(self.targets))
        return monotone.signs_of(self.network, dict(self.monotone), rising) if self.monotone else None

    @cached_property
    def hyper_names(self) -> list[str]:
        """Each hyperparameter's name."""
        return hyperparameter_names(self.network, self.outcome, self.targets)

    @cached_property
    def free(self) -> Array:
        """Which hyperparameters are not fixed."""
        return np.array([not isinstance(prior, Fixed) for prior in self.priors])

    @cached_property
    def hyper_slices(self) -> dict[str, slice]:
        """Where the scales, the noises and the tails lie among the hyperparameters."""
        scales = len(self.network.classes)
        noises = scales + (len(self.targets) if self.outcome.has_noise else 0)
        return {
            "scale": slice(0, scales),
            "noise": slice(scales, noises),
            "tail": slice(noises, len(self.priors)),
        }

    def split(self, hyper: Array) -> tuple[Array, Array, Array]:
        """Return (scale, noise, tail), split along the last axis. An outcome without tails gets zeros."""
        scale, noise, tail = (hyper[..., part] for part in self.hyper_slices.values())
        return scale, noise, tail if tail.size else np.zeros((*hyper.shape[:-1], len(self.targets)))

    def scaled(self, rows: Rows) -> Rows:
        """Return the rows as the outcome's density takes them: in the model's units, and with no features."""
        return replace(
            rows, x=rows.x[:0], y=self.outcome.to_model(rows.y), censoring=self.outcome.censoring(rows)
        )

    def likelihood_of(self, scaled: Rows, hyper: Array) -> Likelihood:
        """Return the likelihood of `scaled` rows under these hyperparameters."""
        return Likelihood(self.outcome, scaled, *self.split(hyper)[1:], self.target_weights)

    def log_likelihood(self, weights: Array, hyper: Array, rows: Rows) -> Array:
        """Return (point, row) log likelihoods in the model's units, for arrays that are (point, ...)."""
        outputs, scaled = self.network.run_each(weights, self.network.prepare(rows.x)), self.scaled(rows)
        pairs = zip(outputs, hyper, strict=True)
        return np.array([self.likelihood_of(scaled, own).log_density(f).sum(axis=0) for f, own in pairs])

    def log_jacobian(self, scaled: Rows) -> Array:
        """Return, for each row, what turns its log likelihood into one in the targets' own units."""
        counted = 1 if scaled.censoring is None else scaled.censoring == 0
        counted = counted * np.array(self.target_weights or [1.0])[:, None]
        return np.sum(counted * self.outcome.log_jacobian(scaled.y), axis=0) * scaled.counts

    def draw_hyperparameters(self, rng: np.random.Generator) -> Array:
        """Return a draw from the hyperpriors."""
        return np.array([prior.quantile(rng.uniform(1e-9, 1 - 1e-9)) for prior in self.priors])

    def draw_weights(self, hyper: Array, rng: np.random.Generator) -> Array:
        """Return a draw from the weights' prior."""
        p, size = self.weight_power, self.network.size
        raw = rng.choice([-1.0, 1.0], size) * (p * rng.gamma(1 / p, size=size)) ** (1 / p)
        return self.from_raw(raw, hyper)

    def from_raw(self, raw: Array, hyper: Array) -> Array:
        """Return weights, from values whose prior depends on no scale."""
        standard = heavy_tails.from_raw(raw, self.network.heavy)
        if self.signs is not None:
            standard = monotone.from_raw(raw, self.signs, standard)
        return standard * self.network.prior_sd(self.split(hyper)[0])

    def to_raw(self, weights: Array, hyper: Array) -> Array:
        """Return the values from which `from_raw` makes these weights."""
        standard = weights / self.network.prior_sd(self.split(hyper)[0])
        raw = heavy_tails.to_raw(standard, self.network.heavy)
        return raw if self.signs is None else monotone.to_raw(standard, self.signs, raw)

    @property
    def title(self) -> str:
        """The model's name, as reports show it."""
        return f"{'monotone ' * bool(self.monotone)}{self.network.title}, {self.outcome.title}"

    def __str__(self) -> str:
        law = (
            "Normal(0, sd)" if self.weight_power == 2 else f"exp(-|w / sd|^p / p), p = {self.weight_power:g}"
        )
        spread = (
            "scale"
            if self.network.layers.regularisation == "shared"
            else "scale / sqrt(fan-in), biases: scale"
        )
        lines = [
            f"{self.title}; {self.network.size} weights",
            f"  weights ~ {law}; sd = their class's {spread}",
            *(f"  {note}" for term in self.network.terms for note in term.notes),
            *(f"  {name} ~ {prior}" for name, prior in zip(self.hyper_names, self.priors, strict=True)),
            *(f"  {note}" for note in self.outcome.notes if note),
        ]
        if self.monotone:
            lines.append(
                "  weights on the way from a monotone input are sd * softplus(4 r - 3), with its sign"
            )
        if self.target_weights:
            powers = ", ".join(f"{weight:.2f}" for weight in self.target_weights)
            lines.append(f"  the targets' errors go together, so their likelihoods have the powers {powers}")
        return "\n".join(lines)
