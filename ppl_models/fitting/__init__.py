"""The plan of a fit, the work that it may do, and its stages."""
