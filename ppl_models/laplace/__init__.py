"""MacKay's evidence framework, in NumPy and SciPy. It never imports PyMC."""

from ppl_models.laplace.evidence import Evidence
from ppl_models.laplace.fitted import LaplaceFit
from ppl_models.laplace.fitting import fit

__all__ = ["Evidence", "LaplaceFit", "fit"]
