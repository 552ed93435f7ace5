"""One result of one check. Logic reads its code, level and figures; only people read its sentences."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ppl_models.findings import sentences

LEVELS = TRUST, UNCHECKED, CAUTION, DISTRUST = "trust", "unchecked", "caution", "distrust"
USES = PREDICTIONS, INTERVALS, TOTALS, EFFECTS = "predictions", "intervals", "totals", "effects"


@dataclass(frozen=True)
class Remedy:
    """What to do about a finding. The code is a key of `sentences.REMEDIES`."""

    code: str
    figures: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def refit(cls, *dropped: str, **given: Any) -> "Remedy":
        """Return another fit, without the `dropped` options and with the `given` ones."""
        return cls("refit", {"given": given, "dropped": list(dropped)})

    @property
    def text(self) -> str:
        """A sentence, with options between backticks."""
        return sentences.remedy(self.code, self.figures)


@dataclass(frozen=True)
class Finding:
    """One result of one check.

    At the level `trust`, its `uses` are those that it measured; otherwise, those that it puts in doubt. A
    mere note has no uses. The code is a key of `sentences.REASONS`, and figures are plain JSON values.
    """

    code: str
    level: str
    uses: tuple[str, ...]
    figures: Mapping[str, Any] = field(default_factory=dict)
    remedy: Remedy | None = None

    @classmethod
    def note(cls, code: str, remedy: Remedy | None = None, **figures: Any) -> "Finding":
        """Return a finding that neither earns nor lowers any word."""
        return cls(code, TRUST, (), figures, remedy)

    @property
    def reason(self) -> str:
        """The finding as text.

        In a warning, the first sentence is plain, and any technical figures follow it.
        """
        return sentences.reason(self.code, self.figures)

    @property
    def gist(self) -> str:
        """The reason's first sentence. A full stop in a quoted name does not end it."""
        return re.findall(r"(?:'[^']*'|[^.]|\.(?! ))*+\.?", self.reason)[0]

    @property
    def next_step(self) -> str:
        """The remedy's sentence; empty if there is none."""
        return "" if self.remedy is None else self.remedy.text
