"""Next steps that can be taken. What the user forced is undone first, and no option is suggested twice."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ppl_models.outcomes import Outcome

_OF_NOISE = {"likelihood": "auto", "noise": "auto"}
_OF_SHAPE = {"hidden": "auto", "regularisation": "ard", "weight_power": 2.0}
_OF_CHAINS = ("chains", "tune", "draws")
_NEEDED = ("ordinal", "binomial")  # Likelihoods that say what the target is.
RECALIBRATE = "Recalibrate the intervals on the held-out rows: `recalibrate()`."


@dataclass(frozen=True)
class Advice:
    options: Mapping[str, Any]
    outcome: Outcome

    def _undo(self, defaults: Mapping[str, Any], *left_out: str) -> str:
        changed = [
            f"`{name}={value!r}`"
            for name, value in defaults.items()
            if self.options.get(name, value) not in (value, *_NEEDED)
        ]
        dropped = [f"`{name}`" for name in left_out if self.options.get(name)]
        parts = [f"with {' and '.join(changed)}"] * bool(changed) + [
            f"without {' or '.join(dropped)}"
        ] * bool(dropped)
        return f"Refit {', and '.join(parts)}." if parts else ""

    @property
    def _freed(self) -> str:
        flexible = (
            {"flexible": True}
            if self.options.get("flexible") is False and not self.options.get("basis")
            else {}
        )
        return self._undo(
            _OF_NOISE | _OF_SHAPE | {"start": "auto"} | flexible, "basis", "priors", *_OF_CHAINS
        )

    @property
    def _more_work(self) -> str:
        if self.options.get("method") == "laplace":
            return "Refit with `method='nuts'`."
        more = {"quick": "standard", "standard": "thorough"}.get(self.options.get("effort", ""))
        return f"Refit with `effort={more!r}`." if more else ""

    @property
    def sampling(self) -> str:
        return self._undo({"start": "auto"}, "priors", *_OF_CHAINS) or self._more_work or self.averaging

    @property
    def averaging(self) -> str:
        return "Fit with several seeds, and use the average of those fits."

    def accuracy(self, otherwise: str) -> str:
        return self._freed or self._more_work or otherwise

    @property
    def noise(self) -> str:
        return self._freed or self._more_work or "Look at the least expected rows for errors in the data."

    @property
    def width(self) -> str:
        """For intervals that are merely too narrow or too wide."""
        return self._freed or (RECALIBRATE if self.outcome.can_be_widened else self.noise)

    def bounds(self, low: float | None, high: float | None) -> str:
        return (
            self._undo(_OF_NOISE) or f"If the target cannot pass them, refit with `bounds={(low, high)!r}`."
        )
