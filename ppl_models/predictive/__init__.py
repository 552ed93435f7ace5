"""The predictive mixture that every method gives, and all that follows from it."""
