"""Remedies that can be taken. What the user forced is undone first, and no option is suggested twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ppl_models.findings.finding import Remedy

_OF_NOISE = {"likelihood": "auto", "noise": "auto"}
_OF_SHAPE = {"hidden": "auto", "regularisation": "ard", "weight_power": 2.0}
_OF_CHAINS = ("chains", "tune", "draws")
_NEEDED = ("ordinal", "beta-binomial")  # Likelihoods that `auto` would not improve on.
_MORE_EFFORT = {"quick": "standard", "standard": "thorough"}


@dataclass(frozen=True)
class Advice:
    """Remedies for a fit that was made with these options."""

    options: Mapping[str, Any]
    can_recalibrate: bool = False

    def _undo(self, defaults: Mapping[str, Any], *left_out: str) -> Remedy | None:
        given = {
            name: value
            for name, value in defaults.items()
            if self.options.get(name, value) not in (value, *_NEEDED)
        }
        dropped = [name for name in left_out if self.options.get(name)]
        return Remedy.refit(*dropped, **given) if given or dropped else None

    @property
    def _freed(self) -> Remedy | None:
        defaults: dict[str, Any] = _OF_NOISE | _OF_SHAPE | {"start": "auto"}
        if self.options.get("flexible") is False and not self.options.get("basis"):
            defaults["flexible"] = True
        return self._undo(defaults, "basis", "priors", *_OF_CHAINS)

    @property
    def _more_work(self) -> Remedy | None:
        if self.options.get("method") == "laplace":
            return Remedy.refit(method="nuts")
        more = _MORE_EFFORT.get(self.options.get("effort", ""))
        return Remedy.refit(effort=more) if more else None

    @property
    def sampling(self) -> Remedy:
        """The remedy for chains or members that failed or disagree."""
        return (
            self._undo({"start": "auto"}, "priors", *_OF_CHAINS) or self._more_work or Remedy("average-seeds")
        )

    def accuracy(self, otherwise: Remedy) -> Remedy:
        """Return the remedy for poor predictions."""
        return self._freed or self._more_work or otherwise

    @property
    def noise(self) -> Remedy:
        """The remedy for noise of the wrong shape."""
        return self.accuracy(Remedy("look-at-rows"))

    @property
    def width(self) -> Remedy:
        """The remedy for intervals that are merely too narrow or too wide."""
        return self._freed or (Remedy("recalibrate") if self.can_recalibrate else self.noise)

    def bounds(self, low: float | None, high: float | None) -> Remedy:
        """Return the remedy for intervals that reach impossible values."""
        return self._undo(_OF_NOISE) or Remedy("name-bounds", {"bounds": [low, high]})
