"""Likelihoods. Each gives its log density, its slope in the outputs and its Fisher information.

Outputs `f` are (output, row) and targets `y` are (target, row). `blur` is the outputs' posterior
variance, which the evidence framework adds to each squared residual.
"""

from ppl_models.model.likelihoods.classes import Classes
from ppl_models.model.likelihoods.continuous import Continuous
from ppl_models.model.likelihoods.counts import Counts

Likelihood = Continuous | Counts | Classes

__all__ = ["Classes", "Continuous", "Counts", "Likelihood"]
