"""Everything a model assumes, in one frozen record that both methods share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array
from ppl_models.model.expansion import Expansion
from ppl_models.model.hyperpriors import Fixed, Hyperprior
from ppl_models.model.likelihoods import Continuous, Likelihood
from ppl_models.model.network import Network
from ppl_models.model.warp import Warp

_TAIL_MEANING = {
    "student": "degrees of freedom = 2 + 1 / tail",
    "power": "exponent = 1 + 1 / (1 + tail)",
    "negative-binomial": "variance = mean + tail * mean^2",
}


def hyperparameter_names(network: Network, likelihood: Likelihood, targets: tuple[str, ...]) -> list[str]:
    noises = [f"noise:{target}" for target in targets] * isinstance(likelihood, Continuous)
    tails = [f"tail:{target}" for target in targets] * likelihood.has_tail
    return [*network.classes, *noises, *tails]


@dataclass(frozen=True)
class Description:
    """Hyperparameters are one positive vector: class scales, then noise scales, then tails."""

    network: Network
    likelihood: Likelihood
    targets: tuple[str, ...]
    warps: tuple[Warp, ...]
    priors: tuple[Hyperprior, ...]
    weight_power: float = 2.0  # Weights have density proportional to exp(-|w / sd|**p / p).
    expansion: Expansion | None = None

    @cached_property
    def hyper_names(self) -> list[str]:
        return hyperparameter_names(self.network, self.likelihood, self.targets)

    @cached_property
    def free(self) -> Array:
        return np.array([not isinstance(prior, Fixed) for prior in self.priors])

    @cached_property
    def hyper_slices(self) -> dict[str, slice]:
        scales = len(self.network.classes)
        noises = scales + len(self.targets) * isinstance(self.likelihood, Continuous)
        return {
            "scale": slice(0, scales),
            "noise": slice(scales, noises),
            "tail": slice(noises, len(self.priors)),
        }

    def split(self, hyper: Array) -> tuple[Array, Array, Array]:
        """(scale, noise, tail) along the last axis. A likelihood without tails gets zeros."""
        scale, noise, tail = (hyper[..., part] for part in self.hyper_slices.values())
        return scale, noise, tail if tail.size else np.zeros((*hyper.shape[:-1], len(self.targets)))

    def features(self, x: Array) -> Array:
        return x if self.expansion is None else self.expansion(x)

    def scale_targets(self, y: Array) -> Array:
        return np.array([warp.to_model(values) for warp, values in zip(self.warps, y, strict=True)])

    def log_jacobian(self, scaled: Array) -> Array:
        """For each row, what turns a log density in the model's units into one in the targets' own."""
        return -np.log([warp.stretch(z) for warp, z in zip(self.warps, scaled, strict=True)]).sum(axis=0)

    def draw_hyperparameters(self, rng: np.random.Generator) -> Array:
        return np.array([prior.quantile(rng.uniform(1e-9, 1 - 1e-9)) for prior in self.priors])

    def draw_weights(self, hyper: Array, rng: np.random.Generator) -> Array:
        p, size = self.weight_power, self.network.size
        raw = rng.choice([-1.0, 1.0], size) * (p * rng.gamma(1 / p, size=size)) ** (1 / p)
        return raw * self.network.prior_sd(self.split(hyper)[0])

    @property
    def title(self) -> str:
        if self.expansion is not None:
            parts = [f"{self.expansion.family}:{self.expansion.size:.3g}"]
        else:
            parts = [" x ".join(map(str, self.network.hidden)) + " tanh" if self.network.hidden else "linear"]
            parts += ["no ARD"] * (self.network.regularisation != "ard")
        parts.append(self.likelihood.family)
        parts += ["varying noise"] * bool(self.network.noise_outputs)
        parts += ["log scale"] * any(warp.knee for warp in self.warps)
        return ", ".join(parts)

    def __str__(self) -> str:
        law = (
            "Normal(0, sd)" if self.weight_power == 2 else f"exp(-|w / sd|^p / p), p = {self.weight_power:g}"
        )
        spread = "scale" if self.network.regularisation == "shared" else "scale / sqrt(fan-in), biases: scale"
        lines = [
            f"{self.title}; {self.network.size} weights",
            f"  weights ~ {law}; sd = their class's {spread}",
            *(f"  {name} ~ {prior}" for name, prior in zip(self.hyper_names, self.priors, strict=True)),
        ]
        if self.likelihood.has_tail:
            lines.append(f"  {_TAIL_MEANING[self.likelihood.family]}")
        if isinstance(self.likelihood, Continuous):
            floors = ", ".join(f"{floor:.2g}" for floor in self.likelihood.floor)
            lines.append(f"  noise is in units of the target's sd, with a floor of {floors}")
        return "\n".join(lines)
