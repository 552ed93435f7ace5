"""One file for each part of the predictor. docs/architecture.md says how to add one."""

from ppl_models.model.terms.base import Blueprint, Term
from ppl_models.model.terms.basis import Basis
from ppl_models.model.terms.direct import Direct
from ppl_models.model.terms.input_warp import InputWarp
from ppl_models.model.terms.layers import Layers

__all__ = ["TERMS", "Basis", "Blueprint", "Direct", "InputWarp", "Layers", "Term"]

TERMS: tuple[type[Term], ...] = (Basis, InputWarp, Layers, Direct)  # In the order in which they act.
