"""The hierarchical PyMC model and its samplers. The only package that imports PyMC."""
