"""An outcome is one kind of target: a recogniser, a density and a predictive distribution together."""

from typing import ClassVar

from ppl_models.arrays import Array
from ppl_models.outcomes.density import Density
from ppl_models.outcomes.predictive import Predictive
from ppl_models.outcomes.recogniser import Recogniser


class Outcome(Recogniser, Density, Predictive):
    """The three parts, and how the outputs that they share are to be read."""

    family: str
    is_logistic: ClassVar[bool] = False  # Its responses, for one trial, are probabilities.

    @property
    def title(self) -> str:
        """Its name in a model's title."""
        return self.family

    @property
    def notes(self) -> list[str]:
        """Lines that say what its hyperparameters mean."""
        return []

    @property
    def is_logarithmic(self) -> bool:
        """Whether its outputs multiply the mean."""
        return self.size_role == "exposure"

    @property
    def class_shares(self) -> tuple[float, ...]:
        """Each class's share of the training rows; empty for numbers."""
        return ()

    @property
    def output_scales(self) -> Array | None:
        """The first outputs' sizes in the user's units, or None unless they mean something as they are."""
        return None

    def locations(self, f: Array) -> Array:
        """Return the outputs that place predictions, before any link, where they cannot saturate."""
        return f[..., : self.outputs - self.noise_outputs, :]

    def dispersion(self, f: Array, noise: Array, tail: Array) -> Array:
        """Return a measure of how widely observations scatter, as (component, target)."""
        return noise if self.has_noise else tail
