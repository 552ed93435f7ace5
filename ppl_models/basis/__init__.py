"""Models that are linear in their weights: polynomials, radial basis functions, splines and grids."""

from ppl_models.basis.fitting import BasisFit, fit
from ppl_models.basis.grid_posterior import GridPosterior, grid

__all__ = ["BasisFit", "GridPosterior", "fit", "grid"]
