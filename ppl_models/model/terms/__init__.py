"""One file for each part of the predictor. docs/architecture.md says how to add one."""

from ppl_models.model.terms.base import Blueprint, Term
from ppl_models.model.terms.basis import Basis
from ppl_models.model.terms.direct import Direct
from ppl_models.model.terms.groups import GroupEffect, GroupShift
from ppl_models.model.terms.holidays import Holidays
from ppl_models.model.terms.input_warp import InputWarp
from ppl_models.model.terms.known_levels import KnownLevels
from ppl_models.model.terms.layers import Layers
from ppl_models.model.terms.lookup import Lookup
from ppl_models.model.terms.outlook import Outlook
from ppl_models.model.terms.paths import Paths
from ppl_models.model.terms.trend import Trend

# In the order in which they act.
TERMS: tuple[type[Term], ...] = (
    Outlook,
    Paths,
    Basis,
    InputWarp,
    GroupShift,
    Layers,
    Direct,
    GroupEffect,
    Holidays,
    Trend,
    KnownLevels,
)
